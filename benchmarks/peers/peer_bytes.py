"""Reads whole files in a pool of processes. The bytes stay in the workers."""

import os
from multiprocessing import Pool
from pathlib import Path

from common import files
from timing import Pass, main


def read(path: str) -> int:
    return len(Path(path).read_bytes())


def read_bytes(corpus: Path) -> Pass:
    paths = files(corpus / "audio" / "mic1")
    pool = Pool(len(os.sched_getaffinity(0)))
    return lambda: len(pool.map(read, paths))


if __name__ == "__main__":
    main("python", {"read_bytes": read_bytes})
