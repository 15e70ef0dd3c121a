"""Crops, flips and resizing. Each draws once for all the fields that it is given."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from ._graph import Op

Interpolation: TypeAlias = Literal["nearest", "bilinear", "bicubic"]
Undersized: TypeAlias = Literal["error", "drop", "pad"]


def paired_random_crop(
    *,
    height: int = 0,
    width: int = 0,
    length: int = 0,
    scales: Sequence[int] = (),
    undersized: Undersized = "error",
    true_lengths: bool = False,
) -> Op:
    """A random crop of `height` by `width`, or of a `length` along the first axis.

    Args:
        scales: For each field, what its crop and offset are multiplied by.
        undersized: What becomes of a record that is smaller than the crop.
        true_lengths: With `length` and "pad": the padding does not count in `Batch.lengths`.
    """
    return Op("paired_random_crop", locals())


def center_crop(
    *,
    height: int = 0,
    width: int = 0,
    length: int = 0,
    scales: Sequence[int] = (),
    undersized: Undersized = "error",
    true_lengths: bool = False,
) -> Op:
    """As `paired_random_crop`, but from the centre, for evaluation."""
    return Op("center_crop", locals())


def random_resized_crop(
    *,
    height: int,
    width: int,
    min_area: float = 0.08,
    max_area: float = 1,
    min_aspect: float = 0.75,
    max_aspect: float = 4 / 3,
    methods: Sequence[Interpolation] = (),
    scales: Sequence[int] = (),
) -> Op:
    """As torchvision's RandomResizedCrop. `methods` has one for each field; a mask needs "nearest"."""
    return Op("random_resized_crop", locals())


def resize(
    *,
    height: int = 0,
    width: int = 0,
    enlarge: int = 1,
    shrink: int = 1,
    method: Interpolation = "bicubic",
    antialias: bool = True,
    mirror_edges: bool = False,
) -> Op:
    """To a size, or by the factor enlarge / shrink. Given one side, it keeps the proportions."""
    return Op("resize", locals())


def random_flip(*, horizontal: bool = True, vertical: bool = False) -> Op:
    """Mirrors half of the records along each axis that is set."""
    return Op("random_flip", locals())


def random_rotate90() -> Op:
    """Turns square images by 0 to 3 quarters."""
    return Op("random_rotate90", {})


def trim_to_multiple(
    *, multiple: int = 1, scales: Sequence[int] = (), axes: int = 2, slack: int = 0
) -> Op:
    """Cuts the ends of fields to the steps that all have, at these `scales`, and counts that."""
    return Op("trim_to_multiple", locals())
