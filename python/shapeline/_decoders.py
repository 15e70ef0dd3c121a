"""Ops that read a file, from its path or its bytes. Formats are detected by content."""

from collections.abc import Sequence
from typing import Literal

from ._graph import Op
from ._types import DType, ReadLimits, Shape, ValueRange


def decode_audio(
    *,
    rate: int,
    resample: bool = False,
    channels: Literal["mono", "mix", "pick", "keep"] = "mono",
    channel: int = 0,
    start: float = 0,
    duration: float | None = None,
    ends: bool = False,
    overrun: float = 0.01,
    limits: ReadLimits | None = None,
    trust_duration: bool = False,
    tolerance: float = 0.1,
) -> Op:
    """f32[samples] from WAV, FLAC, MP3, Ogg and more; with FFmpeg's libraries, M4A and WebM.

    Two more fields may give each record's start and duration in seconds.

    Args:
        resample: Resample files of another `rate`. By default they are bad records.
        channels: Refuse a file with several, take their mean, take `channel`, or keep an axis.
        start: With `duration`, the same segment of every file, in seconds.
        ends: The last of those fields is the segment's end, and not its duration.
        overrun: How many seconds a segment may reach past the file's end.
        trust_duration: Take each length from a field, so that `open` touches no audio.
        tolerance: By how many seconds the audio may differ from that field.
    """
    return Op("decode_audio", locals())


def decode_image(
    *,
    channels: int = 3,
    alpha: Literal["opaque", "drop", "composite"] = "opaque",
    background: tuple[int, int, int] = (255, 255, 255),
    indices: bool = False,
    dtype: Literal["u8", "u16"] = "u8",
    orient: bool = True,
    limits: ReadLimits | None = None,
    reduce_to: int = 0,
) -> Op:
    """u8[height, width, channels] from PNG, JPEG or WebP.

    Args:
        channels: 1 grey, 2 grey and alpha, 3 RGB, 4 RGB and alpha.
        alpha: With 1 or 3 channels: refuse transparency, drop it, or lay it over `background`.
        indices: For masks: one channel of the numbers that a palette or grey PNG stores.
        orient: Turn the image as its EXIF orientation says.
        reduce_to: If positive, decode a JPEG at 1/2, 1/4 or 1/8 of its size: the smallest at
            which both sides are still at least this long.
    """
    return Op("decode_image", locals())


def decode_array(
    *,
    dtype: DType = "f32",
    shape: Shape = (None,),
    member: str = "",
    range: ValueRange | None = None,
    limits: ReadLimits | None = None,
) -> Op:
    """An .npy file, or a `member` of an .npz file. `shape` has None for each axis that varies."""
    return Op("decode_array", locals())


def decode_raw(
    *,
    stored: DType,
    dtype: DType | None = None,
    shape: Shape = (None,),
    big_endian: bool = False,
    skip_bytes: int = 0,
    range: ValueRange | None = None,
) -> Op:
    """A file of bare numbers of the type `stored`. Its frames are read on their own."""
    return Op("decode_raw", locals())


def decode_csv(
    *,
    columns: Sequence[str] = (),
    positions: Sequence[int] = (),
    width: int | None = None,
    header: bool | None = None,
    delimiter: str = "",
    decimal_comma: bool = False,
    missing: Literal["error", "fill", "previous", "drop_row"] = "error",
    fill: float = 0,
    skip_lines: int = 0,
    limits: ReadLimits | None = None,
) -> Op:
    """f32[rows, columns] from a table of numbers: these `columns` or `positions`, or all."""
    return Op("decode_csv", locals())


def read_text(
    *, drop_final_line_end: bool = False, limits: ReadLimits | None = None
) -> Op:
    """A whole UTF-8 file as one string. It may be compressed with gzip or zstd."""
    return Op("read_text", locals())


def read_bytes() -> Op:
    """A whole file as u8[bytes], wherever it lies."""
    return Op("read_bytes", {})
