"""Random maps that meet in one record, and the narrow element types."""

import shapeline as sl

from .inputs import floats, ids, noisy


def graphs(root):
    x = floats()
    a, b, c = (noisy(x).rename("x", name) for name in "abc")
    return {
        "zip/equal_random_maps": sl.zip([a, b, c]).shuffle().batch(5),
        "join/equal_random_maps": sl.join([a, b]).batch(5),
        "function/dynamic": sl.range(9)
        .map("index", lambda _, rng: rng.integers(1000), random=True)
        .batch(2),
        "function/details": sl.range(9)
        .map(
            "index",
            lambda i: ([0.5] * (1 + i % 8), [i % 5] * (1 + i % 2), i),
            returns={
                "a": "f32[n<=8] at 8000 Hz",
                "b": "i64[m<=2] in [0, 5)",
                "c": "i64",
            },
        )
        .shuffle()
        .batch(2),
        "map/name": x.map("x", sl.add_noise(), name="noise").batch(5),
        "from_vector/bool": sl.from_vector([True, False, False, True, True])
        .map("value", sl.cast("u8"))
        .shuffle()
        .batch(2),
        "filter/two_shapes": sl.zip([x, ids()])
        .filter_extents(["x", "ids"], lambda x, ids: x[0] < ids[0])
        .shuffle()
        .batch(2),
        **{
            f"cast/{to}": x.map("x", sl.cast(to, saturate=True))
            .map("x", sl.cast())
            .batch(5)
            for to in ("f16", "bf16", "bool")
        },
    }
