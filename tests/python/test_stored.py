"""What a release pickled into a checkpoint must load, and resume, in every later one."""

import os
import pickle
from pathlib import Path

import shapeline as sl

STORED = Path(__file__).parents[1] / "stored"
VOCABULARY = sl.Vocabulary(["a", "é"], unit="character", blank=True)
STATISTICS = sl.Statistics([0.1, -2], [1 / 3, 0], 5)


def loader(seed):
    def draw(_, rng):
        # NumPy keeps the bits of a generator, but not those of its distributions.
        return rng.bit_generator.random_raw() % 1000

    drawn = sl.range(9).map("index", draw, random=True)
    return drawn.shuffle().batch(3).open(seed=seed)


def rest_of(source):
    return [batch["index"].tolist() for batch in source]


def check(path):
    contents = path.read_bytes()
    assert b"shapeline._" not in contents
    stored = pickle.loads(contents)
    assert (stored["vocabulary"], stored["statistics"]) == (VOCABULARY, STATISTICS)
    first, second = loader(0), loader(0)
    first.load_state_dict(stored["state_dict"])
    second.resume(stored["state"])
    assert rest_of(first) == rest_of(second) == stored["rest"]


def test_it_stores_what_this_release_reads(tmp_path):
    path = Path(os.environ.get("SHAPELINE_STORE_IN", tmp_path), "python.pickle")
    if not path.exists():
        source = loader(7)
        batches = iter(source)
        next(batches)
        stored = {
            "state_dict": source.state_dict(),
            "state": source.state(),
            "rest": rest_of(batches),
            "vocabulary": VOCABULARY,
            "statistics": STATISTICS,
        }
        path.write_bytes(pickle.dumps(stored))
    check(path)


def test_stored_pickles_load_and_resume():
    paths = sorted(STORED.glob("version*/python.pickle"))
    assert paths
    for path in paths:
        check(path)
