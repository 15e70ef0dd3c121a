import itertools
import os
import signal
import time
import traceback

import numpy as np
import pytest
import shapeline as sl
from shapeline.testing import check_dataset, read_records

RAMPS = [np.arange(1, n + 1, dtype=np.float32) for n in (3, 1, 4, 2)]


def ramps():
    return sl.from_vector(RAMPS, field="x", rate=8000)


def values(data, field="x", **options):
    return [
        np.asarray(record.fields[field]).tolist()
        for record in read_records(data.open(**options))
    ]


def test_an_output_is_like_its_input_by_default():
    data = ramps().map("x", lambda x: x.astype(float) * 2)
    assert repr(data.spec) == "x: f32[length] at 8000 Hz"
    assert values(data)[0] == [2, 4, 6]
    with pytest.raises(sl.DataError, match=r'record "0".*expected the extents \[3\]'):
        values(ramps().map("x", lambda x: x[1:]))


def test_a_function_may_write_its_inputs():
    def spoil(x):
        x += 1
        return x

    loader = ramps().map("x", spoil).open()
    assert [read_records(loader)[1].fields["x"].tolist() for _ in range(2)] == [
        [2],
        [2],
    ]


@pytest.mark.parametrize(
    ("options", "calls_in_open"),
    [
        ({}, 4),
        ({"extents": lambda shape: (2 * shape[0],)}, 0),
        ({"extents": lambda shape: 2 * shape[0]}, 0),
        ({"bound": 8}, 0),
    ],
)
def test_lengths_are_measured_ruled_or_bounded(options, calls_in_open):
    calls = []
    data = ramps().map(
        "x", lambda x: calls.append(x) or x.repeat(2), returns="f32[steps]", **options
    )
    loader = data.bucket_by_length("x", budget=16).open()
    assert len(calls) == calls_in_open
    assert sorted(len(record.fields["x"]) for record in read_records(loader)) == [
        2,
        4,
        6,
        8,
    ]


def test_outputs_come_as_a_tuple_or_a_dict():
    returns = {"top": "i64 in [0, 5)", "text": "string", "parts": "string[2]"}
    for function in (
        lambda x: (int(x.max()), str(len(x)), ["a", "b"]),
        lambda x: {"parts": ["a", "b"], "text": str(len(x)), "top": int(x.max())},
    ):
        data = ramps().map("x", function, returns=returns)
        assert data.spec["top"].range == range(5)
        assert values(data, "top") == [3, 1, 4, 2]
        assert values(data, "text") == ["3", "1", "4", "2"]
        assert values(data, "parts")[0] == ["a", "b"]
    pairs = ramps().map(
        "x",
        lambda x: np.stack([x, x], 1),
        returns="f32[steps, 2]",
        extents="input",
        into="y",
    )
    assert pairs.open().spec["y"].axes[0].max == 4


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (0.5, "must be i64, but is float64"),
        (None, "is None"),
        ("1", "but is <U1"),
        (2**63, "cannot hold"),
    ],
)
def test_no_value_is_changed_to_fit(result, message):
    with pytest.raises((TypeError, ValueError), match=message):
        values(sl.range(1).map("index", lambda _: result), "index")


def test_draws_follow_from_the_seed_epoch_and_record():
    data = ramps().map("x", lambda x, rng: x + rng.normal(size=x.shape), random=True)
    check_dataset(data.shuffle().batch(2))
    assert values(data, seed=1) != values(data, seed=2)
    loader = data.open()
    assert (
        read_records(loader)[0].fields["x"][0] != read_records(loader)[0].fields["x"][0]
    )


def test_filters_and_map_batch():
    assert values(ramps().filter("x", lambda x: x.sum() > 5)) == [
        [1, 2, 3],
        [1, 2, 3, 4],
    ]
    assert values(ramps().filter_extents("x", lambda shape: shape == (1,))) == [[1]]
    assert values(ramps().filter_keys(lambda key: key == "3")) == [[1, 2]]
    mixed = (
        ramps()
        .batch(2)
        .map_batch("x", lambda x, rng: x + 10 * x[::-1] + 0 * rng.random(), random=True)
    )
    assert values(mixed)[:2] == [[11, 2, 3], [11]]
    check_dataset(mixed)


class Unlucky(Exception):
    pass


def fail_on_three(index):
    if index == 3:
        raise Unlucky("three")
    return index


@pytest.mark.parametrize("processes", [0, 2])
def test_an_exception_keeps_its_type_and_traceback_and_gains_the_record(processes):
    data = sl.range(6).map("index", fail_on_three, processes=processes)
    with pytest.raises(Unlucky, match="three") as caught:
        list(data.open())
    shown = "".join(traceback.format_exception(caught.value))
    assert "in fail_on_three" in shown
    assert "map(index: function) at test_functions.py:" in caught.value.__notes__[0]
    assert 'record "3"' in caught.value.__notes__[0]
    assert values(data, "index", skip_bad=1) == [0, 1, 2, 4, 5]
    with pytest.raises(Unlucky):
        list(data.open(skip_bad=1, is_fatal=lambda error: isinstance(error, Unlucky)))


@pytest.mark.parametrize(
    "error", [MemoryError, TimeoutError, KeyboardInterrupt, SystemExit]
)
def test_what_is_no_fault_of_a_record_is_never_skipped(error):
    def fail(_):
        raise error

    with pytest.raises(error):
        list(sl.range(3).map("index", fail).open(skip_bad=9))
    with pytest.raises(error):
        sl.range(3).filter("index", fail).open(skip_bad=9)


def describe(x, name, rng):
    return np.tile(x, 20000) * rng.random(), f"{name}é", os.getpid()


def test_processes_give_the_same_batches():
    data = sl.zip([ramps(), sl.from_vector(list("abcd"), field="name")])
    returns = {"x": "f32[steps<=80000]", "name": "string", "pid": "i64"}
    here, there = (
        data.map(["x", "name"], describe, returns=returns, random=True, processes=n)
        for n in (0, 2)
    )
    assert values(there) == values(here)
    assert values(there, "name") == ["aé", "bé", "cé", "dé"]
    loader = there.open()
    workers = {int(batch["pid"]) for batch in loader}
    assert os.getpid() not in workers
    assert loader.state().graph_fingerprint == here.open().state().graph_fingerprint
    loader.close()
    assert not any(os.path.exists(f"/proc/{pid}") for pid in workers)


def test_a_killed_worker_is_an_error_and_the_next_loop_has_a_new_one():
    loader = (
        sl.range(5000)
        .map("index", lambda _: os.getpid(), processes=1)
        .open(skip_bad=9999, prefetch_bytes=0)
    )
    batches = iter(loader)
    os.kill(int(next(batches)["index"]), signal.SIGKILL)
    with pytest.raises(sl.UnavailableError, match="a worker process has died"):
        list(batches)
    assert len(list(loader)) == 5000


class Clips:
    def __init__(self):
        self.read = []

    def __len__(self):
        return 4

    def __getitem__(self, index):
        self.read.append(index)
        return {"audio": RAMPS[index], "label": index, "other": None}


@pytest.mark.parametrize(
    ("audio", "extents", "read"),
    [
        ("f32[n]", [3, 1, 4, 2], 0),
        ("f32[n]", lambda i: [RAMPS[i].shape, ()], 0),
        ("f32[n<=4]", None, 0),
        ("f32[n]", "measure", 4),
    ],
)
def test_a_map_style_dataset_is_read_in_open_only_if_asked(audio, extents, read):
    clips = Clips()
    data = sl.from_dataset(
        clips, returns={"audio": audio, "label": "i32"}, extents=extents
    ).batch(3)
    loader = data.open()
    assert len(clips.read) == read
    assert [record.fields["audio"].tolist() for record in read_records(loader)] == [
        x.tolist() for x in RAMPS
    ]
    with pytest.raises(sl.GraphError, match='extents="measure"'):
        sl.from_dataset(clips, returns={"audio": "f32[n]"})


def test_a_generator_is_a_stream_and_is_closed():
    closed = []

    def count():
        try:
            for i in itertools.count():
                yield np.arange(i % 3 + 1), str(i)
        finally:
            closed.append(True)

    stream = sl.from_generator(count, returns={"x": "i32[steps]", "name": "string"})
    stream = (
        stream.filter("name", lambda name: name != "1").map("x", np.negative).take(3)
    )
    assert values(stream.batch(2)) == [[0], [0, -1, -2], [0]]
    assert closed
    mixed = stream.shuffle(records=2).bucket_by_length("x", budget=3, records=4)
    assert sorted(values(mixed, "name")) == ["0", "2", "3"]


def test_a_generators_exception_reaches_the_loop():
    stream = sl.from_generator(
        lambda: map(fail_on_three, range(9)), returns={"x": "i64"}
    )
    with pytest.raises(Unlucky):
        list(stream.open())


def test_a_filters_result_counts_as_in_an_if():
    texts = sl.from_vector(["a", " ", "b"], field="x")
    assert values(texts.filter("x", str.strip)) == ["a", "b"]
    assert values(texts.filter("x", {"b": 7}.get)) == ["b"]
    stream = sl.from_generator(lambda: "a b", returns={"x": "string"})
    assert values(stream.filter("x", str.strip)) == ["a", "b"]
    with pytest.raises(ValueError, match="truth value of an array"):
        ramps().filter("x", lambda x: x > 1).open()


@pytest.mark.parametrize(
    "shape",
    [(2, 3), (2, 3, 1), np.array([2, 3]), ((2, 3, 1), ()), {"image": (2, 3)}],
)
def test_extents_need_only_what_varies(shape):
    item = np.ones((2, 3, 1), "u1"), 7
    returns = {"image": "u8[height, width, 1]", "label": "i64"}
    data = sl.from_dataset([item], returns=returns, extents=[shape])
    assert data[0]["image"].shape == (2, 3, 1)


def test_extents_are_shared_or_given_for_each_field():
    def lengths(item, extents):
        returns = {"a": "f32[n]", "b": "f32[m]"}
        record = sl.from_dataset([item], returns=returns, extents=[extents])[0]
        return len(record["a"]), len(record["b"])

    assert lengths(([1, 2], [3]), (2, 1)) == (2, 1)
    assert lengths(([1, 2], [3]), {"b": 1, "a": (2,)}) == (2, 1)
    for shared in (2, (2,), np.array(2)):
        assert lengths(([1, 2], [3, 4]), shared) == (2, 2)
    for wrong in (2.0, (2, 2, 2), {"a": 2}, None):
        with pytest.raises(TypeError, match="`extents` must give integers"):
            lengths(([1, 2], [3, 4]), wrong)


def test_an_item_may_be_a_tuple_of_one_or_an_empty_list():
    assert values(sl.from_dataset([([1, 2],)], returns={"x": "i64[2]"})) == [[1, 2]]
    assert values(sl.from_dataset([(1,)], returns={"x": "i64[1]"})) == [[1]]
    boxes = sl.from_function(2, lambda i: [[1, 2, 3, 4]] * i, returns="f32[n, 4]")
    assert boxes.batch(2)[0].lengths("value").tolist() == [0, 1]


def test_a_missing_key_is_named_with_those_that_are_there():
    with pytest.raises(KeyError, match=r"no 'x', but only \['y'\]"):
        sl.from_dataset([{"y": 1}], returns={"x": "i64"})[0]


def draw_globally(_):
    time.sleep(0.01)
    return os.getpid(), np.random.randint(2**62)


def test_workers_do_not_repeat_each_others_global_draws():
    np.random.seed(0)
    returns = {"worker": "i64", "draw": "i64"}
    data = sl.from_function(16, draw_globally, returns=returns, processes=2)
    records = [record.fields for record in read_records(data.open())]
    assert len({int(record["worker"]) for record in records}) == 2
    assert len({int(record["draw"]) for record in records}) == 16


def test_each_output_has_its_own_range_rate_and_bounds():
    returns = {"a": "f32[n<=8] at 8000 Hz", "b": "i64[m<=2] in [0, 5)", "c": "i64"}
    data = sl.from_function(2, lambda i: ([0.5], [i] * 3 * i, 99), returns=returns)
    assert repr(data.spec).splitlines() == [
        "a: f32[n<=8] at 8000 Hz",
        "b: i64[m<=2] in [0, 5)",
        "c: i64[]",
    ]
    assert values(data, "c", skip_bad=1) == [99]
    other = sl.from_function(2, abs, returns={**returns, "b": "i64[m<=3] in [0, 5)"})
    with pytest.raises(sl.Error, match="the graph has changed"):
        other.open().resume(data.open().state())
    with pytest.raises(sl.GraphError, match="or none of them"):
        sl.from_function(2, abs, returns={**returns, "c": "i64[k]"})


def test_a_function_that_always_fails_is_not_hidden_by_skip_bad():
    data = sl.range(4).map("index", lambda _: fail_on_three(3)).batch(2)
    with pytest.raises(Unlucky) as caught:
        list(data.open(skip_bad=2))
    assert "every record of the epoch is bad" in caught.value.__notes__[0]
