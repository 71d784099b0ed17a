"""Draw a sample of the frequent words' occurrences, with the words around each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wordgauss.formats.dataset import NO_WORD
from wordgauss.numerics import run_starts
from wordgauss.senses.cues import CUES_VERSION, Cues, Windows, reach_of
from wordgauss.training.finishing.job import Job
from wordgauss.training.finishing.readings import PASSAGE_TOKENS
from wordgauss.training.finishing.repeats import Part, distinct_lines
from wordgauss.training.kernels.cpu.sparse import product

# More words and occurrences find more senses, in more time. These two were chosen on merged
# words of Wikipedia.
LEAST_COUNT = 50  # a rarer word keeps one sense
MOST_OF_A_WORD = 600
# These two bound the work, and are not tuned.
MOST_WORDS = 100_000
MOST_OCCURRENCES = 6_000_000
# So many words on one side seldom recur by chance. Fewer would catch more edited copies, and drop
# set phrases too. Not tuned.
WORDING_WORDS = 6
_HASH_BASE = np.uint64(0x9E3779B97F4A7C15)  # any large odd number
BUCKET_OCCURRENCES = 2**16  # a task's memory against the number of tasks; not tuned
BLOCK_OCCURRENCES = 2**11  # whose cues stay in the cache; not tuned


class Sampling(NamedTuple):
    """Which occurrences are drawn. The sampled words come first in the vocabulary."""

    chances: np.ndarray  # for each of those words, that an occurrence is drawn
    bounds: np.ndarray  # the first word of each bucket, and the end of the last


class Occurrences(NamedTuple):
    words: np.ndarray  # [n]
    around: np.ndarray  # [n, 2 reach]: the words before and after each
    repeats: np.ndarray  # [n]: of the word itself, among those around it
    passages: np.ndarray  # [n]: a number that changes with each line, and within a long one


def sampling_for(counts: np.ndarray) -> Sampling:
    """`counts` leave out repeated lines, so a rare word may stand among the frequent ones."""
    counts = counts[:MOST_WORDS]
    counts = np.trim_zeros(np.where(counts >= LEAST_COUNT, counts, 0), "b")
    most = MOST_OF_A_WORD
    while counts.clip(max=most).sum() > MOST_OCCURRENCES:
        most = most * 4 // 5
    sizes = counts.clip(max=most)
    bucket_of_word = (sizes.cumsum() - sizes) // BUCKET_OCCURRENCES
    _, firsts = np.unique(bucket_of_word, return_index=True)
    chances = sizes / counts.clip(1)
    return Sampling(chances.astype(np.float32), np.append(firsts, len(counts)))


def cues_for(job: Job) -> Cues:
    """The cues that a query will read from the finished model."""
    [directions] = job.read("means", "directions")
    [counts] = job.read("directions", "counts")
    cues = Cues.for_vocabulary(directions, counts, CUES_VERSION)
    cues.multiply = product
    return cues


def drawn(job: Job, parts: Sequence[Part], chances: np.ndarray) -> Iterator[Occurrences]:
    """Draw from the lines of some parts that repeat no earlier line, a block at a time."""
    padded_chances = np.pad(chances, 1)  # the first serves NO_WORD, and the last all rarer words
    for part in parts:
        random = np.random.default_rng([job.settings.seed, part.number])
        for ids, offsets in distinct_lines(job, part):
            own_chances = padded_chances.take(ids + 1, mode="clip")
            positions = np.flatnonzero(random.random(len(ids), np.float32) < own_chances)
            windows = Windows(ids, offsets[1:], reach_of(CUES_VERSION))
            for start in range(0, len(positions), BLOCK_OCCURRENCES):
                block = positions[start : start + BLOCK_OCCURRENCES]
                lines = windows.lines(block)
                passages = lines + (block - offsets[lines]) // PASSAGE_TOKENS
                yield Occurrences(ids[block], *windows.with_repeats(block), passages)


def wordings(occurrences: Occurrences) -> np.ndarray:
    """[n, 2]: a hash of the word with the words before it, and one with those after it.

    Occurrences that share either are one text, quoted or lightly edited. A side that is too short
    to tell has the hash 0.
    """
    reach = occurrences.around.shape[1] // 2
    nearest = occurrences.around[:, reach - WORDING_WORDS : reach + WORDING_WORDS]
    by_place = np.ascontiguousarray(nearest.reshape(-1, 2, WORDING_WORDS).T)  # [places, 2, n]
    hashes = occurrences.words.astype(np.uint64)
    for words in by_place:
        hashes = hashes * _HASH_BASE + words.astype(np.uint64)
    known = (by_place != NO_WORD).sum(0, dtype=np.int8)
    return np.where(known >= WORDING_WORDS - 1, hashes, 0).T


def are_copies(hashes: np.ndarray) -> np.ndarray:
    """Which occurrences have one of the `wordings` of an earlier one."""
    order = np.argsort(hashes, axis=None)
    ordered = hashes.ravel()[order]
    is_repeat = hashes.ravel() != 0
    if len(order):
        starts = run_starts(ordered)
        is_repeat[np.minimum.reduceat(order, starts)] = False  # the first of each
    return is_repeat[0::2] | is_repeat[1::2]
