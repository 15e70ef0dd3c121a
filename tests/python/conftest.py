import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import shapeline as sl


@pytest.fixture(autouse=True)
def alone(monkeypatch):
    """No index cache, and no launcher's ranks."""
    monkeypatch.setenv("SHAPELINE_CACHE", "")
    for name in list(os.environ):
        if name in ("RANK", "WORLD_SIZE") or name.startswith(("OMPI_", "SLURM_")):
            monkeypatch.delenv(name)


@pytest.fixture
def clips(tmp_path):
    """Clip i has 800 + 100 i samples."""
    folder = tmp_path / "clips"
    folder.mkdir()
    for i in range(12):
        samples = 0.5 * np.sin(np.arange(800 + 100 * i) * (i + 1) / 30)
        sl.write_wav(folder / f"{i:02}.wav", samples, rate=16000)
    return folder


@pytest.fixture
def start(tmp_path):
    """Starts a program in a Python of its own."""
    started = []

    def start(source):
        path = tmp_path / f"program{len(started)}.py"
        header = "import os, sys, time\nimport numpy as np\nimport shapeline as sl\n"
        path.write_text(header + textwrap.dedent(source))
        pipe = subprocess.PIPE
        command = [sys.executable, "-u", path]
        started.append(subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def run(start):
    """Runs such a program, which must end cleanly, and gives what it printed."""

    def run(source):
        process = start(source)
        out, errors = process.communicate(timeout=120)
        assert (process.returncode, errors) == (0, "")
        return out

    return run
