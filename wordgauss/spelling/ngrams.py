"""Words as bags of character n-grams."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack

SHORTEST, LONGEST = 4, 6  # a mark at each end of the word counts, and may make one of 3
COMMON = 200  # an n-gram in more words than this counts for less
_MARK = "\x02"
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_MOST_BITS, _BLOCK_WORDS = 24, 2**16


def _counted(words: Sequence[str], bits: int) -> csr_array:
    text = "".join(f"{_MARK}{word}{_MARK}" for word in words).encode("utf-32-le", "replace")
    letters = np.frombuffer(text, "<u4")
    sizes = np.array([len(word) + 2 for word in words], np.int64)
    owner = np.repeat(np.arange(len(words), dtype=np.int32), sizes)
    left = sizes.cumsum()[owner] - np.arange(len(owner))  # letters from here to the word's end
    is_first = left == sizes[owner]
    hashes, table = np.zeros(len(letters), np.uint64), []
    for n in range(1, LONGEST + 1):
        hashes = (hashes ^ (hashes >> 29) ^ np.roll(letters, 1 - n)) * _MULTIPLIER
        if n >= SHORTEST - 1:
            is_gram = (left >= n) & ((n >= SHORTEST) | is_first | (left == n))
            table.append(np.where(is_gram, (hashes >> (64 - bits)).astype(np.int32), -1))
    grams = np.stack(table, 1)
    starts = np.append(0, (grams >= 0).sum(1).cumsum()[sizes.cumsum() - 1]).astype(np.int32)
    return csr_array(
        (np.ones(starts[-1], np.float32), grams[grams >= 0], starts), (len(words), 2**bits)
    )


class Ngrams:
    """A vocabulary's n-grams. They are hashed, so that their number is bounded."""

    def __init__(self, words: Sequence[str]) -> None:
        self._bits = min((256 * len(words)).bit_length(), _MOST_BITS)
        counted = self._count(words)
        is_seen = np.zeros(2**self._bits, bool)
        is_seen[counted.indices] = True
        self._seen = np.flatnonzero(is_seen)
        columns = (is_seen.cumsum(dtype=np.int32) - 1)[counted.indices]
        self.holders = np.bincount(columns, minlength=len(self._seen))
        self.matrix = self._weighted(counted, columns, 1)  # a row a word, of length up to 1

    def _count(self, words: Sequence[str]) -> csr_array:
        starts = range(0, len(words), _BLOCK_WORDS)
        return vstack([_counted(words[at : at + _BLOCK_WORDS], self._bits) for at in starts], "csr")

    def _weighted(
        self, counted: csr_array, columns: np.ndarray, kept: np.ndarray | int
    ) -> csr_array:
        sizes = np.diff(counted.indptr)
        weights = ((1 + self.holders / COMMON) ** -0.5).astype(np.float32)[columns]
        weights *= kept * np.repeat(sizes.clip(1).astype(np.float32) ** -0.5, sizes)
        return csr_array((weights, columns, counted.indptr), (len(sizes), len(self._seen)))

    @cached_property
    def _by_ngram(self) -> csr_array:
        return self.matrix.T.tocsr()

    def likeness(self, words: Sequence[str]) -> csr_array:
        """[words, vocabulary]: how much spelling any strings share with each known word."""
        counted = self._count(words)
        columns = np.searchsorted(self._seen, counted.indices).clip(max=len(self._seen) - 1)
        return (
            self._weighted(counted, columns, self._seen[columns] == counted.indices)
            @ self._by_ngram
        )
