"""Sources of files, and decoders."""

import shapeline as sl

from .inputs import audio, images, skipping


def _lists_and_texts(root):
    def clips(columns, **options):
        return sl.read_manifest(root / "clips.csv", columns=columns, **options)

    def listed(name, columns, **options):
        return sl.read_manifest(root / "lists" / name, columns=columns, **options)

    def column(name, kind, **options):
        return {"name": name, "type": kind, **options}

    texts = sl.list_files(root / "texts")
    path = column("id", "path", field="audio", pattern="near/{}.wav")
    return {
        "list_files/folder": sl.list_files(root / "clips"),
        "list_files/glob": sl.list_files(root / "clips/s[0-2]/?.*"),
        "list_files/any_depth": sl.list_files(root / "clips/**/*.wav"),
        "list_files/endings": sl.list_files(root / "texts", endings=["txt", "rst"]),
        "list_files/key": sl.list_files(
            root / "clips", field="f", key=lambda key: key[::-1]
        ),
        "list_files/one_file": sl.list_files(root / "lines.txt").repeat(4),
        "list_files/braces": sl.list_files(root / "near/{1..4}.wav"),
        "list_files/zip": sl.list_files(root / "zipped/texts.zip/**/*.txt").map(
            "path", sl.read_text()
        ),
        "manifest/in_zip": sl.read_manifest(
            root / "zipped/texts.zip/list.csv", columns={"path": "path"}
        ).map("path", sl.read_text()),
        "from_files": sl.from_files(
            root / "near",
            ["4.wav", "1.wav", "2.wav"],
            field="f",
            key=lambda key: key[::-1],
        ),
        "read_text": texts.map("path", sl.read_text()),
        "read_text/drop_final_line_end": texts.map(
            "path", sl.read_text(drop_final_line_end=True)
        ),
        "read_text/limits": texts.map("path", sl.read_text(limits={"text_bytes": 14})),
        "read_lines": sl.read_lines(root / "lines.txt"),
        "read_lines/options": sl.read_lines(
            root / "lines.txt", field="line", drop_blank=True, limits={"line_bytes": 99}
        ),
        "read_lines/glob": sl.read_lines(root / "parts/*/*"),
        "manifest/csv": clips(
            [
                column("audio", "path"),
                column("text", "text", field="words"),
                column("start", "number"),
                column("label", "integer"),
            ],
            key="audio",
        ),
        "manifest/key_function": clips(
            {"audio": "path"}, key="audio", key_function="of {}".format
        ),
        "manifest/range": clips([column("label", "integer", range=range(5))]).map(
            "label", sl.one_hot()
        ),
        "manifest/jsonl_pattern_root": listed(
            "clips.jsonl", [path, column("a.b", "number"), "text"], root=root
        ).map("audio", sl.decode_audio(rate=16000)),
        "manifest/nesting": listed("clips.jsonl", ["id"], limits={"nesting": 3}),
        "manifest/decimal_comma": listed(
            "semicolons.csv",
            ["id", column("score", "number"), "note"],
            key="id",
            decimal_comma=True,
        ),
        "manifest/no_quotes": listed("semicolons.csv", ["note"], quotes=False),
        "manifest/quotes": listed("bars.txt", ["note"], delimiter="|", quotes=True),
        "manifest/no_header": listed(
            "spaces.txt", ["id", "", "words"], key="id", header=False, delimiter=" "
        ),
        "manifest/bad_row": listed("bad.tsv", {"id": "text", "n": "integer"}),
        "manifest/glob_lists_default": sl.read_manifest(
            root / "parts/*/*.jsonl",
            columns=[
                column("path", "path"),
                column("ids", "integer_list"),
                column("parts.0.x", "number_list"),
                column("n", "integer", default_value="-1"),
            ],
            key="path",
        ),
    }


def _audio(root):
    def segments(last, kind, **options):
        columns = {"audio": "path", "start": kind, last: kind}
        clips = sl.read_manifest(root / "clips.csv", columns=columns)
        return clips.map(list(columns), sl.decode_audio(rate=16000, **options))

    stereo, near = root / "stereo", root / "near"
    return {
        "audio/encodings": audio(root / "encodings"),
        "audio/mix": audio(stereo, rate=22050, channels="mix"),
        "audio/pick": audio(stereo, rate=22050, channels="pick", channel=1),
        "audio/keep": audio(stereo, rate=22050, channels="keep"),
        "audio/resample": audio(stereo, resample=True, channels="mix"),
        "audio/start": audio(near, start=0.01 / 3),
        "audio/duration": audio(near, start=0.001, duration=0.07 / 3),
        "audio/overrun": audio(near, duration=0.03, overrun=0.01 / 3),
        "audio/resampled_segment": audio(
            near, rate=8000, resample=True, start=0.005, duration=0.01
        ),
        "audio/segment_fields": segments("duration", "number"),
        "audio/segment_ends": segments("end", "text", ends=True),
        "audio/limits": audio(near, limits={"samples": 600}),
    }


def _images(root):
    alpha = root / "alpha"
    return {
        "image/opaque": images(alpha),
        "image/grey": images(alpha, channels=1, alpha="drop"),
        "image/grey_alpha": images(alpha, channels=2),
        "image/rgba": images(alpha, channels=4),
        "image/drop": images(alpha, alpha="drop"),
        "image/composite": images(alpha, alpha="composite"),
        "image/background": images(alpha, alpha="composite", background=(10, 200, 90)),
        "image/palette": images(root / "palette"),
        "image/indices": images(root / "palette", indices=True),
        "image/16_to_8_bits": images(root / "deep"),
        "image/8_to_16_bits": images(root / "images", dtype="u16"),
        "image/jpeg": images(root / "jpeg"),
        "image/jpeg_grey": images(root / "jpeg", channels=1),
        "image/not_oriented": images(root / "jpeg", orient=False),
        "image/limits": images(
            root / "images", limits={"pixels": 150, "header_bytes": 999}
        ),
        "image/webp": images(root / "webp"),
        "image/reduced": images(root / "jpeg", reduce_to=4),
    }


def _decode(folder, op):
    return sl.list_files(folder).map("path", op)


def _table(root, **options):
    op = sl.decode_csv(columns=["b", "a"], decimal_comma=True, **options)
    return _decode(root / "tables", op)


def _arrays(root):
    def array(folder, **options):
        return _decode(root / folder, sl.decode_array(**options))

    def raw(**options):
        return _decode(root / "raw", sl.decode_raw(**options))

    def bare(**options):
        return _decode(root / "bare_tables", sl.decode_csv(skip_lines=1, **options))

    return {
        "array": array("arrays", shape=(None, 4)),
        "array/complex": array("complex", shape=(None, 2)),
        "array/member": array(
            "archives", shape=(None, None), member="x", limits={"samples": 999}
        ),
        "array/dtype_range": array(
            "archives", dtype="i32", member="ids", range=range(10)
        ).map("path", sl.one_hot()),
        "array/f16": array("arrays", dtype="f16", shape=(None, 4)).map(
            "path", sl.cast()
        ),
        "raw/bool": raw(stored="bool").map("path", sl.cast("u8")),
        "raw": raw(stored="u16"),
        "raw/layout": raw(
            stored="i16", dtype="f32", shape=(None, 4), big_endian=True, skip_bytes=4
        ),
        "raw/frames": raw(stored="u16", dtype="i32", range=range(1000))
        .map("path", sl.frame(length=17, hop=16))
        .unbatch(),
        "csv/fill": _table(root, missing="fill", fill=7.5),
        "csv/previous": _table(root, missing="previous"),
        "csv/drop_row": _table(root, missing="drop_row"),
        "csv/width": bare(width=2, header=False),
        "csv/positions": bare(positions=[1], header=True, delimiter=" "),
    }


_SKIP_BAD = {
    "read_text/limits": 9,
    "manifest/nesting": 1,
    "manifest/bad_row": 1,
    "audio/overrun": 6,
    "audio/limits": 6,
    "image/opaque": 99,
    "image/limits": 6,
}


def graphs(root):
    records = _lists_and_texts(root) | _audio(root) | _images(root) | _arrays(root)
    return {
        "csv/error": skipping(_table(root).shuffle().batch(1), 4),
        **{
            name: skipping(data.shuffle().batch(2), _SKIP_BAD.get(name, 0))
            for name, data in records.items()
        },
    }
