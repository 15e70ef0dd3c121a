"""Python's side of the objects that the C++ library makes."""

import os
import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any, Self

from . import _core

_PACKAGE = os.path.dirname(__file__) + os.sep


def call(function: str, /, **arguments: Any) -> Any:
    return _core.call(function, arguments)


def where() -> dict[str, Any]:
    """The user's line, for messages."""
    frame: FrameType = sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    # The column only tells apart the calls of one line.
    return {
        "file_name": frame.f_code.co_filename,
        "line": frame.f_lineno or 0,
        "column": frame.f_lasti,
    }


def _snapshot(value: Any) -> Any:
    """So that a caller who changes a list later does not change what is pickled."""
    if type(value) is dict:
        return {key: _snapshot(item) for key, item in value.items()}
    return [_snapshot(item) for item in value] if type(value) is list else value


class Native:
    """An immutable C++ object. It pickles as the call that made it."""

    def __init__(self, function: str, arguments: Mapping[str, Any]) -> None:
        self._function = function
        self._arguments = _snapshot(dict(arguments))
        self._native = _core.call(function, self._arguments)

    @classmethod
    def _make(cls, function: str, arguments: Mapping[str, Any]) -> Self:
        made = cls.__new__(cls)
        Native.__init__(made, function, arguments)
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return self._make, (self._function, self._arguments)
