"""The peers of kernel_benchmark's cases, with the same inputs in memory and one thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import kaldi_native_fbank as knf
import numpy as np
import scipy.signal
import sentencepiece
import soundfile
import torch
from common import files
from PIL import Image
from timing import Pass, main
from torchvision.transforms import v2
from transformers import WhisperFeatureExtractor

Step = Callable[[Any], int]  # Takes one record and returns its units.


def on_speech(step: Step, corpus: Path) -> Pass:
    paths = files(corpus / "audio/mic1")[:200]
    clips = [soundfile.read(path, dtype="float32")[0] for path in paths]
    return lambda: sum(map(step, clips))


def whisper() -> Step:
    extract = WhisperFeatureExtractor()
    return lambda clip: len(extract(clip, sampling_rate=16000).input_features[0])


def fbank(clip: Any) -> int:
    options = knf.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    bank = knf.OnlineFbank(options)
    bank.accept_waveform(16000, (clip * 32768).tolist())
    return len(np.stack([bank.get_frame(i) for i in range(bank.num_frames_ready)]))


def reverberate(clip: Any) -> int:
    response = clip[:8000]
    delay = np.abs(response).argmax()
    wet = scipy.signal.oaconvolve(clip, response)[delay : delay + len(clip)]
    return len(wet * np.sqrt(clip.dot(clip) / wet.dot(wet)))


def standardize(clip: Any) -> int:
    return len((clip - np.float32(0.1)) / np.float32(3))


def gain(clip: Any) -> int:
    return len(clip * np.float32(10 ** (np.random.uniform(-6, 6) / 20)))


def resized_crop(corpus: Path) -> Pass:
    """On tensors with their channels last, which torchvision resizes fastest."""
    images = [np.array(Image.open(path)) for path in files(corpus / "images/hr")[:12]]
    tensors = [torch.from_numpy(image).permute(2, 0, 1) for image in images] * 10
    crop = v2.RandomResizedCrop(224)
    return lambda: sum(crop(image)[0].numel() for image in tensors)


def tokenize(corpus: Path) -> Pass:
    lines = (corpus / "text/corpus.txt").read_text().splitlines()[:50_000]
    model = corpus / "subwords.model"
    with model.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines), model_writer=file, minloglevel=2
        )
    processor = sentencepiece.SentencePieceProcessor(str(model), num_threads=1)
    return lambda: sum(map(len, processor.encode(lines)))


if __name__ == "__main__":
    main(
        "python",
        {
            "whisper": partial(on_speech, whisper()),
            "fbank": partial(on_speech, fbank),
            "reverberate": partial(on_speech, reverberate),
            "standardize": partial(on_speech, standardize),
            "gain": partial(on_speech, gain),
            "resized_crop": resized_crop,
            "tokenize": tokenize,
        },
    )
