"""The states and batches that C++ has stored, as tests/stored/graphs_test.cc reads them."""

import importlib.util
import itertools
import os
import re
import subprocess
from pathlib import Path

import pytest
import shapeline as sl
from frozen import (
    batches,
    branches,
    combined,
    files,
    functions,
    ops,
    shards,
    stages,
    streams,
    tables,
)
from frozen.digest import digest_epoch, lines_match

SEED = 0x9000000012345678

# Their op is a user's C++ class. Its description is in the state, and no function has it.
WITHOUT_TWIN = {
    "user_op/random",
    "user_op/drawn_extents",
    "user_op/measured",
    "user_op/bounded",
    "user_op/identity",
    "user_op/opens_path",
}
# A function draws these fields' values, from C++'s Random there and from NumPy here. All
# else is compared.
DRAWN = {
    "function/random": ["bits", "below", "reals"],
    "function/name": ["index"],
    "function/version": ["index"],
    "function/range": ["index"],
    "function/twice": ["index"],
    "function/dynamic": ["index"],
    "from_function/random_range": ["value"],
    "map_batch": ["x"],
    "stream/map": ["x"],
    "stream/function": ["y"],
}
NEED_PYARROW = {"arrow", "arrow/options", "arrow/drop_nulls", "bytes/decode"}


def stored_records():
    for path in sorted(Path(__file__).parents[1].glob("stored/version*/graphs.txt")):
        for record in path.read_text().strip().split("\n\n"):
            title, *lines = record.splitlines()
            yield path.parent.name, title.split()[1], lines


RECORDS = list(stored_records())


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    program = os.environ.get("SHAPELINE_STORED_TEST")
    if not program:
        pytest.skip(
            "SHAPELINE_STORED_TEST must name stored_test, which writes the corpus"
        )
    folder = tmp_path_factory.mktemp("corpus")
    environment = {**os.environ, "SHAPELINE_STORE_IN": str(folder)}
    subprocess.run([program, "--gtest_filter=Corpus.*"], env=environment, check=True)
    return folder


@pytest.fixture(scope="module")
def twins(root):
    modules = (
        batches,
        branches,
        combined,
        files,
        functions,
        ops,
        shards,
        stages,
        streams,
        tables,
    )
    return {
        name: twin for module in modules for name, twin in module.graphs(root).items()
    }


def open_twin(twin, **options):
    graph, own = twin if isinstance(twin, tuple) else (twin, {})
    return graph.open(**own, **options)


def assert_two_epochs(loader, root, stored, drawn):
    found = [line for _ in range(2) for line in digest_epoch(loader, str(root))]
    for field in drawn:
        stored, found = (
            [
                re.sub(rf"^(field {field} .*) (values|sums)=.*", r"\1", line)
                for line in lines
            ]
            for lines in (stored, found)
        )
    if len(stored) != len(found) or not all(map(lines_match, stored, found)):
        assert found == stored


def test_the_lists_name_stored_graphs(twins):
    names = {name for _, name, _ in RECORDS}
    assert names == twins.keys() | WITHOUT_TWIN | NEED_PYARROW
    assert not twins.keys() & WITHOUT_TWIN
    assert DRAWN.keys() <= names


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        pytest.param(name, lines, id=f"{version}:{name}")
        for version, name, lines in RECORDS
        if name not in WITHOUT_TWIN
    ],
)
def test_python_agrees_with_the_record(name, lines, twins, root):
    if name in NEED_PYARROW and not importlib.util.find_spec("pyarrow"):
        pytest.skip("it needs pyarrow")
    twin, drawn = twins[name], DRAWN.get(name, ())
    if isinstance(twin, sl.Stream):
        with twin.open(seed=SEED, threads=3) as loader:
            assert_two_epochs(loader, root, lines, drawn)
        return

    stored = lines[0].removeprefix("state ")
    with open_twin(twin, seed=SEED, threads=1) as loader:
        list(loader)
        list(itertools.islice(loader, (len(loader) + 2) // 3))
        saved = loader.state()
    if stored.startswith("shapeline-loader-state 1 "):
        assert saved == sl.LoaderState.parse(stored)
    else:
        assert saved.serialize() == stored

    with open_twin(twin, seed=5, threads=3) as loader:
        loader.resume(stored)
        assert_two_epochs(loader, root, lines[1:], drawn)
