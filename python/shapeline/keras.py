"""Loaders for `fit`, `evaluate` and `predict` of Keras 3, on any of its backends."""

from collections.abc import Iterator
from typing import Any

import keras
from keras.src.trainers.data_adapters import data_adapter_utils
from keras.src.trainers.data_adapters.data_adapter import DataAdapter

from ._arrays import numpy_type
from ._hosts import EPOCHS_CHECKED_AHEAD, Examples, require_steps
from ._loader import Loader
from ._spec import FieldSpec
from ._types import Fields

__all__ = ["dataset", "input"]


def input(field: FieldSpec) -> Any:
    """A `keras.Input` with the name, the type and the static shape of a batched field."""
    dtype = "string" if field.dtype == "string" else numpy_type(field.dtype).name
    return keras.Input(batch_shape=field.shape, dtype=dtype, name=field.name)


class _Adapter(DataAdapter):  # type: ignore[misc]
    """Keras would shuffle a PyDataset, and guess its static shapes from two batches."""

    batch_size = None
    has_partial_batch = None
    partial_batch_size = None

    def __init__(self, loader: Loader, examples: Examples) -> None:
        self._loader, self._examples, self._steps = loader, examples, loader.steps()
        self._require_steps(EPOCHS_CHECKED_AHEAD)

    def _require_steps(self, epochs: int) -> None:
        first = self._loader.epoch
        require_steps(self._loader, self._steps, range(first, first + epochs), "Keras")

    @property
    def num_batches(self) -> int:
        return self._steps

    def on_epoch_begin(self) -> None:
        self._require_steps(1)

    def get_numpy_iterator(self) -> Iterator[Any]:
        return iter(self._examples)

    def get_jax_iterator(self, *arguments: Any, **keywords: Any) -> Iterator[Any]:
        return iter(self._examples)

    def get_torch_dataloader(self) -> Any:
        return data_adapter_utils.get_torch_dataloader(self._examples)

    def get_tf_dataset(self) -> Any:
        from .tensorflow import _dataset_of

        return _dataset_of(self._examples)


def dataset(
    loader: Loader, inputs: Fields, targets: Fields | None = None, *, mask: str = ""
) -> Any:
    """What `fit` and `evaluate` take, or without `targets` what `predict` takes.

    One field gives an array, and a list of fields a dict. Filler rows have the sample weight
    0, so use `weighted_metrics`, and losses with reduction="mean_with_sample_weight".

    Args:
        mask: A field from `masks`, to weigh each step of a row and leave padding out.
    """
    examples = Examples(loader, inputs, targets, mask)
    if not isinstance(loader, Loader):
        raise TypeError("Keras needs the number of steps, which a stream does not have")
    return _Adapter(loader, examples)
