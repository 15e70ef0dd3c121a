import gc
import io
import sys
import time

import numpy as np
import pytest
import shapeline as sl


def indices(batches):
    return [
        int(i) for batch in batches for i, w in zip(batch["index"], batch.weights) if w
    ]


def shuffled(**options):
    return sl.range(20).shuffle().batch(2).open(**options)


def test_a_batch_is_a_mapping_with_its_layout():
    data = sl.zip(
        [
            sl.from_vector([[1, 2, 3], [4]], field="x"),
            sl.from_vector(["a", "b"], field="s"),
        ]
    )
    (batch,) = data.batch(3, pad_values={"x": -100}, masks={"x": "mask"}).open()
    assert list({**batch}) == ["x", "s", "mask"]
    assert batch["x"].tolist() == [[1, 2, 3], [4, -100, -100], [-100] * 3]
    assert batch["s"].tolist() == ["a", "b", "a"]
    assert batch["mask"].dtype == bool
    assert batch.lengths("x").tolist() == batch.lengths("x", -1).tolist() == [3, 1, 3]
    assert batch.weights.tolist() == [1, 1, 0]
    assert batch.record_keys[:2] == ["0", "1"]
    assert (batch.rows, batch.step_rows(), batch.step_tokens("x")) == (3, 2, 4)
    assert repr(batch) == "Batch(x: i64[3, 3], s: string[3], mask: bool[3, 3])"
    assert batch.get("y") is None
    with pytest.raises(sl.GraphError, match="no field"):
        batch.lengths("y")
    with pytest.raises(IndexError):
        batch.lengths("x", 0)


def test_a_packed_batch_names_its_segments():
    ids = sl.from_vector([[5, 6, 7], [8]], field="input_ids")
    (batch,) = ids.pack_for_transformers(length=5, rows=1).open()
    assert sorted((segment.key, segment.length) for segment in batch.segments(0)) == [
        ("0", 3),
        ("1", 1),
    ]
    assert batch.cu_seq_lens.tolist() == [0, batch.segments(0)[0].length, 4, 5]


def test_empty_rows_are_arrays():
    (batch,) = sl.from_vector([[], []], spec="f32[steps]").batch(2).open()
    assert batch["value"].shape == (2, 0)


def test_arrays_are_the_users_to_write_and_never_change():
    loader = (
        sl.from_vector(np.arange(400).reshape(100, 4)).cache().batch(1).open(threads=2)
    )
    kept = [batch["value"][0] for batch in loader]
    assert not any(array.flags.owndata for array in kept)
    for _ in range(3):
        for batch in loader:
            assert batch["value"].min() >= 0
            batch["value"][:] = -1
    del loader, batch
    gc.collect()
    assert np.array(kept).ravel().tolist() == list(range(400))


def test_each_loop_is_an_epoch_and_a_broken_one_starts_anew():
    loader = shuffled()
    first, second = indices(loader), indices(loader)
    assert sorted(first) == list(range(20))
    assert first != second
    assert (loader.epoch, len(loader)) == (2, 10)
    loader.set_epoch(1)
    next(iter(loader))
    assert loader.steps_left() == 9
    assert indices(loader) == second
    assert loader.plan(0, 1).record_keys == [str(i) for i in first[2:4]]


def test_a_host_that_takes_exactly_len_batches_gets_the_next_epoch():
    loader, unbroken = shuffled(), shuffled()
    for epoch in range(2):
        batches = iter(loader)
        loader.sampler.set_epoch(epoch)
        assert indices(next(batches) for _ in range(len(loader))) == indices(unbroken)


@pytest.mark.parametrize("taken", [7, 10])
def test_no_epoch_is_lost_or_shortened_by_a_resume(taken):
    unbroken = shuffled(seed=5)
    expected = indices(unbroken) + indices(unbroken) + indices(unbroken)
    loader = shuffled(seed=5)
    batches = iter(loader)
    found = indices(next(batches) for _ in range(taken))
    resumed = shuffled()
    resumed.load_state_dict(loader.state_dict())
    resumed.set_epoch(resumed.epoch)
    assert resumed.steps_left() == (10 - taken or 10)
    while resumed.epoch < 3:
        found += indices(resumed)
    assert found == expected


def test_a_state_of_another_graph_or_other_data_is_refused():
    state = shuffled().state()
    assert sl.LoaderState.parse(state.serialize()) == state
    with pytest.raises(sl.Error, match="the graph has changed"):
        sl.range(20).batch(2).open().resume(state)
    short, long = (sl.from_vector([[1] * n]).open() for n in (1, 2))
    with pytest.raises(sl.Error, match="allow_changed_data"):
        long.resume(short.state().serialize())
    long.resume(short.state(), allow_changed_data=True)


def test_the_error_for_a_state_dict_names_the_stages_that_differ():
    saved = shuffled().state_dict()
    changed = sl.range(20).shuffle().take(8).batch(4).open()
    with pytest.raises(sl.Error, match="the graph has changed") as caught:
        changed.load_state_dict(saved)
    assert sorted(str(caught.value).splitlines()[1:]) == [
        "  now: batch(4)",
        "  now: take(8)",
        "  saved with: batch(2)",
    ]
    # The list decides nothing.
    shuffled().load_state_dict({**saved, "stages": "reworded"})
    with pytest.raises(sl.Error, match="the graph has changed"):
        changed.load_state_dict({"state": saved["state"]})


def test_a_report_has_the_members_that_it_has_in_cpp(clips):
    audio = sl.list_files(clips).map("path", sl.decode_audio(rate=16000))
    loader = audio.batch(5, remainder="drop").open()
    list(loader)
    report = loader.report()
    assert [count.count for count in report.counts] == [2]
    assert all(time.stage and time.seconds >= 0 for time in report.stage_times)
    assert report.storage.bytes > 0


def test_an_older_loop_ends_with_an_error():
    loader = shuffled()
    older = iter(loader)
    next(older)
    assert len(indices(loader)) == 20
    with pytest.raises(RuntimeError, match="iterated anew"):
        next(older)


def test_a_closed_loader_gives_nothing():
    with shuffled() as loader:
        batch = next(iter(loader))
    assert batch["index"].shape == (2,)
    with pytest.raises(ValueError, match="closed"):
        list(loader)


def test_it_refuses_to_guess_about_ranks(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    found = []
    for rank in ("0", "1"):
        monkeypatch.setenv("RANK", rank)
        with pytest.raises(sl.GraphError, match='ranks="auto"'):
            shuffled()
        found += indices(shuffled(ranks="auto"))
    assert sorted(found) == list(range(20))
    assert shuffled(ranks=2).rank == 1
    assert len(shuffled(ranks=1)) == 10
    assert len(shuffled(rank=4, ranks=5)) == 2
    with pytest.raises(sl.GraphError, match="a number and a `rank`"):
        shuffled(ranks=5)


def test_a_host_that_asks_the_length_once_is_warned():
    data = sl.from_vector([[0] * (1 + i * 7 % 40) for i in range(200)])
    loader = data.bucket_by_length("value", budget=90).open()
    told = len(loader)
    other = next(epoch for epoch in range(50) if loader.steps(epoch) != told)
    with pytest.warns(UserWarning, match="constant_steps"):
        loader.sampler.set_epoch(other)


def test_the_report_counts_and_open_warns():
    loader = sl.range(5).batch(2, remainder="drop").open()
    list(loader)
    assert loader.report().total("records dropped from last batches") == 1
    assert "batch(2, remainder=drop) at test_loading.py" in repr(loader.report())
    with pytest.warns(UserWarning, match="3 ranks do not divide"):
        sl.range(50).shuffle(window=5).batch(2).open(rank=0, ranks=3)


def test_open_reports_its_progress_and_may_be_cancelled():
    data = sl.range(30).filter("index", bool)
    steps = []
    data.open(progress=steps.append)
    assert any(
        step.stage.startswith("filter(") and step.done == step.total == 30
        for step in steps
    )
    with pytest.raises(ZeroDivisionError):
        data.open(progress=lambda _: 1 / 0)


def test_a_long_open_shows_a_bar_in_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    sl.range(12).filter("index", lambda _: time.sleep(0.1) or True).open(threads=1)
    assert "/12 filter(index: function)" in sys.stderr.getvalue()
    assert sys.stderr.getvalue().endswith(" \r")


def test_memory_is_flat_over_100_epochs(run):
    growth = run(
        """
        import resource
        def resident():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * resource.getpagesize()
        data = sl.from_vector([np.ones(100 + 40 * i, "f4") for i in range(200)])
        data = data.map("value", lambda x, rng: x + rng.random(), random=True)
        loader = data.bucket_by_length("value", budget=16000).open(threads=2)
        for epoch in range(120):
            if epoch == 20:
                before = resident()
            for batch in loader:
                batch["value"], batch.lengths("value"), batch.record_keys
        print(resident() - before)
        """
    )
    assert int(growth) < 4 << 20  # An epoch's batches take 3 MiB.
