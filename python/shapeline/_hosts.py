"""What the adapters to training frameworks have in common."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._batch import Batch
from ._errors import GraphError
from ._frameworks import Framework
from ._loader import Loader, StreamLoader
from ._types import Fields

# Each has to be planned. Later ones are checked as they start.
EPOCHS_CHECKED_AHEAD = 16


def require_steps(loader: Loader, steps: int, epochs: range, host: str) -> None:
    """For a host that asks for the length only once."""
    for epoch in epochs[:EPOCHS_CHECKED_AHEAD]:
        if (found := loader.steps(epoch)) != steps:
            raise GraphError(
                f"{host} needs {steps} steps in every epoch, but epoch {epoch} has {found}; "
                "give constant_steps=True to the stage that batches"
            )


class Examples:
    """A loader's batches as Keras takes them: inputs, or (inputs, targets, sample weights)."""

    def __init__(
        self,
        loader: Loader | StreamLoader,
        inputs: Fields,
        targets: Fields | None,
        mask: str,
    ) -> None:
        if not isinstance(loader, Loader | StreamLoader):
            raise TypeError(f"expected the result of open(), but found {type(loader)}")
        if not loader.spec.batched:
            raise GraphError("the graph needs a stage that batches")
        if mask and (targets is None or loader.spec[mask].dtype != "bool"):
            raise GraphError("`mask` must be a bool field, and needs `targets`")
        self._loader, self.spec, self._mask = loader, loader.spec, mask
        self._inputs, self._targets = inputs, targets
        self.arrange(loader.spec.__getitem__, None)

    def arrange(self, of_field: Callable[[str], Any], weights: Any) -> Any:
        def of(fields: Fields) -> Any:
            if isinstance(fields, str):
                return of_field(fields)
            return {field: of_field(field) for field in fields}

        if self._targets is None:
            return of(self._inputs)
        return of(self._inputs), of(self._targets), weights

    @property
    def weights_shape(self) -> tuple[int | None, ...]:
        spec = self.spec
        return (
            spec[self._mask].shape if self._mask else spec[next(iter(spec))].shape[:1]
        )

    def __iter__(self) -> Iterator[Any]:
        for loaded in self._loader:
            batch = Batch(loaded._native, loaded.spec, Framework())
            # A mask is false in filler rows too.
            weights = batch[self._mask] if self._mask else batch.weights
            yield self.arrange(batch.__getitem__, np.asarray(weights, np.float32))
