"""Whisper on real speech, and GPT-2 on packed text."""

import io
import math
import signal
import tarfile

import numpy as np
import pytest
import shapeline as sl
import torch
import transformers
from shapeline.huggingface import Trainer

WHISPER, GPT2 = "openai/whisper-tiny", "distilbert/distilgpt2"
SAID = {
    "agent-pass": "Please enter your password followed by the pound key.",
    "all-circuits-busy-now": "All circuits are busy now.",
    "auth-thankyou": "Thank you.",
}
LINES = [
    "The quick brown fox jumps over the lazy dog.",
    "It was a bright cold day in April.",
    "Call me later.",
    "Rain is expected tomorrow in the north.",
    "Yes.",
]


@pytest.fixture(scope="module")
def whisper():
    return (
        transformers.WhisperProcessor.from_pretrained(WHISPER),
        transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER),
    )


@pytest.fixture(scope="module")
def gpt2():
    return (
        transformers.AutoTokenizer.from_pretrained(GPT2),
        transformers.AutoModelForCausalLM.from_pretrained(GPT2),
    )


def features(audio):
    (batch,) = (
        audio.map("value", sl.whisper_log_mel()).batch(8, remainder="short").open()
    )
    return batch["value"]


@pytest.fixture
def speech(prompts):
    files = sl.from_files(prompts, [f"{name}.wav" for name in SAID], field="value")
    return files.map("value", sl.decode_audio(rate=16000, resample=True))


def test_whisper_transcribes_our_features_as_its_own(whisper, speech):
    processor, model = whisper
    clips = [record["value"] for record in speech.open()]
    ours = features(speech)
    theirs = processor(clips, sampling_rate=16000, return_tensors="np").input_features
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    texts = [
        processor.batch_decode(
            model.generate(torch.from_numpy(given), language="en"),
            skip_special_tokens=True,
        )
        for given in (ours, theirs)
    ]
    assert texts[0] == texts[1]
    assert "password" in texts[0][0] and "Thank you" in texts[0][2]


def test_a_loud_clip_does_not_change_a_quiet_one(whisper, speech):
    loud = speech[0]["value"]
    quiet = loud / 1000
    alone = features(sl.from_vector([quiet], rate=16000))[0]
    beside = features(sl.from_vector([quiet, loud], rate=16000))[0]
    np.testing.assert_array_equal(alone, beside)
    theirs = whisper[0](quiet, sampling_rate=16000).input_features[0]
    np.testing.assert_allclose(beside, theirs, atol=1e-3)


def test_whisper_killed_and_resumed_under_trainer(whisper, prompts, launch, tmp_path):
    for shard, (name, text) in enumerate(SAID.items()):
        with tarfile.open(tmp_path / f"{shard}.tar", "w") as tar:
            tar.add(prompts / f"{name}.wav", f"{name}.wav")
            member = tarfile.TarInfo(f"{name}.txt")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))

    def steps(out, killed_at=-1, status=0):
        printed = launch(
            "whisper_killed.py", "{0..2}.tar", out, killed_at, status=status
        )
        lines = [line.split() for line in printed.splitlines() if line[:5] == "step "]
        return [
            (batch, pytest.approx(float(loss), rel=1e-4)) for _, batch, loss in lines
        ]

    unbroken = steps("unbroken")
    assert len(unbroken) == 4
    assert steps("broken", 3, -signal.SIGKILL) == unbroken[:3]
    assert steps("broken") == unbroken[3:]
    losses = [loss.expected for _, loss in unbroken]
    assert sum(losses[2:]) < sum(losses[:2])


def documents(tokenizer):
    lines = sl.from_vector(LINES, field="input_ids")
    return lines.map("input_ids", sl.tokenize(tokenizer))


@torch.no_grad()
def test_packed_rows_have_the_loss_of_their_documents_alone(gpt2, tmp_path):
    tokenizer, model = gpt2
    data = documents(tokenizer)
    (batch,) = data.pack_for_transformers(length=24, rows=3).open(to="torch")
    assert max(len(batch.segments(row)) for row in range(3)) > 1
    packed = model(**batch, use_cache=False)
    total = labels = 0
    for row in np.flatnonzero(batch.weights):
        for segment in batch.segments(row):
            ids = tokenizer(LINES[int(segment.key)], return_tensors="pt").input_ids
            alone = model(ids, labels=ids)
            place = slice(segment.begin, segment.begin + segment.length)
            torch.testing.assert_close(
                packed.logits[row, place], alone.logits[0], atol=1e-3, rtol=0
            )
            total += alone.loss.item() * (segment.length - 1)
            labels += segment.length - 1
    assert labels == sum(len(ids) - 1 for ids in tokenizer(LINES).input_ids)
    assert packed.loss.item() == pytest.approx(total / labels, rel=1e-5)

    arguments = transformers.TrainingArguments(tmp_path, use_cache=True)
    loader = data.pack_for_transformers(length=24, rows=3).open()
    loss = Trainer(model, arguments).evaluate(loader)["eval_loss"]
    assert loss == pytest.approx(total / labels, rel=1e-5)


def test_gpt2_trains_while_a_rank_has_only_filler(gpt2, launch, examples, tmp_path):
    (tmp_path / "lines.txt").write_text("\n".join(LINES))
    # One row holds it all.
    flags = ["lines.txt", "run.pt", "--length=48", "--rows=1"]
    out = launch(examples / "packed_gpt2.py", *flags, "--epochs=3", ranks=2)
    out += launch(examples / "packed_gpt2.py", *flags, "--epochs=4", ranks=1)
    (tmp_path / "run.pt").unlink()
    lines = [line.split() for line in out.splitlines() if line.startswith("epoch")]
    assert [line[1] for line in lines] == ["0:", "1:", "2:", "3:"]
    losses = [float(line[-1]) for line in lines]
    assert all(map(math.isfinite, losses)) and losses[-1] < losses[0]
