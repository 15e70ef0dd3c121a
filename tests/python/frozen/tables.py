"""Arrow tables, if pyarrow is there, and token files."""

import importlib.util

import shapeline as sl

from .inputs import integers


def _table():
    import pyarrow as pa

    names = [f"{stem}.wav" for stem in ("a", "b", "c", "a longer name", *"efgh")]
    audio = [pa.array(names, pa.binary()), pa.array(names, pa.string_view())]
    lists = pa.ListArray.from_arrays
    pairs = lists([0, 2, 4, 6, 8, 10, 12, 13, 15, 17], integers(17, 2, 50))
    rows = pa.record_batch(
        {
            "audio": pa.StructArray.from_arrays(audio, ["bytes", "path"]),
            "ids": lists([0, 3, 3, 90, 94, 95, 97, 99, 200], integers(200, 1, 50)),
            "pairs": lists([0, 1, 2, 3, 4, 5, 7, 8, 9], pairs),
            "size": [0.5, 1, None, 3, 4, 5, 6, 7],
            "label": integers(8, 3, 50),
        }
    )
    return pa.Table.from_batches([rows[:3], rows[3:3], rows[3:]])


def _arrow(root):
    def read(*columns, **options):
        return sl.from_arrow(_table(), columns=columns, **options).shuffle().batch(2)

    return {
        "arrow": read("audio", "ids", "label"),
        "arrow/options": read(
            {"name": "audio.path", "field": "file", "path": True},
            {"name": "pairs", "shape": (None, 2), "pad": True},
            {"name": "size", "dtype": "f32", "nulls": "fill"},
            {"name": "ids", "range": range(50), "rate": 8},
            key="audio.path",
            root=root,
            version="1",
        ),
        "arrow/drop_nulls": read({"name": "size", "dtype": "f32"}, nulls="drop"),
    }


def graphs(root):
    tokens = root / "megatron"
    return {
        **(_arrow(root) if importlib.util.find_spec("pyarrow") else {}),
        "tokens": sl.read_tokens(tokens).shuffle().batch(2),
        "tokens/options": sl.read_tokens(
            tokens, field="text", record="sequence", dtype="i64", range=range(300)
        )
        .shuffle()
        .batch(3),
    }
