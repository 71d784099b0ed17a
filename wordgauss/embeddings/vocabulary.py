"""Find a typed word, or the words of a text, among a model's words.

Arrow's compute functions are slow to import, and a word that is typed as it is stored needs none.
So the methods import what uses them for themselves.
"""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import numpy as np
import pyarrow as pa

from wordgauss.embeddings.distributions import Distributions, Entry
from wordgauss.errors import UnknownWordError, WordgaussError
from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.model_files import metadata_of, word_column
from wordgauss.frameworks import refuse_as_question

if TYPE_CHECKING:
    from wordgauss.text.phrases import Phrases
    from wordgauss.text.tokenizers import Rules, Tokens, Unit

_SCANNED_LOOKUPS = 50  # scans of the column that are about as slow as building a dictionary

# Near spellings for an unknown word. None of these was tuned.
_SUGGESTIONS = 3  # as many as fit a line
_LEAST_LIKENESS = 0.7  # difflib's ratio: more suggestions against apter ones
_SUGGESTED_FROM = 100_000  # the most frequent words; searching more takes seconds
_COMPARED_CHARACTERS = 200  # difflib's time grows with the length

_SENSE_NAME = re.compile(r"(?P<word>.+)#(?P<sense>[0-9]{1,3})", re.DOTALL)

Word = str | int | np.integer


def is_integer(key: object) -> TypeGuard[int | np.integer]:
    return isinstance(key, int | np.integer) and not isinstance(key, bool)


class _Name(NamedTuple):
    """A typed word, normalised in two ways."""

    whole: str  # respelled, and without a sentence's punctuation around it
    cut: str  # as the corpus's words, with spaces between
    loses_symbol: bool  # whether cutting changes what it names, as from C++ to c


class Vocabulary:
    def __init__(self, table: pa.Table) -> None:
        self.counts: np.ndarray = table["count"].to_numpy()
        self._table = table
        self._column = table["word"]
        self._metadata = metadata_of(table)
        self._lookups = 0

    def __len__(self) -> int:
        return len(self.counts)

    def __contains__(self, word: object) -> bool:
        if self.has_integer_items and is_integer(word):
            word = str(word)
        return isinstance(word, str) and self.find(word) is not None

    @property
    def has_integer_items(self) -> bool:
        """Whether the model learned from whole numbers, such as products' ids."""
        return self._metadata.get("integer_items", False)

    @property
    def _is_imported(self) -> bool:
        """Whether these are another tool's vectors, whose text was cut by rules unknown."""
        return self._metadata.get("model") == "vectors"

    @cached_property
    def total_count(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def words(self) -> list[str]:
        return self._column.to_numpy().tolist()

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    @cached_property
    def rules(self) -> "Rules":
        """How the corpus's text became words."""
        from wordgauss.text.tokenizers import Rules

        return Rules.of(self._metadata)

    def at(self, rows: np.ndarray) -> list[str]:
        """The words at some rows."""
        return self._column.take(rows).to_pylist()

    def names_of(self, entries: Sequence[Entry]) -> list[str]:
        """The stored spelling of each entry's word, with the number of a sense after it."""
        words = self.at(np.array([entry.row for entry in entries], np.int64))
        return [
            word if entry.sense is None else f"{word}#{entry.sense}"
            for word, entry in zip(words, entries, strict=True)
        ]

    def name_column(self, entries: Sequence[Entry]) -> pa.ChunkedArray:
        """`names_of`, as a table's column."""
        return pa.chunked_array([word_column(pa.array(self.names_of(entries), pa.large_string()))])

    def limit(self, restrict_vocab: int | None) -> int:
        """How many of the first rows a search looks at. As in gensim, 0 stands for all."""
        if not restrict_vocab:
            return len(self)
        return min(max(restrict_vocab, 0), len(self))

    # The spellings of a typed word

    def _names(self, typed: Sequence[str], rules: "Rules | None" = None) -> list[_Name]:
        from wordgauss.text.tokenizers import names_of

        whole, cut, loses_symbol = names_of(typed, rules or self.rules.unsegmented())
        return list(map(_Name, whole.to_pylist(), cut.to_pylist(), loses_symbol.tolist()))

    def normalised(self, typed: Sequence[str]) -> list[str | None]:
        """Each string as the corpus would have had it, known or not; None if it is not one word.

        A phrase counts as one word in a model that has any. A name that would lose a symbol, as
        C++ would, keeps it: it must not become another word.
        """
        takes_spaces = self.rules.phrases or self.rules.tokenizer == "none"
        found: list[str | None] = []
        for name in self._names(typed):
            word = name.whole if name.loses_symbol else name.cut
            is_one_word = word != "" and (takes_spaces or " " not in word)
            found.append(word if is_one_word else None)
        return found

    def _spellings(self, name: _Name) -> Iterator[str]:
        """The stored words that a typed one may stand for, the closest first."""
        from wordgauss.text.items import tidied
        from wordgauss.text.segmenters import SEGMENTERS

        forms = [name.whole]
        if self.rules.tokenizer == "none":
            forms.append(tidied(name.whole.strip()))
        if not name.loses_symbol and name.cut != name.whole:
            forms.append(name.cut)
        for form in forms:
            yield form
            if self._is_imported:
                yield form.replace(" ", "_")
            elif self.rules.phrases:
                yield form.replace("_", " ")
                if self.rules.tokenizer in SEGMENTERS:  # such a phrase is typed without spaces
                    yield self._unspaced_phrases.get(form.replace(" ", ""), form)

    @cached_property
    def _phrase_names(self) -> pa.Array:
        from wordgauss.text.phrases import phrases_among

        return word_column(phrases_among(self._column))

    @cached_property
    def _unspaced_phrases(self) -> dict[str, str]:
        """The most frequent phrase for each run of letters."""
        return {name.replace(" ", ""): name for name in reversed(self._phrase_names.to_pylist())}

    # From a typed word to its row

    def word(self, key: Word) -> str:
        """A key as a string. An integer is an item if the model has such, and else a row."""
        if isinstance(key, str):
            return key
        if not is_integer(key):
            refuse_as_question(key)
            raise WordgaussError(f"a word is a string or a whole number, not {type(key).__name__}")
        if self.has_integer_items:
            return str(key)
        if not 0 <= key < len(self):
            raise KeyError(key)
        return self._column[int(key)].as_py()

    def _stored_row(self, word: str) -> int | None:
        """The row of exactly this spelling. A few queries are answered without a dictionary."""
        self._lookups += 1
        if self._lookups > _SCANNED_LOOKUPS:
            return self.rows.get(word)
        # As bytes, since a typed word may not be valid UTF-8.
        binary = pa.large_binary() if self._column.type == pa.large_string() else pa.binary()
        row = self._column.cast(binary).index(word.encode(errors="surrogatepass")).as_py()
        return None if row < 0 else row

    def _word_row(self, word: str) -> int | None:
        """The row of a word as it is typed, or else as it is normalised."""
        row = self._stored_row(word)
        if row is not None:
            return row
        if self.has_integer_items and word.lstrip("-").isdecimal():  # -17 is not 17
            return None
        [name] = self._names([word])
        if _SENSE_NAME.fullmatch(word):  # or "java#1" would be taken for the phrase "java 1"
            return self._stored_row(name.whole)
        for spelling in self._spellings(name):
            row = self._stored_row(spelling)
            if row is not None:
                return row
        return None

    @cached_property
    def _distributions(self) -> Distributions:
        return Distributions(self._table)

    def _senses_at(self, row: int) -> list[Entry]:
        return self._distributions.senses_of(Entry(row))

    def _named_sense(self, word: str) -> Entry | None:
        """For a string such as "java#1", of a known word: the sense, whether or not it has it."""
        parts = _SENSE_NAME.fullmatch(word)
        if parts is None:
            return None
        row = self._word_row(parts["word"])
        return None if row is None else Entry(row, int(parts["sense"]))

    def find_entry(self, word: str) -> Entry | None:
        """The word or the sense that a string names. A stored word comes before a sense."""
        row = self._word_row(word)
        if row is not None:
            return Entry(row)
        sense = self._named_sense(word)
        if sense is not None and sense in self._senses_at(sense.row):
            return sense
        return None

    def find(self, word: str) -> int | None:
        """The row of a typed word, or of a sense's word; None if there is none."""
        entry = self.find_entry(word)
        return None if entry is None else entry.row

    def _unknown(self, word: str) -> UnknownWordError:
        """The error for a word that the model lacks, with the reason or with near spellings."""
        from wordgauss.text.emoji import EMOJI

        if sense := self._named_sense(word):
            senses = self.names_of(self._senses_at(sense.row))
            return UnknownWordError(word, senses, f"that word's senses are {', '.join(senses)}")
        [name] = self._names([word])
        if name.loses_symbol and self._stored_row(name.cut) is not None:
            remedy = "--keep-symbols or --tokenizer whitespace keeps them in a new dataset"
            why = f"{name.cut!r} is, without its symbols; {remedy}"
            return UnknownWordError(word, [name.cut], why)
        if not self._is_imported:
            if not name.cut and EMOJI.fullmatch(word):
                return UnknownWordError(word, [], "emoji are words only with --keep-emoji")
            if " " in name.cut and self.rules.tokenizer != "none" and not self.rules.phrases:
                return UnknownWordError(word, [], "it is several words, which only --phrases joins")

        typed = word.lower()[:_COMPARED_CHARACTERS]
        frequent = self._column[:_SUGGESTED_FROM].to_numpy().tolist()
        near = difflib.get_close_matches(typed, frequent, _SUGGESTIONS, _LEAST_LIKENESS)
        return UnknownWordError(word, near)

    def entry(self, key: Word) -> Entry:
        """The word or the sense that a key names. An unknown one raises UnknownWordError."""
        word = self.word(key)
        entry = self.find_entry(word)
        if entry is None:
            raise self._unknown(word)
        return entry

    def entry_or_row(self, key: Word) -> Entry:
        """`entry`, without looking up the word of an integer that is a row."""
        if is_integer(key):
            return Entry(self.index(key))
        return self.entry(key)

    def row(self, key: Word) -> int:
        """The row of a typed word, or of a sense's word."""
        return self.entry(key).row

    def rows_of(self, words: Iterable[Word]) -> np.ndarray:
        return np.array([self.row(word) for word in words], np.int64)

    def index(self, key: Word, default: int | None = None) -> int:
        """gensim's `get_index`: a word's row, a row itself, or else `default` if there is one."""
        if is_integer(key) and not self.has_integer_items:
            if 0 <= key < len(self):
                return int(key)
            if default is None:
                raise KeyError(key)
            return default
        if default is not None and self.word(key) not in self:
            return default
        return self.row(key)

    @cached_property
    def _caseless_rows(self) -> dict[str, int]:
        """The row of the most frequent spelling of each lower-cased word."""
        return {self.words[row].lower(): row for row in reversed(range(len(self)))}

    def find_in_any_case(self, typed: Sequence[str]) -> np.ndarray:
        """The row of each word's most frequent spelling, or NO_WORD."""
        rows = np.full(len(typed), NO_WORD, np.int64)
        for place, name in enumerate(self._names(typed)):
            for spelling in map(str.lower, self._spellings(name)):
                if spelling in self._caseless_rows:
                    rows[place] = self._caseless_rows[spelling]
                    break
        return rows

    # From texts to their words

    @cached_property
    def _phrases(self) -> "Phrases":
        from wordgauss.text.phrases import Phrases

        return Phrases(self._phrase_names)

    def _stored_form(self, word: str) -> str | None:
        """How another tool stored a word: as it is, with underscores, or else in lower case."""
        joined = word.replace(" ", "_")
        forms = (word, joined, word.lower(), joined.lower())
        return next((form for form in forms if form in self.rows), None)

    def _stored_or_cut(self, pieces: pa.Array) -> list["Unit"]:
        """For each piece between spaces: the one word that another tool stored, or its words."""
        from wordgauss.text.tokenizers import tokenize

        # Vectors with capitals keep the case of a text. Its punctuation still has to come off.
        rules = replace(self.rules, tokenizer="unicode", case=self.rules.letter_case)
        typed = pieces.to_pylist()
        with_symbols = [piece for piece in typed if not piece.isalnum() and piece not in self.rows]
        names = dict(zip(with_symbols, self._names(with_symbols, rules), strict=True))
        cuts = tokenize(pieces, rules).spaced().to_pylist()

        found: list[Unit] = []
        for piece, cut in zip(typed, cuts, strict=True):
            stored = self._stored_form(piece)
            if stored is None and piece in names:
                stored = self._stored_form(names[piece].whole)
            if stored is None:
                found.append([self._stored_form(word) or word for word in cut.split()])
            else:
                found.append([stored])
        return found

    def _stored_or_tidied(self, items: pa.Array) -> list["Unit"]:
        """Each item as it is if the model has it so, and else as a table's reader stores it."""
        from wordgauss.text.items import tidied

        typed = items.to_pylist()
        return [[item if item in self.rows else tidied(item.strip())] for item in typed]

    def tokens(self, lines: Sequence[Any]) -> "Tokens":
        """Running text, or lists of tokens, cut and joined as the corpus was."""
        from wordgauss.text.readers.columns import as_text
        from wordgauss.text.tokenizers import tokenize_units

        units = [as_text(line, "a text") or "" for line in lines]
        try:
            tokens = tokenize_units(units, "none" if self._is_imported else self.rules)
        except UnicodeError as error:  # half of a surrogate pair, as a cut emoji leaves
            raise WordgaussError(f"a text is not valid Unicode: {error}") from None
        if self._is_imported:
            return tokens.expanded(tokenize_units(self._stored_or_cut(tokens.words), "none"))
        if self.rules.tokenizer == "none":
            tokens = tokens.expanded(tokenize_units(self._stored_or_tidied(tokens.words), "none"))
        return self._phrases.joined(tokens) if self.rules.phrases else tokens

    def exactly(self, words: pa.Array) -> np.ndarray:
        """The row of each word as it is spelled, or NO_WORD."""
        rows = self.rows
        return np.array([rows.get(word, NO_WORD) for word in words.to_pylist()], np.int32)

    def encode(self, lines: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """The lines' tokens as rows or NO_WORD, and the number in each line."""
        words, indices, lengths = self.tokens(lines)
        return self.exactly(words)[indices], lengths
