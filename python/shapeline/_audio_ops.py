"""Features and augmentation of audio, which is f32[samples] with a rate."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from ._errors import GraphError
from ._graph import Op
from ._native import call


class MelDefinition(TypedDict, total=False):
    scale: Literal["htk", "slaney"]
    unit_area: bool
    reflect: bool


class FbankDefinition(TypedDict, total=False):
    sample_scale: float
    dither: float
    snip_edges: bool
    high: float


def _definition(given: Any, presets: str) -> Any:
    known = call(presets)
    if isinstance(given, str) and given not in known:
        raise GraphError(
            f"`definition` must be a dict or one of {list(known)}, but is {given!r}"
        )
    return known[given] if isinstance(given, str) else given


def stft(
    *,
    window: int = 0,
    hop: int = 0,
    fft: int = 0,
    center: bool = True,
    reflect: bool = False,
    spectrum: Literal["magnitude", "power", "complex"] = "magnitude",
) -> Op:
    """f32[frames, fft / 2 + 1]. Sizes are in samples; by default 25 ms every 10 ms."""
    return Op("stft", locals())


def log_mel(
    *,
    bins: int = 80,
    window: int = 0,
    hop: int = 0,
    fft: int = 0,
    low: float = 0,
    high: float = 0,
    offset: float = 1e-6,
    center: bool = True,
    definition: Literal["librosa", "torchaudio"] | MelDefinition | None = None,
    magnitude: bool = False,
    allow_empty_filters: bool = False,
) -> Op:
    """f32[frames, bins]: the natural logarithm of a mel spectrogram, plus `offset`.

    Sizes are as in `stft`, and `low` and `high` in hertz. A `definition` matches another
    library's defaults.
    """
    definition = _definition(definition, "mel_definitions")
    return Op("log_mel", locals())


def kaldi_fbank(
    *,
    bins: int = 80,
    window: int = 0,
    hop: int = 0,
    low: float = 20,
    preemphasis: float = 0.97,
    window_type: Literal["povey", "hamming", "hann"] = "povey",
    definition: Literal["wenet", "kaldi", "lhotse"] | FbankDefinition | None = None,
    allow_empty_filters: bool = False,
) -> Op:
    """f32[frames, bins]: Kaldi's log mel filter bank. By default it is as WeNet calls it."""
    definition = _definition(definition, "fbank_definitions")
    return Op("kaldi_fbank", locals())


def whisper_log_mel(*, bins: int = 80, seconds: int = 30) -> Op:
    """f32[bins, 100 * seconds]: Whisper's `input_features`, from audio at 16 kHz.

    Shorter audio is padded with silence. Longer audio is cut, and counted.
    """
    return Op("whisper_log_mel", locals())


def resample(*, rate: int) -> Op:
    """The same audio at another rate."""
    return Op("resample", locals())


def add_noise(
    *, min_snr: float = 5, max_snr: float = 20, fast_generator: bool = False
) -> Op:
    """Adds white noise, or a second field from `draw`, at a random ratio in decibels.

    `fast_generator` draws white noise several times faster, with other samples.
    """
    return Op("add_noise", locals())


def reverberate(*, align: bool = True, keep_power: bool = True) -> Op:
    """Convolves audio with a second field, a room impulse response. The length stays."""
    return Op("reverberate", locals())


def random_gain(*, min_db: float = -6, max_db: float = 6) -> Op:
    """Multiplies any number of fields by one random gain."""
    return Op("random_gain", locals())


def random_speed(*, factors: Sequence[float] = (0.9, 1.0, 1.1)) -> Op:
    """Plays audio faster or slower. Each epoch is planned with the lengths that it draws."""
    return Op("random_speed", locals())


def spec_augment(
    *,
    bin_masks: int = 2,
    max_bins: int = 27,
    frame_masks: int = 2,
    max_frames: int = 100,
    max_frame_share: float = 0.2,
    value: float = 0,
) -> Op:
    """Hides bands of bins and runs of frames of f32[frames, bins]."""
    return Op("spec_augment", locals())
