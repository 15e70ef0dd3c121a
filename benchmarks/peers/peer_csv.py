"""The csv_tables workload of docs/performance.md, with a thread for each core.

CSV_READER chooses pyarrow (the default) or polars.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars
import pyarrow
import pyarrow.csv
from common import Buckets, files
from numpy.typing import NDArray
from timing import Pass, main

READER = os.environ.get("CSV_READER", "pyarrow")
COLUMNS = [f"x{index}" for index in range(12)]
Table = NDArray[np.float32]


def read_pyarrow(path: str) -> Table:
    table = pyarrow.csv.read_csv(
        path,
        read_options=pyarrow.csv.ReadOptions(use_threads=False),
        convert_options=pyarrow.csv.ConvertOptions(
            include_columns=COLUMNS,
            column_types=dict.fromkeys(COLUMNS, pyarrow.float32()),
        ),
    )
    return np.stack([column.to_numpy() for column in table.columns], axis=1)


def read_polars(path: str) -> Table:
    schema = {"time": polars.String} | dict.fromkeys(COLUMNS, polars.Float32)
    return np.asarray(polars.read_csv(path, columns=COLUMNS, schema=schema).to_numpy())


def csv_tables(corpus: Path) -> Pass:
    read = {"pyarrow": read_pyarrow, "polars": read_polars}[READER]
    paths = files(corpus / "tables")
    buckets = Buckets([len(read(path)) for path in paths])
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))

    def load(indices: list[int]) -> int:
        tables = [read(paths[index]) for index in indices]
        shape = (len(tables), max(map(len, tables)), len(COLUMNS))
        batch = np.zeros(shape, np.float32)
        for row, table in zip(batch, tables):
            row[: len(table)] = table
        return sum(map(len, tables))

    return lambda: sum(pool.map(load, buckets))


if __name__ == "__main__":
    version = {"pyarrow": pyarrow, "polars": polars}[READER].__version__
    main(f"{READER} {version}", {"csv_tables": csv_tables})
