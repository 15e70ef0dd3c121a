"""Ops on the types, layout and values of any array."""

import dataclasses
from collections.abc import Sequence
from typing import Literal, Unpack

from ._dataset import Dataset
from ._graph import Op
from ._native import call, where
from ._options import LoaderOptions, opening
from ._types import DType, Shape, StrPath


def cast(to: DType = "f32", *, saturate: bool = False) -> Op:
    """Converts by value. One that does not fit is an error, unless it may `saturate`."""
    return Op("cast", locals())


def scale(*, multiply: float = 1, divide: float = 1, add: float = 0) -> Op:
    """f32 from any numbers: x * multiply / divide + add."""
    return Op("scale", locals())


def frame(*, length: int, hop: int = 0, tail: Literal["drop", "pad"] = "drop") -> Op:
    """[samples, ...] to [frames, length, ...]. The hop is by default the length."""
    return Op("frame", locals())


def slice(*, axis: int = 0, begin: int = 0, end: int | None = None) -> Op:
    """x[begin:end] along one axis of each field."""
    return Op("slice", locals())


def pad(
    *,
    axis: int = 0,
    before: int = 0,
    after: int = 0,
    multiple: int = 1,
    to: int = 0,
    value: float = 0,
) -> Op:
    """Lengthens one axis, and then pads its end to a `multiple` or exactly `to`. That counts as data."""
    return Op("pad", locals())


def reshape(shape: Shape = (None,), *, keep: int = 0) -> Op:
    """Keeps `keep` leading axes, and gives the rest this shape. One extent may be None."""
    return Op("reshape", locals())


def squeeze(*, axis: int = -1) -> Op:
    """Removes an axis whose extent is 1."""
    return Op("squeeze", locals())


def transpose(axes: Sequence[int] = ()) -> Op:
    """Axis i of the result is axis axes[i] of the input. By default the first two swap."""
    return Op("transpose", locals())


def stack(*, axis: int = -1) -> Op:
    """One field from several with equal types and extents."""
    return Op("stack", locals())


def one_hot(*, classes: int = 0) -> Op:
    """f32[..., classes] from ids. By default their range gives the classes."""
    return Op("one_hot", locals())


def shift_targets(*, start: float | None = None) -> Op:
    """A sequence as inputs and targets: "abcd" gives "abc" and "bcd", or with `start`, "Sabc" and "abcd"."""
    return Op("shift_targets", locals())


def normalize(*, per_feature: bool = False, epsilon: float = 1e-8) -> Op:
    """Mean 0 and variance 1 within each record, or within each of its features."""
    return Op("normalize", locals())


def sometimes(probability: float, op: Op) -> Op:
    """Applies an op that keeps types and extents with this probability."""
    if not isinstance(op, Op):
        raise TypeError(
            f"op must be a built-in op, but is {op!r}; a function can toss its own coin, in a `map` with random=True"
        )
    return Op("sometimes", locals())


@dataclasses.dataclass(frozen=True)
class Statistics:
    """An entry for each place along a field's last axis, or one for all values."""

    mean: Sequence[float]
    stddev: Sequence[float]
    count: int = 0


def standardize(statistics: Statistics) -> Op:
    """(x - mean) / stddev, with statistics that were fitted or are given."""
    if not isinstance(statistics, Statistics):
        raise TypeError(f"expected Statistics(mean, stddev), but found {statistics!r}")
    return Op("standardize", vars(statistics))


def fit_statistics(
    dataset: Dataset,
    field: str,
    *,
    per_feature: bool = True,
    **options: Unpack[LoaderOptions],
) -> Statistics:
    """Reads an f32 field of every record of an unbatched dataset. Other keywords are as in `open`."""
    with opening(dataset, options) as loader:
        return Statistics(
            **call(
                "fit_statistics",
                dataset=dataset,
                field=field,
                per_feature=per_feature,
                loader=loader,
                **where(),
            )
        )


def save_statistics(path: StrPath, statistics: Statistics) -> None:
    """Writes JSON that loads as the same bits."""
    call("save_statistics", path=path, **vars(statistics))


def load_statistics(path: StrPath) -> Statistics:
    """Reads what `save_statistics` wrote."""
    return Statistics(**call("load_statistics", path=path))
