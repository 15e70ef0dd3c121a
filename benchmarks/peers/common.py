"""The parts of the workloads that are the same for every peer."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def files(folder: Path) -> list[str]:
    return sorted(map(str, folder.iterdir()))


def pairs_of(root: Path, first: str, second: str) -> list[tuple[str, str]]:
    return list(zip(files(root / first), files(root / second)))


class Buckets:
    """Batches of 16 of similar length, in random order."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self.lengths = lengths

    def __iter__(self) -> Iterator[list[int]]:
        noisy = [length * random.uniform(0.9, 1.1) for length in self.lengths]
        order = sorted(range(len(noisy)), key=noisy.__getitem__)
        batches = [order[i : i + 16] for i in range(0, len(order), 16)]
        return iter(random.sample(batches, len(batches)))

    def flat(self) -> list[int]:
        """The same for a loader that cuts a list into batches: a short one is last."""
        batches = sorted(self, key=len, reverse=True)
        return [index for batch in batches for index in batch]


def flac_files(corpus: Path) -> list[str]:
    return sorted(map(str, (corpus / "shards" / "loose").glob("*.flac")))


def tar_files(corpus: Path) -> list[str]:
    return sorted(map(str, (corpus / "shards").glob("*.tar")))


def documents(corpus: Path) -> list[NDArray[np.int32]]:
    """Each document's ids, in memory."""
    index = (corpus / "documents" / "tokens.idx").read_bytes()
    lengths = np.frombuffer(index, "<i4", int.from_bytes(index[18:26], "little"), 34)
    ids = np.fromfile(corpus / "documents" / "tokens.bin", np.int32)
    return np.split(ids, np.cumsum(lengths)[:-1])


def whisper_filters() -> NDArray[np.float32]:
    """[201, 80], on Slaney's scale and each of area 1."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, 82)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.linspace(0, 8000, 201)[:, None]
    areas = (edges[2:] - edges[:-2]) / 2
    return np.asarray(triangles(hertz, edges) / areas, np.float32)


def triangles(places: NDArray[Any], edges: NDArray[Any]) -> NDArray[np.float32]:
    rising = (places - edges[:-2]) / np.diff(edges)[:-1]
    falling = (edges[2:] - places) / np.diff(edges)[1:]
    return np.asarray(np.minimum(rising, falling).clip(min=0), np.float32)


def mel_filters() -> NDArray[np.float32]:
    """[257, 80], on HTK's scale at 16 kHz."""
    hertz = np.linspace(0, 8000, 257)[:, None]
    edges = 700 * (np.logspace(0, np.log10(1 + 8000 / 700), 82) - 1)
    return triangles(hertz, edges)


def crop_corner(height: int, width: int) -> tuple[int, int]:
    return random.randrange(height - 47), random.randrange(width - 47)


def python_samples(index: int) -> NDArray[np.float32]:
    """About a millisecond of work that holds the GIL."""
    return np.array(
        [sum(range(i, i + 40), index) % 256 for i in range(1000)], np.float32
    )


def numpy_samples(index: int) -> NDArray[np.float32]:
    """About a tenth of that, in a few calls of NumPy."""
    return np.sin(np.arange(16_000, dtype=np.float32) * (index % 100)) * np.float32(0.5)


def text_ids(corpus: Path) -> NDArray[np.int32]:
    """[windows, 129]."""
    text = np.fromfile(corpus / "text" / "corpus.txt", np.uint8)
    ids = (np.cumsum(np.bincount(text) > 0) - 1).astype(np.int32)[text]
    return ids[: len(ids) // 129 * 129].reshape(-1, 129)
