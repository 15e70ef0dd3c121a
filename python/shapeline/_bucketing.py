"""The options of `bucket_by_length`, for datasets and streams."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from ._types import Masks, PadValues


class BucketOptions(TypedDict, total=False):
    """Give either a `budget`, or `boundaries` and `batch_sizes`."""

    budget: int
    """Rows times padded length never exceeds this."""
    max_rows: int
    second_field: str
    """A second field to group by, with its `second_budget`."""
    second_budget: int
    padded_lengths: int
    """Pad to one of at most this many lengths, and fill short batches, so that few shapes occur."""
    boundaries: Sequence[int]
    """Bucket i takes the lengths up to and including boundary i."""
    batch_sizes: Sequence[int]
    pad_to_boundary: bool
    trim: bool
    """Cut a batch's rows to its shortest instead of padding."""
    overlong: Literal["error", "drop", "alone"]
    pad_values: PadValues
    pad_left: bool
    pad_to_multiple: int
    masks: Masks
    both_axes: bool
    """Group images by height and width. The budget is then for rows times area."""
    quadratic_length: int
    """A row of length n costs n + n * n / quadratic_length of the budget."""
    balanced_ranks: int
    """Order the batches in blocks of this many with similar cost."""
    constant_steps: bool
    """Give every epoch the same number of steps, by splitting some batches."""


def checked(options: BucketOptions) -> BucketOptions:
    if unknown := sorted(options.keys() - BucketOptions.__annotations__.keys()):
        raise TypeError(
            f"bucket_by_length() got an unexpected keyword argument {unknown[0]!r}"
        )
    return options
