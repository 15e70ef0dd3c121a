"""The loading workloads of docs/performance.md on PyTorch's DataLoader.

TORCH_WORKERS sets the worker processes (default: one for each core).
"""

import bisect
import io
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
    documents,
    files,
    flac_files,
    mel_filters,
    numpy_samples,
    pairs_of,
    python_samples,
    text_ids,
    whisper_filters,
)
from numpy_speech import Augmenter, kaldi_fbank, shard_members
from timing import Pass, consume, main
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from torchvision.io import decode_image, decode_jpeg, read_file
from torchvision.transforms import v2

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


def jpeg_crop(corpus: Path) -> Pass:
    paths = files(corpus / "jpegs")
    transform = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()])

    # The decoder's channels come last in memory, which is the fastest layout to resize.
    def get(index: int) -> tuple[torch.Tensor]:
        return (transform(decode_jpeg(read_file(paths[index]))).permute(1, 2, 0),)

    return drain(Indexed(len(paths), get), batch_size=64, shuffle=True)


def whisper_features(corpus: Path) -> Pass:
    """The method of Whisper's own repository, which is faster than Transformers'."""
    paths = flac_files(corpus)
    window = torch.hann_window(400)
    mel = torch.from_numpy(whisper_filters().T.copy())

    def get(index: int) -> tuple[torch.Tensor]:
        audio = soundfile.read(paths[index], 480_000, dtype="float32", fill_value=0)[0]
        spectrum = torch.stft(
            torch.from_numpy(audio), 400, 160, window=window, return_complex=True
        )[:, :-1]
        power = spectrum.real.square() + spectrum.imag.square()
        logs = (mel @ power).clamp_(min=1e-10).log10_()
        return (logs.clamp_(min=logs.max() - 8).add_(4).div_(4),)

    return drain(Indexed(len(paths), get), batch_size=16, shuffle=True)


def tar_speech(corpus: Path) -> Pass:
    """Reads members by their offsets, so that it can bucket the whole corpus."""
    samples = shard_members(corpus)

    def get(index: int) -> tuple[torch.Tensor, str]:
        flac, text = samples[index]
        audio = soundfile.read(io.BytesIO(flac.read()), dtype="float32")[0]
        return torch.from_numpy(kaldi_fbank(audio)), text.read().decode()

    def collate(rows: list[tuple[torch.Tensor, str]]) -> tuple[Any, ...]:
        return [text for _, text in rows], *pad([(fbank,) for fbank, _ in rows])

    lengths = [soundfile.info(io.BytesIO(flac.read())).frames for flac, _ in samples]
    return drain(
        Indexed(len(samples), get),
        lambda b: b[-1],
        batch_sampler=Buckets(lengths),
        collate_fn=collate,
    )


def augmented_speech(corpus: Path) -> Pass:
    paths, augment = flac_files(corpus), Augmenter(corpus)

    def get(index: int) -> tuple[torch.Tensor]:
        audio = soundfile.read(paths[index], dtype="float32")[0]
        return (torch.from_numpy(augment(audio)),)

    sampler = Buckets([soundfile.info(path).frames for path in paths])
    return drain(
        Indexed(len(paths), get), lambda b: b[-1], batch_sampler=sampler, collate_fn=pad
    )


class PackedBatches:
    """The documents of each batch's 8 rows, by best fit in a random order."""

    def __init__(self, lengths: list[int]) -> None:
        self.lengths = lengths

    def __iter__(self) -> Iterator[list[list[int]]]:
        rows: list[list[int]] = []
        spaces: list[tuple[int, int]] = []  # Each row's free space and number, sorted.
        for index in torch.randperm(len(self.lengths)).tolist():
            length = self.lengths[index]
            place = bisect.bisect_left(spaces, (length, 0))
            if place == len(spaces):
                space, row = 2048, len(rows)
                rows.append([])
            else:
                space, row = spaces.pop(place)
            rows[row].append(index)
            bisect.insort(spaces, (space - length, row))
        return (rows[first : first + 8] for first in range(0, len(rows), 8))


def packed_text(corpus: Path) -> Pass:
    """PyTorch has no packing of its own, so a sampler plans the rows from the lengths."""
    ids = documents(corpus)
    steps = np.arange(2048, dtype=np.int32)

    def get(rows: list[list[int]]) -> tuple[torch.Tensor, int]:
        batch = np.zeros((3, 8, 2048), np.int32)
        total = 0
        for row, tokens, segments, positions in zip(rows, *batch):
            start = 0
            for segment, index in enumerate(row, 1):
                end = start + len(ids[index])
                tokens[start:end] = ids[index]
                segments[start:end] = segment
                positions[start:end] = steps[: end - start]
                start = end
            total += start
        return torch.from_numpy(batch), total

    return drain(
        Indexed(len(ids), get),
        lambda b: b[-1],
        sampler=PackedBatches([len(document) for document in ids]),
        batch_size=None,
        collate_fn=tuple,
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
        jpeg_crop,
        whisper_features,
        tar_speech,
        augmented_speech,
        packed_text,
        python_function,
        numpy_function,
    )
    main(
        f"DataLoader {torch.__version__}, {WORKERS} workers",
        {w.__name__: w for w in workloads},
    )
