"""Datasets and their stages."""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Self, Unpack

from ._batch import Batch
from ._bucketing import BucketOptions, checked
from ._frameworks import To
from ._functions import Spread, checked_function, predicate
from ._graph import Graph, Op
from ._loader import Loader
from ._options import LoaderOptions
from ._returns import Returns
from ._types import Fields, KeyFunction, Masks, PadValues, StrPath, ValueRange


class Dataset(Graph):
    """A recipe for records. Building it does no I/O, and each stage returns a new one.

    Only `map_batch`, `rename`, `select`, `take` and `skip` may follow a stage that batches.
    It pickles if its functions do. They are called from many threads at once.
    """

    def open(
        self, *, to: To = "numpy", device: Any = None, **options: Unpack[LoaderOptions]
    ) -> Loader:
        """Lists files, reads their headers and checks every record's extents.

        The error lists all bad records. `LoaderOptions` describes `seed`, `ranks`, `skip_bad`
        and the other keywords.

        Args:
            to: The kind of arrays that batches hold. None of them is a copy.
            device: With "torch" or "jax": each batch is uploaded while the last is in use.
        """
        return Loader(self, to, device, options)

    def __getitem__(self, index: int) -> Batch:
        """Record or batch `index` of epoch 0 under seed 0, for debugging. It opens the dataset."""
        if not hasattr(index, "__index__"):
            raise TypeError(
                f"a Dataset's index is an integer, but is {index!r}; `select` picks "
                "fields, and `skip` and `take` pick records"
            )
        index, loader = operator.index(index), self._debugging
        steps = loader.steps(0)
        if not -steps <= index < steps:
            raise IndexError(f"index {index} is out of range for {steps} steps")
        loader.resume(
            dataclasses.replace(loader.state(), epoch=0, consumed=index % steps)
        )
        try:
            return next(iter(loader))
        finally:
            loader._end_epoch()

    @functools.cached_property
    def _debugging(self) -> Loader:
        return self.open(ranks=1, prefetch_bytes=0)

    # Stages that change fields.

    def rename(self, old: str, new: str) -> Self:
        """Gives a field another name."""
        return self._then("rename", locals())

    def select(self, fields: Fields) -> Self:
        """Keeps these fields, in this order. The others are never loaded."""
        return self._then("select", locals())

    def declare_equal(
        self,
        field: str,
        other_field: str,
        *,
        axis: int = 0,
        other_axis: int = 0,
        multiple: int = 1,
    ) -> Self:
        """States that an axis is `multiple` times another. `open` checks every record."""
        return self._then("declare_equal", locals())

    def draw(self, partners: "Dataset") -> Self:
        """Adds the fields of a record of `partners`, drawn anew for each record and epoch."""
        return self._then("draw", locals())

    def cache(
        self,
        *,
        max_bytes: int = 1 << 30,
        freeze_random: bool = False,
        folder: StrPath = "",
    ) -> Self:
        """Keeps loaded records in memory, up to `max_bytes`.

        With a `folder` they are also kept on disk, for other ranks and later runs; functions
        then need a `version`. `freeze_random` accepts random fields, and keeps one draw of them.
        """
        return self._then("cache", locals())

    # Stages that change records.

    def splice(self) -> Self:
        """One record that holds all records end to end, for `frame` or `lanes`."""
        return self._then("splice", {})

    def filter(
        self,
        fields: Fields,
        keep: Callable[..., Any],
        *,
        version: str = "",
        processes: int = 0,
    ) -> Self:
        """Keeps the records for whose values of `fields` the function is true.

        `open` loads every record for this, and with a `version` keeps the answers on disk.
        `filter_extents` and `filter_keys` load nothing.
        """
        function = predicate(keep, processes)
        return self._then(
            "filter", {"fields": fields, "function": function, "version": version}
        )

    def filter_extents(self, fields: Fields, keep: Callable[..., Any]) -> Self:
        """Keeps the records for which `keep`, given each field's shape, is true."""
        return self._then(
            "filter_extents", {"fields": fields, "keep": Spread(checked_function(keep))}
        )

    def filter_keys(self, keep: Callable[[str], Any]) -> Self:
        """Keeps the records for whose key `keep` is true."""
        return self._then("filter_keys", locals())

    def split(
        self,
        *,
        fraction: float = 0.1,
        group: KeyFunction | None = None,
        name: str = "",
        field: str = "",
    ) -> "DatasetSplit":
        """Holds out about a `fraction` of the groups, by a hash of their names.

        A `field`, or a `group` function of the key, names a record's group, such as its
        speaker. By default each file is one. Splits with different names are independent.
        """
        options = dict(locals())
        return DatasetSplit(
            *(
                self._then("split", {**options, "held_out": side})
                for side in (False, True)
            )
        )

    # Stages that change the order.

    def shuffle(
        self, *, sources: int = 0, name: str = "", window: int = 0, streams: int = 8
    ) -> Self:
        """A permutation of all records, fresh in each epoch. It needs no buffer.

        Args:
            sources: Mix the parts of only this many records at a time, such as the frames of
                8 files, so that each is decoded once.
            name: Shuffles with different names give different orders for one seed.
            window: Keep the order shard-local, mixing at most this many records at a time.
            streams: With a window: if the number of ranks divides this, no two ranks fetch
                the same bytes.
        """
        return self._then("shuffle", locals())

    def skip(self, count: int) -> Self:
        """All but the first `count`. After a shuffle it is refused: use `split`."""
        return self._then("skip", locals())

    def repeat(self, count: int) -> Self:
        """`count` passes in each epoch, each with fresh orders and draws."""
        return self._then("repeat", locals())

    def balance_classes(
        self,
        field: str = "",
        *,
        group: KeyFunction | None = None,
        temperature: float = math.inf,
        size: int = 0,
    ) -> Self:
        """A shuffled sample in which each class has its exact share of every epoch.

        A `field`, or a `group` function of the key, names the class. One of n records gets a
        share in proportion to n ** (1 / temperature). An epoch has `size` records, by default
        as many as the data.
        """
        return self._then("balance_classes", locals())

    # Stages that batch.

    def bucket_by_length(self, field: str, **options: Unpack[BucketOptions]) -> Self:
        """Batches of records of similar length in `field`, fresh and shuffled in each epoch.

        `bucket_by_length("audio", budget=40000)` keeps rows times padded length within that.
        `BucketOptions` describes all keywords.
        """
        return self._then("bucket_by_length", {"field": field, **checked(options)})

    def batch_by_group(
        self,
        field: str = "",
        *,
        groups: int,
        rows_per_group: int,
        group: KeyFunction | None = None,
        pad_values: PadValues | None = None,
        pad_left: bool = False,
        pad_to_multiple: int = 1,
        masks: Masks | None = None,
    ) -> Self:
        """Batches of P different groups, such as speakers, with K records of each.

        A `field`, or a `group` function of the key, names the group. Every record appears in
        each epoch, and a group that runs out is repeated. Padding is as in `batch`.
        """
        return self._then("batch_by_group", locals())

    def pack(
        self,
        *,
        length: int,
        rows: int,
        fields: Fields = (),
        max_segments: int = 0,
        overlong: Literal["error", "drop", "split", "cut"] = "error",
        pad_values: PadValues | None = None,
        constant_steps: bool = False,
    ) -> Self:
        """Puts whole records end to end into rows of one length, fresh in each epoch.

        It adds "segments", which numbers a row's records from 1, and "positions".

        Args:
            fields: Those to put end to end; by default all whose first axis varies. The
                others get an element for each segment.
            max_segments: The most records in a row. With it, every field has a fixed shape.
            overlong: What becomes of a record that is longer than a row.
            constant_steps: Give every epoch the same number of steps.
        """
        return self._then("pack", locals())

    def pack_for_transformers(
        self,
        *,
        length: int,
        rows: int,
        fields: Fields = (),
        max_segments: int = 0,
        overlong: Literal["error", "drop", "split", "cut"] = "error",
        pad_values: PadValues | None = None,
        constant_steps: bool = False,
    ) -> Self:
        """`pack`, with just "input_ids", "labels" and "position_ids", for `model(**batch)`.

        `fields` names the ids and perhaps the labels; by default "input_ids", and "labels" if
        there is one. Labels are -100 in padding and at the start of each record. Call the model
        with `use_cache=False`, or a record attends to those before it in its row.
        """
        return self._then("pack_for_transformers", locals())

    def lanes(
        self, *, rows: int, length: int, fields: Fields = (), keep_tails: bool = False
    ) -> Self:
        """Batches in which row i continues row i of the last, unless `Batch.resets` says otherwise.

        `rows` is counted over all ranks. Without `keep_tails`, short ends are dropped and counted.
        """
        return self._then("lanes", locals())

    def map_batch(
        self,
        fields: Fields,
        op: Op | Callable[..., Any],
        *,
        into: Fields = (),
        name: str | None = None,
        returns: Returns | None = None,
        random: bool = False,
        processes: int = 0,
        version: str = "",
        range: ValueRange | None = None,
        rate: int = 0,
    ) -> Self:
        """As `map`, on whole padded batches, for mixup and the like.

        Each output has the rows first. A named axis in `returns` is the same axis of the
        matching input, and keeps its lengths. An error is never skipped.
        """
        arguments = dict(locals())
        return self._map(
            "map_batch",
            arguments if isinstance(op, Op) else {**arguments, "extents": "input"},
        )


class DatasetSplit(NamedTuple):
    kept: Dataset
    held_out: Dataset


def _listed(datasets: Sequence[Dataset]) -> list[Dataset]:
    if isinstance(datasets, Dataset):
        raise TypeError("pass the datasets as a list")
    return list(datasets)


def zip(datasets: Sequence[Dataset]) -> Dataset:
    """Record i has the fields of record i of every dataset. Their keys must agree."""
    return Dataset._source("zip", {"datasets": _listed(datasets)})


def join(
    datasets: Sequence[Dataset],
    *,
    strip_prefixes: Sequence[str] = (),
    strip_suffixes: Sequence[str] = (),
    key: KeyFunction | None = None,
    drop_unmatched: bool = False,
) -> Dataset:
    """Pairs records by key, in the first dataset's order.

    The prefixes and suffixes are taken off each key's last part, and then `key` is applied.
    A record without a partner is bad, unless `drop_unmatched`.
    """
    datasets = _listed(datasets)
    return Dataset._source("join", locals())


def concat(datasets: Sequence[Dataset]) -> Dataset:
    """One dataset after another. They must have the same fields."""
    return Dataset._source("concat", {"datasets": _listed(datasets)})


def mix(
    datasets: Sequence[Dataset],
    *,
    weights: Sequence[float] = (),
    size: int = 0,
    temperature: float = 0,
) -> Dataset:
    """Interleaves the datasets, each with its exact share of an epoch of `size` records.

    Each goes on where the last epoch left it. With a `temperature`, the weights are raised
    to the power 1 / temperature; they are then by default the datasets' sizes.
    """
    datasets = _listed(datasets)
    return Dataset._source("mix", locals())
