"""Find a typed word among a model's words."""

import difflib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from wordgauss.errors import UnknownWordError
from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.model_files import metadata_of

_SUGGESTED_FROM = 100_000  # the most frequent words; searching more takes seconds
_SCANNED_LOOKUPS = 50  # about as slow together as building the dictionary


class Vocabulary:
    def __init__(self, table: pa.Table) -> None:
        self._column, self._tokenizer = table["word"], metadata_of(table)["tokenizer"]
        self.counts: np.ndarray = table["count"].to_numpy()
        self._lookups = 0

    @cached_property
    def words(self) -> list[str]:
        return self._column.to_numpy().tolist()

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def normalised(self, typed: Sequence[str]) -> list[str | None]:
        """Each as the corpus would have had it, or None where that is not one word."""
        from wordgauss.text.tokenizers import tokenize

        if self._tokenizer == "none":
            return list(typed)
        # A typed word is already segmented, so Japanese needs only the normalisation.
        tokenizer = "whitespace" if self._tokenizer == "whitespace" else "unicode"
        texts = pa.array([word.encode(errors="replace").decode() for word in typed], pa.string())
        words, indices, lengths = tokenize(texts, tokenizer)
        found, ends = words.take(indices).to_pylist(), lengths.cumsum()
        return [found[end - 1] if n == 1 else None for end, n in zip(ends, lengths, strict=True)]

    def _row_of(self, word: str) -> int | None:
        self._lookups += 1
        if self._lookups > _SCANNED_LOOKUPS:
            return self.rows.get(word)
        row = self._column.cast(pa.binary()).index(word.encode(errors="surrogatepass")).as_py()
        return None if row < 0 else row

    def find(self, word: str) -> int | None:
        row = self._row_of(word)
        return row if row is not None else self._row_of(self.normalised([word])[0] or "")

    def at(self, rows: np.ndarray) -> list[str]:
        return self._column.take(rows).to_pylist()

    def row(self, word: str) -> int:
        row = self.find(word)
        if row is None:
            near = difflib.get_close_matches(
                word.lower()[:200], self.words[:_SUGGESTED_FROM], 3, 0.7
            )
            raise UnknownWordError(word, near)
        return row

    @cached_property
    def _caseless_rows(self) -> dict[str, int]:
        return {word.lower(): row for row, word in reversed(list(enumerate(self.words)))}

    def find_in_any_case(self, typed: Sequence[str]) -> np.ndarray:
        """The row of each word's most frequent spelling, or NO_WORD."""
        found = [
            self._caseless_rows.get((word or "").lower(), NO_WORD)
            for word in self.normalised(typed)
        ]
        return np.array(found, np.int64)

    def encode(self, lines: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Running text, or lists of tokens, as rows or NO_WORD; and the words in each line."""
        from wordgauss.text.readers.columns import as_text
        from wordgauss.text.tokenizers import tokenize_units

        units = [as_text(line, "a text") or "" for line in lines]
        words, indices, lengths = tokenize_units(units, self._tokenizer)
        rows = np.array([self.rows.get(word, NO_WORD) for word in words.to_pylist()], np.int32)
        return rows[indices], lengths
