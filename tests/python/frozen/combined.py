"""Stages with several inputs, and how draws pass through them."""

import re

import shapeline as sl

from .inputs import audio, floats, images, noisy, skipping


def _indexed(root):
    branches = [
        audio(root / folder / "*.wav").filter(
            "audio", lambda x: x[0] < 0.25, version="1"
        )
        for folder in ("near", "far")
    ]
    return sl.concat(branches).map(
        "audio", lambda x: x[x > 0.3], returns={"loud": "f32[n]"}, version="2"
    )


def graphs(root):
    def y(data):
        return data.rename("x", "y")

    a, b, c = floats(7, 100), floats(5, 200), floats(9, 300)
    drawn, shuffled = noisy(a), c.shuffle()
    near, small = audio(root / "near"), images(root / "images")
    large = images(root / "large", "large")
    inner_concat = noisy(sl.concat([drawn.shuffle(), b])).shuffle()
    inner_mix = noisy(
        sl.mix([drawn.shuffle(), b.shuffle()], weights=[2, 1], size=11)
    ).shuffle()
    return {
        "concat": sl.concat([a, b, c]).batch(4),
        "concat/one_random_value_twice": sl.concat([drawn, drawn]).batch(4),
        "concat/equal_random_maps": sl.concat([noisy(a), noisy(a)]).batch(4),
        "concat/equal_random_maps_of_equal_sources": sl.concat(
            [noisy(floats(7)), noisy(floats(7))]
        )
        .shuffle()
        .batch(4),
        "concat/equal_shuffles": sl.concat([c.shuffle(), c.shuffle()]).batch(4),
        "concat/nested": noisy(sl.concat([inner_concat, noisy(shuffled).repeat(2)]))
        .shuffle()
        .batch(4),
        "concat/frames": sl.concat([near, audio(root / "clips")])
        .map("audio", sl.frame(length=250))
        .unbatch()
        .shuffle(sources=3)
        .batch(8),
        "mix": sl.mix([a, b, c], weights=[1 / 3, 2, 0.7], size=17).batch(4),
        "mix/equal_random_maps": sl.mix(
            [noisy(a), noisy(a)], weights=[1, 1], size=10
        ).batch(4),
        "mix/nested": noisy(
            sl.mix(
                [inner_mix, sl.concat([noisy(b), shuffled])],
                weights=[0.6, 0.4],
                size=23,
            )
        )
        .shuffle()
        .batch(4),
        "mix/in_concat": sl.concat(
            [sl.mix([drawn, shuffled], weights=[1, 3], size=9), b]
        )
        .repeat(2)
        .bucket_by_length("x", budget=80),
        "zip/one_random_value_twice": sl.zip([drawn, y(drawn)]).shuffle().batch(3),
        "zip/random_value_and_its_map": sl.zip([drawn, y(noisy(drawn))])
        .repeat(2)
        .batch(3),
        "zip/different_random_maps": sl.zip(
            [drawn, y(a.map("x", sl.add_noise(min_snr=0)))]
        ).batch(3),
        "zip/one_shuffle_twice": sl.zip([shuffled, y(noisy(shuffled))]).batch(3),
        "zip/bad_partner": skipping(
            sl.zip([near, audio(root / "damaged", "other")]).shuffle().batch(2), 1
        ),
        "join/one_random_value_twice": sl.join([drawn, y(drawn)]).batch(3),
        "join/strip": sl.join(
            [small.shuffle(), large],
            strip_prefixes=["small_", "big_"],
            strip_suffixes=["_x2", "_x4"],
        ).batch(2),
        "join/key": sl.join(
            [large, near, small], key=lambda key: re.search(r"\d", key)[0]
        )
        .shuffle()
        .batch(2),
        "join/drop_unmatched": sl.join(
            [shuffled, y(noisy(b))], drop_unmatched=True
        ).batch(2),
        "join/unmatched_are_bad": skipping(sl.join([a, y(b)]).batch(2), 2),
        "draw": a.draw(y(c)).shuffle().batch(3),
        "draw/twice": a.draw(y(c)).draw(c.rename("x", "z")).repeat(2).batch(3),
        "draw/one_random_value_twice": drawn.draw(y(drawn)).batch(3),
        "draw/equal_random_maps": noisy(a).draw(y(noisy(a))).batch(3),
        "draw/from_mix": a.draw(
            y(sl.mix([noisy(b), shuffled], weights=[1, 2], size=6))
        ).bucket_by_length("y", budget=60),
        "skip_bad/in_open": skipping(
            audio(root / "damaged").map("audio", sl.add_noise()).shuffle().batch(2), 1
        ),
        "skip_bad/in_open_after_shuffle": skipping(
            sl.list_files(root / "damaged")
            .shuffle()
            .map("path", sl.decode_audio(rate=16000))
            .batch(2),
            1,
        ),
        "skip_bad/on_load": skipping(audio(root / "nan").shuffle().batch(2), 10),
        "indexed": skipping(_indexed(root).shuffle().batch(3), 1),
    }
