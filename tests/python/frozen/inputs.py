"""What several frozen graphs start from."""

import numpy as np
import shapeline as sl


def integers(count, seed, end):
    numbers = np.empty(count, np.int32)
    state = seed * 2654435761 + 1
    for i in range(count):
        state = (state * 1664525 + 1013904223) % 2**32
        numbers[i] = (state >> 8) % end
    return numbers


def samples(count, seed):
    return (integers(count, seed, 32768) - 16384).astype(np.float32) / 32768


def floats(count=24, seed=0):
    records = [samples(4 + (i * i + 5 * i + seed) % 23, seed + i) for i in range(count)]
    return sl.from_vector(records, field="x")


def ids(count=24):
    records = [integers(3 + i * 7 % 17, i, 7) for i in range(count)]
    return sl.from_vector(records, field="ids")


def audio(pattern, field="audio", rate=16000, **options):
    return sl.list_files(pattern, field=field).map(
        field, sl.decode_audio(rate=rate, **options)
    )


def images(pattern, field="image", **options):
    return sl.list_files(pattern, field=field).map(field, sl.decode_image(**options))


def noisy(data):
    return data.map("x", sl.add_noise())


def random_gain(data):
    """Stands in for the C++ op of that name."""
    return data.map(
        "x", lambda x, rng: x * rng.uniform(0, 2), name="RandomGain", random=True
    )


def skipping(data, count):
    return data, {"skip_bad": count}
