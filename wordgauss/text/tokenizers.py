"""Text to words: the same rules for a corpus and for a typed query.

Text is first cut at white space, into *pieces*. A tokenizer then works on each distinct piece only
once, which is what makes Unicode-exact rules cheap. It respells the piece, and puts spaces where
its words end.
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
# The %s takes further characters that do not separate.
_BETWEEN_WORDS = r"(^|[^\pL\pM\pN\x{200C}\x{200D}%s])[^\pL\pN]*"
# Unicode's white space beyond ASCII's, and two of no width, which separate too.
_RARE_SPACE = r"[\x1c-\x1f\x85\pZ\x{200B}\x{FEFF}]"

# A *term* is a word that may keep its symbols, such as c++, at&t or #tag.
_LETTER = "A-Za-zÀ-ÖØ-öø-ʯΆΈ-ҁҊ-\u052f\u1e00-\u1fbc"  # Latin, Greek and Cyrillic
_RUN = rf"[{_LETTER}\d][{_LETTER}\d\u0300-\u036f]*"
_TERM = re.compile(
    rf"(?:(?<![{_LETTER}\d.)\]\"'”’\u0e00-\u0eff])\.(?=[{_LETTER}])"  # .net, but not so...then
    rf"|(?<![{_LETTER}\d])[#@$](?=[{_LETTER}]))?"
    rf"{_RUN}(?:[.&_]{_RUN})*"
    rf"(?:\+\+\d*|[+#](?![{_LETTER}\d]))?"  # c++11 and c#, but not a+b
)
_TERM_SYMBOL = r"[#@$&_+]|\.[\pL\pN]"  # a quick test for a piece that may hold a term

# What a sentence puts around a word. Any other symbol that touches one is part of its name.
_QUOTES = r"""\p{Ps}\p{Pe}\p{Pi}\p{Pf}"'"""
_AROUND_WORDS = rf" [{_QUOTES}¿¡]+|[{_QUOTES}.,;:!?。、،؛؟।॥։።]+ "
_LEADING_SYMBOLS = r" [^\pL\pN ]+[\pL\pN]"
_TRAILING_SYMBOLS = r"[\pL\pM\pN][^\pL\pM\pN\x{200C}\x{200D} ]+ "

Unit = str | list[str]  # a line: text, or a list of items


@dataclass(frozen=True)
class Rules:
    """All that decides how a text becomes words. Datasets and models keep theirs."""

    tokenizer: str = "unicode"
    case: str | None = None
    keep_symbols: bool = False
    terms: Sequence[str] = ()  # words that keep their symbols even without `keep_symbols`
    phrases: bool = False  # whether a word with spaces stands for those words in a row
    spelling: int = spelling.VERSION
    keep_emoji: bool = False

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Self:
        """Reads the rules from a dataset's record of them, or from a model's metadata."""
        stored = {field.name: record[field.name] for field in fields(cls) if field.name in record}
        # A record without a spelling has the oldest one that its kind of model can have.
        is_from_other_tool = record.get("model") == "vectors"
        stored.setdefault("spelling", 2 if is_from_other_tool else 1)
        return cls(**stored)

    def record(self) -> dict[str, Any]:
        """Returns the rules as they are stored."""
        record = asdict(self)
        record["terms"] = sorted(self.terms)
        if not self.keep_emoji:  # stored datasets hold digests of records without this key
            del record["keep_emoji"]
        return record

    @property
    def cuts_at_symbols(self) -> bool:
        return self.tokenizer not in ("whitespace", "none")

    @property
    def letter_case(self) -> str:
        """The `case`, or the tokenizer's default."""
        if self.case:
            return self.case
        return "lower" if self.cuts_at_symbols else "keep"

    def unsegmented(self) -> Self:
        """Returns the rules for words that are typed one at a time, which need no segmenter."""
        if self.tokenizer in SEGMENTERS:
            return replace(self, tokenizer="unicode")
        return self

    @cached_property
    def _terms(self) -> frozenset[str]:
        return frozenset(self.terms)

    def keeps(self, term: str) -> bool:
        """Tells whether the term has symbols that stay in it."""
        if self.keep_symbols:
            return not term.isalnum()
        return term in self._terms


class Tokens(NamedTuple):
    """Lines of words. Word i is `words[indices[i]]`, and line n has `line_lengths[n]` of them."""

    words: pa.Array  # [distinct words]
    indices: np.ndarray  # [tokens]
    line_lengths: np.ndarray  # [lines]

    @classmethod
    def of_lists(cls, lists: pa.Array) -> "Tokens":
        """Encodes an Arrow array that has a list of strings for each line."""
        encoded = lists.flatten().dictionary_encode()
        line_lengths = np.diff(lists.offsets.to_numpy())
        return cls(encoded.dictionary, encoded.indices.to_numpy(), line_lengths)

    @property
    def offsets(self) -> np.ndarray:
        """Where each line starts among the tokens, and where the last one ends: [lines + 1]."""
        return np.append(0, self.line_lengths.cumsum())

    def expanded(self, inner: "Tokens") -> "Tokens":
        """Replaces each word by its own line of `inner`, which has one for each distinct word."""
        if (inner.line_lengths == 1).all():  # as in text that is already cut into words
            return Tokens(inner.words, inner.indices.take(self.indices), self.line_lengths)
        of_each_word = pa.LargeListArray.from_arrays(inner.offsets, inner.indices)
        of_each_token = of_each_word.take(self.indices)
        line_starts = of_each_token.offsets.to_numpy()[self.offsets]
        return Tokens(inner.words, of_each_token.flatten().to_numpy(), np.diff(line_starts))

    def spaced(self) -> pa.Array:
        """Returns each line's words, with spaces between."""
        lines = pa.ListArray.from_arrays(self.offsets, self.words.take(self.indices))
        return pc.binary_join(lines, " ")


def _rules(tokenizer: str | Rules) -> Rules:
    return Rules(tokenizer) if isinstance(tokenizer, str) else tokenizer


def _respelled(pieces: pa.Array, rules: Rules) -> pa.Array:
    if not rules.cuts_at_symbols and rules.letter_case == "keep":
        return pieces
    return spelling.respelled(pieces, rules.letter_case, rules.spelling, rules.cuts_at_symbols)


def _cut(pieces: pa.Array, rules: Rules) -> pa.Array:
    """Puts spaces between each piece's words, and in place of its symbols."""
    if rules.tokenizer in SEGMENTERS:
        pieces = pa.array(map(segmenter(rules.tokenizer), pieces.to_pylist()), pa.string())
    kept_marks = marks.KEPT if rules.spelling > 2 else ""
    may_need_cut = pc.invert(pc.ascii_is_alnum(pieces))  # the pattern is slow, and most do not
    cut = pc.replace_substring_regex(pieces.filter(may_need_cut), _BETWEEN_WORDS % kept_marks, " ")
    return pc.replace_with_mask(pieces, may_need_cut, cut)


def _around_terms(piece: str, rules: Rules) -> list[str]:
    """Splits a piece into other text and kept terms, in turn."""
    parts = []
    done = 0
    for term in _TERM.finditer(piece):
        if rules.keeps(term[0]):
            parts += [piece[done : term.start()], term[0]]
            done = term.end()
    return [*parts, piece[done:]]


def _around_emoji(piece: str) -> list[str]:
    """Splits a piece into other text and emoji, in turn."""
    parts = EMOJI.split(piece)
    parts[1::2] = map(as_word, parts[1::2])
    return parts


def _sparing(
    pieces: pa.Array,
    may_hold_spared: pa.Array,
    split: Callable[[str], list[str]],
    change: Callable[[pa.Array], pa.Array],
) -> pa.Array:
    """Applies `change` to the pieces, except for some words in them, which get spaces around.

    `split` gives a piece's text to change and its words to spare, in turn. It is slow, so it sees
    only the pieces that `may_hold_spared` marks.
    """
    split_pieces = list(map(split, pieces.filter(may_hold_spared).to_pylist()))
    unspared = pa.array(chain.from_iterable(parts[::2] for parts in split_pieces), pa.string())
    changed = iter(change(unspared).to_pylist())
    rejoined = []
    for parts in split_pieces:
        parts[::2] = [next(changed) for _ in parts[::2]]
        rejoined.append(" ".join(parts))
    other_pieces = change(pc.if_else(may_hold_spared, "", pieces))
    return pc.replace_with_mask(other_pieces, may_hold_spared, pa.array(rejoined, pa.string()))


def _cut_sparing_terms(pieces: pa.Array, rules: Rules) -> pa.Array:
    if not (rules.keep_symbols or rules.terms):
        return _cut(pieces, rules)
    has_symbol = pc.match_substring_regex(pieces, _TERM_SYMBOL)
    split = partial(_around_terms, rules=rules)
    return _sparing(pieces, has_symbol, split, partial(_cut, rules=rules))


def _respelled_and_cut(pieces: pa.Array, rules: Rules) -> tuple[pa.Array, pa.Array]:
    """Returns the pieces respelled, and then also with spaces between their words."""
    respell = partial(_respelled, rules=rules)
    if not rules.cuts_at_symbols:
        whole = respell(pieces)
        return whole, whole
    if not rules.keep_emoji:
        whole = respell(pieces)
        return whole, _cut_sparing_terms(whole, rules)

    def respell_and_cut(texts: pa.Array) -> pa.Array:
        return _cut_sparing_terms(respell(texts), rules)

    sparing_emoji = partial(_sparing, pieces, may_hold_emoji(pieces), _around_emoji)
    return sparing_emoji(respell), sparing_emoji(respell_and_cut)


def _visible_characters(texts: pa.Array) -> np.ndarray:
    return pc.subtract(pc.utf8_length(texts), pc.count_substring(texts, " ")).to_numpy()


def _left_out(whole: pa.Array, cut: pa.Array, times: np.ndarray, rules: Rules) -> Counter[str]:
    """Counts the emoji and other marks that cutting took from pieces that occur so many `times`."""
    lost = _visible_characters(whole) - _visible_characters(cut)  # [distinct pieces]
    counts = Counter[str]()
    if not rules.keep_emoji:
        rows = np.flatnonzero(np.asarray(may_hold_emoji(whole)) & (lost > 0))
        for row, piece in zip(rows, whole.take(rows).to_pylist(), strict=True):
            # A keycap stays, as its digit.
            gone = [emoji for emoji in EMOJI.findall(piece) if not emoji[0].isdigit()]
            counts["emoji"] += len(gone) * int(times[row])
            lost[row] -= sum(map(len, gone))
    counts["marks"] = int(lost.clip(0) @ times)
    return counts


def _split_at_spaces(texts: pa.Array) -> Tokens:
    parts = pc.ascii_split_whitespace(texts)  # a space at either end gives an empty part
    is_word = pc.binary_length(parts.flatten()).to_numpy() > 0  # [parts]
    words = parts.flatten().filter(is_word).dictionary_encode()
    words_before = np.append(0, is_word.cumsum())  # [parts + 1]
    line_lengths = np.diff(words_before[parts.offsets.to_numpy()])
    return Tokens(words.dictionary, words.indices.to_numpy(), line_lengths)


def _pieces(lines: pa.Array) -> Tokens:
    """Cuts lines at ASCII's white space, which is fast, and their distinct pieces at any other."""
    pieces = Tokens.of_lists(pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines)))
    has_space = pc.match_substring_regex(pieces.words, _RARE_SPACE)
    if not pc.any(has_space).as_py():
        return pieces
    respaced = pc.replace_substring_regex(pieces.words.filter(has_space), _RARE_SPACE, " ")
    spaced = pc.replace_with_mask(pieces.words, has_space, respaced)
    return pieces.expanded(Tokens.of_lists(pc.ascii_split_whitespace(spaced)))


def tokenize(
    lines: pa.Array,
    tokenizer: str | Rules,
    tally: Counter[str] | None = None,
    repeats: np.ndarray | None = None,
) -> Tokens:
    """Cuts lines of text into words.

    `tally` counts the marks and emoji that are left out. With `repeats`, each line counts so
    many times there.
    """
    rules = _rules(tokenizer)
    pieces = _pieces(lines.fill_null(""))
    if len(pieces.indices) == 0:
        return Tokens(pa.array([], pa.string()), np.empty(0, np.int32), np.zeros(len(lines), int))

    whole, cut = _respelled_and_cut(pieces.words.cast(pa.string()), rules)
    if tally is not None and rules.cuts_at_symbols:
        weights = None if repeats is None else repeats.repeat(pieces.line_lengths)
        tally += _left_out(whole, cut, np.bincount(pieces.indices, weights), rules)
    return pieces.expanded(_split_at_spaces(cut))


def _items(lists: list[list[str]]) -> Tokens:
    return Tokens.of_lists(pa.array(lists, pa.large_list(pa.string())))


def tokenize_units(
    units: Sequence[Unit], tokenizer: str | Rules, tally: Counter[str] | None = None
) -> Tokens:
    """Cuts lines, each of which is a text or a list of items, into words.

    Only the tokenizer none keeps each item whole; it cuts a text at white space. `tally` also
    counts the items that another tokenizer makes into several words.
    """
    rules = _rules(tokenizer)
    if rules.tokenizer == "none":
        return _items([unit.split() if isinstance(unit, str) else unit for unit in units])
    is_text = [isinstance(unit, str) for unit in units]
    if all(is_text):
        return tokenize(pa.array(units, pa.large_string()), rules, tally)

    # A text is taken as a list of one item, and each distinct item is tokenized once.
    items = _items([[unit] if isinstance(unit, str) else unit for unit in units])
    words_of_items = tokenize(items.words, rules, tally, repeats=np.bincount(items.indices))
    if tally is not None:
        is_from_list = ~np.repeat(is_text, items.line_lengths)  # [items]
        is_split = words_of_items.line_lengths[items.indices] > 1  # [items]
        tally["split_items"] += int((is_from_list & is_split).sum())
    return items.expanded(words_of_items)


def words_of(text: str, tokenizer: str | Rules) -> list[str]:
    """Returns the words of one text."""
    tokens = tokenize(pa.array([text]), tokenizer)
    return tokens.words.take(tokens.indices).to_pylist()


class Names(NamedTuple):
    """Typed words or phrases, each in two forms."""

    whole: pa.Array  # respelled, and without a sentence's punctuation around it
    cut: pa.Array  # as the corpus's words, with spaces between
    is_changed: np.ndarray  # whether cutting lost a symbol of its name, as from C++ to c


def _padded(texts: pa.Array) -> pa.Array:
    """Gives every word a space of its own on each side, for patterns to find its ends by."""
    return pc.binary_join_element_wise("", pc.replace_substring(texts, " ", "  "), "", " ")


def _outer_symbols(padded: pa.Array) -> np.ndarray:
    """Counts, in each text, the ends of words that are symbols."""
    leading = pc.count_substring_regex(padded, _LEADING_SYMBOLS).to_numpy()
    trailing = pc.count_substring_regex(padded, _TRAILING_SYMBOLS).to_numpy()
    return leading + trailing


def names_of(typed: Sequence[str], rules: Rules) -> Names:
    """Returns the forms in which to look for typed words or phrases in a vocabulary."""
    # Arrow refuses a lone surrogate, so it becomes a question mark.
    texts = pa.array([text.encode(errors="replace").decode() for text in typed], pa.string())
    none_changed = np.zeros(len(texts), bool)
    if rules.tokenizer == "none":
        return Names(texts, texts, none_changed)
    cut = tokenize(texts, rules).spaced()
    if not rules.cuts_at_symbols or "".join(typed).isalnum():
        return Names(cut, cut, none_changed)

    evenly_spaced = tokenize(texts, "whitespace").spaced()
    respelled, _ = _respelled_and_cut(evenly_spaced, rules.unsegmented())
    whole = pc.replace_substring_regex(_padded(respelled), _AROUND_WORDS, " ")
    is_changed = _outer_symbols(whole) > _outer_symbols(_padded(cut))
    return Names(tokenize(whole, "whitespace").spaced(), cut, is_changed)
