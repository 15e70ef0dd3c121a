"""Subwords, by SentencePiece or by a Hugging Face tokenizer."""

import copy
import dataclasses
import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any

from ._graph import Op
from ._native import Native, call
from ._types import StrPath


@dataclasses.dataclass(frozen=True)
class SpecialIds:
    """One that a tokenizer lacks is -1."""

    start: int = -1
    end: int = -1
    pad: int = -1
    unknown: int = -1


class Tokenizer(Native):
    """From `load_sentence_piece`."""

    def encode(self, text: str) -> list[int]:
        """Without start and end ids."""
        return list(call("tokenizer_encode", tokenizer=self, text=text))

    def decode(self, ids: Iterable[int]) -> str:
        return str(call("tokenizer_decode", tokenizer=self, ids=ids))

    @property
    def special_ids(self) -> SpecialIds:
        return SpecialIds(**call("describe_tokenizer", tokenizer=self)[1])

    def __len__(self) -> int:
        return int(call("describe_tokenizer", tokenizer=self)[0])


def load_sentence_piece(path: StrPath) -> Tokenizer:
    """Reads a SentencePiece model, such as T5's spiece.model. It runs without the GIL."""
    return Tokenizer("load_sentence_piece", locals())


class _HuggingFace:
    """A private copy of a tokenizer, which neither truncates nor pads."""

    def __init__(self, tokenizer: Any) -> None:
        backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
        self._fast = hasattr(backend, "no_truncation")
        self._tokenizer = copy.deepcopy(backend)
        # A copy loses this option.
        self._split_special = bool(
            getattr(
                tokenizer,
                "split_special_tokens",
                getattr(backend, "encode_special_tokens", False),
            )
        )
        if self._fast:
            self._tokenizer.no_truncation()
            self._tokenizer.no_padding()
            contents = self._tokenizer.to_str()
        else:
            options = {
                k: str(v)
                for k, v in tokenizer.init_kwargs.items()
                if "file" not in k and "path" not in k
            }
            contents = json.dumps(
                [type(tokenizer).__name__, options, tokenizer.get_vocab()],
                sort_keys=True,
            )
        self.fingerprint = hashlib.sha256(
            f"{self._split_special} {contents}".encode()
        ).hexdigest()
        self.size = max(self._tokenizer.get_vocab().values()) + 1

    def encode(self, text: str) -> list[int]:
        if not self._fast:
            return list(
                self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
            )
        if self._tokenizer.encode_special_tokens != self._split_special:
            self._tokenizer.encode_special_tokens = self._split_special
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids))


def _adapted(tokenizer: Any) -> Tokenizer:
    if isinstance(tokenizer, Tokenizer):
        return tokenizer
    if not hasattr(tokenizer, "get_vocab"):
        raise TypeError(
            f"expected a tokenizer of Hugging Face's or from load_sentence_piece, but found {type(tokenizer)}"
        )
    own = _HuggingFace(tokenizer)
    # GPT-2's end of text is also its unknown token, and must not be counted as one.
    unknown = getattr(tokenizer, "unk_token_id", None)
    return Tokenizer(
        "python_tokenizer",
        {
            "encode": own.encode,
            "decode": own.decode,
            "size": own.size,
            "special_ids": {
                "unknown": None
                if unknown == getattr(tokenizer, "eos_token_id", None)
                else unknown
            },
            "fingerprint": own.fingerprint,
        },
    )


def tokenize(
    tokenizer: Any,
    *,
    start: Sequence[int] = (),
    end: Sequence[int] = (),
    labels: bool = False,
    ignored_id: int = -100,
    cache_words: bool = False,
) -> Op:
    """i32[tokens] from one or more strings, each encoded alone.

    `tokenizer` is from `load_sentence_piece`, Transformers or the tokenizers package. No
    special tokens are added but `start` and `end`, and nothing is truncated. With `labels` it
    has a second output: the same ids, with `ignored_id` in place of all but the last text and `end`.
    `cache_words` is faster: it encodes each word alone and remembers its ids. The result is the same
    unless a token spans two words, or a unigram model scores two ways to split a word equally.
    """
    tokenizer = _adapted(tokenizer)
    return Op("tokenize", locals())
