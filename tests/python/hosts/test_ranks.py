"""Each record once, on several ranks."""

RECORDS = list(range(23))


def records(ranks):
    assert len({len(steps) for steps in ranks}) == 1
    return sorted(key for steps in ranks for keys in steps for key in keys)


def test_torchrun_on_two_ranks_resumed_as_three(launch, written):
    launch("ddp.py", "before", 2, ranks=2)
    launch("ddp.py", "after", 100, ranks=3)
    before, after = records(written("before")), records(written("after"))
    assert (len(written("before")), len(written("after")), len(before)) == (2, 3, 8)
    assert sorted(before + after) == RECORDS


def test_accelerate(launch, written):
    launch("accelerated.py", ranks=2)
    assert [len(steps) for steps in written("accelerate")] == [6, 6]
    assert records(written("accelerate")) == RECORDS


def test_lightning(launch, written):
    launch("lit.py", ranks=2)
    ranks = written("lightning")
    assert len(ranks) == 2
    assert records([runs["unbroken"]["validated"] for runs in ranks]) == RECORDS
    for begin in 0, 6, 12:
        epoch = [runs["unbroken"]["steps"][begin : begin + 6] for runs in ranks]
        assert records(epoch) == RECORDS
    for runs in ranks:
        unbroken = runs["unbroken"]["steps"]
        assert unbroken[:6] != unbroken[6:12]
        converted = zip(runs["converted"]["steps"], unbroken, strict=True)
        assert all(rows[: len(keys)] == keys for rows, keys in converted)
        done = {"bf16": 0, "epoch=0": 6, "epoch=1": 12}
        done |= {f"step={step}": step for step in (2, 6, 9, 12)}
        for name, steps in done.items():
            assert runs[name]["steps"] == unbroken[steps:], name
