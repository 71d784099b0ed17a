"""A passage's *reading* of a word: the sum of the directions of the words around it there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wordgauss.formats.dataset import NO_WORD
from wordgauss.numerics import run_starts
from wordgauss.senses.cues import Windows
from wordgauss.training.finishing.repeats import Lines
from wordgauss.training.kernels.cpu.sparse import product

PASSAGE_TOKENS = 256  # a longer line counts as several passages. Not tuned
_BLOCK_OCCURRENCES = 2**14  # temporary memory against the number of calls


class Readings(NamedTuple):
    """A row for each word in each passage, in order of word."""

    words: np.ndarray
    sizes: np.ndarray  # the occurrences that were read
    vectors: np.ndarray  # [rows, axes]


def readings_at(
    lines: Lines, positions: np.ndarray, table: np.ndarray, nearness: np.ndarray
) -> Iterator[Readings]:
    """Read the occurrences at `positions`, some words at a time.

    Args:
        lines: The text.
        positions: Of some of its tokens.
        table: What each word adds to a reading. The last row serves NO_WORD.
        nearness: [reach]: what a word counts for at each distance, from 1 up.
    """
    windows = Windows(lines.ids, lines.offsets[1:], len(nearness))
    weights = np.append(nearness[::-1], nearness).astype(np.float32)  # [2 reach]
    by_word = np.sort(lines.ids[positions].astype(np.int64) << 32 | positions)

    for start in range(0, len(by_word), _BLOCK_OCCURRENCES):
        keys = by_word[start : start + _BLOCK_OCCURRENCES]
        words = (keys >> 32).astype(np.int32)
        block = keys & (2**32 - 1)
        passage_starts = block - (block - lines.offsets[windows.lines(block)]) % PASSAGE_TOKENS
        around = windows.around(block).ravel()
        around[around == NO_WORD] = len(table) - 1
        bounds = np.append(run_starts(words, passage_starts), len(block))
        entries = np.tile(weights, len(block)), around, (bounds * len(weights)).astype(np.int32)
        vectors = product(csr_array(entries, (len(bounds) - 1, len(table))), table)
        yield Readings(words[bounds[:-1]], np.diff(bounds), vectors)


def run_sums(vectors: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """`np.add.reduceat(vectors, starts)`, which is itself slow on short runs of rows."""
    count = len(vectors)
    every = np.ones(count, np.float32), np.arange(count, dtype=np.int32)
    return product(csr_array((*every, np.append(starts, count).astype(np.int32))), vectors)
