"""The package's exceptions, and the library's messages in Python's terms."""

import functools
import re
import sys
import traceback


class Error(Exception):
    """Any error that Shapeline itself raises."""


class GraphError(Error, ValueError):
    """A mistake in the program, such as a wrong field, type or option."""


class DataError(Error, ValueError):
    """A fault in the data, such as a damaged file."""


class NotFoundError(Error, FileNotFoundError):
    """A file or folder is missing."""


class UnavailableError(Error, OSError):
    """Storage or a worker process has failed. It is no fault of a record."""


class OutOfRangeError(Error, IndexError):
    """There is no such step."""


for _class in (Error, *Error.__subclasses__()):
    _class.__module__ = "shapeline"

_CLASSES: dict[str, type[Error]] = {
    "INVALID_ARGUMENT": GraphError,
    "DATA_LOSS": DataError,
    "NOT_FOUND": NotFoundError,
    "UNAVAILABLE": UnavailableError,
    "DEADLINE_EXCEEDED": UnavailableError,
    "PERMISSION_DENIED": UnavailableError,
    "UNAUTHENTICATED": UnavailableError,
    "RESOURCE_EXHAUSTED": UnavailableError,
    "OUT_OF_RANGE": OutOfRangeError,
}

_REMEDIES = {
    "returns an Array": "declares `returns`",
    "return an Array with a `bound`, or write an Op with Axis::DeriveRandom": "give a `bound`",
    "give `extents`, or return an Array": "make `extents` a function, or leave it out to have the axis measured",
    "call NextEpoch again": "iterate again",
    "a later NextEpoch": "a later loop",
    "kAny": "None",
    "` to false": "` to False",
    "or else to true": "or else to True",
    "needs MissingPolicy::": "needs `missing` to be MissingPolicy::",
    "needs ChannelPolicy::": "needs `channels` to be ChannelPolicy::",
    "needs ColumnType::": "needs the `type` ColumnType::",
    "special_ids()": "`special_ids`",
    "implement Tokenizer": "give tokenize a tokenizer of Hugging Face's",
    "a Parquet file; save it as CSV or JSON Lines": "a Parquet file; read it with from_arrow",
    "`storage.file_systems`": "the `file_systems` of `storage`",
    "HttpOptions has": "http_file_system has",
}


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


@functools.cache
def _python_names() -> frozenset[str]:
    package = sys.modules["shapeline"]
    names = [
        *package.__all__,
        "range",
        "slice",
        "zip",
        *dir(package.Dataset),
        "resume",
        "save_index",
    ]
    return frozenset(name for name in names if name.islower())


def _rename(match: re.Match[str]) -> str:
    name = _snake_case(match[0])
    return name if name in _python_names() else match[0]


def _translate(words: str) -> str:
    for old, new in _REMEDIES.items():
        words = words.replace(old, new)
    words = re.sub(r" \(--[a-z-]+\)", "", words)
    words = re.sub(
        r"(?:\b\w+::|(?<= to | or | be )|(?<=, ))k([A-Z][a-z]\w*|[A-Z]\d+)(?![\w:])",
        lambda m: f'"{_snake_case(m[1])}"',
        words,
    )
    words = re.sub(r"\(\{(\..*?)\}\)", r"(\1)", words)
    words = re.sub(r"(?<![\w)])\.(\w+) = ", r"\1=", words)
    # Not in the name of a file, or of a field that a spec or a stage shows.
    return re.sub(
        r"(?<![\w.-])[A-Z][A-Za-z0-9]+(?=\()"
        r"|(?<![\w.(-])(?<!-> )[A-Z][A-Za-z0-9]+\b(?!\.\w|: \w+\[)",
        _rename,
        words,
    )


def in_python_terms(message: str) -> str:
    """With Python's names and keywords. The user's own text stays as it is."""
    # Quotations, exceptions, and the words of a path.
    parts = re.split(
        r'("(?:[^"\\\n]|\\.)*"|exception: .*|(?<![^\s(])[^\s"(]*/[^\s"]*)', message
    )
    parts[::2] = map(_translate, parts[::2])
    return "".join(parts)


def summary(exception: BaseException) -> str:
    return traceback.format_exception_only(exception)[0].strip()


def is_fatal(exception: BaseException) -> bool:
    """Whether it says nothing about the record, so that `skip_bad` must not skip it."""
    return not isinstance(exception, Exception) or isinstance(
        exception, (MemoryError, TimeoutError, ConnectionError, ImportError)
    )


def exception_for(
    code: str, message: str, thrown: BaseException | None
) -> BaseException:
    message = in_python_terms(message)
    if thrown is None:
        message = re.sub(
            r"(?m)(: expected the extents .*, but found \[.*\])$",
            r"\1; declare the function's output in `returns`",
            message,
            count=1,
        )
        return _CLASSES.get(code, Error)(message)
    note = message.replace(f": exception: {summary(thrown)}", "", 1)
    if note not in getattr(thrown, "__notes__", ()):
        thrown.add_note(note)
    return thrown
