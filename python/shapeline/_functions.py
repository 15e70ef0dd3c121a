"""Users' functions as the library calls them."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _returns
from ._arrays import Array, convert
from ._errors import GraphError
from ._native import Native
from ._spec import Spec
from ._types import DType, Fields, ValueRange
from ._workers import Workers

Extents: TypeAlias = Callable[..., Any] | Literal["input"]


def names_of(fields: Fields) -> list[str]:
    return [fields] if isinstance(fields, str) else list(fields)


@dataclasses.dataclass(frozen=True)
class Outputs:
    """Takes a value, a tuple or a dict apart into arrays of the declared types."""

    dtypes: Sequence[DType]
    names: Sequence[str] = ()

    def __call__(self, result: Any) -> list[Array]:
        if isinstance(result, Mapping) and self.names:
            values = [result[name] for name in self.names]
        elif len(self.dtypes) == 1:
            values = [result]
        elif isinstance(result, tuple | list) and len(result) == len(self.dtypes):
            values = list(result)
        else:
            found = (
                len(result)
                if isinstance(result, tuple | list)
                else f"a {type(result).__name__}"
            )
            raise TypeError(
                f"the function must give {len(self.dtypes)} values, but gave {found}"
            )
        return [
            convert(
                value,
                dtype,
                repr(self.names[i]) if self.names else "the function's result",
            )
            for i, (value, dtype) in enumerate(zip(values, self.dtypes))
        ]


@dataclasses.dataclass(frozen=True)
class _Caller:
    function: Callable[..., Any]
    outputs: Outputs

    def __call__(self, seed: int | None, inputs: list[Any]) -> list[Array]:
        if seed is not None:
            # Named, since the default generator may change between NumPy's releases.
            inputs.append(np.random.Generator(np.random.PCG64(seed)))
        return self.outputs(self.function(*inputs))


class Function(Native):
    def __init__(
        self, function: Callable[..., Any], outputs: Outputs, processes: int = 0
    ) -> None:
        if not callable(function):
            raise TypeError(f"expected an op or a function, but found {function!r}")
        if processes < 0:
            raise GraphError("`processes` cannot be negative")
        super().__init__(
            "function",
            {"callable": _Caller(function, outputs), "outputs": outputs.dtypes},
        )
        self._parts = (function, outputs, processes)
        self.workers = Workers(processes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, self._parts


@dataclasses.dataclass(frozen=True)
class Spread:
    """Calls a function with the items of a list as its arguments."""

    function: Callable[..., Any]

    def __call__(self, values: Sequence[Any]) -> Any:
        return self.function(*values)


@dataclasses.dataclass(frozen=True)
class Shapes:
    """An extents rule. For an axis that alone varies, it may give just a number."""

    rule: Callable[[Any], Any]
    outputs: Sequence[_returns.Declared]

    def __call__(self, argument: Any) -> list[Sequence[int | None]]:
        given = self.rule(argument)
        if isinstance(given, int | np.integer):
            given = [given] * len(self.outputs)
        elif len(self.outputs) == 1:
            given = [given]
        return [
            [
                int(shape) if name else limit
                for name, limit in zip(output.names, output.limits)
            ]
            if isinstance(shape, int | np.integer)
            else shape
            for output, shape in zip(self.outputs, given, strict=True)
        ]


def declared_like(spec: Spec, name: str) -> _returns.Declared:
    field = spec[name]
    return _returns.Declared(
        field.dtype,
        tuple(axis.name if axis.has_lengths else "" for axis in field.axes),
        tuple(None if axis.has_lengths else axis.max for axis in field.axes),
    )


def map_arguments(
    spec: Spec,
    fields: Fields,
    function: Callable[..., Any],
    *,
    into: Fields,
    name: str | None,
    returns: _returns.Returns | None = None,
    extents: Extents | None = None,
    random: bool = False,
    processes: int = 0,
    version: str = "",
    bound: int = 0,
    range: ValueRange | None = None,
    rate: int = 0,
) -> dict[str, Any]:
    """For the library's Map of a function."""
    inputs = names_of(fields)
    names: list[str]
    if returns is None:
        # The library reports a missing field, with the user's line.
        names, outputs = (
            [],
            [declared_like(spec, field) for field in inputs if field in spec],
        )
    else:
        names, outputs = _returns.parse_all(returns)
    if names and into:
        raise GraphError("name the outputs in `returns` or in `into`, but not in both")
    if isinstance(extents, str) and extents != "input":
        raise GraphError(f'`extents` must be a function or "input", but is {extents!r}')
    names = names or names_of(into)
    stated = _returns.shared_options(outputs)
    bound = bound or stated["bound"]
    keys = names or inputs[: len(outputs)]
    return {
        "fields": inputs,
        "function": Function(
            function,
            Outputs(
                [output.dtype for output in outputs],
                keys if len(keys) == len(outputs) else (),
            ),
            processes,
        ),
        "inputs": len(inputs),
        "outputs": []
        if returns is None
        else [output.tensor_type() for output in outputs],
        "random": random,
        "sets_extents": extents is None and (returns is not None or bound > 0),
        "into": names,
        "name": name,
        "version": version,
        "extents": Shapes(Spread(extents), outputs) if callable(extents) else None,
        "bound": bound,
        "range": stated["range"] if range is None else range,
        "rate": rate or stated["rate"],
    }
