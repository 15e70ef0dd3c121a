"""Packing, padding, groups, map_batch and the options for steps."""

import numpy as np
import shapeline as sl

from .inputs import floats, ids, integers, noisy


def graphs(root):
    tokens = sl.zip([ids(60), sl.range(60)])
    x = floats(60)
    local = x.shuffle(window=10, streams=2)
    speakers = noisy(sl.zip([x, sl.from_vector(integers(60, 1, 7), field="speaker")]))
    split = speakers.split(fraction=0.4, field="speaker")
    shapes = [(2 + i * 5 % 7, 2 + i * 3 % 8) for i in range(40)]
    rectangles = sl.from_function(
        40,
        lambda i: np.full(shapes[i], i),
        returns={"image": "i32[height, width]"},
        extents=shapes,
    )
    return {
        "pack": tokens.pack(length=32, rows=3, pad_values={"index": -1}),
        "pack/max_segments": tokens.pack(
            length=32, rows=3, fields="ids", max_segments=2
        ),
        "pack/split": tokens.pack(length=12, rows=3, overlong="split"),
        "pack/cut": tokens.pack(length=12, rows=3, overlong="cut"),
        "pack/drop": tokens.pack(length=12, rows=3, overlong="drop"),
        "pack/local": local.pack(length=40, rows=2),
        "pack/many": ids(200).repeat(900).pack(length=64, rows=4).take(6),
        "pack/mix_constant_steps": sl.mix(
            [x.shuffle(), floats(9, 5)], weights=[2, 1], size=40
        ).pack(length=40, rows=2, constant_steps=True),
        "pack/transformers": tokens.pack_for_transformers(
            length=32, rows=3, fields="ids"
        ),
        "batch/padding": tokens.shuffle()
        .batch(
            7,
            pad_values={"ids": -100},
            pad_left=True,
            pad_to_multiple=4,
            masks={"ids": "mask"},
        )
        .map_batch("mask", sl.cast("u8")),
        "bucket/padding": x.bucket_by_length(
            "x", budget=100, pad_values={"x": 2}, pad_to_multiple=8
        ),
        "bucket/pad_left_masks": x.bucket_by_length(
            "x", budget=100, pad_left=True, masks={"x": "mask"}
        ).map_batch("mask", sl.cast("u8")),
        "batch_by_group/padding": speakers.batch_by_group(
            "speaker",
            groups=3,
            rows_per_group=2,
            pad_values={"x": -1},
            pad_left=True,
            pad_to_multiple=5,
            masks={"x": "mask"},
        ).map_batch("mask", sl.cast("u8")),
        "balance_classes/keys": speakers.balance_classes(
            group=lambda key: key[-1]
        ).batch(8),
        "pack/transformers_labels": tokens.map(
            "ids", sl.cast("i64"), into="labels"
        ).pack_for_transformers(
            length=12, rows=3, fields=["ids", "labels"], overlong="split"
        ),
        "bucket/quadratic": x.bucket_by_length("x", budget=200, quadratic_length=10),
        "bucket/balanced": x.bucket_by_length("x", budget=60, balanced_ranks=4),
        "bucket/balanced_local": local.bucket_by_length(
            "x", budget=60, balanced_ranks=4
        ),
        "bucket/constant_steps": x.bucket_by_length(
            "x", budget=60, constant_steps=True
        ),
        "bucket/both_axes": rectangles.bucket_by_length(
            "image", budget=150, both_axes=True
        ),
        "bucket/both_axes_few_shapes": rectangles.bucket_by_length(
            "image", budget=150, padded_lengths=2, both_axes=True
        ),
        "batch_by_group": speakers.batch_by_group(
            "speaker", groups=3, rows_per_group=4
        ),
        "batch_by_group/keys": speakers.batch_by_group(
            group=lambda key: key[-1], groups=4, rows_per_group=2
        ),
        "balance_classes": speakers.balance_classes("speaker").batch(8),
        "balance_classes/temperature": speakers.balance_classes(
            "speaker", temperature=2, size=33
        ).batch(8),
        "mix/temperature": sl.mix([x, floats(9, 5)], temperature=3).batch(8),
        "split/field_kept": split.kept.batch(4),
        "split/field_held_out": split.held_out.batch(4),
        "map_batch": x.shuffle()
        .batch(7)
        .map_batch(
            "x", lambda x, rng: x + rng.random(), returns="f32[rows, n]", random=True
        ),
    }
