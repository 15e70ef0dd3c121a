"""Runs Shapeline and its peers in turn. Start it through benchmarks/compare."""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).resolve().parent
# With the part of the corpus that each reads.
LOADING = {
    "audio_frames": "audio",
    "speech_bucket": "audio",
    "paired_crop": "images",
    "paired_crop_cached": "images",
    "array_bucket": "arrays",
    "text_windows": "text",
    "tiny_elements": None,
}
DECODING = {f"decode_{name}": "compressed" for name in ["m4a", "webm", "mp3", "webp"]}
PARTS = LOADING | DECODING | {"csv_tables": "tables", "read_bytes": "audio"}
TRAINING = ["gru_tagger", "char_lstm", "conv_upscaler"]


@dataclass
class Peer:
    name: str
    module: str
    script: str
    workloads: list[str]
    # Environments to try; the fastest counts.
    settings: list[dict[str, str]] = field(default_factory=lambda: [{}])


PEERS = [
    Peer(
        "tf.data",
        "tensorflow",
        "peer_tfdata.py",
        [*LOADING],
        [{}, {"TF_AUTOTUNE": "0"}],
    ),
    Peer("pytorch", "torch", "peer_torch.py", [*LOADING], [{}, {"TORCH_WORKERS": "0"}]),
    Peer("pytorch", "torch", "peer_torch_train.py", TRAINING),
    # Its own threads call NumPy, whose threads would fight them.
    Peer("mlx-data", "mlx", "peer_mlx.py", [*LOADING], [{"OPENBLAS_NUM_THREADS": "1"}]),
    Peer(
        "dali",
        "nvidia.dali",
        "peer_dali.py",
        ["speech_bucket", "paired_crop", "paired_crop_cached", "array_bucket"],
    ),
    Peer(
        "pyav",
        "av",
        "peer_decoders.py",
        ["decode_m4a", "decode_webm", "decode_mp3"],
        [{"DECODER": "pyav"}],
    ),
    Peer(
        "soundfile",
        "soundfile",
        "peer_decoders.py",
        ["decode_mp3"],
        [{"DECODER": "soundfile"}],
    ),
    Peer("opencv", "cv2", "peer_decoders.py", ["decode_webp"], [{"DECODER": "opencv"}]),
    Peer("pillow", "PIL", "peer_decoders.py", ["decode_webp"], [{"DECODER": "pillow"}]),
    Peer("python", "pathlib", "peer_bytes.py", ["read_bytes"]),
    Peer(
        "csv",
        "polars",
        "peer_csv.py",
        ["csv_tables"],
        [{"CSV_READER": "pyarrow"}, {"CSV_READER": "polars"}],
    ),
]


@dataclass
class Result:
    tool: str
    per_second: float
    peak_bytes: int  # Of its largest process.


def run(command: list[str], setting: dict[str, str]) -> tuple[str, int]:
    """The command's output and peak memory."""
    environment = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "2"} | setting
    child = subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment
    )
    assert child.stdout is not None
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{' '.join(command)} failed with status {child.returncode}.")
    return output, usage.ru_maxrss * 1024


def run_shapeline(corpus: Path, workload: str) -> Result:
    programs = HERE.parent / "build" / "benchmarks"
    command = [str(programs / "training_benchmark")]
    if workload in PARTS:
        command = [str(programs / "loading_benchmark"), str(corpus)]
    flags = [f"--benchmark_filter=^{workload}/", "--benchmark_format=json"]
    output, peak = run(command + flags, {})
    return Result("Shapeline", json.loads(output)["benchmarks"][0]["per_second"], peak)


def run_peer(peer: Peer, corpus: Path, workload: str) -> Result:
    script = HERE / "peers" / peer.script
    results = []
    for setting in peer.settings:
        output, peak = run(
            [sys.executable, "-B", str(script), str(corpus), workload], setting
        )
        row = json.loads(output.splitlines()[-1])
        results.append(Result(row["peer"], row["per_second"], peak))
    return max(results, key=lambda result: result.per_second)


def installed(peer: Peer) -> bool:
    try:
        return find_spec(peer.module) is not None
    except ModuleNotFoundError:
        return False


def make_missing(corpus: Path, workloads: list[str]) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    for part in sorted({PARTS.get(workload) or "" for workload in workloads} - {""}):
        if (corpus / part).exists():
            continue
        print(f"Writing {corpus / part}", file=sys.stderr)
        unfinished = corpus / "unfinished"
        run(
            [sys.executable, "-B", str(HERE / "make_corpus.py"), str(unfinished), part],
            {},
        )
        (unfinished / part).rename(corpus / part)


def print_json(workload: str, ours: Result, theirs: list[Result]) -> None:
    best = max(theirs, key=lambda result: result.per_second, default=None)
    row = {
        "workload": workload,
        "per_second": round(ours.per_second, 2),
        "best_peer": best and best.tool,
        "ratio": best and round(ours.per_second / best.per_second, 2),
        "peak_bytes": ours.peak_bytes,
        "peers": [vars(result) for result in theirs],
    }
    print(json.dumps(row), flush=True)


def print_text(workload: str, ours: Result, theirs: list[Result]) -> None:
    print(f"{workload:<44}{'per second':>14}{'ratio':>9}{'peak MiB':>10}")
    for result in [ours, *sorted(theirs, key=lambda result: -result.per_second)]:
        rate = f"{result.per_second:,.{2 if result.per_second < 100 else 0}f}"
        ratio = "" if result is ours else f"{ours.per_second / result.per_second:.2f}x"
        print(f"  {result.tool:<42}{rate:>14}{ratio:>9}{result.peak_bytes >> 20:>10,}")
    print(flush=True)


def main() -> None:
    workloads = [*PARTS, *TRAINING]
    names = sorted({peer.name for peer in PEERS})
    parser = argparse.ArgumentParser(prog="benchmarks/compare")
    parser.add_argument("corpus", type=Path, help="a folder, written if it is missing")
    parser.add_argument(
        "workloads", nargs="*", help=f"by default all: {', '.join(workloads)}"
    )
    parser.add_argument("--json", action="store_true", help="one line a workload")
    parser.add_argument("--peers", default=",".join(names), help="default: %(default)s")
    parser.add_argument("--check-usage", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    chosen = set(filter(None, arguments.peers.split(",")))
    if unknown := (set(arguments.workloads) - set(workloads)) | (chosen - set(names)):
        parser.error(f"there is no workload or peer {', '.join(sorted(unknown))}")
    if arguments.check_usage:
        return

    workloads = arguments.workloads or workloads
    make_missing(arguments.corpus, workloads)
    peers = [peer for peer in PEERS if peer.name in chosen and installed(peer)]
    for name in sorted(chosen - {peer.name for peer in peers}):
        print(f"Going on without {name}, which is not installed.", file=sys.stderr)
    for workload in workloads:
        ours = run_shapeline(arguments.corpus, workload)
        theirs = [
            run_peer(peer, arguments.corpus, workload)
            for peer in peers
            if workload in peer.workloads
        ]
        (print_json if arguments.json else print_text)(workload, ours, theirs)


if __name__ == "__main__":
    main()
