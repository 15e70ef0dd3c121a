#!/usr/bin/env python3
"""Holds the source to the layers of docs/architecture.md.

Usage: check_layers.py [ROOT]
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# A file includes only from its own row and the rows above. The first match counts.
# A library's public headers stand above its inside, and their sources below it.
ROWS = [
    "base/*",
    "storage/*.h",
    "storage/internal/http/*",
    "storage/internal/requests/*",
    "storage/internal/byte_source.*",
    "storage/internal/archive/*",
    "storage/internal/*",
    "storage/*",
    "pipeline/*.h",
    "pipeline/internal/records/*",
    "pipeline/internal/graph/*",
    "pipeline/internal/cache/*",
    "pipeline/internal/open/*",
    "pipeline/internal/map/*",
    "pipeline/internal/plan/*",
    "pipeline/internal/load/*",
    "pipeline/internal/interface/*",
    "pipeline/stages/*",
    "pipeline/stages/batching/*",
    "pipeline/stream/*",
    "pipeline/*",
    "ops/*.h",
    "ops/internal/simd/*",
    "ops/internal/*",
    "ops/internal/audio/*",
    "ops/internal/text/*",
    "ops/*",
    "io/*.h",
    "io/internal/*",
    "io/internal/text/*",
    "io/internal/array/*",
    "io/internal/arrow/*",
    "io/internal/audio/*",
    "io/internal/image/*",
    "io/internal/facts/*",
    "io/*",
    "train/*.h",
    "train/internal/*",
    "train/internal/backend/*",
    "train/internal/backend/cpu/kernels/*",
    "train/internal/backend/cpu/*",
    "train/internal/graph/*",
    "train/layers/*",
    "train/losses/*",
    "train/optimizers/*",
    "train/internal/step/*",
    "train/internal/persist/*",
    "train/internal/run/*",
    "train/mpi/*",
    "train/*",
    "gpu/*.h",
    "gpu/internal/kernels/*",
    "gpu/internal/runtime/*",
    "gpu/internal/backend/*",
    "gpu/*",
    "shapeline.h",
    "testing/*",
    "recipes/layouts/*",
    "recipes/*",
    "cli/*.h",
    "cli/html/*",
    "cli/*",
    "python/native/*",
]

# What a folder may include of the headers that are not installed, beside its own.
INTERNAL_USES = {
    "storage": ("base/",),
    "pipeline": ("base/", "storage/"),
    "ops": ("base/", "pipeline/internal/interface/ops.h"),
    "io": (
        "base/",
        "storage/",
        "pipeline/internal/interface/ops.h",
        "pipeline/internal/interface/sources.h",
        "ops/internal/",
    ),
    "train": ("base/", "pipeline/internal/interface/trainer.h"),
    "gpu": ("base/", "train/internal/backend/", "train/internal/errors.h"),
    "testing": ("base/",),
}

MOST_INTERNAL_FILES = 32
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]shapeline/([^">]+)')


def row_of(path: PurePosixPath) -> int | None:
    rooted = "/" / path
    return next((i for i, row in enumerate(ROWS) if rooted.match("/" + row)), None)


def is_internal(path: PurePosixPath) -> bool:
    return "internal" in path.parts or any(
        path.is_relative_to(folder)
        for folder in ("base", "pipeline/stages", "pipeline/stream")
    )


def check_include(source: PurePosixPath, header: PurePosixPath) -> str | None:
    source_row, header_row = row_of(source), row_of(header)
    if source_row is not None and header_row is not None and header_row > source_row:
        return f"{ROWS[source_row]} may not include {header}, which is in a lower row"
    folder = source.parts[0]
    if (
        is_internal(header)
        and header.parts[0] != folder
        and not str(header).startswith(INTERNAL_USES.get(folder, ()))
    ):
        return f"{folder} may not include {header}, which is internal"
    return None


def find_faults(root: Path) -> Iterator[str]:
    tops = {row.split("/")[0] for row in ROWS}
    sources = sorted(
        PurePosixPath(path.relative_to(root))
        for top in tops
        for path in [root / top, *(root / top).rglob("*")]
        if path.suffix in (".h", ".cc", ".cu") and path.is_file()
    )
    for source in sources:
        if row_of(source) is None:
            yield f"{source}: its folder has no row in scripts/check_layers.py"
        lines = (root / source).read_text(encoding="utf-8").splitlines()
        for number, line in enumerate(lines, 1):
            found = INCLUDE.match(line)
            if found and (fault := check_include(source, PurePosixPath(found[1]))):
                yield f"{source}:{number}: {fault}"
    sizes = Counter(source.parent for source in sources if is_internal(source))
    for folder, files in sizes.items():
        if files > MOST_INTERNAL_FILES:
            yield f"{folder}: {files} files are over {MOST_INTERNAL_FILES}; split it"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    faults = list(find_faults(root))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
