"""Usage: sources.py LIBRARY [CONTAINERS]

Compares FromArrow with pyarrow and ReadTokens with NumPy: on random tables and token
files, and on the files in the folders arrow/ and megatron/ of CONTAINERS.
"""

import ctypes
import gc
import json
import struct
import sys
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from arrow_oracle import DTYPES, Cell, Leaf, leaves_of, random_tables
from numpy.typing import NDArray

ERROR, DROP, FILL = range(3)
TOKEN_TYPES = ["u1", "i1", "<i2", "<i4", "<i8", "<f8", "<f4", "<u2"]

Rows = dict[str, dict[str, NDArray[Any]]]  # By key, and then by field.

counts: Counter[str] = Counter()


def rows_of(reply: dict[str, Any]) -> Rows:
    rows: Rows = {}
    for batch in reply["batches"]:
        for name, field in batch["fields"].items():
            if field["dtype"] == "string":
                flat = np.array([bytes.fromhex(text) for text in field["hex"]], object)
            else:
                flat = np.frombuffer(
                    bytes.fromhex(field["hex"]), DTYPES[field["dtype"]]
                )
            values = flat.reshape(field["shape"])
            for row, key in enumerate(batch["keys"]):
                if batch["weights"][row]:
                    corner = [slice(lengths[row]) for lengths in field["lengths"]]
                    rows.setdefault(key, {})[name] = values[(row, *corner, ...)]
    return rows


def compare(reply: dict[str, Any], wanted: Rows) -> None:
    if not wanted:
        assert "error" in reply and " no r" in reply["error"], reply
        return
    assert "error" not in reply, reply["error"]
    found = rows_of(reply)
    assert found.keys() == wanted.keys(), f"keys {found.keys() ^ wanted.keys()}"
    for key, fields in wanted.items():
        assert found[key].keys() == fields.keys(), found[key].keys()
        for name, values in fields.items():
            np.testing.assert_array_equal(
                found[key][name], values, f"row {key} of {name}", strict=True
            )
            counts["cells compared"] += 1


def load_arrow(library: ctypes.CDLL, table: Any, **options: Any) -> dict[str, Any]:
    pointer_of = ctypes.pythonapi.PyCapsule_GetPointer
    pointer_of.restype = ctypes.c_void_p
    capsule = table.__arrow_c_stream__()
    stream = pointer_of(ctypes.py_object(capsule), b"arrow_array_stream")
    asked = {"columns": [], "key": "", "nulls": ERROR, "pad": False} | options
    return dict(
        json.loads(
            library.LoadArrow(ctypes.c_void_p(stream), json.dumps(asked).encode())
        )
    )


def check_leaves(library: ctypes.CDLL, table: pa.Table, leaves: list[Leaf]) -> None:
    cells: list[dict[str, Cell]] = [
        {leaf.name: leaf.cells[row] for leaf in leaves} for row in range(len(table))
    ]
    columns = [leaf.column() for leaf in leaves]
    for nulls, pad in [(ERROR, False), (DROP, False), (FILL, False), (FILL, True)]:
        wanted: Rows = {}
        bad = 0
        for row, fields in enumerate(cells):
            usable = [cell for cell in fields.values() if pad or not cell.ragged]
            has_null = any(cell.has_null for cell in usable)
            if has_null and nulls == DROP:
                continue
            if len(usable) < len(fields) or (has_null and nulls == ERROR):
                bad += 1
            else:
                wanted[str(row)] = {name: cell.values for name, cell in fields.items()}
        reply = load_arrow(library, table, columns=columns, nulls=nulls, pad=pad)
        compare(reply, wanted)
        assert not wanted or len(reply["skipped"]) == bad, reply["skipped"]


def check_table(library: ctypes.CDLL, table: pa.Table) -> None:
    leaves = leaves_of(table)
    for leaf in leaves:
        check_leaves(library, table, [leaf])
        if leaf.needs_dtype:
            reply = load_arrow(library, table, columns=[{"name": leaf.name}])
            assert "`dtype`" in reply["error"], reply
    if len(leaves) > 1:
        check_leaves(library, table, leaves)
    counts["tables that match"] += 1


def check_other_producers(library: ctypes.CDLL, scratch: Path) -> None:
    """A memory-mapped file, a lazy reader, and a bare column."""
    table = pa.table({"id": ["b", "a", "c"], "ids": [[1], [], [2, 3]]})
    wanted: Rows = {
        row["id"]: {"ids": np.array(row["ids"], np.int64)} for row in table.to_pylist()
    }
    with pa.ipc.new_stream(scratch / "cache.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    mapped = pa.ipc.open_stream(pa.memory_map(str(scratch / "cache.arrow")))
    compare(load_arrow(library, mapped, columns=[{"name": "ids"}], key="id"), wanted)
    compare(
        load_arrow(library, pa.chunked_array([[1], [], [2]], pa.int8())),
        {str(i): {"value": np.array(i + 1, np.int8)} for i in range(2)},
    )

    def failing() -> Any:
        yield from table.to_batches()
        raise ValueError("a broken generator")

    reader = pa.RecordBatchReader.from_batches(table.schema, failing())
    assert "a broken generator" in load_arrow(library, reader)["error"]
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    assert "sparse_union" in load_arrow(library, pa.table({"u": union}))["error"]


def check_arrow(library: ctypes.CDLL, scratch: Path, files: list[Path]) -> None:
    for name, table in [
        *random_tables(),
        *((str(path), pq.read_table(path, use_threads=False)) for path in files),
    ]:
        try:
            check_table(library, table)
        except AssertionError as error:
            raise AssertionError(f"{name}: {error}") from error
    check_other_producers(library, scratch)


def check_tokens(library: ctypes.CDLL, prefix: Path) -> None:
    idx = Path(f"{prefix}.idx").read_bytes()
    _, code, count, entries = struct.unpack_from("<QBQQ", idx, 9)
    lengths = np.frombuffer(idx, "<i4", count, 34)
    offsets = np.frombuffer(idx, "<i8", count, 34 + 4 * count)
    starts = np.frombuffer(idx, "<i8", entries, 34 + 12 * count)
    data = Path(f"{prefix}.bin").read_bytes()
    stored = TOKEN_TYPES[code - 1]
    sequences = [np.frombuffer(data, stored, *each) for each in zip(lengths, offsets)]
    documents = [
        np.concatenate([np.zeros(0, stored), *sequences[first:end]])
        for first, end in pairwise(starts)
    ]
    for record, records in enumerate([documents, sequences]):
        for dtype in ["i32", "i64", "f32"]:
            asked = json.dumps({"record": record, "dtype": dtype}).encode()
            compare(
                json.loads(library.LoadTokens(bytes(prefix), asked)),
                {
                    str(i): {"ids": r.astype(DTYPES[dtype])}
                    for i, r in enumerate(records)
                },
            )
    counts["token files that match"] += 1


def write_tokens(prefix: Path, code: int) -> Path:
    random = np.random.default_rng(code)
    stored = np.dtype(TOKEN_TYPES[code - 1])
    lengths = random.integers(0, 40, 60).astype("<i4")
    offsets = (np.cumsum(lengths, dtype="<i8") - lengths) * stored.itemsize
    starts = np.sort([0, 60, *random.integers(0, 61, 20)]).astype("<i8")
    random.integers(0, 1 << 20, lengths.sum()).astype(stored).tofile(f"{prefix}.bin")
    Path(f"{prefix}.idx").write_bytes(
        struct.pack("<9sQBQQ", b"MMIDIDX", 1, code, len(lengths), len(starts))
        + b"".join(part.tobytes() for part in (lengths, offsets, starts))
    )
    return prefix


def main(library_path: str, containers: str = "") -> None:
    library = ctypes.CDLL(library_path)
    library.LoadArrow.restype = library.LoadTokens.restype = ctypes.c_char_p
    parquet = sorted(Path(containers).glob("arrow/*.parquet")) if containers else []
    indexes = sorted(Path(containers).glob("megatron/*.idx")) if containers else []
    with tempfile.TemporaryDirectory() as scratch:
        check_arrow(library, Path(scratch), parquet)
        gc.collect()
        assert pa.total_allocated_bytes() == 0, "some array was never released"
        for code in range(1, 9):
            check_tokens(library, write_tokens(Path(scratch, str(code)), code))
    for idx in indexes:
        check_tokens(library, idx.with_suffix(""))
    counts["of the tables and token files are other people's"] = len(parquet + indexes)
    for what, count in counts.items():
        print(count, what)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else __doc__)
