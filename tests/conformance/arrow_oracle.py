"""What FromArrow should give for a table, from pyarrow's Python values alone."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import types

NUMBERS = [f"{kind}{bits}" for kind in "iu" for bits in (8, 16, 32, 64)] + [
    "f16",
    "f32",
]
DTYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(f"{name[0]}{int(name[1:]) // 8}") for name in NUMBERS
} | {"bool": np.dtype(bool), "string": np.dtype(object)}

TEXTS = [pa.string(), pa.large_string(), pa.string_view()]
BINARIES = [pa.binary(), pa.large_binary(), pa.binary_view()]
LISTS = (pa.ListType, pa.LargeListType, pa.ListViewType, pa.LargeListViewType)


@dataclass
class Cell:
    values: NDArray[Any]
    has_null: bool
    ragged: bool


@dataclass
class Leaf:
    name: str
    dtype: str
    needs_dtype: bool
    cells: list[Cell]

    def column(self) -> dict[str, str]:
        return {"name": self.name} | ({"dtype": self.dtype} if self.needs_dtype else {})


def cell_of(value: Any, fixed: list[int | None], dtype: str) -> Cell:
    """`fixed` has each axis's extent, or None where that varies."""
    level = [value]
    has_null = ragged = False
    shape = []
    for extent in fixed:
        has_null |= None in level
        lengths = {len(items) for items in level if items is not None}
        ragged |= len(lengths) > 1
        shape.append(max(lengths, default=0) if extent is None else extent)
        level = [item for items in level if items is not None for item in items]
    values = np.full(shape, b"" if dtype == "string" else 0, DTYPES[dtype])

    def fill(item: Any, index: tuple[int, ...]) -> None:
        if item is not None and len(index) == len(shape):
            values[index] = item.encode() if isinstance(item, str) else item
        elif item is not None:
            for i, part in enumerate(item):
                fill(part, (*index, i))

    fill(value, ())
    return Cell(values, has_null or None in level, ragged)


def member(value: Any, depth: int, key: str | int) -> Any:
    """Of each struct or pair below `depth` levels of lists."""
    if value is None:
        return None
    return [member(item, depth - 1, key) for item in value] if depth else value[key]


def flatten(
    name: str, kind: pa.DataType, rows: list[Any], fixed: list[int | None]
) -> Iterator[Leaf]:
    def leaf(dtype: str, *axes: int | None, needs_dtype: bool = False) -> Leaf:
        cells = [cell_of(row, [*fixed, *axes], dtype) for row in rows]
        return Leaf(name, dtype, needs_dtype, cells)

    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        yield from flatten(name, kind.value_type, rows, fixed)
    elif types.is_map(kind):
        for i, field in enumerate([kind.key_field, kind.item_field]):
            members = [member(row, len(fixed) + 1, i) for row in rows]
            yield from flatten(
                f"{name}.{field.name}", field.type, members, [*fixed, None]
            )
    elif types.is_struct(kind):
        for field in kind:
            members = [member(row, len(fixed), field.name) for row in rows]
            yield from flatten(f"{name}.{field.name}", field.type, members, fixed)
    elif types.is_fixed_size_list(kind):
        yield from flatten(name, kind.value_type, rows, [*fixed, kind.list_size])
    elif isinstance(kind, LISTS):
        yield from flatten(name, kind.value_type, rows, [*fixed, None])
    elif kind in TEXTS:
        yield leaf("string")
    elif kind in BINARIES:
        yield leaf("u8", None)
    elif kind == pa.float64() or types.is_decimal(kind) or types.is_null(kind):
        yield leaf("f32", needs_dtype=True)
    elif types.is_fixed_size_binary(kind):
        yield leaf("u8", kind.byte_width)
    elif types.is_temporal(kind):
        yield leaf("i64", needs_dtype=True)
    elif types.is_boolean(kind):
        yield leaf("bool")
    else:
        yield leaf(f"{np.dtype(kind.to_pandas_dtype()).kind}{kind.bit_width}")


def leaves_of(table: pa.Table) -> list[Leaf]:
    leaves = []
    for field, column in zip(table.schema, table.columns):
        if types.is_temporal(field.type):
            column = column.cast(f"int{field.type.bit_width}")
        leaves += flatten(field.name, field.type, column.to_pylist(), [])
    return leaves


def draw(kind: pa.DataType, rng: random.Random, nulls: float) -> Any:
    def many(item: pa.DataType, count: int) -> list[Any]:
        return [draw(item, rng, nulls) for _ in range(count)]

    length = rng.choice([0, 1, 2, 2, 2, 2, 11])
    if rng.random() < nulls or types.is_null(kind):
        return None
    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return draw(kind.value_type, random.Random(rng.randrange(3)), 0)
    if types.is_map(kind):
        return list(zip("abcdefghijk", many(kind.item_type, length)))
    if types.is_struct(kind):
        return {field.name: draw(field.type, rng, nulls) for field in kind}
    if types.is_fixed_size_list(kind):
        return many(kind.value_type, kind.list_size)
    if isinstance(kind, LISTS):
        return many(kind.value_type, length)
    if kind in TEXTS:
        return "".join(rng.choices("ab\0é語", k=rng.randrange(16)))
    if kind in BINARIES:
        return rng.randbytes(rng.choice([0, 12, 13, 13, 40]))
    if types.is_decimal(kind):
        return Decimal(rng.randrange(-(10**8), 10**8)).scaleb(-kind.scale)
    if types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_temporal(kind):
        return rng.randrange(80000)
    numpy_type = kind.to_pandas_dtype()
    if types.is_floating(kind):
        return numpy_type(rng.uniform(-1000, 1000))
    return rng.randint(np.iinfo(numpy_type).min, np.iinfo(numpy_type).max)


def random_tables() -> Iterator[tuple[str, pa.Table]]:
    scalars = [
        *(pa.from_numpy_dtype(DTYPES[name]) for name in NUMBERS),
        *TEXTS,
        *BINARIES,
        pa.binary(3),
        pa.bool_(),
        pa.float64(),
        pa.null(),
        pa.decimal32(9, 2),
        pa.decimal64(12, 0),
        pa.decimal128(30, 4),
        pa.decimal256(60, 1),
    ]
    words = pa.dictionary(pa.int8(), pa.string())
    kinds = [
        *scalars,
        *map(pa.list_, scalars),
        pa.date32(),
        pa.time32("s"),
        pa.timestamp("us", "UTC"),
        pa.duration("ms"),
        words,
        pa.dictionary(pa.uint32(), pa.binary()),
        pa.list_(words),
        pa.run_end_encoded(pa.int16(), pa.string()),
        pa.run_end_encoded(pa.int64(), pa.int32()),
        pa.large_list(pa.int16()),
        pa.list_view(pa.float32()),
        pa.large_list_view(pa.string_view()),
        pa.list_(pa.bool_(), 3),
        pa.list_(pa.list_(pa.uint8(), 2), 3),
        pa.list_(pa.list_(pa.float32(), 4)),
        pa.list_(pa.list_(pa.int32()), 2),
        pa.large_list(pa.list_(pa.list_view(pa.int64()))),
        pa.map_(pa.string(), pa.int32()),
        pa.struct({"bytes": pa.binary(), "path": pa.string()}),
        pa.list_(
            pa.struct({"a": pa.int8(), "b": pa.struct({"c": pa.list_(pa.int8())})})
        ),
        pa.list_(pa.struct({"a": pa.list_(pa.float32(), 2)}), 2),
    ]
    for seed, kind in enumerate(kinds):
        for nulls in (0, 0.08):
            rng = random.Random(seed)
            chunks = []
            for rows in (0, 19, 1, 0, 9):
                # Each is cut from the middle of a longer array.
                first = rng.randrange(12)
                values = [draw(kind, rng, nulls) for _ in range(first + rows + 2)]
                chunks.append(pa.array(values, kind).slice(first, rows))
            yield f"{kind}, {nulls=}", pa.table({"x": pa.chunked_array(chunks, kind)})
