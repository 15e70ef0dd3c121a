"""Runs Shapeline and its peers in turn. Start it through benchmarks/compare."""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
# With the parts of the corpus that each reads.
BASIC = {
    "audio_frames": ["audio"],
    "speech_bucket": ["audio"],
    "paired_crop": ["images"],
    "paired_crop_cached": ["images"],
    "array_bucket": ["arrays"],
    "text_windows": ["text"],
    "tiny_elements": [],
}
# These compute so much that one setting of each peer is clearly its fastest.
HEAVY = {
    "jpeg_crop": ["jpegs"],
    "whisper_features": ["shards"],
    "tar_speech": ["shards"],
    "augmented_speech": ["shards", "noise"],
}
LOADING = BASIC | HEAVY | {"packed_text": ["documents"]}
READING = {f"decode_{name}": ["compressed"] for name in ["m4a", "webm", "mp3", "webp"]}
READING |= {"csv_tables": ["tables"], "read_bytes": ["audio"]}
PARTS = LOADING | READING
TRAINING = ["gru_tagger", "char_lstm", "conv_upscaler"]
GROUPS = {"loading": [*LOADING], "training": TRAINING, "reading": [*READING]}
# Where a peer's own threads or processes call NumPy, whose threads would fight them.
SERIAL_NUMPY = {"OPENBLAS_NUM_THREADS": "1"}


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
        [*BASIC],
        [{}, {"TF_AUTOTUNE": "0"}],
    ),
    Peer("tf.data", "tensorflow", "peer_tfdata.py", ["jpeg_crop"]),
    Peer(
        "pytorch",
        "torch",
        "peer_torch.py",
        [*BASIC, "packed_text"],
        [{}, {"TORCH_WORKERS": "0"}],
    ),
    Peer("pytorch", "torch", "peer_torch.py", [*HEAVY], [SERIAL_NUMPY]),
    Peer("pytorch", "torch", "peer_torch_train.py", TRAINING),
    Peer("mlx-data", "mlx", "peer_mlx.py", [*BASIC, *HEAVY], [SERIAL_NUMPY]),
    Peer(
        "dali",
        "nvidia.dali",
        "peer_dali.py",
        [
            "speech_bucket",
            "paired_crop",
            "paired_crop_cached",
            "array_bucket",
            "jpeg_crop",
            "whisper_features",
        ],
    ),
    Peer(
        "transformers",
        "transformers",
        "peer_transformers.py",
        ["whisper_features"],
        [SERIAL_NUMPY],
    ),
    Peer(
        "webdataset", "webdataset", "peer_webdataset.py", ["tar_speech"], [SERIAL_NUMPY]
    ),
    Peer("lhotse", "lhotse", "peer_lhotse.py", ["augmented_speech"], [SERIAL_NUMPY]),
    Peer(
        "grain", "grain", "peer_grain.py", ["packed_text"], [{}, {"GRAIN_WORKERS": "0"}]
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
    for part in sorted({part for name in workloads for part in PARTS.get(name, [])}):
        if (corpus / part).exists():
            continue
        print(f"Writing {corpus / part}", file=sys.stderr)
        unfinished = corpus / "unfinished"
        run(
            [sys.executable, "-B", str(HERE / "make_corpus.py"), str(unfinished), part],
            {},
        )
        (unfinished / part).rename(corpus / part)


def summarize(workload: str, ours: Result, theirs: list[Result]) -> dict[str, Any]:
    best = max(theirs, key=lambda result: result.per_second, default=None)
    return {
        "workload": workload,
        "per_second": round(ours.per_second, 2),
        "best_peer": best and best.tool,
        "ratio": best and round(ours.per_second / best.per_second, 2),
        "peak_bytes": ours.peak_bytes,
        "peers": [vars(result) for result in theirs],
    }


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
        "workloads",
        nargs="*",
        help=f"by default all: {', '.join(workloads)}; or a group: {', '.join(GROUPS)}",
    )
    parser.add_argument("--json", action="store_true", help="one line a workload")
    parser.add_argument("--peers", default=",".join(names), help="default: %(default)s")
    parser.add_argument(
        "--out",
        type=Path,
        help="a folder for speed.jsonl, the table speed.md and the chart speed.svg",
    )
    parser.add_argument(
        "--seconds",
        type=float,
        help="start no further pass of a peer once it has been timed this long",
    )
    parser.add_argument("--check-usage", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    chosen = set(filter(None, arguments.peers.split(",")))
    asked = [each for name in arguments.workloads for each in GROUPS.get(name, [name])]
    if unknown := (set(asked) - set(workloads)) | (chosen - set(names)):
        parser.error(f"there is no workload or peer {', '.join(sorted(unknown))}")
    if arguments.check_usage:
        return

    if arguments.seconds is not None:
        os.environ["TIMED_SECONDS"] = str(arguments.seconds)
    if arguments.out:
        arguments.out.mkdir(parents=True, exist_ok=True)
    workloads = asked or workloads
    make_missing(arguments.corpus, workloads)
    peers = [peer for peer in PEERS if peer.name in chosen and installed(peer)]
    for name in sorted(chosen - {peer.name for peer in peers}):
        print(f"Going on without {name}, which is not installed.", file=sys.stderr)
    lines = []
    for workload in workloads:
        ours = run_shapeline(arguments.corpus, workload)
        theirs = [
            run_peer(peer, arguments.corpus, workload)
            for peer in peers
            if workload in peer.workloads
        ]
        lines.append(json.dumps(summarize(workload, ours, theirs)) + "\n")
        if arguments.json:
            print(lines[-1], end="", flush=True)
        else:
            print_text(workload, ours, theirs)
        if arguments.out:
            (arguments.out / "speed.jsonl").write_text("".join(lines))
    if arguments.out:
        results = str(arguments.out / "speed.jsonl")
        run([sys.executable, "-B", str(HERE / "report.py"), results], {})


if __name__ == "__main__":
    main()
