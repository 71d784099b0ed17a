"""Which words changed more than two samples of one text would make them, and how.

First a word must stand out, by its move or by its move and its breadth together. Among those, each
further verdict is then held to the same share of false findings.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from wordgauss.chance import discoveries, empirical_null
from wordgauss.change.agreement import agreement_of, fisher_z
from wordgauss.change.side import Side

# Student's t has these degrees of freedom where nothing changed. They were fitted to halves of
# Wikipedia, speeches, film reviews and made-up baskets. Fewer find less, and fewer false changes.
MOVE_TAILS = 100
FREQUENT_TRAIT_TAILS = 20
RARE_TRAIT_TAILS = 4
FREQUENT = 50  # occurrences in each text; not tuned
LEAST_BREADTH_DEVIATION = 0.02  # in log breadth; it matters only where two models share their text
LEAST_AMBIGUITY_DEVIATION = 0.02  # the same
# The part of the allowed false findings that goes to moves alone. The rest finds words that took on
# a further meaning, which move only half way. Not tuned.
MOVE_PART = 0.5
# The test spends little on a word whose move could not reach so many deviations, even if its
# meaning were wholly new (Genovese, Roeder and Wasserman 2006). Not tuned.
_TELLING_DEVIATIONS = 4


class Trait(NamedTuple):
    rises: np.ndarray  # [words]: from the old model to the new, less what chance expects
    scores: np.ndarray  # [words]: the same as standard normal scores


class Verdicts(NamedTuple):
    evidence: np.ndarray  # [words]: from 0 up; about -log10 of the chance of such a change
    changed: np.ndarray
    breadth_rises: np.ndarray | None  # in log breadth
    breadth: np.ndarray  # 1 for broader, -1 for narrower, and 0 where the text does not tell
    senses: np.ndarray  # the same for gained and lost


def _normal_scores(deviations: np.ndarray, tails: np.ndarray | float) -> np.ndarray:
    """The standard normal scores that are as rare as these values of Student's t."""
    rarities = stats.t.sf(np.abs(deviations), tails).clip(1e-300)
    return np.sign(deviations) * stats.norm.isf(rarities)


def _trait(
    rises: np.ndarray, terms: np.ndarray, counts: np.ndarray, is_known: np.ndarray, least: float
) -> Trait:
    """Judge the rises where they are known. `least` is the smallest deviation to believe."""
    trait = Trait(np.zeros(len(rises)), np.zeros(len(rises)))
    if is_known.any():
        is_frequent = counts[is_known] >= FREQUENT
        null = empirical_null(rises[is_known], terms[is_known], is_frequent)
        trait.rises[is_known] = rises[is_known] - null.means
        deviations = trait.rises[is_known] / null.deviations.clip(least)
        tails = np.where(is_frequent, FREQUENT_TRAIT_TAILS, RARE_TRAIT_TAILS)
        trait.scores[is_known] = _normal_scores(deviations, tails)
    return trait


def _signs(scores: np.ndarray, among: np.ndarray, false_share: float) -> np.ndarray:
    """The sign of each score that is a finding, `among` some words; 0 for the rest."""
    signs = np.zeros(len(scores), int)
    tested = np.flatnonzero(among)
    found = tested[discoveries(2 * stats.norm.sf(np.abs(scores[tested])), false_share)]
    signs[found] = np.sign(scores[found])
    return signs


def _terms(old: Side, new: Side, expected: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[words, n]: what the size of a word's chance changes goes by."""
    terms = [np.ones(len(counts)), expected, np.log(counts), expected**2]
    if old.log_breadths is not None and new.log_breadths is not None:
        # A narrow word hangs on a few contexts, and varies more than its error says. The lesser
        # breadth is taken, since a further meaning raises the other.
        terms.append(np.minimum(old.log_breadths, new.log_breadths))
    return np.column_stack(terms)


def judge(old: Side, new: Side, false_share: float) -> Verdicts:
    size, dim = old.directions.shape
    expected_cosines = np.sqrt((1 - old.disagreements) * (1 - new.disagreements))
    expected = fisher_z(expected_cosines)
    counts = np.minimum(old.counts, new.counts)
    terms = _terms(old, new, expected, counts)

    # Two models that share their text agree more than the errors expect. That is no reason to ask
    # more of a word, so the null is never stricter than the errors are.
    agreement = agreement_of(old.centred, new.centred, expected_cosines)
    null = empirical_null(agreement.found, terms, counts >= FREQUENT)
    means = np.minimum(null.means, expected + agreement.gain + null.deviations)
    deviations = null.deviations.clip(dim**-0.5)
    moves = _normal_scores((means - agreement.found) / deviations, MOVE_TAILS)

    # A word that takes on a further meaning grows both broader and more ambiguous.
    nothing = Trait(np.zeros(size), np.zeros(size))
    breadth = ambiguity = nothing
    if old.log_breadths is not None and new.log_breadths is not None:
        rises = new.log_breadths - old.log_breadths
        # A few phrases such as "birds such as crows" move a breadth, and come by chance.
        with_listings = np.insert(terms, 1, new.listing_odds - old.listing_odds, axis=1)
        breadth = _trait(rises, with_listings, counts, np.ones(size, bool), LEAST_BREADTH_DEVIATION)
    has_ambiguity = np.zeros(size, bool)
    if old.ambiguities is not None and new.ambiguities is not None:
        has_ambiguity = (old.ambiguities > 0) & (new.ambiguities > 0)
        rises = new.ambiguities - old.ambiguities
        ambiguity = _trait(rises, terms, counts, has_ambiguity, LEAST_AMBIGUITY_DEVIATION)
    widenings = breadth.scores + ambiguity.scores
    if has_ambiguity.any():
        widenings[has_ambiguity] /= max(widenings[has_ambiguity].std(), np.sqrt(2))

    # Stouffer's sum joins the move with the widening, and Bonferroni's bound the two tests.
    by_move = stats.norm.sf(moves)
    by_both = 2 * stats.norm.sf((moves + np.abs(widenings)) / np.sqrt(2))
    p_values = np.minimum(by_move / MOVE_PART, by_both / (1 - MOVE_PART))
    powers = stats.norm.cdf(means / deviations - _TELLING_DEVIATIONS) + 0.01
    changed = discoveries(p_values * powers.mean() / powers, false_share)

    senses = np.zeros(size, int)
    if has_ambiguity.any():
        more = np.sign(new.sense_counts - old.sense_counts)
        signs = _signs(widenings, changed & has_ambiguity & (more != 0), false_share)
        senses = np.where(signs == more, signs, 0)
    return Verdicts(
        evidence=np.log10((1 + 1 / p_values.clip(1e-300)) / (1 + MOVE_PART)).clip(0),
        changed=changed,
        breadth_rises=None if breadth is nothing else breadth.rises,
        breadth=_signs(breadth.scores, changed, false_share),
        senses=senses,
    )
