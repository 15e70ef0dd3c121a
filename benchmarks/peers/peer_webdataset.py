"""Shuffled, decoded samples of tar shards, by WebDataset in a process for each CPU."""

import io
import os
from multiprocessing import Pool
from pathlib import Path

import soundfile
import webdataset
from timing import Pass, main


def decode_shard(shard: str) -> int:
    """The samples stay in this process, which spares the peer their transfer."""
    count = 0
    for sample in webdataset.WebDataset(shard, shardshuffle=False).shuffle(100):
        soundfile.read(io.BytesIO(sample["flac"]), dtype="float32")
        sample["txt"].decode()
        count += 1
    return count


def shard_samples(corpus: Path) -> Pass:
    shards = [str(path) for path in sorted((corpus / "shards").glob("*.tar"))]
    pool = Pool(len(os.sched_getaffinity(0)))
    return lambda: sum(pool.imap_unordered(decode_shard, shards))


if __name__ == "__main__":
    main("webdataset", {"shard_samples": shard_samples})
