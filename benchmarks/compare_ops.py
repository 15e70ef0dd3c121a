"""Prints a table of each op beside its fastest peer. benchmarks/ops runs it.

Usage: compare_ops.py KERNEL_BENCHMARK CORPUS [CASE...]
"""

import json
import os
import subprocess
import sys
from pathlib import Path


def output_of(*command: str | Path) -> str:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.check_output(command, text=True, env=environment)


def microseconds(per_second: float) -> str:
    return f"{1e6 / per_second:,.{1 if per_second > 1e5 else 0}f}"


def main(benchmark: str, corpus: str, *cases: str) -> None:
    # The peers go first, since they write the SentencePiece model that both use.
    script = Path(__file__).parent / "peers/peer_ops.py"
    lines = output_of(sys.executable, "-B", script, corpus, *cases).splitlines()
    rows = sorted(map(json.loads, lines), key=lambda row: row["per_second"])
    fastest = {row["workload"]: row for row in rows}
    only = f"--benchmark_filter=^({'|'.join(cases) or '.*'})/"
    ours = json.loads(output_of(benchmark, corpus, only, "--benchmark_format=json"))
    print("| Case | Op, µs | In a loader, µs | Fastest peer | Peer, µs | Speed-up |")
    print("|---|---|---|---|---|---|")
    for row in ours["benchmarks"]:
        name = row["name"].partition("/")[0]
        peer = fastest[name]
        # Fitting has no kernel apart from its loader.
        rate = row.get("kernel_per_second", row["per_second"])
        cells = [
            f"`{name}`",
            microseconds(rate),
            microseconds(row["per_second"]),
            peer["peer"],
            microseconds(peer["per_second"]),
            f"{rate / peer['per_second']:.2f}",
        ]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
