"""Place an occurrence where its cues predict that its word lies.

A ridge regression takes a word's average cues to its direction, as à la carte embedding does
(Khodak et al. 2018). Given one occurrence's cues, it guesses what kind of word stood there. The
guesses are whitened, so that the ways in which one word's occurrences vary count least.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from wordgauss.formats.dataset import Shard
from wordgauss.training.finishing.job import Arrays, Job
from wordgauss.training.finishing.occurrences import cues_for, drawn
from wordgauss.training.finishing.steps import Steps

# Tuned on merged words of Wikipedia.
RIDGE = 0.05  # times the cues' covariance within a word: sampling error against detail
# A word's usual adjacent words are predicted too, since directions say little about grammar. More
# parts nouns from verbs, and a noun's frames from one another.
GRAMMAR = 0.6
# These trade time against sampling error and detail. Not tuned.
MOST_AXES, _DEVIATIONS = 64, 5  # a point is cut off at so many, on the widest axis
_FITTED_WORDS, _AMONG_WORDS, _OF_EACH, _READ_TOKENS = 2500, 12_000, 100, 20_000_000


class Predictor(NamedTuple):
    """A point is (cues - origin) @ axes. A usual word's average point has length 1."""

    origin: np.ndarray
    axes: np.ndarray
    to_directions: np.ndarray  # from a difference of points to one of directions
    step: np.ndarray  # between the 8-bit numbers in which points are shuffled


def _moments(
    job: Job, shards: Sequence[tuple[int, Shard]], chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each word's direction, share and average cues; and the cues' covariance within words."""
    cues, words, width = cues_for(job), np.flatnonzero(chances), 3 * job.settings.dim
    sums, sizes = np.zeros((len(words), width), np.float32), np.zeros(len(words))
    products = np.zeros((width, width))
    for block in (block for shard in shards for block in drawn(job, *shard, chances)):
        seen, owners = cues.of(block.around), words.searchsorted(block.words)
        ones, shape = np.ones(len(seen), np.float32), (len(words), len(seen))
        sums += coo_array((ones, (owners, np.arange(len(seen)))), shape) @ seen
        sizes += np.bincount(owners, minlength=len(words))
        products += seen.T @ seen
    total, means = max(sizes.sum(), 1), sums / sizes.clip(1)[:, None]
    return cues.vectors[words], sizes / total, means, (products - means.T @ sums) / total


def _fit(shards: Sequence[tuple[int, Shard]], chances: np.ndarray, job: Job) -> Arrays:
    directions, shares, means, within = _moments(job, shards, chances)
    origin = shares @ means
    means -= origin
    weighted, ridge = means.T * shares, RIDGE * within + 1e-5 * np.eye(len(within))
    targets = np.hstack([directions, GRAMMAR * means[:, job.settings.dim :]])
    slopes = np.linalg.solve(weighted @ means + ridge, weighted @ targets)
    principal = np.linalg.eigh(slopes.T @ weighted @ means @ slopes)[1][:, -MOST_AXES:]
    slopes = slopes @ principal
    variances, axes = np.linalg.eigh(slopes.T @ within @ slopes)
    centroids = means @ slopes @ axes
    between = shares @ centroids**2
    # Where occurrences vary less than words do, as in a small and tidy corpus, what varies is
    # mostly the senses themselves, and whitening would erase them.
    floor = 0.05 * abs(variances.mean()) + max(between.max() - variances.max(), 0) + 1e-9
    scales = (variances.clip(0) + floor) ** -0.5
    scales /= max(shares @ np.linalg.norm(centroids * scales, axis=1), 1e-3)
    spreads = (between + variances.clip(0)) * scales**2
    step = _DEVIATIONS * np.sqrt(spreads.max() + 1e-9) / 127
    found = Predictor(
        origin, slopes @ axes * scales, (principal[: job.settings.dim] @ axes / scales).T, step
    )
    return ((name, part.astype(np.float32)) for name, part in found._asdict().items())


def predictor_for(job: Job) -> Predictor:
    return Predictor(*job.read("substitutes", *Predictor._fields))


def run(steps: Steps, counts: np.ndarray) -> None:
    """`counts` are those of the words that may have senses."""
    shards, stride = (
        list(enumerate(steps.dataset.shards("tokens"))),
        1 + steps.job.tokens // _READ_TOKENS,
    )
    chances = np.zeros(min(len(counts), _AMONG_WORDS), np.float32)
    some, read = slice(0, len(chances), 1 + len(chances) // _FITTED_WORDS), shards[::stride]
    chances[some] = _OF_EACH * len(shards) / len(read) / counts[some]
    steps.alone("substitutes", partial(_fit, read, chances))
