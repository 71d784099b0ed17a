"""Give each word the senses that its occurrences in the text bear out.

The ranking loss gives every word all its components, with weights that say little. Here a sample
of the word's occurrences is parted into groups, with the components as a first guess. Unlike groups
are senses, a sense's weight is its group's share, and the groups' averages make a classifier.
"""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from wordgauss.formats.dataset import Dataset
from wordgauss.query.cues import Cues
from wordgauss.query.distributions import unit
from wordgauss.training.finishing.occurrences import (
    Space,
    covariance_of,
    sample_windows,
)
from wordgauss.training.finishing.parting import DOUBT, logistic, part

GUESS_SHARPNESS = 20.0
DISTINCT = 0.6  # the unlikeness at which two groups count as two senses
MOVE = 0.82  # a sense lies this many times the ambiguity from its word,
MOST_MOVE = 0.74  # but no further than this, or it would lose the word's similarities
SHED = 1.3  # of what all words share, since several senses have several tries at every cosine
_BLOCK_WORDS = 32


class Senses(NamedTuple):
    offsets: np.ndarray  # [V, K, d], from the word's direction
    weights: np.ndarray  # [V, K]; 0 for a component that is no sense of its own
    ambiguity: np.ndarray
    classifiers: dict[int, np.ndarray]  # [K, 3 d + 1], for the words with several senses


def _precision(sampled: list[np.ndarray], cues: Cues) -> np.ndarray:
    """The inverse of the cues' covariance among one word's occurrences."""
    some = sampled[:: max(sum(map(len, sampled)) // 60_000, 1)]
    gaps = cues.of(np.concatenate([own[1:] for own in some]))
    gaps -= cues.of(np.concatenate([own[:-1] for own in some]))
    return 2 * np.linalg.inv(covariance_of(gaps, 0.1 / gaps.shape[1]))


def _sorted_into(
    fits: np.ndarray, points: np.ndarray, is_real: np.ndarray, space: Space
) -> tuple[np.ndarray, np.ndarray]:
    """Each occurrence's share in each sense, [words, K, n] like `fits`; and the ambiguities."""
    shares, ambiguity = np.zeros_like(fits), np.zeros(len(fits))
    shares[:, 0], words = is_real, np.arange(len(fits))
    for new in range(1, fits.shape[1]):
        guesses = logistic(GUESS_SHARPNESS * (fits[words, :new] - fits[words, new, None]))
        tried = [part(points[words], shares[words, k], guesses[:, k], space) for k in range(new)]
        firsts, unlikeness = map(np.array, zip(*tried, strict=True))
        ambiguity[words] = np.maximum(ambiguity[words], unlikeness.max(0))
        parted = np.flatnonzero(unlikeness.max(0) >= DISTINCT)
        words, old = words[parted], unlikeness.argmax(0)[parted]
        shares[words, new] = shares[words, old] * (1 - firsts[old, parted])
        shares[words, old] *= firsts[old, parted]
    return shares, ambiguity


def _averages(shares: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The word's average of `values`, and how far each sense's lies from that."""
    sums, sizes = shares @ values, shares.sum(-1, keepdims=True)
    overall = sums.sum(-2, keepdims=True) / sizes.sum(-2, keepdims=True)
    return overall, (sums - sizes * overall) / (sizes + DOUBT)


def _classifier(shares: np.ndarray, seen: np.ndarray, precision: np.ndarray) -> np.ndarray:
    overall, gaps = _averages(shares, seen)
    slopes = gaps @ precision
    return np.column_stack([slopes, -np.vecdot(slopes, overall + gaps / 2)])


def find_senses(
    dataset: Dataset,
    directions: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
    seed: int,
    pool: Executor,
) -> Senses:
    """The trained components lie at `offsets` [V, K, d] from the words' unit `directions`."""
    size, count, dim = offsets.shape
    found = Senses(np.zeros_like(offsets), np.zeros((size, count)), np.zeros(size), {})
    found.weights[:, 0] = 1
    if not (sampled := sample_windows(dataset, seed, pool)):
        return found
    common, sorted_out = directions.mean(0), {}
    centred = unit(directions - common)
    space = Space(sampled, centred, Cues(directions, counts))

    def settle(start: int) -> None:
        block = sampled[start : start + _BLOCK_WORDS]
        words, lengths = start + np.arange(len(block)), np.array(list(map(len, block)))
        is_real = np.arange(lengths.max()) < lengths[:, None]
        padded = np.concatenate(block)[is_real.cumsum() - 1]
        features = space.features(padded).reshape(*is_real.shape, -1)
        fits = unit(centred[words, None] + offsets[words]) @ features[..., :dim].mT
        points = space.points(features)
        shares, found.ambiguity[words] = _sorted_into(fits, points, is_real, space)
        for at in np.flatnonzero(shares[:, 1].any(1)):
            word, sizes = int(words[at]), shares[at].sum(1)
            ways = unit(_averages(shares[at], points[at])[1] @ space.to_directions) - SHED * common
            distance = min(MOVE * found.ambiguity[word], MOST_MOVE)
            found.offsets[word] = distance * np.where(sizes[:, None] > 0, ways, ways[0])
            found.weights[word] = sizes / sizes.sum()
            sorted_out[word] = shares[at, :, : lengths[at]].copy()

    with threadpool_limits(1, "blas"):  # its own threads would fight the pool's
        list(pool.map(settle, range(0, len(sampled), _BLOCK_WORDS)))
        # Queries read the cues from the finished means.
        finished = unit(directions[:, None] + found.offsets).mT @ found.weights[..., None]
        cues = Cues(unit(finished[..., 0].astype(np.float32)), counts)
        precision = _precision(sampled, cues)

        def fit(word: int) -> np.ndarray:
            return _classifier(sorted_out[word], cues.of(sampled[word]), precision)

        found.classifiers.update(zip(sorted_out, pool.map(fit, sorted_out), strict=True))
    return found
