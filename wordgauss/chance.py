"""Tell findings from chance, among many words of which most have nothing to find.

What chance does to a word is read off the other words that are as well known: an empirical null
(Efron 2004). The share of false findings is then held down as by Benjamini and Hochberg (1995).
"""

from typing import NamedTuple

import numpy as np

OUTLIER = 3  # standard deviations, past which a value is left out of the null's next fit
_FITS = 5  # many outliers hide each other from the first ones
_WORDS_PER_TERM = 50  # with fewer, a term of the fit would follow the words that changed
_FEWEST_FREQUENT = 4 * _WORDS_PER_TERM  # that get a fit of their own
_MEAN_TO_DEVIATION = np.sqrt(np.pi / 2)  # from a normal's mean absolute deviation


class Null(NamedTuple):
    """What chance would give each word."""

    means: np.ndarray
    deviations: np.ndarray


def _fitted_null(values: np.ndarray, terms: np.ndarray) -> Null:
    """Fit the mean and the spread of `values` by least squares, and again without the outliers."""
    terms = terms[:, : max(len(terms) // _WORDS_PER_TERM, 1)]
    is_usual = np.ones(len(values), bool)
    for _ in range(_FITS):
        means = terms @ np.linalg.lstsq(terms[is_usual], values[is_usual])[0]
        gaps = np.abs(values - means)
        spreads = terms @ np.linalg.lstsq(terms[is_usual], gaps[is_usual])[0]
        least = gaps[is_usual].mean() / 2 + 1e-9  # a straight line may run down to 0
        deviations = _MEAN_TO_DEVIATION * spreads.clip(least)
        is_usual = gaps <= OUTLIER * deviations
    return Null(means, deviations)


def empirical_null(
    values: np.ndarray, terms: np.ndarray, is_frequent: np.ndarray | None = None
) -> Null:
    """What chance gives each word, going by its `terms` [words, n], the most telling first.

    The frequent words get a fit of their own, or the many rare ones would decide theirs.
    """
    null = _fitted_null(values, terms)
    if is_frequent is not None and is_frequent.sum() >= _FEWEST_FREQUENT:
        own = _fitted_null(values[is_frequent], terms[is_frequent])
        null.means[is_frequent] = own.means
        null.deviations[is_frequent] = own.deviations
    return null


def discoveries(p_values: np.ndarray, false_share: float) -> np.ndarray:
    """Which to call findings, so that `false_share` of those are expected to be false, at most."""
    from scipy.stats import false_discovery_control

    if not len(p_values):
        return np.zeros(0, bool)
    return false_discovery_control(p_values.clip(0, 1)) <= false_share
