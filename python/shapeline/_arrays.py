"""Element types, and values as arrays of those types."""

from typing import Any, TypeAlias, cast

import numpy as np
import numpy.typing as npt

from ._types import DType

Array: TypeAlias = npt.NDArray[Any]

_NUMPY_TYPES: dict[DType, np.dtype[Any]] = {
    "u8": np.dtype("uint8"),
    "i8": np.dtype("int8"),
    "u16": np.dtype("uint16"),
    "i16": np.dtype("int16"),
    "u32": np.dtype("uint32"),
    "i32": np.dtype("int32"),
    "u64": np.dtype("uint64"),
    "i64": np.dtype("int64"),
    "f16": np.dtype("float16"),
    "f32": np.dtype("float32"),
    "bool": np.dtype("bool"),
    "string": np.dtype("object"),
}


def numpy_type(dtype: DType) -> np.dtype[Any]:
    if dtype != "bf16":
        return _NUMPY_TYPES[dtype]
    try:
        import ml_dtypes
    except ImportError as error:
        raise ImportError(
            'NumPy has no bf16: install ml_dtypes, open with to="torch", or cast to "f32"'
        ) from error
    return cast("np.dtype[Any]", np.dtype(ml_dtypes.bfloat16))


def as_bfloat16(bits: Array) -> Array:
    return bits.view(numpy_type("bf16"))


def type_of(array: Array) -> DType:
    """The field type for an array. Every wide float gives f32."""
    if array.dtype.kind in "UOT":
        return "string"
    if array.dtype.name == "bfloat16":
        return "bf16"
    if array.dtype.kind == "f" and array.dtype.itemsize > 2:
        return "f32"
    for dtype, known in _NUMPY_TYPES.items():
        if known.name == array.dtype.name:
            return dtype
    raise TypeError(f"no field can hold NumPy's {array.dtype}")


def convert(value: object, dtype: DType, what: str) -> Array:
    """A contiguous array. Floats may be rounded, but no other value changes."""
    wanted = numpy_type(dtype)
    if value is None:
        raise TypeError(f"{what} must be {dtype}, but is None")
    if dtype == "string":
        return np.asarray(value, dtype=object)
    array = (
        np.frombuffer(value, np.uint8)
        if isinstance(value, bytes)
        else np.asarray(value)
    )
    if array.dtype == wanted or array.size == 0:
        return np.asarray(array, wanted, order="C")
    floats = dtype in ("f32", "f16", "bf16")
    if array.dtype.kind not in "biu" and not (floats and type_of(array) != "string"):
        raise TypeError(f"{what} must be {dtype}, but is {array.dtype}")
    with np.errstate(over="ignore"):
        converted = np.asarray(array, wanted, order="C")
    kept = (
        np.isfinite(converted) == np.isfinite(array) if floats else converted == array
    )
    if not kept.all():
        raise ValueError(
            f"{what} must be {dtype}, which cannot hold {array[~kept].flat[0]}"
        )
    return converted
