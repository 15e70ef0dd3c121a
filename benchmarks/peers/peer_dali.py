"""The loading workloads of docs/performance.md that DALI can express, on the CPU.

Its readers cannot bucket, so they are given one bucketed order for all passes.
"""

import os
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from common import Buckets, files, flac_files, pairs_of
from nvidia import dali
from nvidia.dali import fn
from PIL import Image
from timing import Pass, main

Outputs = tuple[Any, ...]


def drain(graph: Callable[[], Outputs], records: int, rows: int = 16) -> Pass:
    """The graph's first output is each record's units."""
    threads = len(os.sched_getaffinity(0))
    pipeline = dali.pipeline_def(graph)(
        batch_size=rows, num_threads=threads, device_id=None
    )
    pipeline.build()
    return lambda: sum(
        int(np.array(pipeline.run()[0].as_tensor()).sum())
        for _ in range(records // rows)
    )


def bucketed(lengths: list[int]) -> list[int]:
    return Buckets(lengths).flat()[: len(lengths) // 16 * 16]


def speech_bucket(corpus: Path) -> Pass:
    takes = files(corpus / "audio" / "mic1")
    order = bucketed([soundfile.info(take).frames for take in takes])

    def graph() -> Outputs:
        encoded, _ = fn.readers.file(files=[takes[i] for i in order])
        audio, _ = fn.decoders.audio(encoded, dtype=dali.types.FLOAT, downmix=True)
        power = fn.spectrogram(
            audio, nfft=512, window_length=400, window_step=160, layout="tf"
        )
        mel = fn.mel_filter_bank(
            power, nfilter=80, sample_rate=16_000, mel_formula="htk", normalize=False
        )
        return mel.shape()[0], fn.pad(dali.math.log(mel + 1e-6))

    return drain(graph, len(order))


def crops(low: Any, high: Any) -> Outputs:
    places = {}
    for axis, name in enumerate(("crop_pos_y", "crop_pos_x")):
        spare = fn.cast(low.shape()[axis] - 48, dtype=dali.types.FLOAT)
        places[name] = (
            dali.math.floor(fn.random.uniform(range=(0, 1)) * spare + 0.5) / spare
        )
    mirror = fn.random.coin_flip()
    pair = (
        fn.crop_mirror_normalize(
            image,
            crop=(size, size),
            mirror=mirror,
            std=255.0,
            output_layout="HWC",
            **places,
        )
        for image, size in ((low, 48), (high, 192))
    )
    return dali.types.Constant(1, device="cpu"), *pair


def paired_crop(corpus: Path) -> Pass:
    def decode(folder: str) -> Any:
        paths = files(corpus / "images" / folder)
        return fn.decoders.image(
            fn.readers.file(files=paths, shuffle_after_epoch=True)[0]
        )

    return drain(lambda: crops(decode("lr"), decode("hr")), 96)


def paired_crop_cached(corpus: Path) -> Pass:
    pairs = [
        [np.array(Image.open(path)) for path in pair]
        for pair in pairs_of(corpus / "images", "lr", "hr")
    ]

    def batch() -> list[list[Any]]:
        return [list(images) for images in zip(*random.sample(pairs, 16))]

    def graph() -> Outputs:
        return crops(*fn.external_source(batch, 2, no_copy=True, layout="HWC"))

    return drain(graph, 50 * len(pairs))


def array_bucket(corpus: Path) -> Pass:
    pairs = pairs_of(corpus / "arrays", "features", "labels")
    order = bucketed([len(np.load(labels, mmap_mode="r")) for _, labels in pairs])

    def graph() -> Outputs:
        x, y = (
            fn.readers.numpy(files=[pairs[i][side] for i in order]) for side in (0, 1)
        )
        return x.shape()[0], fn.pad(x), fn.pad(y)

    return drain(graph, len(order))


def jpeg_crop(corpus: Path) -> Pass:
    paths = files(corpus / "jpegs")

    def graph() -> Outputs:
        encoded, _ = fn.readers.file(files=paths, shuffle_after_epoch=True)
        crop = fn.decoders.image_random_crop(
            encoded, random_area=(0.08, 1.0), random_aspect_ratio=(3 / 4, 4 / 3)
        )
        image = fn.resize(crop, size=(224, 224), antialias=True)
        flipped = fn.flip(image, horizontal=fn.random.coin_flip())
        return dali.types.Constant(1, device="cpu"), flipped

    return drain(graph, len(paths), 64)


def whisper_features(corpus: Path) -> Pass:
    paths = flac_files(corpus)

    def graph() -> Outputs:
        encoded, _ = fn.readers.file(files=paths, shuffle_after_epoch=True)
        audio, _ = fn.decoders.audio(encoded, dtype=dali.types.FLOAT, downmix=True)
        padded = fn.pad(audio, axes=0, shape=480_000)
        power = fn.spectrogram(
            padded, nfft=400, window_length=400, window_step=160, layout="ft"
        )
        mel = fn.mel_filter_bank(power, nfilter=80, sample_rate=16_000)[:, :3000]
        logs = dali.math.log10(dali.math.max(mel, 1e-10))
        features = (dali.math.max(logs, fn.reductions.max(logs) - 8) + 4) / 4
        return dali.types.Constant(1, device="cpu"), features

    return drain(graph, len(paths))


if __name__ == "__main__":
    workloads = (
        speech_bucket,
        paired_crop,
        paired_crop_cached,
        array_bucket,
        jpeg_crop,
        whisper_features,
    )
    main(f"DALI {dali.__version__}", {w.__name__: w for w in workloads})
