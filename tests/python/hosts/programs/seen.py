"""What the programs share."""

import json
import os
from pathlib import Path

import shapeline as sl
import torch

RECORDS = 23


def numbers():
    return sl.range(RECORDS).map("index", sl.cast("f32")).shuffle().batch(2)


def real_keys(batch):
    return [int(key) for key, real in zip(batch.record_keys, batch.weights) if real]


def loss_of(model, batch):
    return model(batch["index"][:, None])[:, 0].float() @ batch.weights.float()


def linear():
    return torch.nn.Linear(1, 1)


def write(name, value):
    Path(f"{name}.{os.getenv('RANK', '0')}.json").write_text(json.dumps(value))
