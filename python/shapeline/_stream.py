"""Records that cannot be indexed."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self, Unpack

from . import _returns
from ._arrays import Array
from ._bucketing import BucketOptions, checked
from ._frameworks import To
from ._functions import Outputs, predicate
from ._graph import Graph
from ._loader import StreamLoader
from ._options import LoaderOptions, with_rank
from ._types import Fields


class Stream(Graph):
    """It has the ops and batches of a `Dataset`, but no step count, no resuming and one rank."""

    def open(
        self, *, to: To = "numpy", device: Any = None, **options: Unpack[LoaderOptions]
    ) -> StreamLoader:
        """As `Dataset.open`, but errors show only when a record arrives."""
        return StreamLoader(self, to, device, with_rank(options))

    def filter(
        self, fields: Fields, keep: Callable[..., Any], *, processes: int = 0
    ) -> Self:
        """Keeps the records for whose values of `fields` the function is true."""
        function = predicate(keep, processes)
        return self._then("stream_filter", {"fields": fields, "function": function})

    def shuffle(self, *, records: int = 1024) -> Self:
        """Holds this many records, and gives a random one of them for each that arrives."""
        return self._then("stream_shuffle", locals())

    def bucket_by_length(
        self, field: str, *, records: int = 1024, **options: Unpack[BucketOptions]
    ) -> Self:
        """Groups each window of this many records as a `Dataset` groups an epoch."""
        return self._then(
            "stream_bucket_by_length",
            {"field": field, "records": records, **checked(options)},
        )


@dataclasses.dataclass(frozen=True)
class _Records:
    generator: Callable[[], Iterable[Any]]
    outputs: Outputs

    def __call__(self) -> Iterator[list[Array]]:
        for record in self.generator():
            yield self.outputs(record)


def from_generator(
    generator: Callable[[], Iterable[Any]], *, returns: Mapping[str, str]
) -> Stream:
    """A stream of what `generator()` yields, which is called anew for each epoch.

    It runs on a thread of its own, and may never end. A record is a dict, a tuple or one
    value. `returns` names the fields, as {"audio": "f32[samples] at 16000 Hz", "label": "i64"}.
    Axes with one name must be equally long.
    """
    if not callable(generator):
        raise TypeError(
            "pass the generator function itself, so that each epoch can call it"
        )
    if not isinstance(returns, Mapping):
        raise TypeError('`returns` must name the fields, as {"x": "f32[steps]"}')
    names, outputs = _returns.parse_all(returns)
    return Stream._source(
        "from_generator",
        {
            "generator": _Records(generator, Outputs(outputs, names)),
            "returns": dict(zip(names, map(vars, outputs))),
        },
    )
