"""Each op, with each of its options."""

import struct

import numpy as np
import shapeline as sl

from .inputs import audio, floats, ids, images, skipping


def _all(data, op, **options):
    return data.map(list(data.spec), op, **options).batch(2)


def _audio(root):
    def frames(**options):
        return (
            clips.map("audio", sl.frame(length=400, **options))
            .unbatch()
            .shuffle()
            .batch(4)
        )

    clips = audio(root / "clips").take(5)
    stereo = audio(root / "stereo", rate=22050, channels="keep")
    twice = clips.map("audio", sl.scale(add=0.25), into="b")
    mel = clips.map("audio", sl.log_mel(bins=30, hop=40))
    return {
        "add_noise": _all(clips, sl.add_noise()),
        "add_noise/fast_generator": _all(clips, sl.add_noise(fast_generator=True)),
        "add_noise/snr": _all(stereo, sl.add_noise(min_snr=1 / 3, max_snr=12.3456789)),
        "add_noise/drawn": _all(
            clips.draw(audio(root / "near", "noise")), sl.add_noise(), into="noisy"
        ),
        "frame": _all(stereo, sl.frame(length=100)),
        "frame/hop": frames(hop=250),
        "frame/pad": frames(hop=500, tail="pad"),
        "stft": _all(clips, sl.stft()),
        "stft/sizes": _all(clips, sl.stft(window=50, hop=33, fft=120)),
        "stft/not_centered": _all(clips, sl.stft(center=False)),
        "stft/reflect": _all(clips, sl.stft(reflect=True)),
        "stft/power": _all(clips, sl.stft(spectrum="power")),
        "stft/complex": _all(clips, sl.stft(spectrum="complex")),
        "log_mel": _all(clips, sl.log_mel()),
        "log_mel/sizes": _all(clips, sl.log_mel(bins=13, window=200, hop=90, fft=400)),
        "log_mel/band": _all(
            clips, sl.log_mel(bins=20, low=1000 / 3, high=7600.123456789)
        ),
        "log_mel/offset": _all(clips, sl.log_mel(offset=1 / 3)),
        "log_mel/not_centered": _all(clips, sl.log_mel(center=False)),
        "log_mel/magnitude": _all(clips, sl.log_mel(magnitude=True)),
        "log_mel/slaney": _all(clips, sl.log_mel(definition={"scale": "slaney"})),
        "log_mel/unit_area": _all(clips, sl.log_mel(definition={"unit_area": True})),
        "log_mel/librosa": _all(clips, sl.log_mel(definition="librosa")),
        "log_mel/torchaudio": _all(clips, sl.log_mel(definition="torchaudio")),
        "normalize": _all(mel, sl.normalize()),
        "normalize/per_feature": _all(
            mel, sl.normalize(per_feature=True, epsilon=1 / 3)
        ),
        "random_speed": _all(twice, sl.random_speed()),
        "random_speed/factors": _all(stereo, sl.random_speed(factors=[2 / 3, 1.2345])),
        "resample/down": _all(stereo, sl.resample(rate=8000)),
        "resample/up": _all(clips, sl.resample(rate=22050)),
        "spec_augment": _all(mel, sl.spec_augment()),
        "spec_augment/options": _all(
            mel,
            sl.spec_augment(
                bin_masks=3,
                max_bins=5,
                frame_masks=1,
                max_frames=9,
                max_frame_share=1 / 3,
                value=-1 / 7,
            ),
        ),
        "crop/length": _all(clips, sl.paired_random_crop(length=123)),
        "trim/slack": _all(
            clips.map("audio", sl.log_mel(bins=8), into="mel"),
            sl.trim_to_multiple(scales=[160, 1], axes=1, slack=1),
        ),
        "stack": _all(twice, sl.stack(), into="both"),
        "stack/axis": _all(twice, sl.stack(axis=0)),
    }


def _speech(root):
    clips = audio(root / "clips").take(5)
    rooms = clips.draw(audio(root / "near", "rir"))
    padded = {"length": 2000, "undersized": "pad", "true_lengths": True}
    given = sl.Statistics([1, -2, 1 / 3], [2, 0, 0.1])
    fitted = sl.fit_statistics(floats(), "x", per_feature=False, index_cache="")
    return {
        "log_mel/empty_filters": _all(
            clips, sl.log_mel(bins=128, fft=400, allow_empty_filters=True)
        ),
        "whisper": _all(clips, sl.whisper_log_mel()),
        "whisper/options": _all(clips, sl.whisper_log_mel(bins=128, seconds=1)),
        "fbank": _all(clips, sl.kaldi_fbank()),
        "fbank/kaldi": _all(
            clips.map("audio", sl.scale(divide=8192)),
            sl.kaldi_fbank(definition="kaldi"),
        ),
        "fbank/lhotse": _all(clips, sl.kaldi_fbank(definition="lhotse")),
        "fbank/options": _all(
            clips,
            sl.kaldi_fbank(
                bins=9,
                window=101,
                hop=77,
                low=1000 / 3,
                preemphasis=0.5,
                window_type="hamming",
                definition={"high": 7000},
            ),
        ),
        "fbank/hann": _all(
            clips,
            sl.kaldi_fbank(bins=128, window_type="hann", allow_empty_filters=True),
        ),
        "reverberate": _all(rooms, sl.reverberate()),
        "reverberate/options": _all(
            rooms, sl.reverberate(align=False, keep_power=False)
        ),
        "random_gain": _all(rooms, sl.random_gain()),
        "random_gain/range": _all(clips, sl.random_gain(min_db=-20, max_db=1 / 3)),
        "sometimes": _all(rooms, sl.sometimes(0.5, sl.add_noise())),
        "standardize": _all(
            clips.map("audio", sl.log_mel(bins=3)), sl.standardize(given)
        ),
        "standardize/fitted": _all(floats(6), sl.standardize(fitted)),
        "crop/true_lengths": _all(clips, sl.paired_random_crop(**padded)),
        "center_crop/true_lengths": _all(clips, sl.center_crop(**padded)),
    }


def _images(root):
    small = images(root / "images")
    scaled = small.map("image", sl.scale(divide=255))
    pairs = sl.join(
        [small, images(root / "large", "large")],
        strip_prefixes=["big_"],
        strip_suffixes=["_x2"],
    )
    trimmed = pairs.map(["image", "large"], sl.trim_to_multiple(scales=[1, 2]))
    paired = {"height": 5, "width": 5, "scales": [1, 2]}
    squares = trimmed.map(["image", "large"], sl.center_crop(**paired))
    big = {"height": 10, "width": 11}
    return {
        "crop/paired": _all(trimmed, sl.paired_random_crop(**paired)),
        "crop/drop": _all(small, sl.paired_random_crop(**big, undersized="drop")),
        "crop/pad": _all(small, sl.paired_random_crop(**big, undersized="pad")),
        "crop/error": skipping(_all(small, sl.paired_random_crop(**big)), 6),
        "center_crop/paired": _all(trimmed, sl.center_crop(**paired)),
        "center_crop/drop": _all(small, sl.center_crop(**big, undersized="drop")),
        "center_crop/pad": _all(small, sl.center_crop(**big, undersized="pad")),
        "center_crop/length": _all(small, sl.center_crop(length=3)),
        "resized_crop": _all(scaled, sl.random_resized_crop(height=5, width=7)),
        "resized_crop/options": _all(
            trimmed,
            sl.random_resized_crop(
                height=4,
                width=3,
                min_area=0.5,
                max_area=0.9,
                min_aspect=0.4,
                max_aspect=0.7,
                methods=["bicubic", "nearest"],
                scales=[1, 2],
            ),
        ),
        "flip": _all(pairs, sl.random_flip()),
        "flip/vertical": _all(small, sl.random_flip(horizontal=False, vertical=True)),
        "flip/both": _all(small, sl.random_flip(vertical=True)),
        "rotate90": _all(squares, sl.random_rotate90()),
        "trim/multiple": _all(pairs, sl.trim_to_multiple(multiple=3, scales=[1, 2])),
        "resize/size": _all(small, sl.resize(height=7, width=17)),
        "resize/height": _all(scaled, sl.resize(height=5)),
        "resize/width": _all(scaled, sl.resize(width=20)),
        "resize/factor": _all(scaled, sl.resize(enlarge=2, shrink=3)),
        "resize/nearest": _all(small, sl.resize(enlarge=3, shrink=2, method="nearest")),
        "resize/bilinear": _all(scaled, sl.resize(shrink=2, method="bilinear")),
        "resize/no_antialias": _all(scaled, sl.resize(shrink=2, antialias=False)),
        "resize/mirror_edges": _all(scaled, sl.resize(shrink=2, mirror_edges=True)),
        "resize/u16": _all(images(root / "deep", dtype="u16"), sl.resize(enlarge=2)),
        "transpose": _all(small, sl.transpose()),
        "transpose/axes": _all(small, sl.transpose([2, 0, 1])),
        "reshape": _all(small, sl.reshape()),
        "reshape/keep": _all(small, sl.reshape(keep=1)),
        "reshape/shape": _all(small, sl.reshape((None, 3, 1))),
        "squeeze": _all(images(root / "images", channels=1), sl.squeeze()),
        "squeeze/axis": _all(
            small.map("image", sl.center_crop(length=1)), sl.squeeze(axis=0)
        ),
        "pad/axis": _all(small, sl.pad(axis=-2, after=2, value=9)),
        "slice/axis": _all(small, sl.slice(axis=-2, begin=-6, end=-1)),
    }


def _numbers():
    x, tokens = floats(6), ids(6)
    wide = x.map("x", sl.scale(multiply=16384))
    types = ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32")
    # C++ divides in f32.
    add = float(np.float32(-1e-3) / np.float32(7))
    return {
        "cast/rounds": _all(wide, sl.cast("i32")),
        "cast/saturate": _all(wide, sl.cast("u8", saturate=True)),
        **{f"cast/{to}": _all(tokens, sl.cast(to)) for to in types},
        "scale": _all(tokens, sl.scale(multiply=1 / 3, divide=0.7, add=add)),
        "one_hot": _all(tokens, sl.one_hot()),
        "one_hot/classes": _all(tokens, sl.one_hot(classes=9)),
        "pad": _all(x, sl.pad(before=2, after=1, value=1 / 3)),
        "pad/multiple": _all(tokens, sl.pad(multiple=8)),
        "pad/to": _all(tokens, sl.pad(to=20, value=6)),
        "slice": _all(x, sl.slice(begin=2, end=11)),
        "slice/to_end": _all(tokens, sl.slice(begin=1)),
        "shift_targets": _all(tokens, sl.shift_targets(), into=["ids", "next"]),
        "shift_targets/start": _all(
            x, sl.shift_targets(start=1 / 3), into=["x", "next"]
        ),
    }


def _sentence_piece(path, pieces):
    """As tests/sentencepiece_bytes.h."""
    model = b""
    for piece, kind in [
        ("<unk>", 2),
        ("<s>", 3),
        ("</s>", 3),
        *((p, 1) for p in pieces),
    ]:
        text = piece.encode()
        entry = bytes([10, len(text)]) + text + struct.pack("<BfBB", 21, -1, 24, kind)
        model += bytes([10, len(entry)]) + entry
    path.write_bytes(model)
    return sl.load_sentence_piece(path)


def _texts(root):
    def encode(**options):
        vocabulary = sl.fit_vocabulary(lines, "text", index_cache="", **options)
        return (
            lines.map("text", sl.encode(vocabulary), into="ids")
            .map("ids", sl.decode(vocabulary), into="decoded")
            .shuffle()
            .batch(3)
        )

    lines = sl.read_lines(root / "lines.txt", drop_blank=True)
    subwords = _sentence_piece(root / "model", ["▁", "a", "e", "t", "he", "▁the"])
    texts = sl.from_vector(
        ["the tea", "", "a hat", "he ate", "eat the zeta"], field="a"
    )
    return {
        "tokenize": _all(texts, sl.tokenize(subwords)),
        "tokenize/labels": _all(
            sl.zip([texts, texts.rename("a", "b")]),
            sl.tokenize(subwords, start=[1], end=[3, 2], labels=True, ignored_id=-1),
        ),
        "tokenize/cache_words": _all(texts, sl.tokenize(subwords, cache_words=True)),
        "encode/whole": encode(),
        "encode/characters": encode(unit="character"),
        **{
            f"encode/{form}": encode(unit="character", normalization=form)
            for form in ("nfc", "nfkc", "nfkc_case_fold")
        },
        "encode/pad_blank": encode(unit="word", pad=True, blank=True),
        "encode/min_count": encode(unit="word", unknown=True, min_count=2),
        "encode/max_size": encode(unit="word", unknown=True, max_size=4),
    }


def graphs(root):
    return _audio(root) | _speech(root) | _images(root) | _numbers() | _texts(root)
