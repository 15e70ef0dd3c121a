#!/usr/bin/env python3
"""Times the three training workloads on the first GPU, beside PyTorch.

Usage: compare_gpu.py COMMAND...
COMMAND runs training_benchmark, and this Python must have PyTorch. Both sides run
without TF32, which is our default, and then with it. The exit status is 1 if a
workload is slower than PyTorch, or waits 2% of its time for data.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

MOST_WAITING = 0.02


def output_of(command: list[str], **variables: str) -> str:
    environment = os.environ | variables
    return subprocess.check_output(command, env=environment, text=True)


def targets_are_met(tf32: bool) -> bool:
    precision = str(int(tf32))
    peer = Path(__file__).parent / "peers" / "peer_torch_train.py"
    lines = output_of(
        [sys.executable, "-B", str(peer), "."], TORCH_DEVICE="cuda", TF32=precision
    )
    theirs = {row["workload"]: row for row in map(json.loads, lines.splitlines())}
    command = [*sys.argv[1:], "--benchmark_format=json"]
    ours = json.loads(output_of(command, SHAPELINE_DEVICE="cuda", TF32=precision))[
        "benchmarks"
    ]

    met = len(ours) == len(theirs)
    for row in ours:
        name = row["name"].split("/")[0]
        if "error_message" in row:
            sys.exit(f"{name}: {row['error_message']}")
        ratio = row["per_second"] / theirs[name]["per_second"]
        print(
            f"{name}, {'TF32' if tf32 else 'float32'}:"
            f" {row['per_second']:.1f} steps a second, {ratio:.2f} times"
            f" {theirs[name]['peer']}; {row['waiting']:.1%} spent waiting for data"
        )
        met = met and ratio >= 1 and row["waiting"] < MOST_WAITING
    return met


if __name__ == "__main__":
    met = [targets_are_met(tf32) for tf32 in (False, True)]
    sys.exit(0 if all(met) else 1)
