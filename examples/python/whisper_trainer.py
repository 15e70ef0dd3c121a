"""Fine-tunes Whisper on tar shards of .wav and .txt files. Run it again to resume.

python whisper_trainer.py 'corpus/train-{000..127}.tar' run/
"""

import sys
from pathlib import Path

import shapeline as sl
import transformers
from shapeline.huggingface import Trainer
from transformers.trainer_utils import get_last_checkpoint

MODEL = "openai/whisper-tiny"


def speech(shards: str) -> sl.Dataset:
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        MODEL, language="en", task="transcribe"
    )
    # The model puts the first of these before the labels itself.
    start, end = tokenizer.prefix_tokens[1:], [tokenizer.eos_token_id]
    return (
        sl.read_shards(shards, fields={"input_features": "wav", "labels": "txt"})
        .map("input_features", sl.decode_audio(rate=16000, resample=True))
        .map("input_features", sl.whisper_log_mel())
        .map("labels", sl.read_text(drop_final_line_end=True))
        .map("labels", sl.tokenize(tokenizer, start=start, end=end))
    )


def trainer_of(shards: str, out: str, rows: int = 16, save_steps: int = 500) -> Trainer:
    arguments = transformers.TrainingArguments(
        out, num_train_epochs=2, learning_rate=1e-5, save_steps=save_steps
    )
    batches = speech(shards).shuffle().batch(rows, pad_values={"labels": -100})
    model = transformers.WhisperForConditionalGeneration.from_pretrained(MODEL)
    model.freeze_encoder()
    loader = batches.open(seed=7, ranks="auto")
    trainer = Trainer(model, arguments, train_dataset=loader)
    trainer.model_accepts_loss_kwargs = False  # Whisper ignores num_items_in_batch.
    return trainer


if __name__ == "__main__":
    shards, out = sys.argv[1:]
    Path(out).mkdir(exist_ok=True)
    trainer_of(shards, out).train(resume_from_checkpoint=get_last_checkpoint(out))
