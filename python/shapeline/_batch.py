"""Batches, and their plans."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from . import _core
from ._frameworks import Framework, framework
from ._spec import Spec
from ._state import LoaderState


@dataclasses.dataclass(frozen=True)
class Segment:
    """One record, or one piece of a split record, in a packed row."""

    key: str
    begin: int
    length: int
    offset: int
    """Its first step in the record. It is 0 unless the record was split."""
    skipped: bool
    """Whether it failed to load, under `skip_bad`. It keeps its place, which holds padding."""


class BatchLayout:
    """All about a batch but its values. Its arrays are of the kind that `open` was asked for."""

    def __init__(self, native: _core.BatchLayout, spec: Spec, to: Framework) -> None:
        self._native = native
        self._to = to
        self.spec = spec

    @property
    def rows(self) -> int:
        """Filler included."""
        return self._native.rows()

    @property
    def weights(self) -> Any:
        """For each row 1, or 0 for filler, which must be left out of losses and metrics."""
        return self._to.wrap(self._native.weights())

    def shape(self, field: str) -> tuple[int, ...]:
        """The field's padded extents."""
        return self._native.shape(field)

    def lengths(self, field: str, axis: int | None = None) -> Any:
        """Each row's true length along `axis` of the field; by default its first that varies."""
        if axis is None:
            return self._to.wrap(self._native.lengths(field))
        rank = len(self.spec[field].axes)
        if not self.spec.batched <= (index := axis + rank if axis < 0 else axis) < rank:
            raise IndexError(f"the rows of {self.spec[field]} have no axis {axis}")
        return self._to.wrap(self._native.axis_lengths(field, index))

    @property
    def record_keys(self) -> list[str]:
        """Each row's key, as "speaker/take" or, for frame 3 of it, "speaker/take#3"."""
        return self._native.keys()

    def sources(self, row: int) -> list[str]:
        """The files that a row was made from."""
        return self._native.sources(range(self.rows)[row])

    def segments(self, row: int) -> list[Segment]:
        """After `pack`, a row's records in their order."""
        return [
            Segment(**found) for found in self._native.segments(range(self.rows)[row])
        ]

    @property
    def cu_seq_lens(self) -> Any:
        """After `pack`: the bounds of the segments in all rows end to end, for FlashAttention."""
        return self._to.wrap(self._native.cu_seq_lens())

    @property
    def resets(self) -> Any:
        """After `lanes`: for each row, 1 if it does not continue the last batch's."""
        return self._to.wrap(self._native.resets())

    @property
    def first_lane(self) -> int:
        """After `lanes`: the lane of row 0, counted over all ranks."""
        return self._native.first_lane()

    def step_rows(self) -> int:
        """The rows of this step on all ranks, without filler."""
        return self._native.step_rows()

    def step_tokens(self, field: str) -> int:
        """The sum of the field's lengths in this step on all ranks, without filler."""
        return self._native.step_tokens(field)

    def state(self) -> LoaderState:
        """Where to resume once this batch is consumed."""
        return LoaderState(**self._native.state())

    def __repr__(self) -> str:
        fields = (
            f"{name}: {field.dtype}{list(self.shape(name))}"
            for name, field in self.spec.items()
        )
        return f"{type(self).__name__}({', '.join(fields)})"


class Batch(BatchLayout, Mapping[str, Any]):
    """A mapping from fields to arrays, so `model(**batch)` works.

    The arrays lie on the loader's memory, without a copy. They are yours to keep and to
    write: the loader reuses that memory only once the batch and all of them are gone.
    Strings always come as NumPy arrays of `str`.
    """

    _native: _core.Batch

    def __new__(cls, native: Any, *rest: Any) -> Any:
        # Hosts that convert a mapping's values rebuild it by its type, and so get a dict.
        return dict(native) if isinstance(native, Mapping) else super().__new__(cls)

    def __init__(self, native: _core.Batch, spec: Spec, to: Framework) -> None:
        super().__init__(native, spec, to)
        self._arrays: dict[str, Any] = {}

    def __getitem__(self, field: str) -> Any:
        array = self._arrays.get(field)
        if array is None:
            dtype = self.spec[field].dtype
            array = self._native.array(field)
            array = (
                array[()]
                if dtype == "string"
                else self._to.wrap(array, dtype == "bf16")
            )
            self._arrays[field] = array
        return array

    def __iter__(self) -> Iterator[str]:
        return iter(self.spec)

    def __len__(self) -> int:
        return len(self.spec)

    def __contains__(self, field: object) -> bool:
        return field in self.spec

    def __reduce__(self) -> tuple[Any, ...]:
        """It pickles and copies as a dict of its fields."""
        return dict, (dict(self),)

    def to(self, device: Any, non_blocking: bool = False) -> "Batch":
        """This batch as PyTorch's tensors on a device. Lightning and Accelerate call it."""
        import torch

        moved = Batch(self._native, self.spec, framework("torch", None))
        for field, spec in self.spec.items():
            array = self._arrays.get(field)
            array = array if isinstance(array, torch.Tensor) else moved[field]
            if spec.dtype != "string":
                moved._arrays[field] = array.to(device, non_blocking=non_blocking)
        moved._to.device = torch.device(device)
        return moved
