"""Looking at single files, writing them, and indexing shards."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _storage
from ._arrays import convert, type_of
from ._native import call
from ._storage import StorageOptions
from ._types import DType, ReadLimits, StrPath


@dataclasses.dataclass(frozen=True)
class AudioInfo:
    rate: int
    channels: int
    samples: int


@dataclasses.dataclass(frozen=True)
class ImageInfo:
    height: int
    width: int
    channels: int
    bits: int


@dataclasses.dataclass(frozen=True)
class ArrayInfo:
    dtype: DType
    shape: tuple[int, ...]
    stored: str
    """NumPy's name for the file's own type."""


@dataclasses.dataclass(frozen=True)
class ShardIndexReport:
    """What went into one archive's sidecar: its numbers of members, by kind."""

    shard: str
    sidecar: str
    audio: int
    images: int
    arrays: int
    texts: int
    kept_texts: int
    others: int
    first_other: str


def read_audio_info(path: StrPath, *, limits: ReadLimits | None = None) -> AudioInfo:
    """What `decode_audio` would find in one file."""
    return AudioInfo(**call("read_audio_info", path=path, limits=limits or {}))


def read_image_info(path: StrPath, *, limits: ReadLimits | None = None) -> ImageInfo:
    """What `decode_image` would find in one file, without decoding it."""
    return ImageInfo(**call("read_image_info", path=path, limits=limits or {}))


def read_array_info(
    path: StrPath, *, member: str = "", limits: ReadLimits | None = None
) -> ArrayInfo:
    """What `decode_array` would find in one file, without reading its values."""
    return ArrayInfo(**call("read_array_info", **locals()))


def list_array_members(path: StrPath) -> list[str]:
    """The members of an .npz file."""
    return list(call("list_array_members", path=path))


def _write(function: str, values: Any, **arguments: Any) -> None:
    dtype = type_of(np.asarray(values))
    call(function, values=convert(values, dtype, "the array"), dtype=dtype, **arguments)


def write_wav(
    path: StrPath, samples: Any, *, rate: int, bits: int = 16, clip: bool = False
) -> None:
    """From floats of [samples] or [samples, channels]. Beyond -1 and 1 they need `clip`, or 32 bits."""
    _write("write_wav", samples, path=path, rate=rate, bits=bits, clip=clip)


def write_png(path: StrPath, image: Any) -> None:
    """From u8 or u16 of [height, width] or [height, width, channels]."""
    _write("write_png", image, path=path)


def write_shard_index(
    pattern: StrPath,
    *,
    out: StrPath = "",
    text_bytes: int = 0,
    threads: int = 0,
    storage: StorageOptions | None = None,
    progress: Callable[[ShardIndexReport], object] | None = None,
) -> list[ShardIndexReport]:
    """Writes a sidecar for each archive, with which `open` makes no request for a record.

    Sidecars go beside their archives, or into the folder `out`. Texts of up to `text_bytes`
    are copied into them.
    """
    written = call(
        "write_shard_index",
        pattern=pattern,
        out=out,
        text_bytes=text_bytes,
        threads=threads,
        storage=_storage.resolve(storage, [pattern]),
        progress=None
        if progress is None
        else lambda i: progress(ShardIndexReport(**i)),
    )
    return [ShardIndexReport(**index) for index in written]
