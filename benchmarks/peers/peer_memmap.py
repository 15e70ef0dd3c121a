"""Shuffled batches of 32 from Megatron's files, by numpy.memmap on one thread."""

import struct
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from timing import Pass, main

ROWS = 32
WINDOW = 2049


def write_corpus(corpus: Path) -> None:
    """About 256 million random ids, in documents of 820 on average."""
    random = np.random.default_rng(0)
    lengths = random.lognormal(6.4, 0.8, 312_000).clip(1, 8192).astype("<i4")
    offsets = 2 * (np.cumsum(lengths, dtype="<i8") - lengths)
    starts = np.arange(len(lengths) + 1, dtype="<i8")
    corpus.mkdir(parents=True, exist_ok=True)
    random.integers(0, 50257, lengths.sum(), np.uint16).tofile(corpus / "tokens.bin")
    (corpus / "tokens.idx").write_bytes(
        struct.pack("<9sQBQQ", b"MMIDIDX", 1, 8, len(lengths), len(starts))
        + b"".join(part.tobytes() for part in (lengths, offsets, starts))
    )


def tokens_of(corpus: Path) -> NDArray[np.uint16]:
    # Slicing a plain array is several times as fast as slicing the subclass.
    return np.asarray(np.memmap(corpus / "tokens.bin", np.uint16, "r"))


def token_documents(corpus: Path) -> Pass:
    tokens = tokens_of(corpus)
    idx = (corpus / "tokens.idx").read_bytes()
    count = struct.unpack_from("<Q", idx, 18)[0]
    lengths = np.frombuffer(idx, "<i4", count, 34)
    starts = np.frombuffer(idx, "<i8", count, 34 + 4 * count) // 2

    def run() -> float:
        order = np.random.permutation(count)
        for first in range(0, count, ROWS):
            rows = order[first : first + ROWS]
            batch = np.zeros((len(rows), lengths[rows].max()), np.int32)
            places = zip(starts[rows].tolist(), lengths[rows].tolist())
            for row, (start, length) in enumerate(places):
                batch[row, :length] = tokens[start : start + length]
        return int(lengths.sum())

    return run


def token_windows(corpus: Path) -> Pass:
    tokens = tokens_of(corpus)
    windows = tokens[: len(tokens) // WINDOW * WINDOW].reshape(-1, WINDOW)

    def run() -> float:
        order = np.random.permutation(len(windows))
        return sum(
            windows[order[first : first + ROWS]].astype(np.int32).size
            for first in range(0, len(order), ROWS)
        )

    return run


if __name__ == "__main__":
    if not Path(sys.argv[1], "tokens.idx").exists():
        write_corpus(Path(sys.argv[1]))
    main(
        "numpy.memmap",
        {"token_documents": token_documents, "token_windows": token_windows},
    )
