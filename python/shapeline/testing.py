"""The test harness, for pytest or unittest."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Unpack

import numpy as np

from ._arrays import convert
from ._batch import Batch
from ._dataset import Dataset
from ._errors import GraphError
from ._native import call
from ._options import LoaderOptions, opening
from ._spec import Spec

__all__ = ["Record", "check_dataset", "read_records"]


class Record(NamedTuple):
    key: str
    fields: Mapping[str, Any]


def _plain(spec: Spec, record: tuple[str, Mapping[str, Any]]) -> tuple[str, list[Any]]:
    key, fields = record
    arrays = [
        convert(fields[name], field.dtype, repr(name)) for name, field in spec.items()
    ]
    return key, [
        (array.shape, [], array.ravel().tolist())
        if array.dtype == object
        else (array.shape, array.astype(float).ravel().tolist(), [])
        for array in arrays
    ]


def check_dataset(
    dataset: Dataset,
    *,
    records: Iterable[tuple[str, Mapping[str, Any]]] | None = None,
    exact_plan: bool = True,
    **options: Unpack[LoaderOptions],
) -> None:
    """Puts a small dataset through what every dataset promises, or raises AssertionError.

    Over two epochs it must give the same batches on any number of threads and ranks, and
    after resuming at every step. So this finds a function that draws from a global generator.

    Args:
        records: What each epoch must hold, as pairs of a key and a dict of unpadded fields.
            Their order counts unless the dataset shuffles.
        exact_plan: False where lengths are only bounded, or records go bad as they load.
    """
    __tracebackhide__ = True
    plain = (
        None
        if records is None
        else [_plain(dataset.spec, record) for record in records]
    )
    with opening(dataset, {"progress": False, **options}) as loader:
        try:
            call(
                "check_dataset",
                dataset=dataset,
                records=plain,
                exact_plan=exact_plan,
                options=loader,
            )
        except GraphError as error:
            raise AssertionError(f"{error}\nin\n{dataset.explain()}") from None


def _unpadded(batch: Batch, name: str, row: int) -> Any:
    if not batch.spec.batched:
        values, axes = batch[name], range(np.ndim(batch[name]))
    else:
        values, axes = batch[name][row], range(1, len(batch.shape(name)))
    lengths = [int(batch.lengths(name, axis)[row]) for axis in axes]
    if not lengths:
        return values
    starts = [
        extent - n if batch.spec.pad_left else 0
        for extent, n in zip(values.shape, lengths)
    ]
    return values[tuple(slice(start, start + n) for start, n in zip(starts, lengths))]


def read_records(batches: Iterable[Batch]) -> list[Record]:
    """The rows of an epoch, without filler or padding: `read_records(dataset.open())`."""
    return [
        Record(key, {name: _unpadded(batch, name, row) for name in batch})
        for batch in batches
        for row, (key, weight) in enumerate(zip(batch.record_keys, batch.weights))
        if weight
    ]
