"""Usage: ops.py LIBRARY [SPEECH]

Compares WhisperLogMel with Transformers, KaldiFbank with kaldi-native-fbank, and Tokenize
with SentencePiece's own package: on made sounds, and on the 16 kHz WAVs below SPEECH.
"""

import ctypes
import json
import sys
import tempfile
import wave
from pathlib import Path
from typing import Any

import kaldi_native_fbank as knf
import numpy as np
import sentencepiece
from numpy.typing import NDArray
from sources import rows_of
from transformers import WhisperFeatureExtractor

Clip = NDArray[np.float32]
WINDOWS = ["povey", "hamming", "hanning"]


def features(library: ctypes.CDLL, clip: Clip, shape: Any, **asked: Any) -> Clip:
    out = np.empty(shape, np.float32)
    size = library.ComputeFeatures(
        json.dumps(asked).encode(), clip.ctypes, clip.size, out.ctypes, out.size
    )
    assert size == out.size, (asked, clip.size, size, shape)
    return out


def clips_of(folder: str) -> list[Clip]:
    sounds = [np.random.default_rng(0).normal(0, 0.1, 20000) * np.hanning(20000)]
    for path in sorted(Path(folder).rglob("*.wav")) if folder else []:
        with wave.open(str(path)) as file:
            assert file.getparams()[:3] == (1, 2, 16000), path
            sounds.append(np.frombuffer(file.readframes(-1), "<i2") / 32768)
    short = [sounds[-1][8000 : 8000 + n] for n in (0, 1, 80, 199, 399, 400, 561)]
    long = [np.resize(np.concatenate(sounds), n) for n in (479_700, 480_000, 500_000)]
    return [clip.astype(np.float32) for clip in [*sounds, *short, *long]]


def check_whisper(library: ctypes.CDLL, clips: list[Clip], bins: int) -> None:
    oracle = WhisperFeatureExtractor(feature_size=bins)
    gaps = []
    for clip in clips:
        wanted = oracle(clip, sampling_rate=16000).input_features[0]
        found = features(library, clip, wanted.shape, whisper=1, rate=16000, bins=bins)
        gaps.append(np.abs(found - wanted).max())
    print(f"WhisperLogMel, {bins} bins: {len(clips)} clips within {np.max(gaps):.1e}")
    assert np.max(gaps) <= 1e-4


def check_fbank(library: ctypes.CDLL, clips: list[Clip], **changes: Any) -> None:
    asked = {"rate": 16000, "bins": 80, "window_type": 0, "lhotse": False, **changes}
    options = knf.FbankOptions()
    options.frame_opts.samp_freq = asked["rate"]
    options.frame_opts.dither = 0
    options.frame_opts.snip_edges = not asked["lhotse"]
    options.frame_opts.window_type = WINDOWS[asked["window_type"]]
    options.mel_opts.num_bins = asked["bins"]
    options.mel_opts.high_freq = -400 if asked["lhotse"] else 0
    gaps, faint = [], []
    for clip in clips:
        oracle = knf.OnlineFbank(options)
        oracle.accept_waveform(asked["rate"], clip * (1 if asked["lhotse"] else 32768))
        oracle.input_finished()
        frames = [oracle.get_frame(i) for i in range(oracle.num_frames_ready)]
        wanted = np.reshape(frames, (-1, asked["bins"]))
        gaps.append(np.abs(features(library, clip, wanted.shape, **asked) - wanted))
        # 90 dB below a frame's peak, both sides show the rounding of an f32 FFT.
        faint.append(wanted < wanted.max(axis=1, keepdims=True) - np.log(1e9))
    gap = np.concatenate(gaps)
    usual = gap[~np.concatenate(faint)].max()
    print(
        f"KaldiFbank, {changes or 'by default'}: {len(clips)} clips within {usual:.1e},"
        f" or {gap.max():.1e} with faint bins; {(gap > 2e-3).sum()} values beyond 2e-3"
    )
    assert usual <= 2e-3 and gap.max() <= 1e-2


def compare_subwords(library: ctypes.CDLL, model: str, texts: list[str]) -> None:
    oracle = sentencepiece.SentencePieceProcessor(model)
    asked = json.dumps({"records": texts, "model": model})
    rows = rows_of(json.loads(library.RunTokenize(asked.encode())))
    ties = 0
    for index, text in enumerate(texts):
        found, wanted = rows[str(index)]["x"].tolist(), oracle.encode(text)
        # The system's version of the library and the package's break exact ties
        # differently: the same pieces in another order, as in a run of dashes.
        assert sorted(found) == sorted(wanted), (text, found, wanted)
        assert oracle.decode(found) == oracle.decode(wanted), (text, found, wanted)
        ties += found != wanted
    print(f"Tokenize: {len(texts) - ties} texts are equal, and {ties} differ in a tie")


def check_subwords(library: ctypes.CDLL, **training: Any) -> None:
    docs = sorted((Path(__file__).parents[2] / "docs").glob("*.md"))
    lines = [line for path in docs for line in path.read_text("utf-8").splitlines()]
    texts = [*lines, "  two  spaces\t", "ﬁ Ａ é e\u0301", "日本語 🙂", "<s> a\0b\n"]
    with tempfile.NamedTemporaryFile() as model:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines[::2]),
            model_writer=model,
            vocab_size=800,
            minloglevel=2,
            **training,
        )
        model.flush()
        compare_subwords(library, model.name, texts)


def main() -> None:
    library = ctypes.CDLL(sys.argv[1])
    library.RunTokenize.restype = ctypes.c_char_p
    clips = clips_of(sys.argv[2] if len(sys.argv) > 2 else "")
    check_whisper(library, clips, 80)
    check_whisper(library, clips, 128)
    check_fbank(library, clips)
    check_fbank(library, clips, lhotse=True)
    check_fbank(library, clips, window_type=1)
    check_fbank(library, clips, window_type=2, bins=23, rate=8000)
    check_fbank(library, clips, lhotse=True, bins=40, rate=22050)
    check_subwords(library, model_type="unigram")
    check_subwords(library, model_type="bpe", byte_fallback=True)


if __name__ == "__main__":
    main()
