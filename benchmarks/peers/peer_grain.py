"""Packed documents by Grain."""

import itertools
from pathlib import Path

import grain
import numpy as np
from common import documents
from timing import Pass, main


def packed_text(corpus: Path) -> Pass:
    source = grain.MapDataset.source([{"ids": ids} for ids in documents(corpus)])
    seeds = itertools.count()
    # Grain's advice for data in memory: its reading threads would only fight for the GIL.
    in_memory = grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)

    def run() -> float:
        rows = grain.experimental.FirstFitPackIterDataset(
            source.shuffle(next(seeds)).to_iter_dataset(in_memory),
            length_struct={"ids": 2048},
            num_packing_bins=64,
        )
        return sum(
            int(np.count_nonzero(batch["ids_segment_ids"])) for batch in rows.batch(8)
        )

    return run


if __name__ == "__main__":
    main(f"Grain {grain.__version__}", {"packed_text": packed_text})
