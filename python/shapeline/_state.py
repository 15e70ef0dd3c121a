"""A loader's position, and its report."""

import dataclasses
from typing import Any, Self

from ._errors import in_python_terms
from ._native import call


@dataclasses.dataclass(frozen=True)
class LoaderState:
    """A position in a loader's batches. It is the same on every rank, and in C++."""

    seed: int
    epoch: int
    consumed: int
    """The batches of that epoch that all ranks together have consumed."""
    graph_fingerprint: int = dataclasses.field(repr=False)
    data_fingerprint: int = dataclasses.field(repr=False)
    options_fingerprint: int = dataclasses.field(repr=False, compare=False)

    def serialize(self) -> str:
        """One line of ASCII, with a format version and a checksum."""
        return str(call("serialize_state", **vars(self)))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads what `serialize` gave, in this release or an earlier one."""
        return cls(**call("parse_state", text=text))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.parse, (self.serialize(),)


@dataclasses.dataclass(frozen=True)
class StorageCounts:
    """What a loader has asked of storage, in `open` and since."""

    requests: int
    bytes: int
    retries: int
    waited_seconds: float


class Report:
    """What a loader has found and done since `open`, on this rank. It prints as a summary."""

    @dataclasses.dataclass(frozen=True)
    class Count:
        stage: str
        what: str
        count: int

    @dataclasses.dataclass(frozen=True)
    class StageTime:
        stage: str
        seconds: float

    def __init__(self, native: dict[str, Any], text: str) -> None:
        self._text = text
        self.counts = [
            self.Count(in_python_terms(c["stage"]), c["what"], c["count"])
            for c in native["counts"]
        ]
        """All that was dropped, cut or converted."""
        self.skipped = [in_python_terms(error) for error in native["skipped"]]
        """The error of each bad record that was skipped."""
        self.warnings = [in_python_terms(warning) for warning in native["warnings"]]
        self.batches: int = native["batches"]
        self.rows: int = native["rows"]
        self.filler_rows: int = native["filler_rows"]
        self.values: int = native["values"]
        self.padding_values: int = native["padding_values"]
        self.stage_times = [
            self.StageTime(in_python_terms(time["stage"]), time["seconds"])
            for time in native["stage_times"]
        ]
        """Seconds, summed over threads."""
        self.waited_seconds: float = native["waited_seconds"]
        self.storage = StorageCounts(**native["storage"])

    def total(self, what: str) -> int:
        """The sum of the counts with this `what`, such as "files resampled"."""
        return sum(count.count for count in self.counts if count.what == what)

    def __repr__(self) -> str:
        return in_python_terms(self._text)
