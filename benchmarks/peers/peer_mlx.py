"""The loading workloads of docs/performance.md on mlx-data, with a thread for each core."""

import io
import os
import random
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mlx.data as dx
import numpy as np
import scipy.fft
import scipy.signal
import soundfile
from common import (
    Buckets,
    crop_corner,
    files,
    flac_files,
    mel_filters,
    pairs_of,
    tar_files,
    text_ids,
)
from numpy.lib.stride_tricks import sliding_window_view
from numpy_speech import Augmenter, kaldi_fbank, whisper_log_mel
from timing import Pass, main

THREADS = len(os.sched_getaffinity(0))
Sample = dict[str, Any]


def drain(batches: Callable[[], Any], units: Callable[[Sample], int]) -> Pass:
    """`batches` makes a stream, with a fresh order."""
    return lambda: sum(map(units, batches().prefetch(2 * THREADS, THREADS)))


def rows(batch: Sample) -> int:
    return len(batch["x"])


def steps(batch: Sample) -> int:
    return int(batch["length"].sum())


def path_pairs(pairs: list[tuple[str, str]]) -> Any:
    return dx.buffer_from_vector([{"x": x.encode(), "y": y.encode()} for x, y in pairs])


def audio_frames(corpus: Path) -> Pass:
    tracks = ("mic1", "mic2", "clean")
    paths = zip(*(files(corpus / "audio" / track) for track in tracks))
    takes = dx.buffer_from_vector(
        [dict(zip(tracks, map(str.encode, p))) for p in paths]
    )
    for track in tracks:
        takes = takes.load_audio(track)

    # A window slides along one key, so the tracks become one.
    def stack(take: Sample) -> Sample:
        frames = len(take["clean"]) // 10_000
        cut = [
            take[track][: frames * 10_000].reshape(frames, 10_000) for track in tracks
        ]
        return {"x": np.stack(cut, axis=1)}

    def batches() -> Any:
        stacked = takes.sample_transform(stack).shuffle().to_stream()
        return stacked.sliding_window("x", 1, 1, dim=0).shuffle(1024).batch(16)

    return drain(batches, rows)


def speech_bucket(corpus: Path) -> Pass:
    paths = files(corpus / "audio" / "mic1")
    window = scipy.signal.get_window("hann", 400).astype(np.float32)
    mel = mel_filters()

    # Faster than mlx.data.features.mfsc, which works in float64.
    def log_mel(audio: Any) -> Any:
        frames = sliding_window_view(audio[:, 0], 400)[::160]
        spectrum = scipy.fft.rfft(frames * window, 512)
        return np.log((spectrum.real**2 + spectrum.imag**2) @ mel + np.float32(1e-6))

    takes = (
        named_files(paths)
        .load_audio("x")
        .key_transform("x", log_mel)
        .shape("x", "length", 0)
    )
    buckets = Buckets([soundfile.info(path).frames for path in paths])
    return drain(lambda: takes.perm(buckets.flat()).batch(16).to_stream(), steps)


def decoded_pairs(corpus: Path) -> Any:
    return (
        path_pairs(pairs_of(corpus / "images", "lr", "hr"))
        .load_image("x")
        .load_image("y")
    )


def crop(pair: Sample) -> Sample:
    y, x = crop_corner(*pair["x"].shape[:2])
    way = random.choice((1, -1))
    low = pair["x"][y : y + 48, x : x + 48]
    high = pair["y"][4 * y : 4 * y + 192, 4 * x : 4 * x + 192]
    return {
        key: image[:, ::way] * np.float32(1 / 255)
        for key, image in (("x", low), ("y", high))
    }


def paired_crop(corpus: Path) -> Pass:
    crops = decoded_pairs(corpus).sample_transform(crop)
    return drain(lambda: crops.shuffle().batch(16).to_stream(), rows)


def paired_crop_cached(corpus: Path) -> Pass:
    pairs = list(decoded_pairs(corpus).to_stream())
    indices = dx.buffer_from_vector([{"i": i} for i in range(len(pairs))] * 50)
    crops = indices.sample_transform(lambda sample: crop(pairs[sample["i"].item()]))
    return drain(lambda: crops.shuffle().batch(16).to_stream(), rows)


def array_bucket(corpus: Path) -> Pass:
    pairs = pairs_of(corpus / "arrays", "features", "labels")
    arrays = path_pairs(pairs).load_numpy("x").load_numpy("y").shape("x", "length", 0)
    buckets = Buckets([len(np.load(labels, mmap_mode="r")) for _, labels in pairs])
    return drain(lambda: arrays.perm(buckets.flat()).batch(16).to_stream(), steps)


def text_windows(corpus: Path) -> Pass:
    windows = dx.buffer_from_vector(
        [{"x": w[:-1], "y": w[1:]} for w in text_ids(corpus)]
    )
    return drain(lambda: windows.shuffle().batch(128).to_stream(), rows)


def tiny_elements(_: Path) -> Pass:
    numbers = dx.buffer_from_vector([{"x": i} for i in range(200_000)])
    mapped = numbers.key_transform("x", lambda i: 2 * i.item() + 1)
    return lambda: sum(
        map(rows, mapped.batch(256).to_stream())
    )  # Threads only slow it.


def named_files(paths: list[str]) -> Any:
    return dx.buffer_from_vector([{"x": path.encode()} for path in paths])


def jpeg_crop(corpus: Path) -> Pass:
    crops = (
        named_files(files(corpus / "jpegs"))
        .load_image("x")
        .image_random_area_crop("x", (0.08, 1.0), (3 / 4, 4 / 3))
        .image_resize("x", 224, 224)
        .image_random_h_flip("x", 0.5)
    )
    return drain(lambda: crops.shuffle().batch(64).to_stream(), rows)


def features_of(audio: Any, function: Callable[[Any], Any]) -> Any:
    return audio.key_transform("x", lambda x: function(x[:, 0])).shape("x", "length", 0)


def whisper_features(corpus: Path) -> Pass:
    audio = named_files(flac_files(corpus)).load_audio("x")
    clips = features_of(audio, whisper_log_mel)
    return drain(lambda: clips.shuffle().batch(16).to_stream(), rows)


def tar_speech(corpus: Path) -> Pass:
    samples = []
    lengths = []
    for shard in tar_files(corpus):
        with tarfile.open(shard) as tar:
            for name in tar.getnames():
                if name.endswith(".flac") and (flac := tar.extractfile(name)):
                    lengths.append(soundfile.info(io.BytesIO(flac.read())).frames)
                    text = name.removesuffix("flac") + "txt"
                    names = {"shard": shard, "x": name, "text": text}
                    samples.append({key: s.encode() for key, s in names.items()})
    audio = (
        dx.buffer_from_vector(samples)
        .read_from_tar("shard", "x", "x", from_key=True)
        .read_from_tar("shard", "text", "text", from_key=True)
        .load_audio("x", from_memory=True)
    )
    clips, buckets = features_of(audio, kaldi_fbank), Buckets(lengths)
    return drain(lambda: clips.perm(buckets.flat()).batch(16).to_stream(), steps)


def augmented_speech(corpus: Path) -> Pass:
    paths = flac_files(corpus)
    clips = features_of(named_files(paths).load_audio("x"), Augmenter(corpus))
    buckets = Buckets([soundfile.info(path).frames for path in paths])
    return drain(lambda: clips.perm(buckets.flat()).batch(16).to_stream(), steps)


if __name__ == "__main__":
    workloads = (
        audio_frames,
        speech_bucket,
        paired_crop,
        paired_crop_cached,
        array_bucket,
        text_windows,
        tiny_elements,
        jpeg_crop,
        whisper_features,
        tar_speech,
        augmented_speech,
    )
    main(f"mlx-data {dx.__version__}", {w.__name__: w for w in workloads})
