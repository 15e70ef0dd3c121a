"""The types of options that several functions take."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, TypeAlias, TypedDict

StrPath: TypeAlias = str | os.PathLike[str]
Fields: TypeAlias = str | Sequence[str]
# None stands for an extent that differs from record to record.
Shape: TypeAlias = Sequence[int | None]
ValueRange: TypeAlias = range
KeyFunction: TypeAlias = Callable[[str], str]
PadValues: TypeAlias = Mapping[str, float]
Masks: TypeAlias = Mapping[str, str]

DType: TypeAlias = Literal[
    "u8",
    "i8",
    "u16",
    "i16",
    "u32",
    "i32",
    "u64",
    "i64",
    "f32",
    "string",
    "f16",
    "bf16",
    "bool",
]


class ReadLimits(TypedDict, total=False):
    """What a reader accepts. A file past a limit is refused before it is read."""

    pixels: int
    samples: int
    header_bytes: int
    text_bytes: int
    line_bytes: int
    nesting: int
