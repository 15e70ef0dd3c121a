"""Tables, file systems and tokenizers of other packages."""

import pickle

import datasets
import fsspec
import numpy as np
import polars
import pyarrow
import pyarrow.parquet
import pytest
import shapeline as sl
import tokenizers
import transformers

COLUMNS = {"id": ["a", "b", "c"], "ids": [[1, 2], [3], [4, 5, 6]], "label": [7, 8, 9]}
TEXTS = [
    "Hello world",
    "",
    " Grüße, 世界 🙂",
    "a [SEP] b <|endoftext|>",
    "word " * 2000,
]


def columns(data, **options):
    records = list(data.open(**options))
    return {
        field: [np.asarray(record[field]).tolist() for record in records]
        for field in data.spec
    }


@pytest.mark.parametrize(
    "make",
    [
        pyarrow.table,
        pyarrow.record_batch,
        lambda given: pyarrow.table(given).to_reader(max_chunksize=2),
        polars.DataFrame,
        datasets.Dataset.from_dict,
    ],
)
def test_tables(make):
    data = sl.from_arrow(make(COLUMNS))
    assert columns(data) == columns(data) == COLUMNS


@pytest.mark.parametrize(
    "make", [pyarrow.table, polars.DataFrame, datasets.Dataset.from_dict]
)
def test_a_table_pickles(make):
    assert columns(pickle.loads(pickle.dumps(sl.from_arrow(make(COLUMNS))))) == COLUMNS


def test_parquet_files_and_folders(tmp_path):
    table = pyarrow.table(COLUMNS)
    pyarrow.parquet.write_table(table[:2], tmp_path / "0.parquet")
    pyarrow.parquet.write_table(table[2:], tmp_path / "1.parquet")
    assert columns(sl.from_arrow(tmp_path)) == COLUMNS
    data = sl.from_arrow(str(tmp_path / "1.parquet"), columns=["label"], key="id")
    assert columns(data) == {"label": [9]}
    assert data[0].record_keys == ["c"]
    with pytest.raises(FileNotFoundError, match="2.parquet"):
        sl.from_arrow(tmp_path / "2.parquet")
    with pytest.raises(sl.GraphError, match="(?s)lable.*label"):
        sl.from_arrow(tmp_path, columns=["lable"])


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.select([2, 0]),
        lambda data: data.select(range(1, 3)),
        lambda data: data.shuffle(seed=1),
        lambda data: data.filter(lambda row: row["label"] != 8),
        lambda data: data.with_format("numpy"),
    ],
)
def test_a_hugging_face_dataset_keeps_its_selection(change):
    dataset = change(datasets.Dataset.from_dict(COLUMNS))
    assert columns(sl.from_arrow(dataset)) == dataset.to_dict()


def test_other_things_of_hugging_face_are_refused():
    dataset = datasets.Dataset.from_dict(COLUMNS)
    for other in datasets.DatasetDict(train=dataset), dataset.to_iterable_dataset():
        with pytest.raises(TypeError, match=type(other).__name__):
            sl.from_arrow(other)
    with pytest.raises(sl.GraphError, match="transform.*from_dataset"):
        sl.from_arrow(dataset.with_transform(lambda rows: rows))


def test_audio_bytes_of_a_hugging_face_dataset(clips):
    cells = [{"bytes": p.read_bytes(), "path": p.name} for p in sorted(clips.iterdir())]
    dataset = datasets.Dataset.from_dict({"audio": cells})
    dataset = dataset.cast_column("audio", datasets.Audio())
    decode = sl.decode_audio(rate=16000)
    data = sl.from_arrow(dataset, columns=[{"name": "audio.bytes", "field": "path"}])
    assert columns(data.map("path", decode)) == columns(
        sl.list_files(clips).map("path", decode)
    )


@pytest.mark.parametrize("kind", ["memory", "file", "local", "given"])
def test_fsspec(clips, kind):
    url, options = f"{kind}://{clips}", {}
    if kind == "memory":
        fsspec.filesystem("memory").put(str(clips), str(clips), recursive=True)
    if kind == "given":
        system = fsspec.filesystem(
            "dir", path=str(clips.parent), target_protocol="file"
        )
        url, options = "given://clips", {"storage": {"file_systems": {kind: system}}}
    decode = sl.decode_audio(rate=16000)
    expected = columns(sl.list_files(clips).map("path", decode))
    for pattern in url, f"{url}/*.wav", f"{url}/**/*.wav":
        assert (
            columns(sl.list_files(pattern).map("path", decode), **options) == expected
        )
    with pytest.raises(sl.Error, match="absent"):
        sl.list_files(f"{url}/absent").open(**options)


def test_a_changed_file_of_fsspec_is_measured_again(tmp_path):
    system = fsspec.filesystem("memory")
    data = sl.list_files("memory://changing").map("path", sl.read_text())
    data = data.filter("path", lambda text: text == "yes", version="1")
    system.pipe("/changing/b.txt", b"yes")
    for text, kept in (b"yes", 2), (b"not", 1):
        system.pipe("/changing/a.txt", text)
        assert len(data.open(index_cache=tmp_path)) == kept


def fast():
    return transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")


def bare():
    tokenizer = tokenizers.Tokenizer.from_str(fast().backend_tokenizer.to_str())
    tokenizer.enable_truncation(4)
    tokenizer.enable_padding(length=16)
    return tokenizer


def tokenized(tokenizer):
    return sl.from_vector(TEXTS).map("value", sl.tokenize(tokenizer))


@pytest.mark.parametrize(
    "make",
    [
        fast,
        transformers.ByT5Tokenizer,
        lambda: transformers.AutoTokenizer.from_pretrained("openai/whisper-tiny"),
        lambda: transformers.AutoTokenizer.from_pretrained(
            "distilbert/distilgpt2", split_special_tokens=True
        ),
    ],
)
def test_a_tokenizer_gives_its_own_ids(make):
    tokenizer = make()
    expected = {"value": tokenizer(TEXTS, add_special_tokens=False)["input_ids"]}
    tokenizer("This call leaves truncation on.", truncation=True, max_length=3)
    data = tokenized(tokenizer)
    assert columns(data, threads=4) == expected
    assert columns(pickle.loads(pickle.dumps(data))) == expected
    assert tokenized(make()).open().state() == data.open().state()


def test_a_bare_tokenizer_is_neither_obeyed_nor_changed():
    tokenizer = bare()
    assert columns(tokenized(tokenizer)) == columns(tokenized(fast()))
    assert len(tokenizer.encode("word " * 9).ids) == 16


@pytest.mark.parametrize("make", [fast, bare, transformers.ByT5Tokenizer])
def test_lengths_on_disk_follow_the_tokenizer(make, tmp_path):
    tokenizer = make()
    before = columns(tokenized(tokenizer), index_cache=tmp_path)
    state = tokenized(tokenizer).open().state()
    tokenizer.add_tokens(["Hello world"])
    after = columns(tokenized(tokenizer), index_cache=tmp_path)
    assert len(before["value"][0]) > len(after["value"][0]) == 1
    with pytest.raises(sl.Error):
        tokenized(tokenizer).open().resume(state)
