"""Find a typed word among a model's words."""

import difflib
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from wordgauss.dataset import NO_WORD
from wordgauss.errors import UnknownWordError

_SUGGESTED_FROM = 100_000  # the most frequent words; searching more takes seconds


class Vocabulary:
    def __init__(self, table: pa.Table, tokenizer: str) -> None:
        self._column, self._tokenizer = table["word"], tokenizer
        self.counts: np.ndarray = table["count"].to_numpy()

    @cached_property
    def words(self) -> list[str]:
        return self._column.to_numpy().tolist()

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def normalised(self, typed: Sequence[str]) -> list[str | None]:
        """Each as the corpus would have had it, or None where that is not one word."""
        from wordgauss.tokenizers import tokenize

        # A typed word is already segmented, so Japanese needs only the normalisation.
        tokenizer = "whitespace" if self._tokenizer == "whitespace" else "unicode"
        texts = pa.array([word.encode(errors="replace").decode() for word in typed], pa.string())
        words, indices, lengths = tokenize(texts, tokenizer)
        found, ends = words.take(indices).to_pylist(), lengths.cumsum()
        return [found[end - 1] if n == 1 else None for end, n in zip(ends, lengths, strict=True)]

    def find(self, word: str) -> int | None:
        row = self.rows.get(word)
        return row if row is not None else self.rows.get(self.normalised([word])[0] or "")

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

    def encode(self, lines: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Running text as rows or NO_WORD, and the number of words in each line."""
        from wordgauss.tokenizers import tokenize

        words, indices, lengths = tokenize(pa.array(lines, pa.large_string()), self._tokenizer)
        rows = np.array([self.rows.get(word, NO_WORD) for word in words.to_pylist()], np.int32)
        return rows[indices], lengths
