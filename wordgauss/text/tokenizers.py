"""Text to words: the same rules for a corpus and for a typed query.

Text is first cut at white space. A tokenizer then works on each distinct piece only once,
which is what makes Unicode-exact rules cheap.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.errors import require

# A run of separators, with any combining marks or joiners that have no letter to sit on.
_BETWEEN_WORDS = r"(^|[^\pL\pM\pN\x{200C}\x{200D}])[^\pL\pN]*"
_INVISIBLE = re.compile("[\u00ad\u2060]")  # soft hyphen and word joiner
_ZERO_WIDTH_SPACES = ("\u200b", "\ufeff")
_JAPANESE_CHUNK = re.compile(r"(?s).{1,4000}(?:[。、!?]|$)|.{4000}")  # MeCab fails on huge input


class Tokens(NamedTuple):
    """Lines of words. Word i is `words[indices[i]]`, and line n has `line_lengths[n]` of them."""

    words: pa.Array
    indices: np.ndarray
    line_lengths: np.ndarray


def _normalised(pieces: pa.Array) -> list[str]:
    text = _INVISIBLE.sub("", "\n".join(pieces.to_pylist()))
    return [unicodedata.normalize("NFKC", piece).lower() for piece in text.split("\n")]


def _unicode_words(pieces: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(pa.array(_normalised(pieces)), _BETWEEN_WORDS, " ")


@cache
def _tagger() -> Any:
    require("japanese", "--tokenizer japanese")
    import fugashi
    import unidic_lite

    folder = unidic_lite.DICDIR
    return fugashi.GenericTagger(f'-Owakati -r "{folder}/mecabrc" -d "{folder}"')


def _japanese_words(pieces: pa.Array) -> pa.Array:
    parse = _tagger().parse
    spaced = [" ".join(map(parse, _JAPANESE_CHUNK.findall(p))) for p in _normalised(pieces)]
    return pc.replace_substring_regex(pa.array(spaced), _BETWEEN_WORDS, " ")


# Each maps pieces without white space to the same pieces as words with spaces between.
TOKENIZERS: dict[str, Callable[[pa.Array], pa.Array]] = {
    "unicode": _unicode_words,
    "whitespace": lambda pieces: pieces,
    "japanese": _japanese_words,
}


def tokenize(lines: pa.Array, tokenizer: str) -> Tokens:
    for space in _ZERO_WIDTH_SPACES:
        lines = pc.replace_substring(lines, space, " ")
    split = pc.utf8_split_whitespace(lines.fill_null(""))
    pieces = split.flatten().dictionary_encode()
    if len(pieces) == 0:
        return Tokens(pa.array([], pa.string()), np.empty(0, np.int32), np.zeros(len(lines), int))

    spaced = TOKENIZERS[tokenizer](pieces.dictionary.cast(pa.string()))
    parts = pc.ascii_split_whitespace(spaced)
    is_word = pc.binary_length(parts.flatten()).to_numpy() > 0
    words = parts.flatten().filter(is_word).dictionary_encode()
    words_of_piece = pa.LargeListArray.from_arrays(
        np.append(0, is_word.cumsum())[parts.offsets.to_numpy()], words.indices
    )
    in_order = words_of_piece.take(pieces.indices)
    line_starts = in_order.offsets.to_numpy()[split.offsets.to_numpy()]
    return Tokens(words.dictionary, in_order.flatten().to_numpy(), np.diff(line_starts))


def tokenize_units(units: Sequence[str | list[str]], tokenizer: str) -> Tokens:
    """Only the tokenizer none keeps each item of a list whole. It cuts text at white space."""
    if tokenizer != "none":
        lines = [unit if isinstance(unit, str) else " ".join(unit) for unit in units]
        return tokenize(pa.array(lines, pa.large_string()), tokenizer)
    lists = [unit.split() if isinstance(unit, str) else unit for unit in units]
    rows = pa.array(lists, pa.large_list(pa.string()))
    words = rows.flatten().dictionary_encode()
    return Tokens(words.dictionary, words.indices.to_numpy(), np.diff(rows.offsets.to_numpy()))


def words_of(text: str, tokenizer: str) -> list[str]:
    tokens = tokenize(pa.array([text]), tokenizer)
    return tokens.words.take(tokens.indices).to_pylist()
