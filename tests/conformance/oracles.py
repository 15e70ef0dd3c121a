"""What decoders other than ours make of a file."""

import io
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps


@dataclass
class Expected:
    """What `shapeline decode` with `flags` must give, within `tolerance`."""

    values: np.ndarray
    flags: tuple[str, ...] = ()
    tolerance: float = 0
    # How many rows at each end must be there, but may differ.
    margin: int = 0


def output_of(*command: object, given: bytes | None = None) -> bytes:
    words = [str(word) for word in command]
    return subprocess.run(words, input=given, capture_output=True, check=True).stdout


def floats(data: bytes, channels: int) -> np.ndarray:
    return np.frombuffer(data, "f4").reshape(-1, channels)


def sox(kind: str, data: bytes, channels: int) -> np.ndarray:
    """As integers, since sox keeps only 24 bits of a float."""
    raw = output_of("sox", "-t", kind, "-", "-t", "s32", "-", given=data)
    return (np.frombuffer(raw, "i4") / 2**31).astype("f4").reshape(-1, channels)


def wav(path: Path) -> Expected:
    data = bytearray(path.read_bytes())
    order = "big" if data.startswith(b"RIFX") else "little"
    fmt = data.index(b"fmt ") + 8

    def field(offset: int) -> int:
        return int.from_bytes(data[fmt + offset : fmt + offset + 2], order)

    # Samples of 5, 12 or 20 bits fill the top of whole bytes, which sox needs told.
    data[fmt + 14 : fmt + 16] = (-(-field(14) // 8) * 8).to_bytes(2, order)
    if order == "big" and field(0) == 0xFFFE:
        # Of a big-endian extensible header, sox reads the wrong half of the type.
        data[fmt : fmt + 2] = data[fmt + 26 : fmt + 28]
    return Expected(sox("wav", bytes(data), field(2)), tolerance=2**-24)


def flac(path: Path) -> Expected:
    channels, bits = output_of(
        "metaflac", "--show-channels", "--show-bps", path
    ).split()
    raw_format = ["--force-raw-format", "--endian=big", "--sign=signed"]
    raw = output_of("flac", "--decode", "--stdout", *raw_format, path)
    samples = np.frombuffer(raw, "u1").reshape(-1, int(bits) // 8)
    words = np.pad(samples, ((0, 0), (0, 4 - samples.shape[1]))).view(">i4")
    return Expected((words / 2**31).astype("f4").reshape(-1, int(channels)))


def mp3(path: Path) -> Expected:
    """From mpg123, which leaves out the encoder's delay, once sox has agreed."""
    channels = int(output_of("soxi", "-c", path))
    values = floats(output_of("mpg123", "-q", "-s", "-e", "f32", path), channels)
    other = sox("mp3", path.read_bytes(), channels)
    middle = values[2304:-4608].clip(-1, 1)
    # The delay is 1105 samples, and the frame that states it may count too.
    gaps = [
        np.abs(other[2304 + delay :][: len(middle)] - middle).max()
        for delay in (0, 1105, 1105 + 576, 1105 + 1152)
    ]
    assert min(gaps) < 1e-3, f"sox and mpg123 differ by {min(gaps)}"
    return Expected(values, tolerance=1e-6)


def opus(path: Path) -> Expected:
    """opusdec decodes at 48 kHz and resamples, so it differs at the ends."""
    data = path.read_bytes()
    head = data.index(b"OpusHead")
    rate = int.from_bytes(data[head + 12 : head + 16], "little")
    raw = output_of("opusdec", "--quiet", "--float", "--rate", rate, path, "-")
    values = floats(raw, data[head + 9])
    margin = rate // 50
    return Expected(values, tolerance=values[margin:-margin].std() / 20, margin=margin)


def by_sox(path: Path, tolerance: float) -> Expected:
    channels = int(output_of("soxi", "-c", path))
    values = sox(path.suffix[1:], path.read_bytes(), channels)
    return Expected(values, tolerance=tolerance)


def ffmpeg(path: Path) -> Expected:
    """Most versions of ffmpeg leave an MP4's padding in, so ffprobe says where it ends.

    A file that the conformance test made has the number of its samples in its name.
    """
    entries = (
        "stream=sample_rate,channels,duration:format=format_name"
        ":format_tags=iTunSMPB:frame=pts_time"
    )
    probe = ["ffprobe", "-select_streams", "a", "-of", "json", "-show_entries"]
    found = json.loads(output_of(*probe, entries, path))
    stream = found["streams"][0]
    raw = output_of("ffmpeg", "-i", path, "-vn", "-f", "f32le", "-")
    values = floats(raw, stream["channels"])
    rate = int(stream["sample_rate"])
    mp4 = "m4a" in found["format"]["format_name"]
    if mp4:
        # Of a fragmented file it gives the priming too, at times before zero.
        values = values[max(round(-float(found["frames"][0]["pts_time"]) * rate), 0) :]
    if stated := re.search(r"-(\d+)_samples", path.name):
        assert 0 <= len(values) - int(stated[1]) < 2048, f"ffmpeg has {len(values)}"
        values = values[: int(stated[1])]
    elif gaps := found["format"].get("tags", {}).get("iTunSMPB"):
        values = values[: int(gaps.split()[3], 16)]
    elif mp4:
        values = values[: round(float(stream["duration"]) * rate)]
    # Versions of FFmpeg round differently.
    return Expected(values, tolerance=1e-4)


def clear_pixels(path: Path, image: Image.Image) -> np.ndarray:
    """Pillow compares a PNG's transparent colour with pixels of another depth."""
    bits = path.read_bytes()[24]
    stored = np.atleast_3d(image).astype(int)
    key = np.array(image.info["transparency"])
    if bits < 8:
        key = key * 255 // (2**bits - 1)
    elif bits == 16 and image.mode == "RGB":
        key = key >> 8
    return (stored == key).all(axis=2)


def picture(path: Path) -> list[Expected]:
    stored = Image.open(path)
    image = ImageOps.exif_transpose(stored) if stored.format != "PNG" else stored
    if image.mode.startswith("I"):
        image = Image.fromarray((np.array(image) >> 8).astype("u1"))
    rgba = np.array(image.convert("RGBA"))
    if "transparency" in stored.info and stored.mode != "P":
        rgba[..., 3] = np.where(clear_pixels(path, stored), 0, 255)
    grey = np.array(Image.fromarray(rgba[..., :3]).convert("L"))
    tolerance = 1 if stored.mode == "CMYK" else 0
    ways = [grey[..., None], np.dstack([grey, rgba[..., 3]]), rgba[..., :3], rgba]
    expected = [
        Expected(values, ("--channels", str(values.shape[2])), tolerance)
        for values in ways
    ]
    if stored.mode == "P":
        expected.append(Expected(np.array(stored)[..., None], ("--indices",)))
    return expected


def arrays(path: Path) -> list[Expected]:
    loaded = np.load(io.BytesIO(path.read_bytes()))
    if isinstance(loaded, np.ndarray):
        return [Expected(loaded.astype("f4"))]
    return [
        Expected(values.astype("f4"), ("--member", name))
        for name, values in loaded.items()
        if values.dtype.kind != "S"
    ]


def expectations(path: Path) -> list[Expected]:
    match path.suffix:
        case ".png" | ".jpg" | ".webp":
            return picture(path)
        case ".npy" | ".npz":
            return arrays(path)
        case ".wav":
            return [wav(path)]
        case ".flac":
            return [flac(path)]
        case ".mp3":
            return [mp3(path)]
        case ".opus":
            return [opus(path)]
        case ".ogg":
            return [by_sox(path, 2**-15)]  # It decodes Vorbis to 16 bits.
        case ".m4a" | ".mp4" | ".aac" | ".webm":
            return [ffmpeg(path)]
        case ".sph":
            return [by_sox(path, 0)]
    raise ValueError(f"no oracle reads {path}")
