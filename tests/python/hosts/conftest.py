import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

os.environ.update(
    CUDA_VISIBLE_DEVICES="",
    HF_HUB_DISABLE_TELEMETRY="1",
    JAX_PLATFORMS="cpu",
    TF_CPP_MIN_LOG_LEVEL="3",
)

HERE = Path(__file__).parent
# A rendezvous listens on every interface, so programs get a network with only loopback.
ISOLATED = [
    *("unshare", "--map-root-user", "--net"),
    *("sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"', "sh"),
]


@pytest.fixture(scope="session")
def examples():
    return HERE.parents[2] / "examples/python"


@pytest.fixture(scope="session")
def prompts():
    """Recordings of English speech."""
    return Path("/usr/share/asterisk/sounds/en_US_f_Allison")


@pytest.fixture
def launch(tmp_path, examples):
    """Runs a program, under torchrun if there are `ranks`, and gives what it printed.

    Its models must be in Hugging Face's cache.
    """

    def launch(program, *arguments, ranks=0, status=0, **variables):
        torchrun = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
        torchrun += ["--master-addr=127.0.0.1"]
        command = [*ISOLATED, sys.executable, *(torchrun if ranks else [])]
        command += [HERE / "programs" / program, *map(str, arguments)]
        paths = [examples, *filter(None, os.getenv("PYTHONPATH", "").split(":"))]
        variables |= {
            "GLOO_SOCKET_IFNAME": "lo",
            "HF_HUB_OFFLINE": "1",
            "PYTHONPATH": ":".join(map(os.path.abspath, paths)),
        }
        with subprocess.Popen(
            command,
            cwd=tmp_path,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                out, errors = process.communicate(timeout=600)
            finally:
                # torchrun passes this on to its ranks.
                process.send_signal(signal.SIGTERM)
        assert process.returncode == status, errors[-6000:]
        return out

    return launch


@pytest.fixture
def written(tmp_path):
    """What each rank of a program wrote to NAME.RANK.json."""
    return lambda name: [
        json.loads(path.read_text()) for path in sorted(tmp_path.glob(f"{name}.*.json"))
    ]
