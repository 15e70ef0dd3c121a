"""Loads models that Shapeline trained into torch.nn modules, and compares outputs.

Usage: python scripts/check_saved_models.py build/tests/train/train_test

It needs the packages torch, numpy and safetensors. The models are those of
tests/train/saved_model_test.cc.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor, nn

TOLERANCE = 1e-4


def run_gru(m: Any, x: Tensor) -> Tensor:
    return m.dense0(m.gru0(x)[0])


def run_lstm(m: Any, x: Tensor) -> Tensor:
    return m.dense0(m.lstm0(m.layernorm0(x))[0])


def run_conv(m: Any, x: Tensor) -> Tensor:
    steps = m.conv1d0(x.transpose(1, 2)).relu().transpose(1, 2)
    image = steps.unflatten(2, (8, 4)).permute(0, 3, 1, 2)
    return m.dense0(m.conv2d0(image).permute(0, 2, 3, 1).flatten(2))


def models() -> dict[str, tuple[dict[str, Any], Callable[[Any, Tensor], Tensor]]]:
    gru = {
        "gru0": nn.GRU(3, 40, 2, batch_first=True, bidirectional=True),
        "dense0": nn.Linear(80, 3),
    }
    lstm = {
        "layernorm0": nn.LayerNorm(3),
        "lstm0": nn.LSTM(3, 72, 2, batch_first=True, proj_size=20),
        "dense0": nn.Linear(20, 3),
    }
    conv = {
        "conv1d0": nn.Conv1d(3, 32, 5, padding=4, dilation=2),
        "conv2d0": nn.Conv2d(4, 20, 3, stride=(1, 2), padding=1),
        "dense0": nn.Linear(80, 3),
    }
    return {"gru": (gru, run_gru), "lstm": (lstm, run_lstm), "conv": (conv, run_conv)}


def main(test_binary: str) -> bool:
    agree = True
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [test_binary, "--gtest_filter=SavedModelTest.Predicts*", "--gtest_brief=1"],
            env=os.environ | {"SHAPELINE_KEEP_MODELS": folder, "SHAPELINE_CACHE": ""},
            check=True,
        )
        for name, (layers, run) in models().items():
            model = nn.ModuleDict(layers)
            model.load_state_dict(load_file(Path(folder, name, "model.safetensors")))
            sample = load_file(Path(folder, name, "sample.safetensors"))
            error = (run(model, sample["x"]) - sample["output"]).abs().max().item()
            print(f"{name}: the largest difference is {error:.1e}")
            agree = agree and error <= TOLERANCE
    return agree


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(0 if main(sys.argv[1]) else 1)
