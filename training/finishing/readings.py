"""A passage's *reading* of a word: the sum of the directions of the words around it there."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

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
    line_numbers = lines.offsets.searchsorted(positions, "right") - 1
    line_starts = lines.offsets[line_numbers]
    passage_starts = positions - (positions - line_starts) % PASSAGE_TOKENS
    order = np.argsort(lines.ids[positions].astype(np.int64) << 32 | positions)
    windows = Windows(lines.ids, lines.offsets[1:], len(nearness))
    weights = np.append(nearness[::-1], nearness).astype(np.float32)  # [2 reach]

    for start in range(0, len(order), _BLOCK_OCCURRENCES):
        block = order[start : start + _BLOCK_OCCURRENCES]
        words = lines.ids[positions[block]]
        around = windows.around(positions[block]) % len(table)  # [n, 2 reach]
        bounds = np.append(run_starts(words, passage_starts[block]), len(block))
        entries = np.tile(weights, len(block)), around.ravel(), (bounds * len(weights)).astype("i4")
        vectors = product(csr_array(entries, (len(bounds) - 1, len(table))), table)
        yield Readings(words[bounds[:-1]], np.diff(bounds), vectors)


def run_sums(vectors: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """`np.add.reduceat(vectors, starts)`, which is itself slow on short runs of rows."""
    count = len(vectors)
    every = np.ones(count, np.float32), np.arange(count, dtype=np.int32)
    return product(csr_array((*every, np.append(starts, count).astype(np.int32))), vectors)
