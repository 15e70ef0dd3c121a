"""Sources in memory, and each stage that has one input."""

import numpy as np
import shapeline as sl

from .inputs import audio, floats, ids, images, noisy, samples, skipping


def _memory_sources():
    def scalars(dtype):
        limits = np.iinfo(dtype)
        values = np.array([limits.min, 1, 2, 100, limits.max], dtype)
        return sl.from_vector(values, field=f"{limits.kind}{limits.bits}")

    types = [scalars(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "ui"]
    strings = sl.from_vector(["a", "", "bc", "é", "d e"], field="string")
    keyed = sl.from_vector(
        [3, 1, 2, 0], spec="i32", keys=["d", "b/b", "c", "a"], range=range(6)
    )
    clips = sl.from_vector([samples(300, 1), samples(410, 2)], rate=8000)
    arrays = [samples(2 + 2 * i, i).reshape(-1, 2) for i in range(5)]
    return {
        "range": sl.range(10).batch(3),
        "range/unbatched": sl.range(5, field="i"),
        "from_vector/types": sl.zip([*types, sl.from_vector(samples(5, 1)), strings])
        .shuffle()
        .batch(2),
        "from_vector/keys_range": keyed.map("value", sl.one_hot()).shuffle().batch(2),
        "from_vector/rate": clips.map("value", sl.stft()).batch(1),
        "from_vector/arrays": sl.from_vector(arrays).batch(2),
    }


def _record_stages(root):
    def odd(key):
        return ord(key[-1]) % 2 == 1

    def longer(shape):
        return shape[0] > 6

    def positive(x):
        return x[0] > -0.2

    def speaker(key):
        return key[:2]

    def framed(data, field="x", **options):
        return data.map(field, sl.frame(**options)).unbatch()

    x, clips = floats(), audio(root / "clips")
    frames = framed(clips, "audio", length=300)
    labelled = sl.zip([floats(8), ids(8), sl.range(8)])
    split = sl.range(40).split(fraction=1 / 3)
    return {
        "rename_select": labelled.rename("x", "y")
        .select(["index", "y"])
        .shuffle()
        .batch(3),
        "map/into": floats(8)
        .map("x", sl.add_noise(), into="noisy")
        .map("x", sl.normalize(), into="normal")
        .batch(3),
        "declare_equal": sl.zip([x, floats().rename("x", "y")])
        .declare_equal("x", "y")
        .bucket_by_length("x", budget=60, trim=True),
        "declare_equal/multiple": images(root / "images")
        .map("image", sl.resize(enlarge=2), into="large")
        .map("image", sl.transpose())
        .declare_equal("large", "image", axis=1, multiple=2)
        .declare_equal("large", "image", other_axis=1, multiple=2)
        .shuffle()
        .batch(2),
        "cache": noisy(x.cache()).shuffle().batch(5),
        "cache/max_bytes": clips.cache(max_bytes=9000).shuffle().batch(5),
        "cache/freeze_random": noisy(x).cache(freeze_random=True).shuffle().batch(5),
        "cache/folder": noisy(clips.rename("audio", "x"))
        .cache(max_bytes=9000, freeze_random=True, folder=root / ".cache")
        .shuffle()
        .batch(5),
        "unbatch": sl.zip([floats(4), sl.range(4)]).unbatch().shuffle().batch(8),
        "unbatch/fields": labelled.unbatch(fields="ids").batch(16),
        "unbatch/twice": framed(floats(6), length=3).unbatch().shuffle().batch(16),
        "unbatch/random_before_and_after": noisy(framed(noisy(floats(8)), length=4))
        .shuffle()
        .batch(4),
        "splice": framed(ids().splice(), "ids", length=9).batch(4),
        "splice/shuffled": framed(noisy(x).shuffle().splice(), length=9, hop=8)
        .shuffle()
        .batch(4),
        "filter/key": x.filter_keys(odd).shuffle().batch(4),
        "filter/extents": x.filter_extents("x", longer).shuffle().batch(4),
        "filter/values": x.filter("x", positive).shuffle().batch(4),
        "filter/chain_after_shuffle": noisy(
            floats(60)
            .shuffle()
            .filter_keys(odd)
            .filter_extents("x", longer)
            .filter("x", positive, version="3")
        ).batch(4),
        "filter/two_fields": sl.zip([x, sl.range(24)])
        .filter(["x", "index"], lambda x, i: x.size > i)
        .batch(4),
        "split/default": sl.range(60).split().held_out.batch(2),
        "split/kept": split.kept.shuffle().batch(4),
        "split/held_out": split.held_out.shuffle().batch(4),
        "split/name": sl.range(40).split(fraction=1 / 3, name="dev").held_out.batch(4),
        "split/frames": frames.split(fraction=0.4).held_out.batch(4),
        "split/group": clips.split(fraction=0.3, group=speaker).kept.batch(2),
        "split/nearest_group": clips.split(fraction=1e-6, group=speaker).held_out.batch(
            2
        ),
        "shuffle": sl.range(50).shuffle().batch(8),
        "shuffle/large": sl.range(5000).shuffle().batch(512),
        "shuffle/name": sl.range(50).shuffle(name="b").batch(8),
        "shuffle/twice": sl.range(50).shuffle().shuffle().batch(8),
        "shuffle/frames": frames.shuffle().batch(8),
        "shuffle/sources": frames.shuffle(sources=5).batch(8),
        "shuffle/sources_name": frames.shuffle(sources=2, name="b").batch(8),
        "shuffle/sources_of_whole_records": sl.range(20).shuffle(sources=3).batch(8),
        "take_skip": sl.range(30).skip(4).take(17).shuffle().batch(4),
        "take/after_shuffle": noisy(x.shuffle().take(9)).batch(4),
        "after_batch": labelled.batch(1)
        .skip(1)
        .take(5)
        .rename("x", "y")
        .select(["y", "index"]),
        "repeat": noisy(floats(5)).shuffle().repeat(3).batch(4),
        "repeat/below_map": noisy(floats(5).repeat(3)).shuffle().batch(4),
        "repeat/nested": noisy(floats(3)).repeat(2).shuffle().repeat(2).batch(4),
    }


def _batching(root):
    def buckets(**options):
        return pairs.bucket_by_length("x", **options)

    x = floats()
    pairs = sl.zip([floats(60), ids(60)])
    second = {"budget": 120, "second_field": "ids", "second_budget": 70}
    boundaries = {"boundaries": [8, 15, 26], "batch_sizes": [7, 5, 3]}
    sequences = sl.zip([x, sl.range(24)]).shuffle()
    return {
        "batch/fill": x.batch(7),
        "batch/short": x.batch(7, remainder="short"),
        "batch/drop": x.shuffle().batch(7, remainder="drop"),
        "batch/rank": (x.shuffle().batch(3), {"rank": 2, "ranks": 3}),
        "bucket/budget": buckets(budget=100),
        "bucket/large": floats(1500).bucket_by_length("x", budget=700),
        "bucket/max_rows": buckets(budget=100, max_rows=5),
        "bucket/second_field": buckets(**second),
        "bucket/padded_lengths": buckets(budget=100, padded_lengths=3),
        "bucket/second_field_padded": buckets(**second, padded_lengths=2),
        "bucket/trim": buckets(budget=100, trim=True),
        "bucket/drop": buckets(budget=20, overlong="drop"),
        "bucket/alone": buckets(budget=20, overlong="alone"),
        "bucket/error": skipping(buckets(budget=20), 60),
        "bucket/boundaries": buckets(**boundaries),
        "bucket/pad_to_boundary": buckets(**boundaries, pad_to_boundary=True),
        "bucket/boundaries_trim_alone": buckets(
            boundaries=[8, 15], batch_sizes=[7, 5], trim=True, overlong="alone"
        ),
        "bucket/after_shuffle_take": floats(60)
        .shuffle()
        .take(40)
        .bucket_by_length("x", budget=90),
        "bucket/random_lengths": audio(root / "clips")
        .map("audio", sl.random_speed())
        .bucket_by_length("audio", budget=5000),
        "bucket/rank": (buckets(budget=100), {"rank": 1, "ranks": 4}),
        "lanes": sequences.lanes(rows=3, length=4),
        "lanes/keep_tails": sequences.lanes(rows=3, length=4, keep_tails=True),
        "lanes/fields": sl.zip([x, ids()]).lanes(rows=2, length=5, fields="x"),
        "lanes/splice": ids().shuffle().splice().lanes(rows=4, length=6),
        "lanes/random": (
            noisy(sequences).lanes(rows=4, length=4),
            {"rank": 1, "ranks": 2},
        ),
    }


def graphs(root):
    return _memory_sources() | _record_stages(root) | _batching(root)
