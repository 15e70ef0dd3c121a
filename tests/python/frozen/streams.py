"""Each stage of a stream."""

import shapeline as sl

from .inputs import integers, noisy, random_gain, samples


def _generate():
    for i in range(41):
        yield samples(4 + i * 7 % 23, i), integers(1 + i % 9, i, 50), f"record {i}"


def graphs(root):
    def buckets(**options):
        return records.bucket_by_length("x", records=16, **options)

    def jitter(x, rng):
        return x[0] + rng.normal()

    records = sl.from_generator(
        _generate, returns={"x": "f32[steps<=30]", "ids": "i32[ids]", "name": "string"}
    )
    return {
        "stream/unbatched": records.take(5),
        "stream/fill": records.batch(6),
        "stream/short": records.batch(6, remainder="short"),
        "stream/drop": records.batch(6, remainder="drop"),
        "stream/padding": records.batch(
            6, pad_values={"ids": -100}, pad_left=True, pad_to_multiple=4
        ),
        "stream/bucket_quadratic": buckets(budget=200, quadratic_length=10),
        "stream/take_batches": records.batch(6).take(3),
        "stream/map": random_gain(
            random_gain(records.map("x", sl.add_noise(), into="noisy"))
        ).batch(6),
        "stream/function": records.map(
            "x", jitter, returns={"y": "f32"}, random=True, name="Jitter", version="2"
        ).batch(6),
        "stream/crop_drop": records.map(
            "x", sl.paired_random_crop(length=9, undersized="drop")
        ).batch(6),
        "stream/filter": noisy(records.filter("x", lambda x: x[0] > 0)).batch(6),
        "stream/unbatch": noisy(
            records.map("x", sl.frame(length=5, tail="pad")).unbatch(fields="x")
        ).batch(16),
        "stream/shuffle": records.shuffle(records=7).batch(6),
        "stream/shuffle_all": noisy(records.shuffle()).batch(6),
        "stream/bucket": records.bucket_by_length("x", budget=90),
        "stream/bucket_window": buckets(budget=90, max_rows=5),
        "stream/bucket_second_field": buckets(
            budget=90, second_field="ids", second_budget=25
        ),
        "stream/bucket_trim_alone": buckets(budget=22, trim=True, overlong="alone"),
        "stream/bucket_boundaries": buckets(
            boundaries=[9, 20],
            batch_sizes=[4, 3],
            pad_to_boundary=True,
            overlong="drop",
        ),
    }
