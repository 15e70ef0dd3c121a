"""Samples of tar shards, by WebDataset in a process for each CPU."""

import io
import itertools
import os
from collections.abc import Iterator
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import soundfile
import webdataset
from common import Buckets, tar_files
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
    shards = tar_files(corpus)
    pool = Pool(len(os.sched_getaffinity(0)))
    return lambda: sum(pool.imap_unordered(decode_shard, shards))


def tar_speech(corpus: Path) -> Pass:
    # benchmarks/storage runs the workload above without these.
    import torch
    from lhotse import Fbank, FbankConfig

    fbank = Fbank(FbankConfig(num_mel_bins=80))

    def decode(sample: dict[str, bytes]) -> tuple[torch.Tensor, str]:
        audio = soundfile.read(io.BytesIO(sample["flac"]), dtype="float32")[0]
        features = fbank.extract(torch.from_numpy(audio)[None], 16_000)
        return features, sample["txt"].decode()

    def bucket(samples: Iterator[tuple[torch.Tensor, str]]) -> Iterator[Any]:
        while window := list(itertools.islice(samples, 160)):
            for batch in Buckets([len(features) for features, _ in window]):
                rows, texts = zip(*(window[index] for index in batch))
                padded = torch.nn.utils.rnn.pad_sequence(list(rows), batch_first=True)
                yield padded, texts, sum(map(len, rows))

    shards = tar_files(corpus)
    loader = torch.utils.data.DataLoader(
        webdataset.WebDataset(shards, shardshuffle=len(shards))
        .map(decode)
        .compose(bucket),
        batch_size=None,
        num_workers=min(len(shards), len(os.sched_getaffinity(0))),
        persistent_workers=True,
    )
    return lambda: sum(batch[-1] for batch in loader)


if __name__ == "__main__":
    workloads = (shard_samples, tar_speech)
    main(f"WebDataset {webdataset.__version__}", {w.__name__: w for w in workloads})
