"""Text to words: the same rules for a corpus and for a typed query.

Text is first cut at white space. A tokenizer then works on each distinct piece only once,
which is what makes Unicode-exact rules cheap.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.text import marks, spelling
from wordgauss.text.emoji import EMOJI, as_word, may_hold_emoji
from wordgauss.text.segmenters import SEGMENTERS, segmenter

# A run of separators, with any combining marks or joiners that have no letter to sit on.
_BETWEEN_WORDS = r"(^|[^\pL\pM\pN\x{200C}\x{200D}%s])[^\pL\pN]*"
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
    keep_emoji: bool = False

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Self:
        """From a model's metadata. The first release did not load other tools' vectors."""
        stored = {field.name: record[field.name] for field in fields(cls) if field.name in record}
        stored.setdefault("spelling", 2 if record.get("model") == "vectors" else 1)
        return cls(**stored)

    def record(self) -> dict[str, Any]:
        """An earlier release's record, of which a dataset may hold a digest, stays as it was."""
        record = asdict(self) | {"terms": sorted(self.terms)}
        return {
            name: value for name, value in record.items() if self.keep_emoji or name != "keep_emoji"
        }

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

    def expanded(self, inner: "Tokens") -> "Tokens":
        """With each word replaced by its own line of `inner`."""
        lists = pa.LargeListArray.from_arrays(
            np.append(0, inner.line_lengths.cumsum()), inner.indices
        )
        in_order = lists.take(self.indices)
        starts = in_order.offsets.to_numpy()[np.append(0, self.line_lengths.cumsum())]
        return Tokens(inner.words, in_order.flatten().to_numpy(), np.diff(starts))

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
    return pc.replace_substring_regex(
        pieces, _BETWEEN_WORDS % (marks.KEPT * (rules.spelling > 2)), " "
    )


def _around_terms(piece: str, rules: Rules) -> list[str]:
    """Other text and kept terms in turn."""
    ends = [end for term in _TERM.finditer(piece) if rules.keeps(term[0]) for end in term.span()]
    return [piece[start:stop] for start, stop in zip([0, *ends], [*ends, None], strict=True)]


def _sparing(
    pieces: pa.Array,
    may_hold: pa.Array,
    turns_of: Callable[[str], list[str]],
    cut: Callable[[pa.Array], pa.Array],
) -> pa.Array:
    """`turns_of` gives a piece's text that is to be `cut`, and its words that are not, in turn."""
    turns = list(map(turns_of, pieces.filter(may_hold).to_pylist()))
    others = pa.array(chain.from_iterable(parts[::2] for parts in turns), pa.string())
    done = iter(cut(others).to_pylist())
    spared = [" ".join(p if n % 2 else next(done) for n, p in enumerate(parts)) for parts in turns]
    plain = cut(pc.if_else(may_hold, "", pieces))
    return pc.replace_with_mask(plain, may_hold, pa.array(spared, pa.string()))


def _cut_sparing_terms(pieces: pa.Array, rules: Rules) -> pa.Array:
    if not (rules.keep_symbols or rules.terms):
        return _cut(pieces, rules)
    has_symbol = pc.match_substring_regex(pieces, _TERM_SYMBOL)
    return _sparing(
        pieces, has_symbol, partial(_around_terms, rules=rules), partial(_cut, rules=rules)
    )


def _around_emoji(piece: str) -> list[str]:
    return [as_word(part) if n % 2 else part for n, part in enumerate(EMOJI.split(piece))]


def _characters(texts: pa.Array) -> np.ndarray:
    return pc.subtract(pc.utf8_length(texts), pc.count_substring(texts, " ")).to_numpy()


def _count_left_out(
    whole: pa.Array, spaced: pa.Array, times: np.ndarray, rules: Rules, tally: Counter[str]
) -> None:
    """Of distinct pieces before and after cutting, which occur so many `times`."""
    lost, found = _characters(whole) - _characters(spaced), Counter[str]()
    if not rules.keep_emoji:
        rows = np.flatnonzero(np.asarray(may_hold_emoji(whole)) & (lost > 0))
        for row, piece in zip(rows, whole.take(rows).to_pylist(), strict=True):
            gone = [own for own in EMOJI.findall(piece) if not own[0].isdigit()]  # a keycap stays
            found["emoji"] += len(gone) * int(times[row])
            lost[row] -= sum(map(len, gone))
    found["marks"] = int(lost.clip(0) @ times)
    tally += found


def _spaced(pieces: pa.Array, rules: Rules) -> tuple[pa.Array, pa.Array]:
    """Pieces without white space: respelled, and then as words with spaces between."""
    whole = partial(_respelled, rules=rules)
    if rules.keep_emoji and rules.cuts_at_symbols:
        around = partial(_sparing, pieces, may_hold_emoji(pieces), _around_emoji)
        return around(whole), around(lambda own: _cut_sparing_terms(whole(own), rules))
    pieces = whole(pieces)
    return pieces, _cut_sparing_terms(pieces, rules) if rules.cuts_at_symbols else pieces


def tokenize(
    lines: pa.Array,
    tokenizer: str | Rules,
    tally: Counter[str] | None = None,
    repeats: np.ndarray | None = None,
) -> Tokens:
    """`tally` counts what is left out. With `repeats`, each line stands for so many."""
    for space in _ZERO_WIDTH_SPACES:
        lines = pc.replace_substring(lines, space, " ")
    split, rules = pc.utf8_split_whitespace(lines.fill_null("")), _rules(tokenizer)
    pieces, sizes = split.flatten().dictionary_encode(), np.diff(split.offsets.to_numpy())
    if len(pieces) == 0:
        return Tokens(pa.array([], pa.string()), np.empty(0, np.int32), np.zeros(len(lines), int))

    whole, spaced = _spaced(pieces.dictionary.cast(pa.string()), rules)
    outer = Tokens(pieces.dictionary, pieces.indices.to_numpy(), sizes)
    if tally is not None and rules.cuts_at_symbols:
        times = np.bincount(outer.indices, None if repeats is None else repeats.repeat(sizes))
        _count_left_out(whole, spaced, times, rules, tally)
    parts = pc.ascii_split_whitespace(spaced)
    is_word = pc.binary_length(parts.flatten()).to_numpy() > 0
    words = parts.flatten().filter(is_word).dictionary_encode()
    lengths = np.diff(np.append(0, is_word.cumsum())[parts.offsets.to_numpy()])
    return outer.expanded(Tokens(words.dictionary, words.indices.to_numpy(), lengths))


def tokenize_units(
    units: Sequence[Unit], tokenizer: str | Rules, tally: Counter[str] | None = None
) -> Tokens:
    """Only the tokenizer none keeps each item of a list whole. It cuts text at white space.

    `tally` also counts the items that another tokenizer makes into several words.
    """
    rules, is_text = _rules(tokenizer), [isinstance(unit, str) for unit in units]
    if rules.tokenizer != "none" and all(is_text):
        return tokenize(pa.array(units, pa.large_string()), rules, tally)
    as_list = str.split if rules.tokenizer == "none" else lambda text: [text]
    lists = [as_list(unit) if isinstance(unit, str) else unit for unit in units]
    rows = pa.array(lists, pa.large_list(pa.string()))
    encoded = rows.flatten().dictionary_encode()
    items = Tokens(encoded.dictionary, encoded.indices.to_numpy(), np.diff(rows.offsets.to_numpy()))
    if rules.tokenizer == "none":
        return items
    inner = tokenize(items.words, rules, tally, np.bincount(items.indices))
    if tally is not None:
        is_item = ~np.repeat(is_text, items.line_lengths)
        tally["split_items"] += int((is_item & (inner.line_lengths[items.indices] > 1)).sum())
    return items.expanded(inner)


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
    whole = _spaced(tokenize(texts, "whitespace").spaced(), rules.unsegmented())[0]
    whole = pc.replace_substring_regex(_padded(whole), _AROUND_WORDS, " ")
    before, after = (
        sum(pc.count_substring_regex(form, symbols).to_numpy() for symbols in _OUTER_SYMBOLS)
        for form in (whole, _padded(cut))
    )
    return Names(tokenize(whole, "whitespace").spaced(), cut, np.greater(before, after))
