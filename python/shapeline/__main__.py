"""Runs the `shapeline` command, which the package holds as a program."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "shapeline"
    os.execv(program, ["shapeline", *sys.argv[1:]])


if __name__ == "__main__":
    main()
