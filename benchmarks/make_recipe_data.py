#!/usr/bin/env python3
"""Writes the data for the figures of `tagger`, `tts` and `transcribe`.

Usage: make_recipe_data.py DIR [FSDD]
FSDD is the folder of the Free Spoken Digit Dataset, for `transcribe`.
Needs Debian's asterisk-core-sounds-en and -en-wav, and what make_corpus.py needs.
"""

import csv
import gzip
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import soundfile
from make_corpus import folder, packaged

CLASSES = 19
WIDTH = 512
DELAY = 3
DIGITS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
]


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


def write_numbers(root: Path, fsdd: Path) -> None:
    """2,000 utterances, each of 1 to 7 digits by one speaker, with NeMo manifests.

    The 200 for testing are joined from takes 0 to 4, and the others from the rest.
    """
    rng = np.random.default_rng(5)
    for split, count in (("train", 1800), ("test", 200)):
        clips: dict[str, list[Path]] = {}
        for path in sorted(fsdd.glob("*.wav")):
            _, speaker, take = path.stem.split("_")
            if (int(take) < 5) == (split == "test"):
                clips.setdefault(speaker, []).append(path)
        if not clips:
            sys.exit(f"{fsdd} has no files such as 0_george_0.wav and 0_george_5.wav")
        speakers = list(clips.values())
        with (folder(root) / f"{split}.jsonl").open("w") as manifest:
            for index in range(count):
                own = speakers[index % len(speakers)]
                chosen = [
                    own[i] for i in rng.integers(len(own), size=rng.integers(1, 8))
                ]
                audio = np.concatenate(
                    [soundfile.read(path, dtype="int16")[0] for path in chosen]
                )
                name = f"{index:04}.wav"
                soundfile.write(folder(root / split) / name, audio, 8000)
                text = " ".join(DIGITS[int(path.name[0])] for path in chosen)
                print(
                    json.dumps({"audio_filepath": f"{split}/{name}", "text": text}),
                    file=manifest,
                )


if __name__ == "__main__":
    write_tagged(Path(sys.argv[1]) / "tagged")
    write_prompts(Path(sys.argv[1]) / "prompts")
    if len(sys.argv) > 2:
        write_numbers(Path(sys.argv[1]) / "numbers", Path(sys.argv[2]))
