"""Shards, the shard-local order, files as bytes, and stated durations."""

import importlib.util

import shapeline as sl

from .inputs import integers, samples


def _decoded_bytes(root):
    import pyarrow as pa

    def written(write, values, **options):
        write(root / "scratch", values, **options)
        return (root / "scratch").read_bytes()

    def row(i):
        """Byte for byte as C++'s tests write them, since the state covers the values."""
        numbers = integers(i, i, 99).tobytes()
        pixels = integers(6 * i, i, 256).astype("u1").reshape(2, i, 3)
        png = written(sl.write_png, pixels)
        header = b"{'descr': '<i4', 'fortran_order': False, 'shape': (%d, ), }\n" % i
        return {
            "audio": written(sl.write_wav, samples(9 * i, i), rate=16000),
            "image": png[:33] + b"\0\0\0\1sRGB\0\xae\xce\x1c\xe9" + png[33:],
            "array": b"\x93NUMPY\1\0%c\0" % len(header) + header + numbers,
            "raw": numbers,
            "text": b"line %d\r\n" % i,
            "table": b"a,b\n%d,0.5\n" % i,
        }

    table = pa.Table.from_pylist([row(i) for i in range(1, 6)])
    return (
        sl.from_arrow(table)
        .map("audio", sl.decode_audio(rate=16000))
        .map("image", sl.decode_image())
        .map("array", sl.decode_array(dtype="i32"))
        .map("raw", sl.decode_raw(stored="i32"))
        .map("text", sl.read_text())
        .map("table", sl.decode_csv())
    )


def graphs(root):
    def stated(fields, **options):
        clips = sl.read_manifest(
            root / "shards/stated.csv",
            columns={"audio": "path", "start": "text", "duration": "text"},
        )
        return (
            clips.map(fields, sl.decode_audio(trust_duration=True, **options))
            .shuffle()
            .batch(2)
        )

    dotted = root / "shards/dotted.tar"
    speech = (
        sl.read_shards(
            root / "shards/train-*.tar",
            fields={"audio": ["flac", "wav"], "text": "txt"},
        )
        .map("audio", sl.decode_audio(rate=16000))
        .map("text", sl.read_text())
    )
    local = speech.shuffle(window=16, streams=3)
    found = {
        "shards": speech.shuffle().batch(16),
        "shards/first_dot": sl.read_shards(dotted, fields={"a": "a.txt", "b": "b.txt"})
        .map("b", sl.read_text())
        .batch(2),
        "shards/last_dot": sl.read_shards(
            dotted, fields={"text": "txt"}, extension_at="last_dot"
        )
        .map("text", sl.read_text())
        .shuffle()
        .batch(4),
        "shuffle/window/batch": local.batch(7),
        "shuffle/window/default_streams": sl.range(200).shuffle(window=16).batch(12),
        "shuffle/window/bucket": local.bucket_by_length("audio", budget=140),
        "bytes/read": sl.list_files(dotted / "*", field="x")
        .map("x", sl.read_bytes())
        .shuffle()
        .batch(4),
        "audio/trust_duration": stated(["audio", "duration"], rate=1000),
        "audio/trust_duration/segments": stated(
            ["audio", "start", "duration"], rate=2000, resample=True, tolerance=0.03
        ),
    }
    if importlib.util.find_spec("pyarrow"):
        found["bytes/decode"] = _decoded_bytes(root).shuffle().batch(2)
    return found
