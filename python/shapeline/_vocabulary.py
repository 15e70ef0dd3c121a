"""Characters, words and class names as ids."""

import functools
from collections.abc import Iterable
from typing import Any, Literal, Self, TypeAlias, Unpack

from ._dataset import Dataset
from ._graph import Op
from ._native import Native, call, where
from ._options import LoaderOptions, opening
from ._types import StrPath

TokenUnit: TypeAlias = Literal["whole", "character", "word"]
Normalization: TypeAlias = Literal["none", "nfc", "nfkc", "nfkc_case_fold"]


class Vocabulary(Native):
    """Numbers a set of tokens from 0, and says how a text is cut into them.

    The tokens get their ids in order, after those of `pad`, `blank` and `unknown`.
    """

    def __init__(
        self,
        tokens: Iterable[str],
        *,
        unit: TokenUnit = "whole",
        normalization: Normalization = "none",
        pad: bool = False,
        blank: bool = False,
        unknown: bool = False,
    ) -> None:
        text = call("create_vocabulary", **locals())
        super().__init__("parse_vocabulary", {"text": text})

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls._make("parse_vocabulary", {"text": text})

    def serialize(self) -> str:
        return str(self._arguments["text"])

    def __reduce__(self) -> tuple[Any, ...]:
        return self.parse, (self.serialize(),)

    @functools.cached_property
    def _facts(self) -> tuple[list[str], int | None, int | None, int | None]:
        tokens, pad, blank, unknown = call("describe_vocabulary", vocabulary=self)
        return tokens, pad, blank, unknown

    @property
    def tokens(self) -> list[str]:
        """By id, with "<pad>", "<blank>" and "<unknown>"."""
        return list(self._facts[0])

    @property
    def pad(self) -> int | None:
        return self._facts[1]

    @property
    def blank(self) -> int | None:
        return self._facts[2]

    @property
    def unknown(self) -> int | None:
        return self._facts[3]

    def find(self, token: str) -> int | None:
        found: int | None = call("find_token", vocabulary=self, token=token)
        return found

    def encode(self, text: str) -> list[int]:
        """The ids of one text, as the op `encode` gives them."""
        return list(call("encode_text", vocabulary=self, text=text))

    def decode(self, ids: Iterable[int]) -> str:
        return str(call("decode_ids", vocabulary=self, ids=ids))

    def __len__(self) -> int:
        return len(self._facts[0])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.serialize() == other.serialize()

    def __hash__(self) -> int:
        return hash(self.serialize())

    def __repr__(self) -> str:
        return f"Vocabulary of {len(self)} ids"


def fit_vocabulary(
    dataset: Dataset,
    field: str,
    *,
    unit: TokenUnit = "whole",
    normalization: Normalization = "none",
    pad: bool = False,
    blank: bool = False,
    unknown: bool = False,
    min_count: int = 1,
    max_size: int = 0,
    **options: Unpack[LoaderOptions],
) -> Vocabulary:
    """Reads a string field of every record of an unbatched dataset, and numbers its tokens.

    It leaves out those rarer than `min_count`, and keeps at most `max_size` ids. Other
    keywords are as in `open`.
    """
    arguments = dict(locals())
    with opening(dataset, options) as loader:
        return Vocabulary.parse(
            call("fit_vocabulary", **arguments, loader=loader, **where())
        )


def save_vocabulary(path: StrPath, vocabulary: Vocabulary) -> None:
    """Replaces the file whole or not at all."""
    call("save_vocabulary", path=path, vocabulary=vocabulary)


def load_vocabulary(path: StrPath) -> Vocabulary:
    """Reads what `save_vocabulary` wrote."""
    return Vocabulary.parse(call("load_vocabulary", path=path))


def encode(vocabulary: Vocabulary) -> Op:
    """i32[tokens] from a string, or one i32 for the unit "whole"."""
    return Op("encode", locals())


def decode(vocabulary: Vocabulary) -> Op:
    """A string from ids."""
    return Op("decode", locals())
