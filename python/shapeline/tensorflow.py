"""Loaders as tf.data datasets."""

from typing import Any

import tensorflow as tf

from ._arrays import numpy_type
from ._hosts import Examples
from ._loader import Loader, StreamLoader
from ._spec import FieldSpec
from ._types import Fields

__all__ = ["dataset", "tensor_spec"]


def tensor_spec(field: FieldSpec) -> Any:
    """A `tf.TensorSpec` with every extent that is the same in all batches."""
    dtype = tf.string if field.dtype == "string" else numpy_type(field.dtype)
    return tf.TensorSpec(field.shape, dtype)


def dataset(
    loader: Loader | StreamLoader,
    inputs: Fields,
    targets: Fields | None = None,
    *,
    mask: str = "",
) -> Any:
    """A `tf.data.Dataset` of (inputs, targets, sample weights), or without `targets` of inputs.

    One field gives a tensor, and a list of fields a dict. Each loop over it is one epoch of
    the loader, and only one may run at a time.

    Args:
        mask: A field from `masks`, to weigh each step of a row and leave padding out. By
            default there is a weight for each row, which is 0 for filler.
    """
    return _dataset_of(Examples(loader, inputs, targets, mask))


def _dataset_of(examples: Examples) -> Any:
    signature = examples.arrange(
        lambda field: tensor_spec(examples.spec[field]),
        tf.TensorSpec(examples.weights_shape, tf.float32),
    )
    # The loader prefetches. If tf.data did too, the loader's state would run ahead.
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    return tf.data.Dataset.from_generator(
        examples.__iter__, output_signature=signature
    ).with_options(options)
