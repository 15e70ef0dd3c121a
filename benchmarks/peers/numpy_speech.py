"""Speech features and augmentation in NumPy, SciPy and soxr, for peers that have none."""

import random
import tarfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.fft
import scipy.signal
import soundfile
import soxr
from common import files, tar_files, triangles, whisper_filters
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]

KALDI_WINDOW = (np.hanning(400) ** 0.85 * 32768).astype(np.float32)
KALDI_FILTERS = triangles(
    np.log1p(np.linspace(0, 8000, 257)[:, None] / 700),
    np.linspace(np.log1p(20 / 700), np.log1p(8000 / 700), 82),
)
WHISPER_WINDOW = scipy.signal.get_window("hann", 400).astype(np.float32)
WHISPER_FILTERS = whisper_filters()


def power_spectrum(frames: NDArray[Any], size: int) -> Any:
    spectrum = scipy.fft.rfft(frames, size)
    return spectrum.real**2 + spectrum.imag**2


def kaldi_fbank(audio: Floats) -> Floats:
    # Pre-emphasis is linear, so it is done once for the clip and not for each frame. It
    # differs only in a frame's first sample, where the window is 0.
    emphasized = audio.copy()
    emphasized[1:] -= np.float32(0.97) * audio[:-1]
    means = sliding_window_view(audio, 400)[::160].mean(axis=1, keepdims=True)
    frames = sliding_window_view(emphasized, 400)[::160] - np.float32(0.03) * means
    frames *= KALDI_WINDOW
    energies = power_spectrum(frames, 512) @ KALDI_FILTERS
    return np.asarray(np.log(np.maximum(energies, np.finfo(np.float32).eps)))


def whisper_log_mel(audio: Floats) -> Floats:
    padded = np.pad(np.pad(audio, (0, 480_000 - len(audio))), 200, "reflect")
    frames = sliding_window_view(padded, 400)[::160][:3000] * WHISPER_WINDOW
    logs = np.log10(
        np.maximum(WHISPER_FILTERS.T @ power_spectrum(frames, 400).T, 1e-10)
    )
    return np.asarray((np.maximum(logs, logs.max() - 8) + 4) / 4)


class Augmenter:
    """Speed, reverberation, noise, fbank, normalisation and SpecAugment."""

    def __init__(self, corpus: Path) -> None:
        self.rooms = files(corpus / "noise" / "rooms")
        self.noises = [
            (path, soundfile.info(path).frames)
            for path in files(corpus / "noise" / "clips")
        ]

    def __call__(self, audio: Floats) -> Floats:
        if (rate := random.choice((14_400, 16_000, 17_600))) != 16_000:
            audio = soxr.resample(audio, rate, 16_000)
        energy = audio @ audio

        room = soundfile.read(random.choice(self.rooms), dtype="float32")[0]
        delay = np.abs(room).argmax()
        audio = scipy.signal.fftconvolve(audio, room)[delay : delay + len(audio)]
        audio *= np.sqrt(energy / (audio @ audio))

        path, length = random.choice(self.noises)
        start = random.randint(0, max(0, length - len(audio)))
        noise = soundfile.read(path, len(audio), start, dtype="float32")[0]
        noise = np.resize(noise, len(audio))
        gain = np.sqrt(energy / (noise @ noise)) * 10 ** (-random.uniform(5, 20) / 20)

        features = kaldi_fbank(audio + gain * noise)
        features -= features.mean(axis=0)
        features /= np.sqrt(np.square(features).mean(axis=0) + 1e-8)
        for view, most in 2 * [
            (features.T, 27),
            (features, min(100, len(features) // 5)),
        ]:
            width = random.randint(0, most)
            first = random.randint(0, len(view) - width)
            view[first : first + width] = 0
        return features


class Member(NamedTuple):
    shard: str
    offset: int
    size: int

    def read(self) -> bytes:
        with open(self.shard, "rb", buffering=0) as file:
            file.seek(self.offset)
            return file.read(self.size)


def shard_members(corpus: Path) -> list[tuple[Member, Member]]:
    """Each sample's FLAC and text."""
    members = []
    for shard in tar_files(corpus):
        with tarfile.open(shard) as tar:
            members += [Member(shard, entry.offset_data, entry.size) for entry in tar]
    return list(zip(members[::2], members[1::2]))
