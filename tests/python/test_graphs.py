import pickle
import re

import numpy as np
import pytest
import shapeline as sl
from shapeline.testing import check_dataset, read_records


def speech(clips):
    return (
        sl.list_files(clips, field="audio")
        .map("audio", sl.decode_audio(rate=16000))
        .map("audio", sl.log_mel(bins=8))
    )


def values(data, field, **options):
    return [
        np.asarray(record.fields[field]).tolist()
        for record in read_records(data.open(**options))
    ]


def test_specs_and_graphs_print_in_pythons_terms(clips):
    data = speech(clips).bucket_by_length("audio", budget=40)
    assert repr(data.spec) == "audio: f32[batch, frames, 8]"
    assert data.open().spec["audio"].shape == (None, None, 8)
    assert data.open().spec["audio"].axes[1].max == 12
    assert "map(audio: decode_audio(rate=16000))" in repr(data)
    assert "bucket_by_length(audio, budget=40)" in data.to_graphviz()
    assert repr(sl.frame(length=4)) == "frame(length=4, hop=4)"
    check_dataset(data)


def test_an_error_names_the_line_and_pythons_keywords(clips):
    (clips / "Frame kMix.wav").write_bytes(b"RIFF")
    line = speech.__code__.co_firstlineno + 3
    with pytest.raises(sl.DataError) as caught:
        speech(clips).open()
    assert f"decode_audio(rate=16000)) at test_graphs.py:{line}: " in str(caught.value)
    assert "Frame kMix.wav" in str(caught.value)
    assert "set skip_bad to 1" in str(caught.value)
    assert len(speech(clips).open(skip_bad=1).report().skipped) == 1
    with pytest.raises(
        sl.GraphError, match=r"select\(y\) at test_graphs.py:\d+: there is no field"
    ):
        sl.range(3).select("y")
    with pytest.raises(sl.GraphError, match="use split, or skip before shuffle"):
        sl.range(3).shuffle().skip(1)
    with pytest.raises(sl.NotFoundError):
        sl.list_files(clips / "missing").open()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: sl.frame(length=2.5), "length must be an integer, but is 2.5"),
        (lambda: sl.frame(length=2**70), "length must be a smaller integer"),
        (lambda: sl.frame(length=2, tail="keep"), "tail must be one of 'drop', 'pad'"),
        (
            lambda: sl.decode_image(limits={"pixel": 3}),
            "each key of limits must be one of",
        ),
        (lambda: sl.list_files(".", endings="wav"), "endings must be a list"),
        (lambda: sl.one_hot(classes="3"), "classes must be an integer"),
        (lambda: sl.decode_array(range=(0, 3)), "range must be a range"),
        (
            lambda: sl.kaldi_fbank(definition="espnet"),
            "one of ['kaldi', 'lhotse', 'wenet']",
        ),
        (lambda: sl.range(3).open(sead=1), "unexpected keyword 'sead'"),
        (
            lambda: sl.range(3).open(seed=-1),
            "seed must be a small enough integer from 0 on",
        ),
        (lambda: sl.range(3).open(to="mxnet"), "`to` must be"),
        (lambda: sl.range(3).bucket_by_length("index", buget=3), "argument 'buget'"),
        (lambda: sl.range(3).map("index", sl.normalize), "call normalize()"),
        (
            lambda: sl.range(3).map("index", sl.cast(), processes=2),
            "`processes` is for functions",
        ),
        (
            lambda: sl.range(3).map("index", abs, returns="float[3]"),
            "must be one of u8",
        ),
        (
            lambda: sl.range(3).map("index", abs, returns="f32[3,,]"),
            "cannot read the spec",
        ),
        (lambda: sl.zip([sl.range(3), 4]), "must be a Dataset"),
        (lambda: sl.concat(sl.range(3)), "as a list"),
        (lambda: list(sl.range(3)), "iterate over its open()"),
        (lambda: sl.from_vector([1, "a"]), "not all numbers or all strings"),
        (lambda: sl.from_vector([[1], 2]), "record 0 has the shape (1,)"),
        (lambda: sl.from_vector([300], spec="u8"), "cannot hold 300"),
        (lambda: sl.from_vector([2**63, -1]), "cannot hold -1"),
        (lambda: sl.from_vector([["a", 1]]), "must be a string, but is 1"),
        (lambda: sl.from_vector([[1, 2]], spec="u8[n<=1]"), "but needs u8[n<=1]"),
        (lambda: sl.from_vector([1], spec="f32 in [0, 2)"), "only integers have"),
        (lambda: sl.from_vector({"x": [1, 2]}), "but is a dict"),
        (lambda: sl.from_vector({"a", "b"}), "but is a set"),
        (lambda: sl.from_vector([1, 2], keys="ab"), "`keys` must be a list"),
        (lambda: sl.from_vector(np.float32(1)), "but is one value"),
        (lambda: sl.range(3)[1:], "`skip` and `take` pick records"),
        (lambda: sl.range(3)["index"], "`select` picks fields"),
        (lambda: sl.range(3).map("index", abs, returns=int), "cannot read the spec"),
        (lambda: sl.range(3).map("index", abs, into=["a", "b"]), "in `returns`"),
        (lambda: sl.range(3).map("index", abs, processes=2.0), "must be an integer"),
        (lambda: sl.range(3).filter("index", 3), "keep must be a function"),
        (lambda: sl.range(3).filter_extents("index", 3), "keep must be a function"),
        (lambda: sl.from_dataset([(1, 2)], returns=["i64", "i64"]), "name each"),
        (lambda: sl.from_dataset(iter([1]), returns={"x": "i64"}), "from_generator"),
        (lambda: sl.from_function(1, abs, returns="u8[n]", extents=3), "a sequence"),
        (lambda: sl.read_shards("a.tar", fields=["wav"]), "each field its extension"),
        (lambda: sl.sometimes(0.5, abs), "must be a built-in op"),
        (lambda: sl.standardize(([0], [1])), "Statistics(mean, stddev)"),
    ],
)
def test_a_mistake_is_refused_at_once(mistake, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        mistake()


@pytest.mark.parametrize(
    ("given", "spec"),
    [
        ([1, 2], "i64[] in [1, 3)"),
        ([0.5, 2], "f32[]"),
        (["a\0", "é"], "string[]"),
        ([[], [True, False]], "bool[length]"),
        ([np.ones((2, 3), "f2"), np.ones((1, 3), "f2")], "f16[length, 3]"),
        (np.arange(6, dtype=">u2").reshape(3, 2).T, "u16[3] in [0, 6)"),
        (np.array(["a", "bc"]), "string[]"),
        (np.array(["a", "bc"], object), "string[]"),
        (np.array([np.ones(2), np.ones(3)], object), "f32[length]"),
        ([[], [[1, 2]]], "i64[length, 2] in [1, 3)"),
        ([["a\0", "b"]], "string[length]"),
        ([2**63 + 1, 1], "u64[]"),
    ],
)
def test_values_come_back_from_a_vector(given, spec):
    data = sl.from_vector(given)
    assert repr(data.spec) == f"value: {spec}"
    expected = [
        value.tolist() if isinstance(value, np.ndarray) else value for value in given
    ]
    assert [
        found.tolist() if isinstance(found, np.ndarray) else found
        for found in (
            record.fields["value"] for record in read_records(data.batch(2).open())
        )
    ] == expected


def test_a_vector_may_hold_files_as_bytes(clips):
    data = sl.from_vector([path.read_bytes() for path in sorted(clips.iterdir())])
    assert data.map("value", sl.decode_audio(rate=16000))[1]["value"].shape == (900,)


def test_paths_and_fields_print_as_they_were_given():
    for path in ("kNN", "/data/kFold/Split/*.wav", "Split/a", "Frame.wav"):
        assert f"list_files(path: {path})" in repr(sl.list_files(path))
    renamed = sl.range(3, field="Frame").rename("Frame", "Split").rename("Split", "kHz")
    assert "range(Frame: 3)" in repr(renamed)
    assert "rename(Frame -> Split)" in repr(renamed)
    assert "rename(Split -> kHz)" in repr(renamed)


@pytest.mark.parametrize(
    ("contents", "read", "remedy"),
    [
        (b"", sl.decode_csv(fill=1), '`fill` needs `missing` to be "fill"'),
        (b"", sl.decode_audio(rate=8000, channel=1), '`channels` to be "pick"'),
        (b"", sl.decode_image(dtype="f32"), 'must be "u8" or "u16"; cast gives'),
        (b"PAR1\x15", sl.read_text(), "a Parquet file; read it with from_arrow"),
        (b"", lambda path: [path], "declare the function's output in `returns`"),
    ],
)
def test_a_remedy_is_one_that_python_has(contents, read, remedy, tmp_path):
    (tmp_path / "file").write_bytes(contents)
    with pytest.raises(sl.Error, match=re.escape(remedy)):
        sl.list_files(tmp_path).map("path", read)[0]


def test_a_file_name_need_not_be_utf8(tmp_path):
    path = tmp_path / "caf\udce9.txt"
    path.write_text("x")
    record = sl.list_files(tmp_path)[0]
    assert record["path"] == str(path)
    assert sl.list_files(path).map("path", sl.read_text())[0]["path"] == "x"


def test_indexing_gives_a_record_or_a_batch():
    data = sl.range(5).shuffle()
    assert [int(data[i]["index"]) for i in (0, 1, 2, 3, -1)] == values(data, "index")
    assert sl.range(5).batch(2)[1]["index"].tolist() == [2, 3]
    with pytest.raises(IndexError):
        data[5]


def test_a_graph_pickles_to_the_same_batches_and_state(clips):
    words = sl.from_vector(
        list("abcabcabcabc"), field="word", keys=[f"{i:02}" for i in range(12)]
    )
    words = words.map("word", sl.encode(sl.fit_vocabulary(words, "word")))
    noisy = (
        speech(clips)
        .map("audio", sl.spec_augment(max_bins=2))
        .map("audio", np.negative)
    )
    data = (
        sl.zip([noisy, noisy.rename("audio", "same"), words])
        .split(fraction=0.3)
        .kept.shuffle()
        .batch(2)
    )
    copy = pickle.loads(pickle.dumps(data))
    assert values(copy, "same", seed=3) == values(data, "audio", seed=3)
    assert copy.open().state().serialize() == data.open().state().serialize()


def test_a_manifest_and_a_vocabulary(clips, tmp_path):
    (clips / "list.csv").write_text("audio,text,n\n00.wav,ab,1\n01.wav,ba c,\n")
    rows = sl.read_manifest(
        clips / "list.csv",
        columns=[
            {"name": "audio", "type": "path"},
            "text",
            {"name": "n", "type": "integer", "default_value": "7"},
        ],
    )
    assert values(rows, "n") == [1, 7]
    letters = sl.fit_vocabulary(rows, "text", unit="character", blank=True, threads=1)
    assert letters.tokens == ["<blank>", " ", "a", "b", "c"]
    assert letters == sl.Vocabulary(list(" abc"), unit="character", blank=True)
    assert (letters.blank, letters.pad, letters.find("b")) == (0, None, 3)
    assert values(rows.map("text", sl.encode(letters)), "text") == [
        [2, 3],
        letters.encode("ba c"),
    ]
    assert letters.decode(np.array([3, 0, 2])) == "ba"
    sl.save_vocabulary(tmp_path / "letters", letters)
    assert sl.load_vocabulary(tmp_path / "letters") == letters


def test_statistics_and_single_files(clips, tmp_path):
    statistics = sl.fit_statistics(speech(clips), "audio")
    sl.save_statistics(tmp_path / "s.json", statistics)
    assert sl.load_statistics(tmp_path / "s.json") == statistics
    frames = np.concatenate(
        values(speech(clips).map("audio", sl.standardize(statistics)), "audio")
    )
    np.testing.assert_allclose(frames.std(axis=0), 1, atol=1e-4)
    assert sl.read_audio_info(clips / "01.wav") == sl.AudioInfo(16000, 1, 900)
    sl.write_png(tmp_path / "a.png", np.zeros((2, 3), np.uint8))
    assert sl.read_image_info(tmp_path / "a.png") == sl.ImageInfo(2, 3, 1, 8)
    np.savez(tmp_path / "a.npz", x=np.zeros(4))
    assert sl.list_array_members(tmp_path / "a.npz") == ["x"]
    assert sl.read_array_info(tmp_path / "a.npz") == sl.ArrayInfo(
        "f32", (4,), "float64"
    )


def test_a_notebook_gets_pages_in_which_text_stays_text(clips):
    data = sl.from_vector(["<script>", "b"], field="<i>")
    for page in (
        data._repr_html_(),
        data.open()._repr_html_(),
        data.open().explain_html(),
    ):
        assert "<script>" not in page
        assert "<i>" not in page
    page = speech(clips).batch(4).open().explain_html()
    assert all(
        part in page
        for part in ("A sample batch", "Lengths and padding", "<audio", "log_mel")
    )


def test_the_harness_finds_a_wrong_record_and_a_global_generator():
    data = sl.from_vector([[1, 2], [3]]).batch(2)
    check_dataset(data, records=[("0", {"value": [1, 2]}), ("1", {"value": [3]})])
    with pytest.raises(
        AssertionError, match=re.escape("is 1: [1]{ 3 }, but should be 1: [1]{ 4 }")
    ):
        check_dataset(data, records=[("0", {"value": [1, 2]}), ("1", {"value": [4]})])
    shared = np.random.default_rng(0)
    with pytest.raises(AssertionError, match="at 2 threads"):
        check_dataset(sl.range(4).map("index", lambda _: shared.integers(1 << 40)))


def test_a_graph_keeps_the_options_that_it_was_given():
    weights = [1, 3]
    data = sl.mix([sl.range(1), sl.range(4).skip(3)], weights=weights, size=4)
    weights.reverse()
    assert sorted(values(pickle.loads(pickle.dumps(data)), "index")) == [0, 3, 3, 3]
