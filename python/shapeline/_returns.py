"""The `returns` of a function: its outputs' specs, written as specs print."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, cast, get_args

from ._errors import GraphError
from ._types import DType, ValueRange

Returns: TypeAlias = str | Sequence[str] | Mapping[str, str]

_SPEC = re.compile(
    r"\s*(?P<dtype>\w+)\s*(?:\[(?P<axes>[^]]*)\])?"
    r"(?:\s*in\s*\[\s*(?P<begin>-?\d+)\s*,\s*(?P<end>-?\d+)\s*\))?"
    r"(?:\s*at\s*(?P<rate>\d+)\s*Hz)?\s*",
    re.ASCII,
)
_AXIS = re.compile(
    r"\s*(?:(?P<extent>\d+)|(?P<name>[A-Za-z_]\w*)(?:\s*<=\s*(?P<most>\d+))?)\s*",
    re.ASCII,
)
_MOST_AXES = 6


@dataclasses.dataclass(frozen=True)
class Declared:
    dtype: DType
    # For each axis: a variable's name and its bound, if any; or "" and a number.
    names: tuple[str, ...] = ()
    limits: tuple[int | None, ...] = ()
    range: ValueRange | None = None
    rate: int = 0

    @property
    def varies(self) -> bool:
        return any(self.names)

    def shape_with(self, lengths: Sequence[int]) -> list[int]:
        """The shape in which the named axes have these lengths."""
        rest = iter(lengths)
        return [
            next(rest) if name else limit or 0
            for name, limit in zip(self.names, self.limits)
        ]

    def tensor_type(self) -> dict[str, Any]:
        extents = [
            None if name else limit for name, limit in zip(self.names, self.limits)
        ]
        return {"dtype": self.dtype, "extents": extents}


def parse(text: str) -> Declared:
    spec = _SPEC.fullmatch(text) if isinstance(text, str) else None
    listed = spec["axes"] or "" if spec else ""
    found = (
        [_AXIS.fullmatch(axis) for axis in listed.split(",")] if listed.strip() else []
    )
    axes = [axis for axis in found if axis is not None]
    if spec is None or len(axes) < len(found):
        raise GraphError(
            f'cannot read the spec {text!r}; write it as "f32[frames, 80]", '
            '"i64 in [0, 10)" or "f32[samples<=480000] at 16000 Hz"'
        )
    if spec["dtype"] not in get_args(DType):
        raise GraphError(
            f"the type in {text!r} must be one of {', '.join(get_args(DType))}"
        )
    if len(axes) > _MOST_AXES:
        raise GraphError(
            f"a record has at most {_MOST_AXES} axes, but {text!r} has {len(axes)}"
        )
    if spec["end"] and spec["dtype"][0] not in "iu":
        raise GraphError(f"only integers have a range, but {text!r} gives one")
    limits = [axis["extent"] or axis["most"] for axis in axes]
    return Declared(
        cast(DType, spec["dtype"]),
        tuple(axis["name"] or "" for axis in axes),
        tuple(None if limit is None else int(limit) for limit in limits),
        range(int(spec["begin"]), int(spec["end"])) if spec["end"] else None,
        int(spec["rate"] or 0),
    )


def parse_all(returns: Returns) -> tuple[list[str], list[Declared]]:
    """The names, if it gives any, and the specs."""
    if not returns:
        raise GraphError("`returns` is empty")
    if isinstance(returns, Mapping):
        return list(returns), [parse(text) for text in returns.values()]
    several = isinstance(returns, Sequence) and not isinstance(returns, str)
    return [], [parse(text) for text in (returns if several else [cast(str, returns)])]


def shared_options(outputs: Sequence[Declared]) -> dict[str, Any]:
    """The `range`, `rate` and `bound` that the specs state. A stage has one of each."""
    integers = [output for output in outputs if output.dtype[0] in "iu"]
    ranges = {output.range for output in integers}
    rates = {output.rate for output in outputs} - {0}
    bounds = {
        limit
        for output in outputs
        for name, limit in zip(output.names, output.limits)
        if name
    }
    for found, what in ((ranges, "range"), (rates, "rate"), (bounds, "bound")):
        if len(found) > 1:
            raise GraphError(
                f"the outputs of one function have one {what}, but `returns` gives them "
                "different ones; use a function for each"
            )
    return {
        "range": next(iter(ranges), None),
        "rate": next(iter(rates), 0),
        "bound": next(iter(bounds), None) or 0,
    }
