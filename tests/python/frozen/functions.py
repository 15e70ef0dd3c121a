"""Users' functions. A C++ function's signature is part of the state, as `returns` is here."""

import os

import numpy as np
import shapeline as sl

from .inputs import audio, floats, noisy, samples, skipping


def _reversed(data, field, **options):
    return data.map(
        field, lambda x: x[::-1], returns="f32[n]", extents="input", **options
    )


def _positives(x):
    return np.append(x[x > 0], 0)


def _draws(_, rng):
    return (
        rng.integers(2**64, size=5, dtype="u8"),
        rng.integers(7, size=2),
        rng.random(3),
    )


def _roll(i, rng):
    return (i + rng.integers(6)) % 6


def _fail_on_3(i):
    if i == 3:
        raise ValueError("three")
    return i * i


def graphs(root):
    def rolled(data, **options):
        return data.map("index", _roll, returns="i64", random=True, **options)

    def positives(data, budget, **options):
        return data.map("x", _positives, returns="f32[n]", **options).bucket_by_length(
            "x", budget=budget
        )

    x, nine = floats(), sl.range(9)
    drawn = {"bits": "u64[5]", "below": "i64[2]", "reals": "f32[3]"}
    clips = sl.from_function(
        6,
        lambda i: samples(300 + 41 * i, i),
        returns={"audio": "f32[samples] at 8000 Hz"},
        extents=lambda i: 300 + 41 * i,
        version="7",
    )
    return {
        "function": _reversed(x, "x").shuffle().batch(5),
        "function/random": nine.map("index", _draws, returns=drawn, random=True).batch(
            4
        ),
        "function/name": rolled(nine, name="Roll").batch(4),
        "function/version": rolled(nine, name="Roll", version="2").batch(4),
        "function/range": rolled(nine, range=range(8))
        .map("index", sl.one_hot())
        .batch(4),
        "function/twice": rolled(rolled(nine)).batch(4),
        "function/rate": _reversed(audio(root / "near"), "audio", rate=8000)
        .map("audio", sl.stft())
        .batch(2),
        "function/extents": x.map(
            "x",
            lambda x: x[::-1][: len(x) // 2],
            returns="f32[n]",
            extents=lambda shape: shape[0] // 2,
        ).bucket_by_length("x", budget=40),
        "function/measured": positives(x, 40),
        "function/bound": positives(noisy(x), 90, bound=27),
        "function/measured_after_freeze_random": positives(
            noisy(x).cache(freeze_random=True), 40, version="1"
        ),
        "function/strings": sl.list_files(root / "clips")
        .map(
            "path",
            lambda path: os.path.basename(os.path.dirname(path)),
            returns={"label": "string"},
        )
        .batch(5),
        "function/fails": skipping(
            nine.map("index", _fail_on_3, returns="i64").batch(4), 9
        ),
        "from_function": sl.from_function(9, lambda i: 3 * i, returns="i64")
        .shuffle()
        .batch(4),
        "from_function/extents_rate": clips.map("audio", sl.stft()).shuffle().batch(2),
        "from_function/fields": sl.from_function(
            9,
            lambda i: (samples(1 + i, i), samples(9 - i, i + 9)),
            returns={"first": "f32[n]", "second": "f32[m]"},
            extents=lambda i: (1 + i, 9 - i),
        ).batch(4),
        "from_function/measured": sl.from_function(
            9, lambda i: samples(1 + i % 4, i), returns="f32[n]"
        ).batch(4),
        "from_function/random_range": sl.from_function(
            9, _roll, returns="i64 in [0, 6)", random=True
        )
        .map("value", sl.one_hot())
        .batch(4),
    }
