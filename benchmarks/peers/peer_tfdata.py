"""The loading workloads of docs/performance.md, as a practised tf.data user writes them.

TF_AUTOTUNE=0 turns autotuning off, which is faster for small elements.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import tensorflow as tf
from common import files, text_ids
from timing import Pass, main

AUTOTUNE = os.environ.get("TF_AUTOTUNE") != "0"
AUTO = tf.data.AUTOTUNE if AUTOTUNE else len(os.sched_getaffinity(0))
Dataset: TypeAlias = tf.data.Dataset


def paths(folder: Path) -> Dataset:
    return Dataset.from_tensor_slices(files(folder))


def drain(dataset: Dataset, units: Callable[..., tf.Tensor]) -> Pass:
    """Consumes inside the runtime, so that no Python time is charged to tf.data."""
    options = tf.data.Options()
    options.autotune.enabled = options.experimental_optimization.map_parallelization = (
        AUTOTUNE
    )
    dataset = dataset.prefetch(AUTO).with_options(options)
    return lambda: float(
        dataset.reduce(
            tf.constant(0, tf.int64), lambda n, b: n + tf.cast(units(*b), tf.int64)
        )
    )


def rows(first: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
    return tf.shape(first)[0]


def read_wav(path: tf.Tensor) -> tf.Tensor:
    return tf.audio.decode_wav(tf.io.read_file(path), desired_channels=1).audio[:, 0]


def audio_frames(corpus: Path) -> Pass:
    def frames(*files: tf.Tensor) -> tuple[tf.Tensor, ...]:
        # A reshape, since tf.signal.frame gathers.
        return tuple(
            tf.reshape(a[: tf.size(a) // 10_000 * 10_000], [-1, 10_000])
            for a in map(read_wav, files)
        )

    takes = Dataset.zip(
        tuple(paths(corpus / "audio" / f) for f in ("mic1", "mic2", "clean"))
    ).shuffle(600)
    return drain(takes.map(frames, AUTO).unbatch().shuffle(1024).batch(16), rows)


def speech_bucket(corpus: Path) -> Pass:
    mel = tf.signal.linear_to_mel_weight_matrix(80, 257, 16_000, 0, 8000)

    def features(path: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        spectrum = tf.signal.stft(read_wav(path), 400, 160, 512)
        power = tf.square(tf.math.real(spectrum)) + tf.square(tf.math.imag(spectrum))
        return tf.math.log(power @ mel + 1e-6), tf.shape(power)[0]

    takes = paths(corpus / "audio" / "mic1").shuffle(600).map(features, AUTO)
    batches = takes.bucket_by_sequence_length(
        lambda _, n: n, [300, 450, 600, 800, 1100, 1500], [16] * 7
    )
    return drain(batches, lambda _, lengths: tf.reduce_sum(lengths))


def decoded_pairs(corpus: Path) -> tuple[Dataset, Callable[..., tuple[tf.Tensor, ...]]]:
    pairs = Dataset.zip(
        paths(corpus / "images" / "lr"), paths(corpus / "images" / "hr")
    )
    return pairs, lambda *files: tuple(
        tf.io.decode_png(tf.io.read_file(f), 3) for f in files
    )


def crop(low: tf.Tensor, high: tf.Tensor) -> tuple[tf.Tensor, ...]:
    y, x = (
        tf.random.uniform((), 0, tf.shape(low)[axis] - 47, tf.int32) for axis in (0, 1)
    )
    low, high = (
        low[y : y + 48, x : x + 48],
        high[4 * y : 4 * y + 192, 4 * x : 4 * x + 192],
    )
    pair = tf.cond(
        tf.random.uniform(()) < 0.5,
        lambda: (low[:, ::-1], high[:, ::-1]),
        lambda: (low, high),
    )
    return tuple(tf.cast(image, tf.float32) * (1 / 255) for image in pair)


def paired_crop(corpus: Path) -> Pass:
    pairs, decode = decoded_pairs(corpus)
    return drain(
        pairs.shuffle(96).map(lambda *files: crop(*decode(*files)), AUTO).batch(16),
        rows,
    )


def paired_crop_cached(corpus: Path) -> Pass:
    pairs, decode = decoded_pairs(corpus)
    return drain(
        pairs.map(decode, AUTO)
        .cache()
        .shuffle(96)
        .repeat(50)
        .map(crop, AUTO)
        .batch(16),
        rows,
    )


def array_bucket(corpus: Path) -> Pass:
    def read(path: tf.Tensor, width: int) -> tf.Tensor:
        # tf.data has no .npy reader; skipping the header in the graph is faster than numpy_function.
        return tf.reshape(
            tf.io.decode_raw(tf.io.read_file(path), tf.float32)[32:], [-1, width]
        )

    def load(features: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, ...]:
        x = read(features, 512)
        return x, read(labels, 19), tf.shape(x)[0]

    pairs = Dataset.zip(
        paths(corpus / "arrays" / "features"), paths(corpus / "arrays" / "labels")
    ).shuffle(400)
    batches = pairs.map(load, AUTO).bucket_by_sequence_length(
        lambda x, y, n: n, [400, 600, 800, 1000, 1200], [16] * 6
    )
    return drain(batches, lambda x, y, lengths: tf.reduce_sum(lengths))


def text_windows(corpus: Path) -> Pass:
    windows = tf.constant(text_ids(corpus))

    def shifted(indices: tf.Tensor) -> tuple[tf.Tensor, ...]:
        batch = tf.gather(windows, indices)
        return batch[:, :-1], batch[:, 1:]

    # Gathering whole batches is several times faster than shuffling windows.
    def order(count: tf.Tensor) -> Dataset:
        indices = tf.random.shuffle(tf.range(count))[: count // 128 * 128]
        return Dataset.from_tensor_slices(tf.reshape(indices, [-1, 128]))

    batches = Dataset.from_tensors(len(windows)).flat_map(order)
    return drain(batches.map(shifted, AUTO), rows)


def tiny_elements(_: Path) -> Pass:
    return drain(Dataset.range(200_000).map(lambda i: (2 * i + 1,)).batch(256), rows)


def jpeg_crop(corpus: Path) -> Pass:
    def load(path: tf.Tensor) -> tuple[tf.Tensor]:
        jpeg = tf.io.read_file(path)
        corner, size, _ = tf.image.sample_distorted_bounding_box(
            tf.image.extract_jpeg_shape(jpeg),
            tf.zeros([1, 0, 4]),
            min_object_covered=0,
            aspect_ratio_range=(3 / 4, 4 / 3),
            area_range=(0.08, 1),
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        box = tf.concat([corner[:2], size[:2]], 0)
        image = tf.image.decode_and_crop_jpeg(jpeg, box, channels=3)
        image = tf.image.resize(image, (224, 224), antialias=True)
        return (tf.image.random_flip_left_right(tf.cast(image, tf.uint8)),)

    return drain(paths(corpus / "jpegs").shuffle(2000).map(load, AUTO).batch(64), rows)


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
    )
    main(
        f"tf.data {tf.__version__}, autotune {AUTOTUNE}",
        {w.__name__: w for w in workloads},
    )
