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


def main(benchmark: str, corpus: str, *cases: str) -> None:
    # The peers go first, since they write the SentencePiece model that both use.
    script = Path(__file__).parent / "peers/peer_ops.py"
    lines = output_of(sys.executable, "-B", script, corpus, *cases).splitlines()
    rows = sorted(map(json.loads, lines), key=lambda row: row["per_second"])
    fastest = {row["workload"]: row for row in rows}
    only = f"--benchmark_filter=^({'|'.join(cases) or '.*'})/"
    ours = json.loads(output_of(benchmark, corpus, only, "--benchmark_format=json"))
    print("| Case | Shapeline, µs | Fastest peer | Its µs | Times its speed |")
    print("|---|---|---|---|---|")
    for row in ours["benchmarks"]:
        name = row["name"].partition("/")[0]
        rate, peer = row["per_second"], fastest[name]
        times = [f"{1e6 / x:,.{int(x > 1e5)}f}" for x in (rate, peer["per_second"])]
        ratio = rate / peer["per_second"]
        print(f"| `{name}` | {times[0]} | {peer['peer']} | {times[1]} | {ratio:.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
