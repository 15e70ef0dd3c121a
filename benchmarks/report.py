"""Usage: report.py RESULTS.jsonl

Writes the results of `benchmarks/compare --json` beside that file, as a Markdown table
and as an SVG chart.
"""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

Row = dict[str, Any]

# The chart's bars, in words for a reader who has not seen the benchmark.
TITLES = {
    "audio_frames": "Frames of aligned WAVs",
    "speech_bucket": "Log-mel features, bucketed",
    "tar_speech": "Kaldi fbank from tar shards",
    "augmented_speech": "Speech with speed, reverb and noise",
    "whisper_features": "Whisper features",
    "jpeg_crop": "JPEG, random resized crop, flip",
    "paired_crop": "Paired crops from PNGs",
    "paired_crop_cached": "Paired crops from memory",
    "array_bucket": "NumPy files, bucketed",
    "text_windows": "Windows of a text",
    "packed_text": "Packed documents",
    "tiny_elements": "A function on single numbers",
}


def rounded(value: float) -> str:
    """To three digits."""
    return f"{float(f'{value:.3g}'):,.12g}"


def tool_name(tool: str) -> str:
    """Without its version and settings."""
    return tool.split()[0]


def table(rows: list[Row]) -> str:
    lines = [
        "| Workload | Shapeline | Fastest peer | Ratio | Other peers | Peak MiB, ours / that peer's |",
        "|---|---|---|---|---|---|",
    ]
    for row in rows:
        peers = sorted(row["peers"], key=lambda peer: -peer["per_second"])
        rates = [f"{tool_name(p['tool'])} {rounded(p['per_second'])}" for p in peers]
        cells = [
            f"`{row['workload']}`",
            rounded(row["per_second"]),
            rates[0],
            f"**{row['ratio']:.1f}**",
            "; ".join(rates[1:]),
            f"{row['peak_bytes'] >> 20:,} / {peers[0]['peak_bytes'] >> 20:,}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def draw_chart(rows: list[Row], path: Path) -> None:
    rows = sorted(rows, key=lambda row: row["ratio"])
    figure = Figure(figsize=(8, 0.9 + 0.28 * len(rows)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [TITLES[row["workload"]] for row in rows],
        [row["ratio"] for row in rows],
        color="#2f6db5",
    )
    labels = [f"{row['ratio']:.1f}x {tool_name(row['best_peer'])}" for row in rows]
    axes.bar_label(bars, labels, padding=4)
    axes.axvline(1, color="#222222", linewidth=1, linestyle=":")
    axes.set_xlim(0, 1.3 * max(1, rows[-1]["ratio"]))
    axes.set_xlabel("Speed as a multiple of the fastest other loader's (dotted line)")
    axes.tick_params(left=False)
    axes.spines[["top", "right"]].set_visible(False)
    # Text stays text, and equal results give equal files.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "speed"}):
        figure.savefig(path, metadata={"Date": None})


def main(results: Path) -> None:
    rows = [json.loads(line) for line in results.read_text().splitlines()]
    rows = [row for row in rows if row["peers"]]
    results.with_suffix(".md").write_text(table(rows))
    if loading := [row for row in rows if row["workload"] in TITLES]:
        draw_chart(loading, results.with_suffix(".svg"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
