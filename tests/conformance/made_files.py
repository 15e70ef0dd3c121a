"""M4A, AAC, WebM and WebP files as ffmpeg and Pillow write them."""

from pathlib import Path

import numpy as np
from oracles import output_of
from PIL import Image

SAMPLES = 70_001

# A name has the number of samples where the file states its priming and padding.
AUDIO = {
    f"aac-{SAMPLES}_samples.m4a": (44100, 2, ""),
    f"aac_8khz-{SAMPLES}_samples.m4a": (8000, 1, "-movflags faststart"),
    f"aac_surround-{SAMPLES}_samples.m4a": (48000, 6, ""),
    f"aac_fragments-{SAMPLES}_samples.m4a": (
        22050,
        1,
        "-movflags delay_moov -frag_duration 500000",
    ),
    f"alac-{SAMPLES}_samples.m4a": (44100, 2, "-c:a alac -sample_fmt s16p"),
    f"alac_24_bits-{SAMPLES}_samples.m4a": (96000, 1, "-c:a alac"),
    f"video-{SAMPLES}_samples.mp4": (48000, 2, "-f lavfi -i color=size=16x16:d=2"),
    f"opus-{SAMPLES}_samples.mp4": (48000, 2, "-c:a libopus -strict -2"),
    f"opus-{SAMPLES}_samples.webm": (48000, 2, ""),
    f"opus_surround-{SAMPLES}_samples.webm": (48000, 6, ""),
    f"opus_live-{SAMPLES}_samples.webm": (48000, 1, "-live 1"),
    f"opus_speech-{3 * SAMPLES}_samples.webm": (16000, 1, "-application voip -b:a 12k"),
    f"video-{SAMPLES}_samples.webm": (48000, 1, "-f lavfi -i color=size=16x16:d=2"),
    "vorbis.webm": (44100, 2, "-c:a libvorbis"),
    "adts.aac": (32000, 2, ""),
}


def make_audio(folder: Path, rng: np.random.Generator) -> None:
    times = np.arange(SAMPLES)[:, None]
    for name, (rate, channels, options) in AUDIO.items():
        sweeps = np.sin(times * (0.05 + times * 1e-6) * np.arange(1, channels + 1))
        samples = (sweeps / 3 + rng.normal(0, 0.05, sweeps.shape)).astype("f4")
        source = ["-f", "f32le", "-ar", rate, "-ac", channels, "-i", "-"]
        command = ["ffmpeg", *source, *options.split(), folder / name]
        output_of(*command, given=samples.tobytes())


def make_images(folder: Path, rng: np.random.Generator) -> None:
    noise = Image.fromarray(rng.integers(0, 256, (20, 30, 4), "u1"))
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        image = noise.resize((120 + orientation, 75 + orientation // 2))
        for mode in ("RGB", "RGBA"):
            for lossless in (False, True):
                image.convert(mode).save(
                    folder / f"{mode}-{lossless=}-{orientation}.webp",
                    lossless=lossless,
                    exif=exif.tobytes() if orientation > 1 else b"",
                )
    # Large flat images have long runs of zeros.
    for lossless in (False, True):
        flat = Image.new("RGB", (1000, 1000))
        flat.paste(noise.convert("RGB"))
        flat.save(folder / f"flat-{lossless=}.webp", lossless=lossless)
    noise.save(folder / "webp_named.jpg", "WEBP")


def make_files(folder: Path) -> None:
    folder.mkdir()
    rng = np.random.default_rng(0)
    make_audio(folder, rng)
    make_images(folder, rng)
