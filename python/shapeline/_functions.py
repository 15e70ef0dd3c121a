"""Users' functions as the library calls them."""

import dataclasses
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _returns
from ._arrays import Array, convert
from ._errors import GraphError
from ._native import Native
from ._spec import Spec
from ._types import Fields, ValueRange
from ._workers import Workers

Extents: TypeAlias = Callable[..., Any] | Literal["input"]


def names_of(fields: Fields) -> list[str]:
    return [fields] if isinstance(fields, str) else list(fields)


class Outputs:
    """Takes a value, a tuple or a dict apart into arrays of the declared types."""

    def __init__(
        self, declared: Sequence[_returns.Declared], names: Sequence[str] = ()
    ) -> None:
        self.dtypes = [output.dtype for output in declared]
        self._declared = declared
        self._names = names if len(names) == len(declared) else ()
        self._labels = [*map(repr, self._names)] or ["the function's result"] * len(
            declared
        )

    def __call__(self, result: Any) -> list[Array]:
        arrays = []
        for value, output, label in zip(
            self._values(result), self._declared, self._labels
        ):
            array = convert(value, output.dtype, label)
            arrays.append(array if array.size else with_all_axes(array, output))
        return arrays

    def _values(self, result: Any) -> Sequence[Any]:
        count = len(self._declared)
        if isinstance(result, Mapping) and self._names:
            for name in self._names:
                if name not in result:
                    raise KeyError(
                        f"the result has no {name!r}, but only {list(result)}"
                    )
            return [result[name] for name in self._names]
        if count == 1:
            # As an item of PyTorch's TensorDataset.
            wrapped = (
                isinstance(result, tuple)
                and len(result) == 1
                and np.ndim(result[0]) == len(self._declared[0].names)
            )
            return result if wrapped else [result]
        if isinstance(result, tuple | list) and len(result) == count:
            return result
        found = (
            len(result)
            if isinstance(result, tuple | list)
            else f"one {type(result).__name__}"
        )
        raise TypeError(
            f"the function must give {count} values, but gave {found}; it has an output "
            "for each spec in `returns`, or else for each input"
        )


def with_all_axes(array: Array, output: _returns.Declared) -> Array:
    """An empty list cannot show the axes that follow its first."""
    if array.shape != (0,) or not any(output.names[:1]):
        return array
    return array.reshape(output.shape_with([0] * len(output.names)))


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
        if not isinstance(processes, int | np.integer):
            raise TypeError(f"processes must be an integer, but is {processes!r}")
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
class _Truth:
    function: Callable[..., Any]

    def __call__(self, *values: Any) -> bool:
        return bool(self.function(*values))


def predicate(keep: Callable[..., Any], processes: int) -> Function:
    """A filter's function. Its result counts as it would in an `if`."""
    return Function(
        _Truth(checked_function(keep)), Outputs([_returns.Declared("bool")]), processes
    )


def checked_function(keep: Callable[..., Any]) -> Callable[..., Any]:
    if not callable(keep):
        raise TypeError(f"keep must be a function, but is {keep!r}")
    return keep


@dataclasses.dataclass(frozen=True)
class Spread:
    """Calls a function with the items of a list as its arguments."""

    function: Callable[..., Any]

    def __call__(self, values: Sequence[Any]) -> Any:
        return self.function(*values)


def _is_list(given: Any) -> bool:
    return isinstance(given, tuple | list) or getattr(given, "ndim", 0) > 0


def _shape_of(given: Any, output: _returns.Declared) -> list[int] | None:
    """From a whole shape or the lengths of the named axes, if `given` is either."""
    try:
        lengths = [*map(operator.index, given if _is_list(given) else [given])]
    except TypeError:
        return None
    if len(lengths) == len(output.names):
        return lengths
    if len(lengths) == sum(map(bool, output.names)):
        return output.shape_with(lengths)
    return None


@dataclasses.dataclass(frozen=True)
class Shapes:
    """An extents rule. It gives one shape for all outputs that vary, or one for each output."""

    rule: Callable[[Any], Any]
    outputs: Sequence[_returns.Declared]
    names: Sequence[str]

    def __call__(self, argument: Any) -> list[list[int]]:
        given = self.rule(argument)
        shared = [given] * len(self.outputs)
        readings: list[Sequence[Any]] = [shared]
        if isinstance(given, Mapping):
            readings = [[given.get(name) for name in self.names]]
        elif _is_list(given):
            # (3, 5) is two lengths for two outputs that vary, and a shape for just one.
            several = sum(output.varies for output in self.outputs) > 1
            readings = [given, shared] if several else [shared, given]
        for reading in readings:
            if len(reading) != len(self.outputs):
                continue
            shapes = [
                _shape_of(shape, output) if output.varies else output.shape_with(())
                for shape, output in zip(reading, self.outputs)
            ]
            if None not in shapes:
                return [shape or [] for shape in shapes]
        raise TypeError(
            "`extents` must give integers for each output's shape, or for just its "
            f"named axes, but gave {given!r}"
        )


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
    if returns is None and len(names) not in (0, len(inputs)):
        raise GraphError(
            f"by default the function has an output like each of {inputs}, but `into` is "
            f"{names}; declare its outputs in `returns`"
        )
    stated = _returns.stated_options(outputs)
    bound = bound or stated["bound"]
    keys = names or inputs[: len(outputs)]
    return {
        "fields": inputs,
        "function": Function(function, Outputs(outputs, keys), processes),
        "inputs": len(inputs),
        "outputs": []
        if returns is None
        else [output.tensor_type() for output in outputs],
        "random": random,
        "sets_extents": extents is None and (returns is not None or bound > 0),
        "into": names,
        "name": name,
        "version": version,
        "extents": Shapes(Spread(extents), outputs, keys)
        if callable(extents)
        else None,
        "bound": bound,
        "details": stated["details"],
        "range": stated["range"] if range is None else range,
        "rate": rate or stated["rate"],
    }
