"""The training workloads of docs/performance.md on PyTorch, in float32.

TORCH_DEVICE is cpu (the default) or cuda. There each step uploads its batch, as
training_benchmark does, and TF32=1 allows TF32 in cuDNN and cuBLAS alike.
"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from timing import Pass, main
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

DEVICE = os.environ.get("TORCH_DEVICE", "cpu")


Batch = tuple[Tensor, ...]


def uploads(pinned: Batch, count: int) -> Iterator[Batch]:
    """Each copy runs on a second stream, during the step before it."""
    ours, stream = torch.cuda.current_stream(), torch.cuda.Stream()

    def start() -> Batch:
        with torch.cuda.stream(stream):
            return tuple(each.to(DEVICE, non_blocking=True) for each in pinned)

    ahead = start()
    for _ in range(count):
        ours.wait_stream(stream)
        batch, ahead = ahead, start()
        for each in batch:
            each.record_stream(ours)
        yield batch


def steps(layers: list[nn.Module], loss: Callable[..., Tensor], *batch: Tensor) -> Pass:
    weights = nn.ModuleList(layers).to(DEVICE).parameters()
    optimizer = torch.optim.Adam(weights, fused=True)
    on_cpu = DEVICE == "cpu"
    count = 4 if on_cpu else 200
    if not on_cpu:
        batch = tuple(each.pin_memory() for each in batch)

    def run() -> int:
        for fields in [batch] * count if on_cpu else uploads(batch, count):
            optimizer.zero_grad()
            value = loss(*fields)
            value.backward()
            optimizer.step()
        value.item()  # Waits for the device.
        return count

    return run


def gru_tagger(_: Path) -> Pass:
    # Padded and masked: on a CPU this is faster than PackedSequence.
    rnn, head = nn.GRU(512, 128, 2, batch_first=True), nn.Linear(128, 19)
    x, y = torch.randn(16, 800, 512), torch.randint(19, (16, 800))
    y[torch.arange(800) >= torch.arange(800, 720, -5)[:, None]] = -100
    return steps(
        [rnn, head],
        lambda x, y: cross_entropy(head(rnn(x)[0]).flatten(0, 1), y.flatten()),
        x,
        y,
    )


def char_lstm(_: Path) -> Pass:
    embed, rnn, head = (
        nn.Embedding(65, 128),
        nn.LSTM(128, 256, 2, batch_first=True),
        nn.Linear(256, 65),
    )
    x, y = torch.randint(65, (2, 128, 128))
    return steps(
        [embed, rnn, head],
        lambda x, y: cross_entropy(head(rnn(embed(x))[0]).flatten(0, 1), y.flatten()),
        x,
        y,
    )


def conv_upscaler(_: Path) -> Pass:
    hidden = [
        nn.Conv2d(3, 64, 5, padding=2),
        nn.ReLU(),
        nn.Conv2d(64, 32, 3, padding=1),
        nn.ReLU(),
    ]
    model = nn.Sequential(*hidden, nn.Conv2d(32, 48, 3, padding=1), nn.PixelShuffle(4))
    model = model.to(memory_format=torch.channels_last)
    x, y = (
        torch.rand(16, 3, n, n).contiguous(memory_format=torch.channels_last)
        for n in (48, 192)
    )
    return steps([model], lambda x, y: mse_loss(model(x), y), x, y)


if __name__ == "__main__":
    tf32 = os.environ.get("TF32") == "1"
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    main(
        f"PyTorch {torch.__version__} {DEVICE}",
        {w.__name__: w for w in (gru_tagger, char_lstm, conv_upscaler)},
    )
