"""The first stage: the words' trained directions, centred, which the others start from."""

from typing import NamedTuple

import numpy as np

from wordgauss.training.finishing.job import Arrays, Job, blocks
from wordgauss.training.finishing.steps import Steps
from wordgauss.training.finishing.trained import Words, polar, rows_of, trained_table

# With fewer words, in all or a dimension, the axes and the centre are not known well enough to be
# corrected. A rule of thumb: baskets of 300 items gain at 32 dimensions; fewer were not tried.
FEWEST_WORDS = 100
WORDS_PER_DIMENSION = 2

# These were tuned on Wikipedia's similarity lists and analogies.
WHITENING = 0.5  # the power of its excess that divides an axis's variance; 1 would lift noise too
COMMON_PART = 0.27  # a length that all words share: more helps unknown strings, and crowds cosines
COMMON_FROM_DIM = 32  # below so many dimensions, none can be spared for it

# The corrections for rare words were tuned on 17 million words of Wikipedia, where a word has a
# little more than this count on average. In a thinner text they would take its main words for rare.
RICH_MEAN_COUNT = 200


class Whitening(NamedTuple):
    matrix: np.ndarray  # [dim, dim]
    common: np.ndarray  # [dim]: the part that all words will share


def normalise(vectors: np.ndarray) -> np.ndarray:
    """Give the rows length 1 in place. Returns the lengths that they had, as a column."""
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))[:, None]
    vectors /= lengths.clip(1e-30)
    return lengths


def centre_of(vectors: np.ndarray) -> np.ndarray:
    """The average row. It is summed in float64: a float32 sum of millions stops growing."""
    return vectors.mean(0, dtype=float).astype(np.float32)


def are_enough(words: int, dim: int) -> bool:
    return words >= max(FEWEST_WORDS, WORDS_PER_DIMENSION * dim)


def richness(counts: np.ndarray) -> float:
    """From 0 to 1: how much of the corrections for rare words a text with these counts gets."""
    return min(float(counts.mean()) / RICH_MEAN_COUNT, 1)


def corrects_axes(job: Job) -> bool:
    """Whether the contexts and a whitening will move the directions."""
    return job.settings.moves_axes and are_enough(job.words, job.settings.dim)


def whitening(centred: np.ndarray) -> Whitening:
    """A partial ZCA whitening, which is a mild all-but-the-top (Mu and Viswanath 2018).

    The few strong axes, which would decide every cosine, are damped. The weakest gives way to a
    part that all words share. A word about which little is known falls back on that, and so comes
    out a little like every word instead of like random ones.
    """
    variances, axes = np.linalg.eigh(centred.T @ centred)  # the weakest first
    scales = (variances / variances.mean()).clip(1) ** (-WHITENING / 2)
    common = np.zeros(len(axes), np.float32)
    if len(axes) >= COMMON_FROM_DIM:
        scales[0] = 0
        weakest = axes[:, 0] * np.sign(axes[:, 0].sum())  # an eigenvector's sign is arbitrary
        common = COMMON_PART * weakest
    return Whitening((axes * scales) @ axes.T, common)


def _centre(job: Job) -> Arrays:
    """Each trained direction is `centre` + `radii` * `centred`, and the last has length 1."""
    trained = trained_table(job)
    dim = job.settings.dim
    directions = np.empty((job.words, dim), np.float32)
    for rows in blocks(job.words, dim * job.settings.components):
        directions[rows] = polar(rows_of(trained, rows)).directions
    centre = np.zeros(dim, np.float32)
    if are_enough(job.words, dim):
        centre = centre_of(directions)
    directions -= centre
    yield "radii", normalise(directions)[:, 0]
    yield "centred", directions
    yield "centre", centre
    yield "counts", Words(job).counts


def run(steps: Steps) -> None:
    steps.alone("directions", _centre)
