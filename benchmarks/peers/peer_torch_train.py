"""The training workloads of docs/performance.md on PyTorch, in float32.

TORCH_DEVICE is cpu (the default) or cuda.
"""

import os
from collections.abc import Callable
from pathlib import Path

import torch
from timing import Pass, main
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss

DEVICE = os.environ.get("TORCH_DEVICE", "cpu")


def steps(layers: list[nn.Module], loss: Callable[[], torch.Tensor]) -> Pass:
    optimizer = torch.optim.Adam(nn.ModuleList(layers).parameters(), fused=True)

    def run() -> int:
        for _ in range(4):
            optimizer.zero_grad()
            value = loss()
            value.backward()
            optimizer.step()
        value.item()  # Waits for the device.
        return 4

    return run


def gru_tagger(_: Path) -> Pass:
    # Padded and masked: on a CPU this is faster than PackedSequence.
    rnn, head = nn.GRU(512, 128, 2, batch_first=True), nn.Linear(128, 19)
    x, y = torch.randn(16, 800, 512), torch.randint(19, (16, 800))
    y[torch.arange(800) >= torch.arange(800, 720, -5)[:, None]] = -100
    return steps(
        [rnn, head], lambda: cross_entropy(head(rnn(x)[0]).flatten(0, 1), y.flatten())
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
        lambda: cross_entropy(head(rnn(embed(x))[0]).flatten(0, 1), y.flatten()),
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
    return steps([model], lambda: mse_loss(model(x), y))


if __name__ == "__main__":
    torch.set_default_device(DEVICE)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.benchmark = True
    main(
        f"PyTorch {torch.__version__} {DEVICE}",
        {w.__name__: w for w in (gru_tagger, char_lstm, conv_upscaler)},
    )
