"""Usage: conformance.py SHAPELINE FOLDER...

Each file below a FOLDER, and each that made_files.py writes, must decode as an
independent decoder has it, whole and by segment or crop, or be one of those that may
be refused. Cut short, each must be reported by `scan`.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from made_files import make_files
from oracles import Expected, expectations

NOT_DATA = ["LICENSE", "*.README", "*.txt"]

MAY_BE_REFUSED = [
    # Invalid.
    "x*.png",
    "*early-eof*.wav",
    "*incomplete-chunk*.wav",
    "*inconsistent*.wav",
    # Not plain numbers.
    "*objarr*",
    "stable-loc-scale-sample-data.npy",
    # Beyond libsndfile 1.2 and libjpeg-turbo 2.1.
    "*_1[25]_bit_*.flac",
    "*_20-bit.flac",
    "*_32bps_*.flac",
    "uncommon_02_*.flac",
    "uncommon_10_*.flac",
    "bach.ogg",
    "*-[3-6][3-6]bit.wav",
    "monkey12.jpg",
]


def matches(path: Path, patterns: list[str]) -> bool:
    return any(path.match(pattern) for pattern in patterns)


class Conformance:
    def __init__(self, command: str, scratch: Path) -> None:
        self.command = command
        self.scratch = scratch
        self.counts: Counter[str] = Counter()
        self.failures: list[str] = []
        self.valid: list[Path] = []

    def run(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        words = [self.command, *map(str, arguments)]
        # The oracles keep the system's libraries.
        environment = dict(os.environ)
        if folder := environment.get("SHAPELINE_FFMPEG_DIR"):
            environment["LD_LIBRARY_PATH"] = folder
        return subprocess.run(
            words, capture_output=True, text=True, check=False, env=environment
        )

    def compare(self, path: Path, expected: Expected) -> int | None:
        """Returns the sample rate, if the file is audio."""
        out = self.scratch / "out.npy"
        result = self.run("decode", path, out, "--json", *expected.flags)
        assert result.returncode == 0, result.stderr
        found = np.load(out)
        assert found.dtype == expected.values.dtype, f"it is {found.dtype}"
        assert found.shape == expected.values.shape, (
            f"{found.shape} is not {expected.values.shape}"
        )
        gaps = np.abs(found.astype(float) - expected.values)
        if expected.margin:
            gaps = gaps[expected.margin : -expected.margin]
        gap = gaps.max(initial=0)
        assert gap <= expected.tolerance, f"off by {gap} with {expected.flags}"
        self.counts["decodings compared"] += 1
        rate: int | None = json.loads(result.stdout.splitlines()[-1]).get("rate")
        return rate

    def compare_segments(self, path: Path, whole: Expected, rate: int) -> None:
        samples = len(whole.values)
        for first, end in [(samples // 3, samples // 2), (samples * 7 // 8, samples)]:
            if first < end:
                flags = (
                    f"--start={first / rate}",
                    f"--duration={(end - first) / rate}",
                )
                values = whole.values[first:end]
                self.compare(path, replace(whole, values=values, flags=flags))
                self.counts["segments of audio among those"] += 1

    def compare_crops(self, path: Path, whole: Expected) -> None:
        """The two begin at rows and columns of both parities."""
        height, width, _ = whole.values.shape
        for top, left in [(height // 3, width // 3), (height // 3 + 1, width // 3 + 1)]:
            values = whole.values[top : height - top, left : width - left]
            if values.size > 0:
                flags = (*whole.flags, "--crop", *map(str, values.shape[:2]))
                self.compare(path, replace(whole, values=values, flags=flags))
                self.counts["crops of images among those"] += 1

    def check(self, path: Path) -> None:
        if matches(path, MAY_BE_REFUSED):
            result = self.run("decode", path, self.scratch / "out.npy")
            if result.returncode != 0:
                assert result.returncode == 1, f"exit status {result.returncode}"
                assert result.stderr.partition(f'{path.name}": ')[2].strip(), (
                    f"no name and cause in: {result.stderr}"
                )
                self.counts["files refused, as they may be"] += 1
                return
        for expected in expectations(path):
            if rate := self.compare(path, expected):
                self.compare_segments(path, expected, rate)
            elif expected.flags == ("--channels", "4"):
                self.compare_crops(path, expected)
        self.valid.append(path)
        self.counts["files that match"] += 1

    def check_folder(self, folder: Path) -> None:
        before = len(self.valid)
        for path in sorted(folder.rglob("*")):
            try:
                if path.is_file() and not matches(path, NOT_DATA):
                    self.check(path)
            except (AssertionError, subprocess.CalledProcessError) as error:
                self.failures.append(f"{path}: {error}")
        if len(self.valid) == before:
            self.failures.append(f"{folder}: no file was compared")

    def bad_files(self, *arguments: object) -> set[str]:
        summary = json.loads(
            self.run("scan", "--json", *arguments).stdout.splitlines()[-1]
        )
        return {Path(bad["path"]).name for bad in summary["bad"]}

    def check_scans(self) -> None:
        for name in self.bad_files("--deep", *self.valid):
            self.failures.append(f"{name}: scan takes it for bad")
        cuts = self.scratch / "cuts"
        cuts.mkdir()
        for path in self.valid:
            data = path.read_bytes()
            for size in (len(data) // 3 + 1, len(data) * 9 // 10):
                (cuts / f"{size}-{path.name}").write_bytes(data[:size])
        reported = self.bad_files(cuts)
        for cut in cuts.iterdir():
            if cut.name not in reported:
                self.failures.append(f"{cut.name}: scan takes it for whole")
        self.counts["truncated copies reported"] = len(reported)


def main(command: str, *folders: str) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        made = Path(scratch) / "made"
        make_files(made)
        conformance = Conformance(command, Path(scratch))
        for folder in [*map(Path, folders), made]:
            conformance.check_folder(folder)
        if conformance.valid:
            conformance.check_scans()
    for what, count in sorted(conformance.counts.items()):
        print(count, what)
    for failure in conformance.failures:
        print("FAILED", failure)
    return 1 if conformance.failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) >= 2 else __doc__)
