"""Merge the senses that a new text shows with those that a word had. Their numbers stay.

A sense of the new text adds its evidence to the old sense that it is nearest to. It becomes a
further sense only if it is further from all of them than chance would put it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordgauss.embeddings.errors import disagreements_from
from wordgauss.formats import findings
from wordgauss.formats.dataset import NO_WORD
from wordgauss.numerics import softmax, unit
from wordgauss.senses.choosing import CONFIDENCE, SHARPNESS
from wordgauss.senses.parting import LEAST_WEIGHT
from wordgauss.training.finishing.directions import centre_of
from wordgauss.training.finishing.errors import certainty_found
from wordgauss.training.finishing.job import Job, concatenated
from wordgauss.training.finishing.mixtures import PlacedSenses, no_placed_senses, placed_senses
from wordgauss.training.finishing.occurrences import LEAST_COUNT
from wordgauss.training.finishing.senses import ambiguities_found
from wordgauss.training.finishing.trained import Words
from wordgauss.training.finishing.updating.merging import Space, new_shares, space_found

# These trade missed senses against false ones. Not tuned.
SAME_COSINE = 0.5  # a use that is this near to a sense, once both are centred, is that sense
# A use must fall short of the cosine that the errors expect by so much in Fisher's z. That is four
# standard deviations at 50 dimensions.
LEAST_SURPRISE = 0.8
# It must also be no nearer than unrelated words are, of which 19 in 20 lie below this. Another
# register takes many words part of the way. Measured with speeches and reviews added to Wikipedia.
UNRELATED_COSINE = 0.35


class _Uses(NamedTuple):
    """One word's senses in one text."""

    weights: np.ndarray  # [senses]
    directions: np.ndarray  # [senses, dim]
    classifiers: np.ndarray | None  # [senses, 3 dim + 1], if one text told all the senses apart


def _by_word(senses: PlacedSenses) -> dict[int, _Uses]:
    words, starts, sizes = np.unique(senses.words, return_index=True, return_counts=True)
    spans = map(slice, starts, starts + sizes)
    return {
        word: _Uses(senses.weights[span], senses.directions[span], senses.classifiers[span])
        for word, span in zip(words.tolist(), spans, strict=True)
    }


def _earlier_senses(words: Words, most: int) -> Iterator[tuple[int, _Uses]]:
    """Of each word that had several, in the order of their numbers."""
    earlier = words.earlier
    assert earlier is not None
    if not earlier.has(findings.CUES) or most == 1:
        return
    starts, classifiers = findings.classifiers_in(earlier.table)
    for word in np.flatnonzero(words.from_earlier(np.diff(starts))).tolist():
        row = words.old_rows[word]
        means, _, weights = earlier.distributions.density(row)
        kept = np.flatnonzero(earlier.distributions.are_senses(row))[:most]
        shares = weights[kept] / weights[kept].sum()
        own = classifiers[starts[row] + kept] if earlier.has_present_cues else None
        yield word, _Uses(shares, unit(means[kept]), own)


def _topic_classifiers(centred: np.ndarray) -> np.ndarray:
    """Classifiers that go by the cosine with a sentence's topic, for senses from two texts."""
    count, dim = centred.shape
    return np.hstack([SHARPNESS / CONFIDENCE * centred, np.zeros((count, 2 * dim + 1))])


def _merged(
    old: _Uses, new: _Uses, share: float, far: float, centre: np.ndarray, most: int
) -> _Uses:
    """One word's senses after both texts.

    Args:
        share: The new text's share of the word's evidence.
        far: A use whose cosine with every old sense is below this is a further sense.
        centre: The average of all words' directions.
        most: The number of senses that the word may have.
    """
    cosines = unit(new.directions - centre) @ unit(old.directions - centre).T  # [new, old]
    weights = list((1 - share) * old.weights)
    directions = list(old.directions)
    for use, weight in enumerate(share * new.weights):
        nearest = int(cosines[use].argmax())
        # The new text has itself told this use from the one that is nearest to the old sense.
        has_rival = cosines[:, nearest].argmax() != use
        is_further = cosines[use, nearest] < (SAME_COSINE if has_rival else far)
        if is_further and weight >= LEAST_WEIGHT and len(weights) < most:
            weights.append(weight)
            directions.append(new.directions[use])
        elif len(new.weights) > 1:
            mixed = weights[nearest] * directions[nearest] + weight * new.directions[use]
            directions[nearest] = unit(mixed)
            weights[nearest] += weight
        else:  # the new uses were not told apart, so they may be of any sense
            chances = softmax(SHARPNESS * cosines[use] + np.log(old.weights), 0)
            weights = list(weights + weight * chances)

    classifiers = old.classifiers if len(weights) == len(old.weights) else None
    return _Uses(np.array(weights), np.array(directions), classifiers)


def _far_cosines(job: Job, space: Space) -> np.ndarray:
    """For each of the new text's words, the cosine below which its use there is a further sense."""
    evidence, noise_shares = certainty_found(job)
    old = space.disagreements[: job.words]
    expected = np.sqrt((1 - old) * (1 - disagreements_from(noise_shares)))
    far = np.tanh(np.arctanh(expected.clip(max=0.99)) - LEAST_SURPRISE)
    return np.where(evidence >= LEAST_COUNT, far.clip(max=UNRELATED_COSINE), -np.inf)


def updated_senses(job: Job, words: Words, directions: np.ndarray) -> PlacedSenses:
    """All the senses of an updated model, whose words have `directions`."""
    assert words.earlier is not None
    most = job.settings.max_senses or 1
    centre = centre_of(directions)
    shares = new_shares(job)
    space = space_found(job)
    far = _far_cosines(job, space)

    # Where the new text alone puts each of its words, and their senses.
    [centred] = job.read("merged", "new")
    [evidence] = job.read("means", "evidence")
    commons = space.usual.at(evidence[: job.words])[:, None] * space.axis
    in_new_text = unit(commons + space.usual_radii(evidence[: job.words])[:, None] * centred)
    new_senses = _by_word(placed_senses(job, in_new_text, centre))
    old_senses = dict(_earlier_senses(words, most))

    def whole(direction: np.ndarray) -> _Uses:
        return _Uses(np.ones(1), unit(direction)[None], None)

    parts = [no_placed_senses(job.settings.dim)]
    for word in sorted({*old_senses, *new_senses, *np.flatnonzero(far > -np.inf).tolist()}):
        row = words.old_rows[word]
        if word >= job.words:  # the new text lacks it
            uses = old_senses[word]
        elif row == NO_WORD:
            uses = new_senses.get(word) or whole(directions[word])
        else:
            old = old_senses.get(word) or whole(words.earlier.distributions.centres(row))
            new = new_senses.get(word) or whole(in_new_text[word])
            # The earlier model may have had these senses in one, with no means to part them.
            was_unexamined = not words.earlier.has(findings.CUES) or shares[word] > 0.5
            likeness = unit(old.directions[0] - centre) @ unit(in_new_text[word] - centre)
            if word not in old_senses and was_unexamined and likeness >= SAME_COSINE:
                moved = new.directions + directions[word] - in_new_text[word]
                uses = new._replace(directions=unit(moved))
            else:
                uses = _merged(old, new, shares[word], far[word], centre, most)
        if len(uses.weights) > 1:
            classifiers = uses.classifiers
            if classifiers is None:
                classifiers = _topic_classifiers(unit(uses.directions - centre))
            owners = np.full(len(uses.weights), word)
            parts.append(PlacedSenses(owners, uses.weights, uses.directions, classifiers))
    return PlacedSenses(*concatenated(parts))


def updated_ambiguities(job: Job, words: Words, senses: PlacedSenses) -> np.ndarray:
    """Both texts' by their evidence. A word that gained a sense has at least their distance."""
    assert words.earlier is not None
    ambiguities = ambiguities_found(job, len(words))
    had = np.zeros(len(words), int)
    if words.earlier.has(findings.AMBIGUITY):
        old = words.from_earlier(words.earlier.table[findings.AMBIGUITY].to_numpy())
        shares = np.where(old > 0, new_shares(job), 1)
        ambiguities = np.where(ambiguities > 0, old + shares * (ambiguities - old), old)
        had = words.from_earlier(words.earlier.distributions.are_senses(slice(None)).sum(1))
    for word, uses in _by_word(senses).items():
        if len(uses.weights) > had[word]:
            distance = 1 - (uses.directions @ uses.directions.T).min()
            ambiguities[word] = max(ambiguities[word], distance)
    return ambiguities.astype(np.float32)
