#!/usr/bin/env python3
"""Writes the data for the figures of `tagger` and `tts`.

Usage: make_recipe_data.py DIR
Needs Debian's asterisk-core-sounds-en and -en-wav, and what make_corpus.py needs.
"""

import csv
import gzip
import shutil
import sys
from pathlib import Path

import numpy as np
from make_corpus import folder, packaged

CLASSES = 19
WIDTH = 512
DELAY = 3


def write_tagged(root: Path) -> None:
    """300 sequences of noisy symbols. A step's label is the symbol 3 steps before it."""
    rng = np.random.default_rng(4)
    patterns = 0.5 * rng.standard_normal((CLASSES, WIDTH), dtype=np.float32)
    for index in range(300):
        steps = int(rng.integers(200, 1401))
        symbols = rng.integers(CLASSES, size=steps)
        features = patterns[symbols] + rng.standard_normal((steps, WIDTH), np.float32)
        labels = np.concatenate([np.zeros(DELAY, dtype=int), symbols[:-DELAY]])
        np.save(folder(root / "features") / f"{index:04}.npy", features)
        np.save(
            folder(root / "labels") / f"{index:04}.npy",
            np.eye(CLASSES, dtype=np.float32)[labels],
        )


def write_prompts(root: Path) -> None:
    """The English prompts that are speech, and a manifest of their transcripts."""
    transcripts = packaged("asterisk-core-sounds-en", "core-sounds-en.txt.gz")[0]
    voice = packaged("asterisk-core-sounds-en-wav", "activated.wav")[0].parent
    lines = gzip.decompress(transcripts.read_bytes()).decode().splitlines()
    with (folder(root) / "manifest.csv").open("w", newline="") as file:
        manifest = csv.writer(file)
        manifest.writerow(["audio", "text"])
        for name, _, text in (line.partition(": ") for line in lines):
            audio = Path(f"{name}.wav")
            # Tones and silences are described in brackets.
            if not text or text[0] in "[(<" or not (voice / audio).is_file():
                continue
            shutil.copy(voice / audio, folder(root / audio.parent))
            manifest.writerow([audio, text.strip()])


if __name__ == "__main__":
    write_tagged(Path(sys.argv[1]) / "tagged")
    write_prompts(Path(sys.argv[1]) / "prompts")
