"""Datasets from memory, and from Python's own functions and datasets."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Required, TypedDict

import numpy as np

from . import _returns
from ._arrays import Array, convert, type_of
from ._dataset import Dataset
from ._errors import GraphError
from ._functions import Function, Outputs, Shapes, names_of, with_all_axes
from ._types import DType, Fields, Shape, StrPath, ValueRange


def range(count: int, *, field: str = "index") -> Dataset:
    """One i64 for each of 0, 1, 2 and so on below `count`."""
    return Dataset._source("range", locals())


def _array_of(value: Any) -> Array:
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    array = np.asarray(value)
    # NumPy's own strings lose their trailing NULs, and would swallow a number among them.
    return np.asarray(value, dtype=object) if array.dtype.kind == "U" else array


def _declared_of(arrays: Sequence[Any], stacked: bool) -> _returns.Declared:
    # An empty list has no type of its own.
    types = {array.dtype for array in arrays if array.size > 0} or {
        array.dtype for array in arrays
    }
    if not types:
        raise GraphError(
            'there are no values to tell the type from; give a `spec`, as "f32[steps]"'
        )
    if len({dtype.kind in "UOT" for dtype in types}) > 1:
        raise GraphError("the values are not all numbers or all strings")
    common = np.result_type(*types)
    if common.kind == "f" and all(dtype.kind != "f" for dtype in types):
        # NumPy would round integers that are too large for i64.
        common = np.dtype(np.uint64)
    shapes = [array.shape for array in arrays]
    rank = max(map(len, shapes))
    # An empty list has no further axes either.
    shapes = [shape for shape in shapes if shape != (0,) or rank == 1]
    varies = [
        len(set(extents)) > 1 or (axis == 0 and not stacked)
        for axis, extents in enumerate(zip(*shapes))
    ]
    return _returns.Declared(
        type_of(np.empty(0, common)),
        tuple("length" if axis else "" for axis in varies),
        tuple(None if axis else extent for axis, extent in zip(varies, shapes[0])),
    )


def from_vector(
    values: Sequence[Any] | Any,
    *,
    field: str = "value",
    spec: str | None = None,
    keys: Sequence[str] = (),
    range: ValueRange | None = None,
    rate: int = 0,
) -> Dataset:
    """One record for each number, string, bytes, list or array of `values`, which are copied.

    Args:
        spec: As "i32[tokens]" or "u8[height, width, 3]". By default the type is NumPy's, but
            f32 for wider floats. In a list of arrays the first axis varies, and so does any
            other that differs. The rows of one array have a fixed shape.
        keys: One for each record, to `zip` or `join` with files. By default its index.
        range: Of integers; by default from the least value to the greatest.
        rate: Of audio.
    """
    for name, given in (("values", values), ("keys", keys)):
        # A set's order would differ between ranks.
        if isinstance(given, str | bytes | Mapping | set | frozenset):
            raise TypeError(
                f"`{name}` must be a list or an array, but is a {type(given).__name__}"
            )
    stacked = hasattr(values, "shape")
    if stacked:
        values = np.asarray(values)
        if values.ndim == 0:
            raise TypeError("`values` must be a list or an array, but is one value")
        # As pandas' columns of lists.
        if values.dtype == object and values.ndim == 1 and values.size:
            stacked = isinstance(values[0], str)
    records = [_array_of(value) for value in (values[:1] if stacked else values)]
    declared = _declared_of(records, stacked) if spec is None else _returns.parse(spec)
    records = [with_all_axes(record, declared) for record in records]
    kind = declared.tensor_type()
    for index, record in enumerate(records):
        if record.ndim != len(declared.names) or any(
            limit is not None and (found > limit if name else found != limit)
            for name, limit, found in zip(declared.names, declared.limits, record.shape)
        ):
            raise GraphError(
                f"record {index} has the shape {record.shape}, but needs {spec or tuple(kind['extents'])}"
            )
    if stacked:
        flat = convert(values, declared.dtype, "`values`")
        shapes = np.tile(np.array(flat.shape[1:], np.int64), (len(flat), 1))
    else:
        parts = [
            convert(record, declared.dtype, f"record {i}").ravel()
            for i, record in enumerate(records)
        ]
        flat = (
            np.concatenate(parts) if parts else convert([], declared.dtype, "`values`")
        )
        shapes = np.array([record.shape for record in records], np.int64).reshape(
            len(records), len(declared.names)
        )
    return Dataset._source(
        "from_vector",
        {
            "type": kind,
            "values": flat.copy() if stacked else flat,
            "shapes": shapes,
            "field": field,
            "keys": list(keys),
            "range": declared.range if range is None else range,
            "rate": rate or declared.rate,
        },
    )


def from_function(
    count: int,
    load: Callable[..., Any],
    *,
    returns: _returns.Returns,
    fields: Fields = "value",
    extents: Callable[[int], Any] | Sequence[Any] | None = None,
    random: bool = False,
    processes: int = 0,
    version: str = "",
    range: ValueRange | None = None,
    rate: int = 0,
) -> Dataset:
    """`count` records, each loaded on demand by `load(index)`.

    Args:
        returns: As in `map`. If it is a dict, it also names the `fields`.
        extents: For named axes: a sequence, or a function of the index, with each record's
            length or shape; or a tuple or dict of these, for fields that differ. Without
            these or a bound, `open` loads every record to see.
        version: As in `map`, but it must cover the data too.
    """
    names, outputs = _returns.parse_all(returns)
    names = names or names_of(fields)
    if len(names) != len(outputs):
        raise GraphError(
            f"`returns` has {len(outputs)} specs, but the fields are {names}; name each, "
            'as in {"audio": "f32[samples]", "label": "i64"}'
        )
    stated = _returns.stated_options(outputs)
    range, rate = stated["range"] if range is None else range, rate or stated["rate"]
    if stated["bound"] and extents is None:
        indices = Dataset._source("range", {"count": count, "field": names[0]})
        return indices.map(
            names[0],
            load,
            into=names,
            name="FromFunction",
            returns=list(returns.values()) if isinstance(returns, Mapping) else returns,
            random=random,
            processes=processes,
            version=version,
            range=range,
            rate=rate,
        )
    if extents is not None and not callable(extents):
        if isinstance(extents, str) or not hasattr(extents, "__len__"):
            raise TypeError(
                f"`extents` must be a function or a sequence, but is {extents!r}"
            )
        if len(extents) != count:
            raise GraphError(
                f"there are {count} records, but `extents` has {len(extents)}"
            )
        extents = _Item(extents)
    return Dataset._source(
        "from_function",
        {
            "count": count,
            "function": Function(load, Outputs(outputs, names), processes),
            "inputs": 1,
            "outputs": [output.tensor_type() for output in outputs],
            "random": random,
            "sets_extents": extents is None,
            "details": stated["details"],
            "fields": names,
            "extents": None if extents is None else Shapes(extents, outputs, names),
            "version": version,
            "range": range,
            "rate": rate,
        },
    )


@dataclasses.dataclass(frozen=True)
class _Item:
    items: Any

    def __call__(self, index: int) -> Any:
        return self.items[index]


def from_dataset(
    dataset: Any,
    *,
    returns: Mapping[str, str],
    extents: Callable[[int], Any] | Sequence[Any] | Literal["measure"] | None = None,
    processes: int = 0,
    version: str = "",
) -> Dataset:
    """Any map-style dataset, such as PyTorch's: an object with `len` and `[index]`.

    An item is a dict, a tuple or one value, and `returns` names and declares its fields, as
    {"audio": "f32[samples]", "label": "i64"}. Its own random transforms are not reproducible:
    put them in a `map` with `random=True`.

    Args:
        extents: Needed for named axes without a bound: as in `from_function`, or "measure"
            to have `open` read every item. With a `version` those lengths are kept on disk.
        version: It stands for the code and the data, so give each dataset its own.
    """
    if not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
        raise TypeError(
            f"a map-style dataset has `len` and `[index]`, but a {type(dataset).__name__} "
            "does not; for one that can only be iterated, use `from_generator`"
        )
    _, outputs = _returns.parse_all(returns)
    if (
        extents is None
        and any(output.varies for output in outputs)
        and not _returns.stated_options(outputs)["bound"]
    ):
        raise GraphError(
            "the plan needs the lengths of the named axes in `returns`: give them as `extents`, "
            'bound them as in "f32[samples<=480000]", or set extents="measure" to read every item in `open`'
        )
    if isinstance(extents, str) and extents != "measure":
        raise GraphError(
            f'`extents` must be a function, a sequence or "measure", but is {extents!r}'
        )
    return from_function(
        len(dataset),
        _Item(dataset),
        returns=returns,
        extents=None if isinstance(extents, str) else extents,
        processes=processes,
        version=version,
    )


class ArrowColumn(TypedDict, total=False):
    name: Required[str]
    """Use "audio.bytes" for one member of a struct, and "audio" for all of them."""
    field: str
    dtype: DType
    """float64, decimals, dates and times need one."""
    path: bool
    """Whether its strings are paths that a decoder can open."""
    nulls: Literal["error", "drop", "fill"]
    shape: Shape
    """Fixes the lengths of lists, as (None, 80)."""
    pad: bool
    range: ValueRange
    rate: int


def from_arrow(
    table: Any,
    *,
    columns: Sequence[str | ArrowColumn] = (),
    key: str = "",
    nulls: Literal["error", "drop", "fill"] = "error",
    root: StrPath = "",
    version: str = "",
) -> Dataset:
    """One record for each row of an Arrow table, without a copy.

    `table` is from pyarrow, Polars or DuckDB, a Hugging Face dataset, or the path of a Parquet
    file or folder, which pyarrow reads into memory now. A binary is u8[bytes], which decoders
    take; each level of lists adds an axis; and each member of a struct is a field. A Hugging Face
    dataset that was shuffled or filtered may be copied into memory.

    Args:
        columns: The ones to read; by default all.
        key: A column that gives each record its key. By default the row's index.
        nulls: What becomes of a row with a null.
        root: The folder that relative paths start from.
        version: A text that changes whenever the values do, so that later stages' lengths
            are kept on disk. A Hugging Face dataset brings its own.
    """
    if isinstance(columns, str):
        raise TypeError("`columns` must be a list")
    listed: list[ArrowColumn] = [
        {"name": column} if isinstance(column, str) else column for column in columns
    ]
    if isinstance(table, str | os.PathLike):
        import pyarrow.parquet

        table = pyarrow.parquet.ParquetDataset(table)
        holders = [
            [name for name in table.schema.names if f"{wanted}.".startswith(f"{name}.")]
            for wanted in filter(None, [*(column["name"] for column in listed), key])
        ]
        if all(holders):
            needed = sorted({name for names in holders for name in names})
            table = table.read(columns=needed if listed else None)
        else:
            # The library names the column that is missing, and those that there are.
            table = table.schema.empty_table()
    elif hasattr(table, "with_format") and hasattr(table, "_fingerprint"):
        if table.format["type"] == "custom":
            raise GraphError(
                "this dataset has a transform, which its table lacks; use from_dataset, or a map"
            )
        # Its own table lacks the effects of select, filter and shuffle.
        table, version = table.with_format("arrow")[:], version or table._fingerprint
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(
            f"expected an Arrow table, a Hugging Face dataset or a Parquet file, but found {type(table)}"
        )
    return Dataset._source(
        "from_arrow",
        {
            "table": table,
            "columns": listed,
            "key": key,
            "nulls": nulls,
            "root": root,
            "version": version,
        },
    )
