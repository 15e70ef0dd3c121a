"""Holds the Python loader's uploads to its batches on the host.

Usage: check_uploads.py DEVICE
scripts/gpu-check gives "cuda". It needs NumPy and PyTorch, and no pytest.
"""

import sys

import numpy as np
import shapeline as sl
import torch


def dataset():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 400, 200)
    x = [random.normal(size=(length, 256)).astype(np.float32) for length in lengths]
    ids = [random.integers(0, 99, length) for length in lengths]
    fields = [sl.from_vector(x, field="x"), sl.from_vector(ids, field="ids")]
    return sl.zip(fields).shuffle().batch(8)


def tensors_of(batch):
    return [batch["x"], batch["ids"], batch.lengths("x"), batch.weights]


def copies_on(device):
    """The GPU lags behind, so memory that an upload reuses too soon shows in a copy."""
    load = torch.ones(2048 if device.type == "cuda" else 8, device=device).diag()
    copies = []
    for batch in dataset().open(seed=1, to="torch", device=device):
        for _ in range(8):
            load = load @ load
        assert all(each.device.type == device.type for each in tensors_of(batch))
        copies.append([each.clone() for each in tensors_of(batch)])
    return [[each.cpu() for each in copy] for copy in copies]


def main(device):
    expected = [
        [each.clone() for each in tensors_of(batch)]
        for batch in dataset().open(seed=1, to="torch")
    ]
    assert len(expected) == 25
    torch.testing.assert_close(copies_on(device), expected, rtol=0, atol=0)
    if device.type == "cuda":
        with torch.cuda.stream(torch.cuda.Stream(device)):
            torch.testing.assert_close(copies_on(device), expected, rtol=0, atol=0)
    print(f"All {len(expected)} batches arrived whole on {device}.")


if __name__ == "__main__":
    main(torch.device(sys.argv[1]))
