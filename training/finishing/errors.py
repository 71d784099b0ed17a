"""How surely each word's direction is known: would other text of the same sort put it there too?

Each passage that holds a word gives a reading of it, the sum of its contexts' directions. What
readings from different passages have in common is signal, and the rest is noise: a one-way analysis
of variance, which is the average over all ways to split the text in halves. A word's noise falls
with the number of its passages. Repeated lines are read once.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wordgauss.numerics import run_starts
from wordgauss.training.finishing.contexts import kept_shares
from wordgauss.training.finishing.job import Arrays, Job, concatenated
from wordgauss.training.finishing.readings import readings_at, run_sums
from wordgauss.training.finishing.repeats import (
    Lines,
    Part,
    distinct_counts,
    distinct_lines,
    parts_of,
)
from wordgauss.training.finishing.steps import Steps

# These trade time against the sampling error of the errors themselves. Not tuned.
MOST_OF_A_WORD = 100  # occurrences that are read
MOST_AXES = 50  # of the directions; any of them hold signal and noise in the same ratio
MOST_REACH = 10  # words on each side, if the dataset's window is wider
PRIOR_READINGS = 3  # a word's signal and noise are judged as if it had so many usual ones too


class Sums(NamedTuple):
    """What some passages hold of each word. Those of other passages can be added to them."""

    rows: np.ndarray
    passages: np.ndarray  # how many were read
    sizes: np.ndarray  # the occurrences read in them
    squared_sizes: np.ndarray  # summed over the passages
    squared_readings: np.ndarray  # the same
    readings: np.ndarray  # [words, axes]


class Certainty(NamedTuple):
    evidence: np.ndarray  # [words]: the distinct passages that hold each
    noise_shares: np.ndarray  # [words]: of the squared length of its average reading, from 0 to 1


def _context_table(job: Job) -> tuple[np.ndarray, np.ndarray]:
    """What each word adds to a reading, and its chance to be read. The last rows serve NO_WORD."""
    counts = distinct_counts(job).clip(1)
    kept = kept_shares(job)
    table = np.zeros((job.words + 1, min(job.settings.dim, MOST_AXES)), np.float32)
    table[:-1] = job.read("axes", "centred")[0][: job.words, :MOST_AXES]
    seen = counts * kept
    table[:-1] -= (seen / seen.sum()).astype(np.float32) @ table[:-1]  # so that chance reads as 0
    table[:-1] *= kept[:, None]
    return table, np.append(MOST_OF_A_WORD / counts, 0).astype(np.float32)


def _read(lines: Lines, positions: np.ndarray, table: np.ndarray, reach: int) -> Iterator[Sums]:
    """Sum the readings at `positions`, some words at a time."""
    nearness = np.arange(reach, 0, -1) / reach  # as in training
    for words, sizes, readings in readings_at(lines, positions, table, nearness):
        firsts = run_starts(words)
        yield Sums(
            rows=words[firsts],
            passages=np.diff(firsts, append=len(words)).astype(np.int32),
            sizes=np.add.reduceat(sizes, firsts).astype(np.int32),
            squared_sizes=np.add.reduceat(sizes**2, firsts).astype(np.int32),
            squared_readings=np.add.reduceat(np.vecdot(readings, readings), firsts),
            readings=run_sums(readings, firsts).astype(np.float16),
        )


def _sum_readings(reach: int, job: Job, part: Part) -> Arrays:
    table, chances = job.held(_context_table)
    random = np.random.default_rng([job.settings.seed, part.number])
    no_counts = np.empty(0, np.int32)
    no_squares = np.empty(0, np.float32)
    no_readings = table[:0].astype(np.float16)
    sums = [Sums(no_counts, no_counts, no_counts, no_counts, no_squares, no_readings)]
    for lines in distinct_lines(job, part):
        is_drawn = random.random(len(lines.ids), np.float32) < chances.take(lines.ids)
        sums += _read(lines, np.flatnonzero(is_drawn), table, reach)
    return zip(Sums._fields, concatenated(sums), strict=True)


def _totals(job: Job) -> Sums:
    """The sums over the whole text, with a row for each of its words."""
    scalars = np.zeros((4, job.words))
    readings = np.zeros((job.words, min(job.settings.dim, MOST_AXES)), np.float32)
    for rows, *own_scalars, own_readings in job.each("readings", *Sums._fields):
        for total, own in zip(scalars, own_scalars, strict=True):
            total += np.bincount(rows, own, job.words)
        distinct, places = np.unique(rows, return_inverse=True)
        entries = np.ones(len(rows), np.float32), (places, np.arange(len(rows)))
        summing = csr_array(entries, (len(distinct), len(rows)))
        readings[distinct] += summing @ own_readings.astype(np.float32)
    passages, sizes, squared_sizes, squared_readings = scalars
    return Sums(np.arange(job.words), passages, sizes, squared_sizes, squared_readings, readings)


def _analyse_variance(job: Job) -> Arrays:
    sums = _totals(job)
    counts = distinct_counts(job)
    axes = sums.readings.shape[1]

    # The signal is the average product of two occurrences' readings, from different passages.
    products = np.vecdot(sums.readings, sums.readings) - sums.squared_readings
    pairs = sums.sizes**2 - sums.squared_sizes
    usual_signal = max(products.sum() / max(pairs.sum(), 1), 0)
    prior_pairs = PRIOR_READINGS * (PRIOR_READINGS - 1)
    signals = (products + prior_pairs * usual_signal) / (pairs + prior_pairs)

    # The noise of one occurrence is the rest. It is larger if a passage has the word many times.
    rests = (sums.squared_readings - signals * sums.squared_sizes).clip(0)
    usual_noise = rests.sum() / max(sums.sizes.sum(), 1) + 1e-12
    noises = (rests + PRIOR_READINGS * usual_noise) / (sums.sizes + PRIOR_READINGS)

    # A signal that the sample cannot tell from none must not make a frequent word look certain.
    signal_errors = noises / (sums.sizes + PRIOR_READINGS) * np.sqrt(2 / axes)
    signals = (signals - signal_errors).clip(0)
    mean_noises = noises / (counts * kept_shares(job)).clip(1)
    yield "noise_shares", (mean_noises / (signals + mean_noises)).astype(np.float32)

    passages_an_occurrence = (sums.passages + 1) / (sums.sizes + 1)
    yield "evidence", (counts * passages_an_occurrence).clip(1).astype(np.float32)


def certainty_found(job: Job) -> Certainty:
    return Certainty(*job.read("certainty", *Certainty._fields))


def run(steps: Steps) -> None:
    reach = min(steps.dataset.settings["window"], MOST_REACH)
    steps.shared("readings", partial(_sum_readings, reach), parts_of(steps.dataset))
    steps.alone("certainty", _analyse_variance)
