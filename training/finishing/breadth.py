"""Variances that say how general a word is, and so order hypernyms and hyponyms.

One that the ranking loss learns mostly restates the word's frequency. How little a word says about
its contexts, and how often the text lists examples of it, also tell a general word from a specific
one of the same frequency.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wordgauss.energies.l2 import UNIT_OVERLAP_VARIANCE
from wordgauss.formats import findings
from wordgauss.training.finishing.contexts import information_gains
from wordgauss.training.finishing.hearst import hyponyms_found
from wordgauss.training.finishing.job import Job
from wordgauss.training.finishing.trained import Words
from wordgauss.training.finishing.updating.merging import new_shares
from wordgauss.training.finishing.updating.shapes import blended

# These were tuned on Wikipedia and half of Baroni's pairs. Larger slopes tell a hypernym from its
# hyponym more surely, and let breadth outweigh nearness in KL.
GAIN_SLOPE = 0.5  # the change in log variance for one nat of information gain
ODDS_SLOPE = 0.2  # and for one in the log odds that the word is named as a hypernym
TOTAL_VARIANCE = 0.1  # of a typical word, over all dimensions, as a share of its squared length
TYPICAL_VARIANCE = UNIT_OVERLAP_VARIANCE  # so that no energy overflows
_WIDEST_EXCESS = 10  # nats, for the same reason: a word with next to no contexts has any gain


class Generality(NamedTuple):
    breadths: np.ndarray  # [words]
    hyponyms: csr_array  # [hypernyms, hyponyms]: how often the text lists one under the other
    word_classes: dict[str, np.ndarray]  # [words], by the name of its column


def mean_length(dim: int) -> float:
    """The length that every mean is given. Trained ones follow frequency, and blur divergences."""
    return math.sqrt(dim * TYPICAL_VARIANCE / TOTAL_VARIANCE)


def _from_gains(gains: np.ndarray) -> np.ndarray:
    """What each word's information gain adds to its log variance; NaN if it has no contexts."""
    excess = gains - np.nanmedian(gains)
    return -GAIN_SLOPE * excess.clip(-_WIDEST_EXCESS, _WIDEST_EXCESS)


def _from_listings(hyponyms: csr_array, singulars: np.ndarray) -> np.ndarray:
    """What being named as a kind, and not as an example, adds. A plural goes by its singular."""
    as_hypernym = 1 + hyponyms.sum(1)
    as_hyponym = 1 + hyponyms.sum(0)
    return ODDS_SLOPE * np.log(as_hypernym / as_hyponym)[singulars]


def generality_found(job: Job, words: Words) -> Generality:
    """In an update, both texts count."""
    singulars, verb_shares, head_rates = job.read("singulars", "rows", "verbs", "heads")
    hyponyms = hyponyms_found(job, len(words))
    from_gains = _from_gains(information_gains(job))
    earlier = words.earlier
    if earlier and earlier.has(findings.EXAMPLES):
        old_hyponyms = findings.examples_in(earlier.table, words.spellings)
        hyponyms += old_hyponyms
        old = earlier.distributions
        old_from_gains = np.log(old.by_blocks(old.breadths) / TYPICAL_VARIANCE)
        is_old = words.old_rows >= 0
        old_from_gains[words.old_rows[is_old]] -= _from_listings(old_hyponyms, singulars)[is_old]
        from_gains = blended(job, words, old_from_gains, from_gains)
    else:
        from_gains = np.pad(np.nan_to_num(from_gains), (0, len(words) - job.words))
    word_classes = {findings.VERB_SHARE: verb_shares, findings.HEAD_RATE: head_rates}
    for name, new in word_classes.items():
        if earlier and earlier.has(name):
            before = words.from_earlier(earlier.table[name].to_numpy())
            word_classes[name] = before + new_shares(job) * (new - before)
    breadths = TYPICAL_VARIANCE * np.exp(from_gains + _from_listings(hyponyms, singulars))
    return Generality(breadths, hyponyms, word_classes)
