"""Datasets of files, shards and manifests. A URL is a path, and an archive is a folder."""

from collections.abc import Mapping, Sequence
from typing import Literal, Required, TypeAlias, TypedDict

from ._dataset import Dataset
from ._functions import names_of
from ._native import Native, call
from ._types import DType, KeyFunction, ReadLimits, StrPath, ValueRange

ColumnType: TypeAlias = Literal[
    "text", "path", "integer", "number", "integer_list", "number_list"
]


def list_files(
    pattern: StrPath,
    *,
    field: str = "path",
    endings: Sequence[str] = (),
    key: KeyFunction | None = None,
) -> Dataset:
    """The path of each file that matches: a file, a folder, or a glob with `*` and `**`.

    A record's key is its path below the pattern's fixed folders, without the extension; `key`
    makes another from that. `endings` keeps only these file extensions, as ["wav", "flac"].
    """
    return Dataset._source("list_files", locals())


def from_files(
    folder: StrPath,
    paths: Sequence[StrPath],
    *,
    field: str = "path",
    key: KeyFunction | None = None,
) -> Dataset:
    """What `list_files(folder)` would give if it found just these paths below it."""
    return Dataset._source("from_files", locals())


def read_shards(
    pattern: StrPath,
    *,
    fields: Mapping[str, str | Sequence[str]],
    extension_at: Literal["first_dot", "last_dot"] = "first_dot",
    key: KeyFunction | None = None,
) -> Dataset:
    """One record for each sample of tar or zip shards, as "train-{000..127}.tar".

    `fields` gives the extensions of each field's member, as {"audio": ["flac", "wav"],
    "text": "txt"}. A field holds the member's path, for a decoder. WebDataset's extensions
    begin at the first dot, and WeNet's at the last.
    """
    arguments = dict(locals())
    if not isinstance(fields, Mapping):
        raise TypeError(
            '`fields` must give each field its extension, as {"audio": "flac"}'
        )
    arguments["fields"] = [
        {"name": name, "extensions": names_of(given)} for name, given in fields.items()
    ]
    return Dataset._source("read_shards", arguments)


class ManifestColumn(TypedDict, total=False):
    name: Required[str]
    """In JSON, "a.b" is b within a, and "a.0" is the first element of the list a."""
    type: ColumnType
    field: str
    pattern: str
    """For a path: where the cell goes in it, as in "wavs/{}.wav"."""
    range: ValueRange
    default_value: str
    """The cell for rows in which the column is absent, empty or null."""


def read_manifest(
    path: StrPath,
    *,
    columns: Mapping[str, ColumnType] | Sequence[str | ManifestColumn],
    key: str = "",
    header: bool = True,
    delimiter: str = "",
    quotes: bool | None = None,
    decimal_comma: bool = False,
    root: StrPath = "",
    limits: ReadLimits | None = None,
    key_function: KeyFunction | None = None,
) -> Dataset:
    """One record for each row of CSV, TSV, JSON Lines or JSON files, perhaps compressed.

    Args:
        columns: The ones to read, as {"audio": "path", "text": "text"}, or as a list of names
            of text columns and of `ManifestColumn` dicts. No type is guessed.
        key: The column that gives each record its key. By default the row's index.
        delimiter: By default the header shows it. " " stands for any run of blanks.
        root: The folder that relative paths start from. By default each manifest's.
        key_function: Makes a record's key from the default one.
    """
    if isinstance(columns, Mapping):
        columns = [{"name": name, "type": kind} for name, kind in columns.items()]
    elif not isinstance(columns, str):
        columns = [
            {"name": column} if isinstance(column, str) else column
            for column in columns
        ]
    return Dataset._source("read_manifest", locals())


def read_lines(
    path: StrPath,
    *,
    field: str = "text",
    drop_blank: bool = False,
    limits: ReadLimits | None = None,
) -> Dataset:
    """One string for each line of a file or a glob of files, perhaps compressed."""
    return Dataset._source("read_lines", locals())


def read_tokens(
    pattern: StrPath,
    *,
    field: str = "ids",
    record: Literal["document", "sequence"] = "document",
    dtype: DType = "i32",
    range: ValueRange | None = None,
) -> Dataset:
    """The ids of each document of Megatron's pairs of .bin and .idx files."""
    return Dataset._source("read_tokens", locals())


class _RelativeKeys(Native):
    def __call__(self, key: str) -> str:
        return str(call("make_key", function=self, key=key))


def keys_relative_to(folder: StrPath) -> KeyFunction:
    """A key function that takes `folder` off absolute paths, so that a `split` survives a move."""
    return _RelativeKeys("keys_relative_to", locals())
