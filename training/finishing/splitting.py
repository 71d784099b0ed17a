"""Split each of many words' occurrences into the two groups that are least alike.

This is EM for a mixture of two Gaussians with one known covariance. The likeliest two groups are
often two frames of one sense, such as with and without "the". So EM stops early, runs from several
starts, and keeps the most unlike result instead of the likeliest.
"""

from typing import NamedTuple

import numpy as np

from wordgauss.query.distributions import unit
from wordgauss.training.finishing.discriminant import Discriminant

# All were tuned on merged pairs of Wikipedia's words; see docs/benchmarks.md.
STARTS, ROUNDS = 6, 3  # more starts cost time, and more rounds drift towards the frames
NOISE = 0.15  # an axis counts half if words spread this little on it; less admits frames
# The weights of the points' evidence and of the groups' shares. More of either gives surer labels,
# and lets the larger group swallow the smaller.
EVIDENCE_WEIGHT, PRIOR_WEIGHT = 1.3, 0.8
SHRINKAGE = 20  # occurrences that draw a group's average to the word's: false senses against rare
LEAST_SHARE = 0.05  # a smaller group counts for less: the same
MEANING_PART = 0.3  # of the likeness, beside use: senses of topic against senses of grammar


class Split(NamedTuple):
    firsts: np.ndarray  # [words, n]: each occurrence's share in the first group
    unlikeness: np.ndarray  # from 0 to 2


def logistic(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)


def _cosines(pairs: np.ndarray) -> np.ndarray:
    """Two vectors of next to no length are alike."""
    return np.vecdot(*unit(np.insert(pairs, 0, 0.03, axis=-1)))


def _along_principal_axes(gaps: np.ndarray, weights: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """[words, STARTS, n]: which side of each of its principal axes an occurrence lies on."""
    along = gaps[..., -STARTS:]
    for _ in range(3):
        scales = np.sqrt(trust)[:, None]
        along = gaps @ (scales * np.linalg.qr(scales * (gaps.mT @ (weights.mT * along))).Q)
    return (along.mT > 0).astype(np.float32)


def split_in_two(
    points: np.ndarray, weights: np.ndarray, guess: np.ndarray, space: Discriminant
) -> Split:
    """`points` is [words, n, dim], and padding has no weight. `guess` is one start."""
    weights, trust = weights[:, None], space.spreads / (space.spreads + NOISE)
    total = weights.sum(2, keepdims=True) + 1e-3
    centre = weights @ points / total
    gaps, precisions = points - centre, space.precisions_near(centre[:, 0])
    firsts = np.concatenate([guess[:, None], _along_principal_axes(gaps, weights, trust)], axis=1)

    def groups(shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
        held = weights * firsts
        size, pull = held.sum(2, keepdims=True), held @ gaps
        sizes = np.stack([size, total - size]).clip(1e-3)
        return sizes, np.stack([pull, -pull]) / (sizes + shrinkage)

    for _ in range(ROUNDS):
        sizes, means = groups(0)
        slopes = EVIDENCE_WEIGHT * trust * (means[0] - means[1]) @ precisions
        biases = (
            PRIOR_WEIGHT * np.log(sizes[0] / sizes[1]) - np.vecdot(slopes, means.mean(0))[..., None]
        )
        firsts = logistic(slopes @ gaps.mT + biases)
    sizes, means = groups(SHRINKAGE)
    places = centre + means
    # No axis may decide every cosine, as one of boilerplate would, whose words never vary.
    by_use = _cosines(places * np.sqrt(trust / (1 + space.spreads)))
    by_meaning = _cosines(places @ space.to_directions)
    likeness = (1 - MEANING_PART) * by_use + MEANING_PART * by_meaning
    unlikeness = (1 - likeness) * (sizes.min(0) / total / LEAST_SHARE).clip(max=1)[..., 0]
    best = np.arange(len(points)), unlikeness.argmax(1)
    return Split(firsts[best], unlikeness[best].clip(0))
