"""The manual's samples, and the files that they read."""

import json
import re
import shutil
import tarfile
from pathlib import Path

import numpy as np
import shapeline as sl

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Their samples are whole, and go on from each other. Other pages have fragments.
RUNNABLE = [
    page
    for page in PAGES
    if page.stem in ("README", "tutorial", "python") or page.parent.name == "guides"
]
FRAMEWORK = re.compile(r"^import (torch|transformers)$", re.MULTILINE)


def samples(page, language):
    """Each sample's first line number, its code, and the output that it is said to print."""
    text = page.read_text()
    prose = r"(?:(?!```).)*"
    pattern = (
        rf"^```{language}\n({prose})```\n(?:{prose} prints:\n\n```text\n({prose})```)?"
    )
    return [
        (text.count("\n", 0, match.start(1)) + 1, match[1], match[2] or "")
        for match in re.finditer(pattern, text, re.MULTILINE | re.DOTALL)
    ]


def program(chosen):
    """The samples as one program, with their lines where they are on the page."""
    source = ""
    for line, code, _ in chosen:
        source += "\n" * (line - 1 - source.count("\n")) + code
    return source


def write_files(folder):
    """A small corpus for each page, under the names that the page uses."""
    random = np.random.default_rng(0)

    def path(name):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    def tone(name, samples, rate=16000, pitch=1):
        wave = 0.5 * np.sin(np.arange(samples) * pitch / 4)
        sl.write_wav(path(name), wave, rate=rate)

    def image(name, height, width, channels=3, values=256):
        pixels = random.integers(values, size=(height, width, channels), dtype=np.uint8)
        sl.write_png(path(name), pixels)

    for digit in range(10):
        for speaker in ("jackson", "theo"):
            for take in range(2):
                name = f"recordings/{digit}_{speaker}_{take}.wav"
                tone(name, 800 + 200 * take, rate=8000, pitch=digit + 1)

    rows = ["audio,text"]
    for i in range(32):
        tone(f"corpus/speaker{i % 2}/{i}.wav", 8000 + 800 * i)
        path(f"corpus/speaker{i % 2}/{i}.txt").write_text(f"clip {i}\n")
        with tarfile.open(path(f"shards/train-{i % 4:03}.tar"), "a") as shard:
            for name in (f"{i}.wav", f"{i}.txt"):
                shard.add(folder / f"corpus/speaker{i % 2}/{name}", name)
    for i in range(8):
        shutil.copy(folder / "corpus/speaker0/0.wav", path(f"speech/clips/{i}.wav"))
        rows.append(f"clips/{i}.wav,Please hold the line.")
    path("speech/train.csv").write_text("\n".join(rows))

    for i in range(3):
        for name, samples in (("noises", 20000), ("rooms", 400)):
            noise = random.uniform(-0.1, 0.1, samples)
            sl.write_wav(path(f"{name}/{i}.wav"), noise, rate=16000)
        image(f"div2k/LR/{i:04}x4.png", 50, 60 + i)
        image(f"div2k/HR/{i:04}.png", 201, 240 + 4 * i)
        image(f"scenes/images/{i}.png", 60, 80)
        image(f"scenes/masks/{i}.png", 60, 80, channels=1, values=5)

    documents = [{"ids": list(range(n))} for n in random.integers(1, 3000, 30)]
    chats = [{"prompt": f"What follows {n}?", "answer": f" {n + 1}"} for n in range(40)]
    for name, lines in (("tokens.jsonl", documents), ("chat.jsonl", chats)):
        path(name).write_text("\n".join(map(json.dumps, lines)))
