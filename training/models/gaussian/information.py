"""Variances from how little a word says about its contexts, for entailment.

A variance that the ranking loss learns mostly restates the word's frequency. A word's information
gain, KL(contexts given the word ‖ all contexts), also tells a general word from a specific one of
the same frequency. docs/energies.md gives the measurements.
"""

import numpy as np

from wordgauss.formats.dataset import Dataset
from wordgauss.query.distributions import unit
from wordgauss.training.models.association import pointwise_information, word_totals

SAMPLE_BIAS = 1.25  # a gain comes out too high by about this times distinct contexts / all contexts
SHARPNESS = 0.5  # the change in log variance for one nat of gain
TOTAL_VARIANCE = 0.2  # of a typical word, summed over the dimensions; means have length 1


def information_gains(dataset: Dataset, totals: np.ndarray) -> np.ndarray:
    gains = np.zeros(len(totals))
    for words, _, weights, information in pointwise_information(dataset, totals):
        gains += np.bincount(
            words, (weights * information - SAMPLE_BIAS) / totals[words], len(totals)
        )
    return gains


def with_information_variances(
    dataset: Dataset, arrays: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Means lose their lengths, which also follow frequency, and keep their directions."""
    totals, means = word_totals(dataset), arrays["means"]
    seen = totals > 0
    specificity = information_gains(dataset, totals)[seen]
    excess = np.zeros(len(totals))
    excess[seen] = specificity - np.median(specificity)
    variances = TOTAL_VARIANCE / means.shape[-1] * np.exp(-SHARPNESS * excess.clip(-10, 10))
    return arrays | {"means": unit(means), "covariances": variances[:, None, None]}
