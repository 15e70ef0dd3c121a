"""The loading workloads of docs/performance.md on PyTorch's DataLoader.

TORCH_WORKERS sets the worker processes (default: one for each core).
"""

import os
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import torch
from common import (
    Buckets,
    crop_corner,
    files,
    mel_filters,
    numpy_samples,
    pairs_of,
    python_samples,
    text_ids,
)
from timing import Pass, consume, main
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from torchvision.io import decode_image

WORKERS = int(os.environ.get("TORCH_WORKERS", len(os.sched_getaffinity(0))))


class Indexed:
    def __init__(self, size: int, get: Callable[[Any], Any]) -> None:
        self.size, self.get = size, get

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        return self.get(index)


class ShuffledBatches:
    """The indices of each batch, as one tensor."""

    def __init__(self, size: int, rows: int) -> None:
        self.size, self.rows = size, rows

    def __iter__(self) -> Iterator[torch.Tensor]:
        yield from torch.randperm(self.size).split(self.rows)


def drain(
    dataset: Indexed, units: Callable[[Any], int] = lambda b: len(b[0]), **options: Any
) -> Pass:
    loader = DataLoader(
        dataset, num_workers=WORKERS, persistent_workers=WORKERS > 0, **options
    )
    return lambda: sum(consume(units(batch)) for batch in loader)


def pad(examples: list[tuple[torch.Tensor, ...]]) -> tuple[Any, ...]:
    return *(pad_sequence(list(field), True) for field in zip(*examples)), sum(
        len(e[0]) for e in examples
    )


def audio_frames(corpus: Path) -> Pass:
    takes = list(zip(*(files(corpus / "audio" / f) for f in ("mic1", "mic2", "clean"))))
    frames = [
        (t, 10_000 * k)
        for t in takes
        for k in range(soundfile.info(t[0]).frames // 10_000)
    ]

    def get(index: int) -> list[np.ndarray]:
        take, start = frames[index]
        return [soundfile.read(f, 10_000, start, dtype="float32")[0] for f in take]

    return drain(Indexed(len(frames), get), batch_size=16, shuffle=True)


def speech_bucket(corpus: Path) -> Pass:
    takes = files(corpus / "audio" / "mic1")
    window = torch.hann_window(400)
    mel = torch.from_numpy(mel_filters())

    def get(index: int) -> tuple[torch.Tensor]:
        audio = torch.from_numpy(soundfile.read(takes[index], dtype="float32")[0])
        spectrum = torch.fft.rfft(audio.unfold(0, 400, 160) * window, 512)
        return (
            torch.log((spectrum.real.square() + spectrum.imag.square()) @ mel + 1e-6),
        )

    sampler = Buckets([soundfile.info(t).frames for t in takes])
    return drain(
        Indexed(len(takes), get), lambda b: b[-1], batch_sampler=sampler, collate_fn=pad
    )


def crop(low: torch.Tensor, high: torch.Tensor) -> list[torch.Tensor]:
    y, x = crop_corner(*low.shape[1:])
    pair = [
        low[:, y : y + 48, x : x + 48],
        high[:, 4 * y : 4 * y + 192, 4 * x : 4 * x + 192],
    ]
    if random.random() < 0.5:
        pair = [image.flip(2) for image in pair]
    return [image * (1 / 255) for image in pair]


def paired_crop(corpus: Path) -> Pass:
    pairs = pairs_of(corpus / "images", "lr", "hr")
    return drain(
        Indexed(len(pairs), lambda i: crop(*map(decode_image, pairs[i]))),
        batch_size=16,
        shuffle=True,
    )


def paired_crop_cached(corpus: Path) -> Pass:
    pairs = [
        tuple(map(decode_image, pair))
        for pair in pairs_of(corpus / "images", "lr", "hr")
    ]
    return drain(
        Indexed(50 * len(pairs), lambda i: crop(*pairs[i % len(pairs)])),
        batch_size=16,
        shuffle=True,
    )


def array_bucket(corpus: Path) -> Pass:
    pairs = pairs_of(corpus / "arrays", "features", "labels")
    sampler = Buckets([len(np.load(labels, mmap_mode="r")) for _, labels in pairs])
    dataset = Indexed(
        len(pairs), lambda i: tuple(torch.from_numpy(np.load(f)) for f in pairs[i])
    )
    return drain(dataset, lambda b: b[-1], batch_sampler=sampler, collate_fn=pad)


def text_windows(corpus: Path) -> Pass:
    windows = torch.from_numpy(text_ids(corpus))

    # Gathering whole batches is several times faster than collating windows.
    def get(indices: torch.Tensor) -> tuple[torch.Tensor, ...]:
        batch = windows.index_select(0, indices)
        return batch[:, :-1].contiguous(), batch[:, 1:].contiguous()

    sampler = ShuffledBatches(len(windows), 128)
    return drain(
        Indexed(len(windows), get), sampler=sampler, batch_size=None, collate_fn=tuple
    )


def tiny_elements(_: Path) -> Pass:
    return drain(
        Indexed(200_000, lambda i: 2 * i + 1),
        len,
        batch_size=256,
        collate_fn=lambda values: torch.from_numpy(
            np.array(values)
        ),  # The default is slower.
    )


def python_function(_: Path) -> Pass:
    return drain(Indexed(2000, python_samples), len, batch_size=16, shuffle=True)


def numpy_function(_: Path) -> Pass:
    return drain(Indexed(10_000, numpy_samples), len, batch_size=16, shuffle=True)


if __name__ == "__main__":
    workloads = (
        audio_frames,
        speech_bucket,
        paired_crop,
        paired_crop_cached,
        array_bucket,
        text_windows,
        tiny_elements,
        python_function,
        numpy_function,
    )
    main(
        f"DataLoader {torch.__version__}, {WORKERS} workers",
        {w.__name__: w for w in workloads},
    )
