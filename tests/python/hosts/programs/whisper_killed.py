"""Usage: whisper_killed.py SHARDS OUT KILLED_AT_STEP. Prints a line for each step."""

import hashlib
import os
import signal
import sys
from pathlib import Path

from transformers.trainer_utils import get_last_checkpoint
from whisper_trainer import trainer_of

shards, out, killed_at = sys.argv[1:]
Path(out).mkdir(exist_ok=True)
trainer = trainer_of(shards, out, rows=2, save_steps=3)


def note(model, arguments, inputs, output):
    if trainer.state.global_step == int(killed_at):
        os.kill(os.getpid(), signal.SIGKILL)
    values = b"".join(inputs[f].numpy().tobytes() for f in ("input_features", "labels"))
    print("step", hashlib.sha256(values).hexdigest(), output.loss.item(), flush=True)


trainer.model.register_forward_hook(note, with_kwargs=True)
trainer.train(resume_from_checkpoint=get_last_checkpoint(out))
