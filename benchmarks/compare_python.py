"""Times the Python package beside C++ and DataLoader. Start it through benchmarks/python."""

import os
import statistics
import sys
from pathlib import Path

from compare import (
    HEAVY,
    LOADING,
    SERIAL_NUMPY,
    Peer,
    make_missing,
    run_peer,
    run_shapeline,
)

# With the name of each in peer_torch.py.
FUNCTIONS = {
    "python_function": "python_function",
    "numpy_function": "numpy_function",
    "tiny_function": "tiny_elements",
}


def fastest(
    script: str, corpus: Path, workload: str, *settings: dict[str, str]
) -> float:
    return run_peer(
        Peer("", "", script, [], list(settings)), corpus, workload
    ).per_second


def ours(corpus: Path, workload: str, **setting: str) -> float:
    return fastest("shapeline_python.py", corpus, workload, setting)


def dataloader(corpus: Path, workload: str, **setting: str) -> float:
    if workload in HEAVY:
        return fastest("peer_torch.py", corpus, workload, setting | SERIAL_NUMPY)
    return fastest(
        "peer_torch.py", corpus, workload, setting, setting | {"TORCH_WORKERS": "0"}
    )


def share_of_cpp(corpus: Path, workload: str) -> float:
    """The two are close, so they take turns, which evens out the machine's drift."""
    return statistics.median(
        ours(corpus, workload) / run_shapeline(corpus, workload).per_second
        for _ in range(5)
    )


def compare_stages(corpus: Path, workload: str) -> str:
    rate = ours(corpus, workload)
    # The main thread works for as long as our loading alone takes.
    busy = {"BUSY_SECONDS_PER_UNIT": str(1 / rate)}
    return (
        f"{rate:,.0f} a second; {share_of_cpp(corpus, workload):.2f} of C++; "
        f"{rate / dataloader(corpus, workload):.2f} of DataLoader, and "
        f"{ours(corpus, workload, **busy) / dataloader(corpus, workload, **busy):.2f} when busy"
    )


def compare_function(corpus: Path, workload: str) -> str:
    theirs = dataloader(corpus, FUNCTIONS[workload])
    cores = str(len(os.sched_getaffinity(0)))
    return (
        f"DataLoader {theirs:,.0f} a second; of that, {ours(corpus, workload) / theirs:.2f} on "
        f"threads, and {ours(corpus, workload, SHAPELINE_PROCESSES=cores) / theirs:.2f} in processes"
    )


def main() -> None:
    corpus, workloads = Path(sys.argv[1]), sys.argv[2:] or [*LOADING, *FUNCTIONS]
    if unknown := set(workloads) - {*LOADING, *FUNCTIONS}:
        sys.exit(f"There is no workload {', '.join(sorted(unknown))}.")
    make_missing(corpus, workloads)
    for workload in workloads:
        compare = compare_function if workload in FUNCTIONS else compare_stages
        print(f"{workload}: {compare(corpus, workload)}", flush=True)


if __name__ == "__main__":
    main()
