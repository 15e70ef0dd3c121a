"""The progress bar of a long `open`."""

import dataclasses
import shutil
import sys
import time

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 20


@dataclasses.dataclass(frozen=True)
class OpenProgress:
    """How far `open` has come in one pass over a stage's records."""

    stage: str
    done: int
    total: int
    """0 while files are being listed."""


def is_watched() -> bool:
    """Whether a person sees stderr, in a terminal or a notebook."""
    return "ipykernel" in sys.modules or (
        sys.stderr is not None and sys.stderr.isatty()
    )


class ProgressBar:
    """One line on stderr, which a quick open never shows."""

    def __init__(self) -> None:
        self._next_draw = time.monotonic() + _QUIET_SECONDS
        self._width = 0

    def __call__(self, progress: OpenProgress) -> None:
        if time.monotonic() < self._next_draw:
            return
        self._next_draw = time.monotonic() + _REDRAW_SECONDS
        filled = _BAR_WIDTH * progress.done // progress.total if progress.total else 0
        count = (
            f"{progress.done:,}/{progress.total:,}"
            if progress.total
            else f"{progress.done:,}"
        )
        stage = "".join(c if c.isprintable() else "?" for c in progress.stage)
        line = f"[{'#' * filled:<{_BAR_WIDTH}}] {count} {stage}"
        self._draw(line[: shutil.get_terminal_size().columns - 1])

    def clear(self) -> None:
        if self._width > 0:
            self._draw("")

    def _draw(self, line: str) -> None:
        print(f"\r{line:<{self._width}}\r", end="", file=sys.stderr, flush=True)
        self._width = len(line)
