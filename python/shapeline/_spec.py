"""What is known of a dataset's fields without loading any."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from ._types import DType, ValueRange


@dataclasses.dataclass(frozen=True)
class Axis:
    """One axis of a field, over all records. After `open`, its bounds are the data's own."""

    name: str
    min: int
    max: int | None
    fixed: bool
    """Whether every batch has the same extent, which is then `max`."""
    has_lengths: bool
    """Whether records differ in length, so that `Batch.lengths` matters."""


@dataclasses.dataclass(frozen=True, repr=False)
class FieldSpec:
    """One field. It prints as `mel: f32[batch<=64, frames<=1998, 80]`."""

    name: str
    dtype: DType
    axes: tuple[Axis, ...]
    range: ValueRange | None
    """Of integers: the values that can occur."""
    rate: int
    """Of audio: samples a second. Otherwise 0."""
    random: bool
    """Whether a record's values differ from epoch to epoch."""
    pad_value: float | None
    _text: str

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The static shape, with None for each axis that is not fixed."""
        return tuple(axis.max if axis.fixed else None for axis in self.axes)

    def __repr__(self) -> str:
        return self._text


class Spec(Mapping[str, FieldSpec]):
    """The fields of a dataset's records or batches, by name."""

    batched: bool
    row_order: Literal["in_order", "shuffled", "continuing"]
    pad_left: bool
    pad_to_multiple: int
    packed: bool

    def __init__(self, native: tuple[Any, ...]) -> None:
        (
            fields,
            self.batched,
            self.row_order,
            self.pad_left,
            self.pad_to_multiple,
            self.packed,
        ) = native
        self._fields = {
            name: FieldSpec(name, dtype, tuple(Axis(*axis) for axis in axes), *rest)
            for name, dtype, axes, *rest in fields
        }

    def __getitem__(self, name: str) -> FieldSpec:
        if name not in self._fields:
            raise KeyError(f"there is no field {name!r}; the fields are {list(self)}")
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.values()))
