"""What datasets and streams have in common."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

from ._errors import GraphError, in_python_terms
from ._functions import Extents, map_arguments
from ._loader import in_frame
from ._native import Native, call, where
from ._returns import Returns
from ._spec import Spec
from ._types import Fields, Masks, PadValues, ValueRange


class Op(Native):
    """A built-in operation on some fields of a record, for `map`."""

    def __repr__(self) -> str:
        return in_python_terms(call("describe_op", op=self))


class Graph(Native):
    """An immutable graph of stages. A mistake is raised by the call that adds its stage."""

    @classmethod
    def _source(cls, function: str, arguments: Mapping[str, Any]) -> Self:
        return cls(function, {**arguments, **where()})

    def _then(self, function: str, arguments: Mapping[str, Any]) -> Self:
        given = {name: value for name, value in arguments.items() if name != "self"}
        return self._source(function, {**given, "input": self})

    @functools.cached_property
    def spec(self) -> Spec:
        """The type and the axes of each field."""
        return Spec(call("spec", input=self))

    def explain(self) -> str:
        """Every stage with its spec."""
        return str(call("explain", input=self, rename=in_python_terms))

    def to_graphviz(self) -> str:
        """The same in the DOT language."""
        return str(call("graphviz", input=self, rename=in_python_terms))

    def __repr__(self) -> str:
        return self.explain()

    def _repr_html_(self) -> str:
        return in_frame(call("graph_page", input=self, rename=in_python_terms))

    def __iter__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} is a graph; iterate over its open()")

    def map(
        self,
        fields: Fields,
        op: Op | Callable[..., Any],
        *,
        into: Fields = (),
        name: str | None = None,
        returns: Returns | None = None,
        extents: Extents | None = None,
        random: bool = False,
        processes: int = 0,
        version: str = "",
        bound: int = 0,
        range: ValueRange | None = None,
        rate: int = 0,
    ) -> Self:
        """Runs an op or your function on some fields of each record.

        A function gets an array, a number or a string for each field. It returns one value,
        a tuple or a dict. By default each output is like its input, in type and extents.

        Args:
            into: Names for the outputs. By default they replace the first inputs.
            name: For messages and reports. A function's name also seeds its draws.
            returns: The outputs' specs, as "f32[frames, 80]", a list of such, or a dict of
                them by name. `open` finds the lengths of named axes by running the function
                on every record, unless there are `extents` or a `bound`.
            extents: A function from the inputs' shapes to the outputs', or to the lengths of
                just their named axes. Or "input", for named axes that are as long as the axes
                in the same places of the matching inputs.
            random: Pass the function a `numpy.random.Generator` as its last argument. Its
                draws follow from the seed, the epoch and the record.
            processes: Run the function in this many worker processes. The batches are the same.
            version: Change it when the function changes. Only with one are its lengths and
                results kept on disk.
            bound: The most that a named axis can be, where it cannot be measured.
            range: The values of integer outputs. They are checked as they load.
            rate: The sample rate of the outputs, if they are audio.
        """
        return self._map("map", locals())

    def _map(self, stage: str, arguments: Mapping[str, Any]) -> Self:
        options = {
            key: value
            for key, value in arguments.items()
            if key not in ("self", "fields", "op")
        }
        fields, op = arguments["fields"], arguments["op"]
        if not isinstance(op, Op):
            if getattr(op, "__annotations__", {}).get("return") is Op:
                raise TypeError(f"call {op.__name__}() to make the op")
            return self._then(
                stage + "_function", map_arguments(self.spec, fields, op, **options)
            )
        for key, value in options.items():
            if value and key not in ("into", "name"):
                raise GraphError(f"`{key}` is for functions, but {op} is a built-in op")
        return self._then(stage, arguments)

    def unbatch(self, *, fields: Fields = ()) -> Self:
        """One record for each index of the first axis of `fields`; by default all but scalars."""
        return self._then("unbatch", locals())

    def take(self, count: int) -> Self:
        """The first `count` records or batches, or all if there are fewer."""
        return self._then("take", locals())

    def batch(
        self,
        size: int,
        *,
        remainder: Literal["fill", "short", "drop"] = "fill",
        pad_values: PadValues | None = None,
        pad_left: bool = False,
        pad_to_multiple: int = 1,
        masks: Masks | None = None,
    ) -> Self:
        """Batches of `size` rows, padded to their longest.

        Args:
            remainder: What becomes of a short last batch. Filler rows have the weight 0.
            pad_values: What pads these fields, and fills them in filler rows. By default 0.
            pad_left: Pad before a row's values, and not after them.
            pad_to_multiple: Round padded lengths up to a multiple of this.
            masks: For each of these fields, the name of a bool field to add, which is false
                in padding and in filler rows.
        """
        return self._then("batch", locals())
