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


def stated_options(outputs: Sequence[Declared]) -> dict[str, Any]:
    """The stage's `range`, `rate` and `bound`, and each output's own `details`.

    What all outputs share is the stage's, so that its state is that of the same stage in C++.
    """
    ranges = {output.range for output in outputs if output.dtype[0] in "iu"}
    rates = {output.rate for output in outputs}
    limits = [
        [limit if name else 0 for name, limit in zip(output.names, output.limits)]
        for output in outputs
    ]
    bounds = {limit for own in limits for limit in own} - {0}
    if None in bounds and len(bounds) > 1:
        raise GraphError("bound all the named axes in `returns`, or none of them")
    return {
        "range": next(iter(ranges)) if len(ranges) == 1 else None,
        "rate": next(iter(rates)) if len(rates) == 1 else 0,
        "bound": max((bound or 0 for bound in bounds), default=0),
        "details": [
            {
                "range": output.range if len(ranges) > 1 else None,
                "rate": output.rate if len(rates) > 1 else 0,
                "axis_names": output.names,
                "bounds": own if len(bounds) > 1 else (),
            }
            for output, own in zip(outputs, limits)
        ],
    }
