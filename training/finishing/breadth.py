"""Variances that say how general a word is.

One that the ranking loss learns mostly restates the word's frequency. How little a word says about
its contexts, and how often the text lists examples of it, also tell a general word from a specific
one of the same frequency.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from wordgauss.energies.l2 import UNIT_OVERLAP_VARIANCE

SHARPNESS = 0.5  # the change in log variance for one nat of gain
LISTING = 0.2  # and for one in the log odds that the word is named as a kind, not as an example
TYPICAL_VARIANCE = UNIT_OVERLAP_VARIANCE  # so that no energy overflows
TOTAL_VARIANCE = 0.1  # of a typical word, over all dimensions, as a share of its squared length


def mean_length(dim: int) -> float:
    return math.sqrt(dim * TYPICAL_VARIANCE / TOTAL_VARIANCE)


def breadths(gains: np.ndarray, examples: csr_array, singulars: np.ndarray) -> np.ndarray:
    is_seen = ~np.isnan(gains)
    excess = np.where(is_seen, gains - np.median(gains[is_seen]), 0).clip(-10, 10)
    odds = np.log((1 + examples.sum(1)) / (1 + examples.sum(0)))[singulars]
    return TYPICAL_VARIANCE * np.exp(LISTING * odds - SHARPNESS * excess)
