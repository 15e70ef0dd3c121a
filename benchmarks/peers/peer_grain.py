"""Packed documents by Grain. GRAIN_WORKERS sets its processes (default: one for each core)."""

import os
from pathlib import Path

import grain
import numpy as np
from absl import flags
from common import documents
from timing import Pass, main

WORKERS = int(os.environ.get("GRAIN_WORKERS", len(os.sched_getaffinity(0))))


def packed_text(corpus: Path) -> Pass:
    ids = documents(corpus)
    total = sum(map(len, ids))
    # Epochs follow each other in one iterator, so that the workers start only once.
    source = (
        grain.MapDataset.source([{"ids": each} for each in ids]).shuffle(0).repeat()
    )
    # For data in memory, reading threads would only fight for the GIL.
    in_memory = grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)
    rows = grain.experimental.FirstFitPackIterDataset(
        source.to_iter_dataset(in_memory),
        length_struct={"ids": 2048},
        num_packing_bins=64,
    )
    workers = grain.MultiprocessingOptions(
        num_workers=WORKERS, per_worker_buffer_size=8
    )
    batches = iter(rows.batch(8).mp_prefetch(workers))

    def run() -> float:
        tokens = 0
        while tokens < total:
            tokens += int(np.count_nonzero(next(batches)["ids_segment_ids"]))
        return tokens

    return run


if __name__ == "__main__":
    flags.FLAGS.mark_as_parsed()  # Grain's workers read Abseil's flags.
    main(f"Grain {grain.__version__}, {WORKERS} workers", {"packed_text": packed_text})
