"""Text to words: the same rules for a corpus and for a typed query.

Text is first cut at white space. A tokenizer then works on each distinct piece only once,
which is what makes Unicode-exact rules cheap.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.text import spelling
from wordgauss.text.segmenters import SEGMENTERS, segmenter

# A run of separators, with any combining marks or joiners that have no letter to sit on.
_BETWEEN_WORDS = r"(^|[^\pL\pM\pN\x{200C}\x{200D}])[^\pL\pN]*"
_ZERO_WIDTH_SPACES = ("\u200b", "\ufeff")
_LETTER = "A-Za-zÀ-ÖØ-öø-ʯΆΈ-ҁҊ-\u052f\u1e00-\u1fbc"  # Latin, Greek and Cyrillic
_RUN = rf"[{_LETTER}\d][{_LETTER}\d\u0300-\u036f]*"
_TERM = re.compile(
    rf"(?:(?<![{_LETTER}\d.)\]\"'”’\u0e00-\u0eff])\.(?=[{_LETTER}])"  # .net, but not so...then
    rf"|(?<![{_LETTER}\d])[#@$](?=[{_LETTER}]))?"
    rf"{_RUN}(?:[.&_]{_RUN})*"
    rf"(?:\+\+\d*|[+#](?![{_LETTER}\d]))?"  # c++11 and c#, but not a+b
)
_TERM_SYMBOL = r"[#@$&_+]|\.[\pL\pN]"
# What a sentence puts around a word. Any other symbol that touches one is part of its name.
_QUOTES = r"""\p{Ps}\p{Pe}\p{Pi}\p{Pf}"'"""
_AROUND_WORDS = rf" [{_QUOTES}¿¡]+|[{_QUOTES}.,;:!?。、،؛؟।॥։።]+ "
_OUTER_SYMBOLS = r" [^\pL\pN ]+[\pL\pN]", r"[\pL\pM\pN][^\pL\pM\pN\x{200C}\x{200D} ]+ "

Unit = str | list[str]


@dataclass(frozen=True)
class Rules:
    """All that decides how a text becomes words. Datasets and models keep theirs."""

    tokenizer: str = "unicode"
    case: str | None = None
    keep_symbols: bool = False
    terms: Sequence[str] = ()  # words that keep their symbols even so
    phrases: bool = False  # whether a word with spaces stands for those words in a row
    spelling: int = spelling.VERSION

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Self:
        """From a model's metadata. Other tools' vectors never went through an older spelling."""
        stored = {field.name: record[field.name] for field in fields(cls) if field.name in record}
        stored.setdefault("spelling", spelling.VERSION if record.get("model") == "vectors" else 1)
        return cls(**stored)

    def record(self) -> dict[str, Any]:
        return asdict(self) | {"terms": sorted(self.terms)}

    @property
    def cuts_at_symbols(self) -> bool:
        return self.tokenizer not in ("whitespace", "none")

    @property
    def letter_case(self) -> str:
        return self.case or ("lower" if self.cuts_at_symbols else "keep")

    def unsegmented(self) -> Self:
        """For words that are typed one at a time."""
        return replace(self, tokenizer="unicode") if self.tokenizer in SEGMENTERS else self

    @cached_property
    def _terms(self) -> frozenset[str]:
        return frozenset(self.terms)

    def keeps(self, term: str) -> bool:
        return not term.isalnum() if self.keep_symbols else term in self._terms


class Tokens(NamedTuple):
    """Lines of words. Word i is `words[indices[i]]`, and line n has `line_lengths[n]` of them."""

    words: pa.Array
    indices: np.ndarray
    line_lengths: np.ndarray

    def spaced(self) -> pa.Array:
        """Each line's words, with spaces between."""
        offsets = np.append(0, self.line_lengths.cumsum())
        return pc.binary_join(pa.ListArray.from_arrays(offsets, self.words.take(self.indices)), " ")


def _rules(tokenizer: str | Rules) -> Rules:
    return Rules(tokenizer) if isinstance(tokenizer, str) else tokenizer


def _respelled(pieces: pa.Array, rules: Rules) -> pa.Array:
    if not rules.cuts_at_symbols and rules.letter_case == "keep":
        return pieces
    return spelling.respelled(pieces, rules.letter_case, rules.spelling, rules.cuts_at_symbols)


def _cut(pieces: pa.Array, rules: Rules) -> pa.Array:
    if rules.tokenizer in SEGMENTERS:
        pieces = pa.array(map(segmenter(rules.tokenizer), pieces.to_pylist()), pa.string())
    return pc.replace_substring_regex(pieces, _BETWEEN_WORDS, " ")


def _around_terms(piece: str, rules: Rules) -> list[str]:
    """Other text and kept terms in turn."""
    ends = [end for term in _TERM.finditer(piece) if rules.keeps(term[0]) for end in term.span()]
    return [piece[start:stop] for start, stop in zip([0, *ends], [*ends, None], strict=True)]


def _cut_sparing_terms(pieces: pa.Array, rules: Rules) -> pa.Array:
    has_symbol = pc.match_substring_regex(pieces, _TERM_SYMBOL)
    turns = [_around_terms(piece, rules) for piece in pieces.filter(has_symbol).to_pylist()]
    others = pa.array(chain.from_iterable(parts[::2] for parts in turns), pa.string())
    cut = iter(_cut(others, rules).to_pylist())
    spared = [" ".join(p if n % 2 else next(cut) for n, p in enumerate(parts)) for parts in turns]
    plain = _cut(pc.if_else(has_symbol, "", pieces), rules)
    return pc.replace_with_mask(plain, has_symbol, pa.array(spared, pa.string()))


def _spaced(pieces: pa.Array, rules: Rules) -> pa.Array:
    """Pieces without white space, as words with spaces between."""
    pieces = _respelled(pieces, rules)
    if not rules.cuts_at_symbols:
        return pieces
    return (_cut_sparing_terms if rules.keep_symbols or rules.terms else _cut)(pieces, rules)


def tokenize(lines: pa.Array, tokenizer: str | Rules) -> Tokens:
    for space in _ZERO_WIDTH_SPACES:
        lines = pc.replace_substring(lines, space, " ")
    split = pc.utf8_split_whitespace(lines.fill_null(""))
    pieces = split.flatten().dictionary_encode()
    if len(pieces) == 0:
        return Tokens(pa.array([], pa.string()), np.empty(0, np.int32), np.zeros(len(lines), int))

    spaced = _spaced(pieces.dictionary.cast(pa.string()), _rules(tokenizer))
    parts = pc.ascii_split_whitespace(spaced)
    is_word = pc.binary_length(parts.flatten()).to_numpy() > 0
    words = parts.flatten().filter(is_word).dictionary_encode()
    words_of_piece = pa.LargeListArray.from_arrays(
        np.append(0, is_word.cumsum())[parts.offsets.to_numpy()], words.indices
    )
    in_order = words_of_piece.take(pieces.indices)
    line_starts = in_order.offsets.to_numpy()[split.offsets.to_numpy()]
    return Tokens(words.dictionary, in_order.flatten().to_numpy(), np.diff(line_starts))


def tokenize_units(
    units: Sequence[Unit], tokenizer: str | Rules, tally: Counter[str] | None = None
) -> Tokens:
    """Only the tokenizer none keeps each item of a list whole. It cuts text at white space.

    `tally` counts the items that another tokenizer makes into several words.
    """
    rules, is_text = _rules(tokenizer), [isinstance(unit, str) for unit in units]
    if rules.tokenizer != "none" and all(is_text):
        return tokenize(pa.array(units, pa.large_string()), rules)
    as_list = str.split if rules.tokenizer == "none" else lambda text: [text]
    lists = [as_list(unit) if isinstance(unit, str) else unit for unit in units]
    rows = pa.array(lists, pa.large_list(pa.string()))
    items, offsets = rows.flatten().dictionary_encode(), rows.offsets.to_numpy()
    if rules.tokenizer == "none":
        return Tokens(items.dictionary, items.indices.to_numpy(), np.diff(offsets))
    words, indices, lengths = tokenize(items.dictionary, rules)
    in_order = pa.LargeListArray.from_arrays(np.append(0, lengths.cumsum()), indices)
    in_order = in_order.take(items.indices)
    starts = in_order.offsets.to_numpy()
    if tally is not None:
        is_item = ~np.repeat(is_text, np.diff(offsets))
        tally["split_items"] += int((is_item & (np.diff(starts) > 1)).sum())
    return Tokens(words, in_order.flatten().to_numpy(), np.diff(starts[offsets]))


def words_of(text: str, tokenizer: str | Rules) -> list[str]:
    tokens = tokenize(pa.array([text]), tokenizer)
    return tokens.words.take(tokens.indices).to_pylist()


class Names(NamedTuple):
    """Typed words or phrases, each in two forms."""

    whole: pa.Array  # respelled, and without a sentence's punctuation around it
    cut: pa.Array  # as the corpus's words, with spaces between
    is_changed: np.ndarray  # whether cutting lost a symbol of its name, as from C++ to c


def _padded(texts: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise("", pc.replace_substring(texts, " ", "  "), "", " ")


def names_of(typed: Sequence[str], rules: Rules) -> Names:
    texts = pa.array([text.encode(errors="replace").decode() for text in typed], pa.string())
    if rules.tokenizer == "none":
        return Names(texts, texts, np.zeros(len(texts), bool))
    cut = tokenize(texts, rules).spaced()
    if not rules.cuts_at_symbols or "".join(typed).isalnum():
        return Names(cut, cut, np.zeros(len(texts), bool))
    whole = _respelled(tokenize(texts, "whitespace").spaced(), rules)
    whole = pc.replace_substring_regex(_padded(whole), _AROUND_WORDS, " ")
    before, after = (
        sum(pc.count_substring_regex(form, symbols).to_numpy() for symbols in _OUTER_SYMBOLS)
        for form in (whole, _padded(cut))
    )
    return Names(tokenize(whole, "whitespace").spaced(), cut, np.greater(before, after))
