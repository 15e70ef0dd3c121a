"""The loading workloads of docs/performance.md on Shapeline's Python package.

SHAPELINE_PROCESSES sets the worker processes of the users' functions (default: none).
"""

import os
from pathlib import Path

import shapeline as sl
from common import numpy_samples, python_samples
from timing import Pass, consume, main

PROCESSES = int(os.environ.get("SHAPELINE_PROCESSES", "0"))


def drain(data: sl.Dataset, steps_of: str = "") -> Pass:
    loader = data.open(index_cache="")

    def units(batch: sl.Batch) -> int:
        for field in batch:
            batch[field]
        return batch.step_tokens(steps_of) if steps_of else batch.step_rows()

    return lambda: sum(consume(units(batch)) for batch in loader)


def folder(root: Path, name: str, decoder: sl.Op) -> sl.Dataset:
    return sl.list_files(root / name, field=name).map(name, decoder)


def track(corpus: Path, name: str) -> sl.Dataset:
    return folder(corpus / "audio", name, sl.decode_audio(rate=16000))


def audio_frames(corpus: Path) -> Pass:
    frames = [
        track(corpus, name).map(name, sl.frame(length=10000)).unbatch()
        for name in ("mic1", "mic2", "clean")
    ]
    return drain(sl.zip(frames).shuffle().batch(16))


def speech_bucket(corpus: Path) -> Pass:
    mel = sl.log_mel(bins=80, window=400, hop=160, fft=512, center=False)
    return drain(
        track(corpus, "mic1").map("mic1", mel).bucket_by_length("mic1", budget=12000),
        "mic1",
    )


def image_pairs(corpus: Path) -> sl.Dataset:
    return sl.join(
        [folder(corpus / "images", name, sl.decode_image()) for name in ("lr", "hr")]
    )


def crops(pairs: sl.Dataset) -> Pass:
    return drain(
        pairs.map(
            ["lr", "hr"], sl.paired_random_crop(height=48, width=48, scales=[1, 4])
        )
        .map(["lr", "hr"], sl.random_flip())
        .map("lr", sl.scale(divide=255))
        .map("hr", sl.scale(divide=255))
        .batch(16)
    )


def paired_crop(corpus: Path) -> Pass:
    return crops(image_pairs(corpus).shuffle())


def paired_crop_cached(corpus: Path) -> Pass:
    return crops(image_pairs(corpus).cache().shuffle().repeat(50))


def array_bucket(corpus: Path) -> Pass:
    arrays = [
        folder(corpus / "arrays", name, sl.decode_array(shape=(None, width)))
        for name, width in (("features", 512), ("labels", 19))
    ]
    return drain(sl.join(arrays).bucket_by_length("features", budget=13000), "features")


def text_windows(corpus: Path) -> Pass:
    text = folder(corpus, "text", sl.read_text())
    letters = sl.fit_vocabulary(text, "text", unit="character", index_cache="")
    return drain(
        text.map("text", sl.encode(letters))
        .cache()
        .map("text", sl.frame(length=129))
        .unbatch()
        .shuffle()
        .map("text", sl.shift_targets(), into=["text", "next"])
        .batch(128)
    )


def tiny_elements(_: Path) -> Pass:
    return drain(sl.range(200_000).map("index", sl.scale(multiply=2, add=1)).batch(256))


def jpeg_crop(corpus: Path) -> Pass:
    return drain(
        folder(corpus, "jpegs", sl.decode_image())
        .shuffle()
        .map("jpegs", sl.random_resized_crop(height=224, width=224))
        .map("jpegs", sl.random_flip())
        .batch(64)
    )


def sounds(pattern: Path, field: str) -> sl.Dataset:
    return sl.list_files(pattern, field=field).map(field, sl.decode_audio(rate=16000))


def whisper_features(corpus: Path) -> Pass:
    clips = sounds(corpus / "shards/loose/*.flac", "audio")
    return drain(clips.shuffle().map("audio", sl.whisper_log_mel()).batch(16))


def tar_speech(corpus: Path) -> Pass:
    return drain(
        sl.read_shards(corpus / "shards/*.tar", fields={"audio": "flac", "text": "txt"})
        .map("audio", sl.decode_audio(rate=16000))
        .map("audio", sl.kaldi_fbank())
        .map("text", sl.read_text())
        .bucket_by_length("audio", budget=12000),
        "audio",
    )


def augmented_speech(corpus: Path) -> Pass:
    return drain(
        sounds(corpus / "shards/loose/*.flac", "audio")
        .map("audio", sl.random_speed())
        .draw(sounds(corpus / "noise/rooms", "room"))
        .map(["audio", "room"], sl.reverberate())
        .draw(sounds(corpus / "noise/clips", "noise"))
        .map(["audio", "noise"], sl.add_noise())
        .select("audio")
        .map("audio", sl.kaldi_fbank())
        .map("audio", sl.normalize(per_feature=True))
        .map("audio", sl.spec_augment())
        .bucket_by_length("audio", budget=12000),
        "audio",
    )


def packed_text(corpus: Path) -> Pass:
    documents = sl.read_tokens(corpus / "documents/tokens").cache()
    return drain(documents.pack(length=2048, rows=8), "ids")


def tiny_function(_: Path) -> Pass:
    """What tiny_elements is in DataLoader."""
    return drain(
        sl.range(200_000)
        .map("index", lambda i: 2 * i + 1, processes=PROCESSES)
        .batch(256)
    )


def python_function(_: Path) -> Pass:
    data = sl.from_function(
        2000, python_samples, returns="f32[1000]", processes=PROCESSES
    )
    return drain(data.shuffle().batch(16))


def numpy_function(_: Path) -> Pass:
    data = sl.from_function(
        10_000, numpy_samples, returns="f32[16000]", processes=PROCESSES
    )
    return drain(data.shuffle().batch(16))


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
        packed_text,
        tiny_function,
        python_function,
        numpy_function,
    )
    main(
        f"Shapeline {sl.__version__}, {PROCESSES} processes",
        {w.__name__: w for w in workloads},
    )
