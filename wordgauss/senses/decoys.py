"""Whether a word's occurrences form clearer clusters than chance would give them.

k-means finds clusters in any points. So it is also run on decoys, which have one sense by
construction: a word's centroid, plus the residuals of occurrences drawn from many words. That is a
gap statistic (Tibshirani et al. 2001), whose null comes from the text itself.
"""

import numpy as np

from wordgauss.chance import OUTLIER, discoveries, empirical_null

FALSE_SHARE = 0.01  # of the words that pass, the most that are expected to do so by chance
# More decoys know the null better, in more time. Not tuned.
_WANTED_DECOYS = 400
_MOST_WORDS_A_DECOY = 32
_DECOYS_PER_TERM = 50  # with fewer, a term of the null's fit would follow single decoys
_LEAST_DEVIATION = 0.02  # of the null, which is 0 where all points are alike

# The clustering of one word or decoy.
TRIAL = np.dtype([("clarity", "f4"), ("size", "i4"), ("clusters", "i4")])


def words_a_decoy(words: int) -> int:
    """One in so many of `words` gets a decoy."""
    return min(max(words // _WANTED_DECOYS, 1), _MOST_WORDS_A_DECOY)


def trials(points: np.ndarray, weights: np.ndarray, members: np.ndarray) -> np.ndarray:
    """How clear the clusters `members` [words, clusters, n] of `points` [words, n, axes] are.

    Clarity is the log of the variance between the clusters, along the axis that has the most.
    """
    weighted = members * weights[:, None]
    sizes = weighted.sum(2, keepdims=True)  # [words, clusters, 1]
    sums = weighted @ points  # [words, clusters, axes]
    totals = sizes.sum(1, keepdims=True)
    centroids = sums.sum(1, keepdims=True) / totals
    spreads = (sums - sizes * centroids) / np.sqrt(sizes.clip(1e-9))
    between = np.linalg.eigvalsh(spreads @ spreads.mT)[:, -1]

    found = np.empty(len(points), TRIAL)
    found["clarity"] = np.log((between / totals.ravel()).clip(1e-6))
    found["size"] = np.count_nonzero(weights, axis=1)
    found["clusters"] = members.shape[1]
    return found


def _terms(some: np.ndarray, count: int) -> np.ndarray:
    """[trials, count]: what the null goes by. Few points in many clusters look clear by chance."""
    sizes = np.log(some["size"])
    terms = np.ones(len(some)), sizes, np.log(some["clusters"]), sizes**2
    return np.column_stack(terms[:count])


def beat_chance(words: np.ndarray, decoys: np.ndarray) -> np.ndarray:
    """Which of the `words`' trials are clearer than the `decoys`', at `FALSE_SHARE`."""
    from scipy.special import stdtr

    if not len(words):
        return np.zeros(0, bool)
    count = max(len(decoys) // _DECOYS_PER_TERM, 1)
    # A decoy that drew many residuals from one ambiguous word has that word's senses after all.
    null = empirical_null(decoys["clarity"], _terms(decoys, count))
    decoys = decoys[decoys["clarity"] <= null.means + OUTLIER * null.deviations]

    decoy_terms = _terms(decoys, count)
    word_terms = _terms(words, count)
    slopes = np.linalg.lstsq(decoy_terms, decoys["clarity"])[0]
    squared_gaps = (decoys["clarity"] - decoy_terms @ slopes) ** 2

    # The null's variance is a straight line in the log of the size, held above 0.
    variances = word_terms[:, :2] @ np.linalg.lstsq(decoy_terms[:, :2], squared_gaps)[0]
    deviations = np.sqrt(variances.clip(squared_gaps.mean() / 2)).clip(_LEAST_DEVIATION)
    scores = (words["clarity"] - word_terms @ slopes) / deviations
    freedom = max(len(decoys) - decoy_terms.shape[1], 1)  # few decoys leave the null unsure
    return discoveries(stdtr(freedom, -scores), FALSE_SHARE)
