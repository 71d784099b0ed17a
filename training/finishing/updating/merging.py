"""Merge each word's direction in the new text with its direction in the earlier model.

The new text gives two estimates. One is the trained direction, rotated by orthogonal Procrustes,
which is good if the text is large. The other is the average vote of its passages, carried among the
words by a regression, as in à la carte embedding (Khodak et al. 2018). That needs only a few lines.
"""

from typing import NamedTuple

import numpy as np

from wordgauss.embeddings.alignment import MOST_ANCHORS, procrustes
from wordgauss.embeddings.errors import assumed_disagreements
from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.findings import MEAN_ERROR
from wordgauss.numerics import unit
from wordgauss.training.finishing.directions import are_enough, centre_of, normalise, whitening
from wordgauss.training.finishing.job import Arrays, Job, blocks
from wordgauss.training.finishing.repeats import distinct_counts
from wordgauss.training.finishing.steps import Steps
from wordgauss.training.finishing.trained import Words
from wordgauss.training.finishing.updating.trends import Trend
from wordgauss.training.finishing.updating.votes import average_votes

# These were tuned on updates of 13 million words of Wikipedia, with 20 lines to 4 million words.
# What a new occurrence counts for beside an old passage, where the old ones far outnumber the new.
# It rises to 1 where the new ones do. More lets the noise of many small updates wear a model down.
NEW_EVIDENCE = 0.35
# The trained directions count in full from this share of all the text. More trusts a small text's
# own training less, and leans on the earlier model's words.
TRUSTED_TEXT_SHARE = 0.15
# A regression is drawn towards a guess, as if by so many words. More steadies it in a small text.
PRIOR_WORDS = 300
PRIOR_SLOPE = 0.5  # the scale of that guess
# In a reading, a word with more than this share of both texts counts by the root of the excess
# less. More heeds grammar, and less the subject.
FREQUENT_SHARE = 3e-4
# These are not tuned.
HALF_KNOWN = 10  # occurrences at which a word counts half, in a reading or a regression
HALF_TELLING = 50_000  # words of text, at which half of what it shows as a whole is believed
_WEAKEST_AXIS = 0.1  # of the usual one. No axis is lifted by more than its inverse root


class Space(NamedTuple):
    """Each earlier direction is `usual.at(evidence)` * `axis` + `radii` * a centred direction."""

    axis: np.ndarray  # [dim]: of the part that all words share
    usual: Trend  # of that part's length
    radii: np.ndarray  # [words]
    evidence: np.ndarray  # [words]: 0 for a new word
    disagreements: np.ndarray  # [words]: of the centred directions

    def usual_radii(self, evidence: np.ndarray) -> np.ndarray:
        return np.sqrt((1 - self.usual.at(evidence) ** 2).clip(1e-6))


def space_found(job: Job) -> Space:
    axis, *of_words = job.read("placed", "axis", "radii", "evidence", "disagreements")
    return Space(axis, Trend(*job.read("placed", *Trend._fields)), *of_words)


def new_shares(job: Job) -> np.ndarray:
    """[words]: how much of the evidence for each word is the new text's."""
    return job.read("placed", "shares")[0]


def _earlier_directions(words: Words) -> tuple[np.ndarray, Space]:
    """The earlier model's centred directions, which are 0 for new words, and its space."""
    assert words.earlier is not None
    old_evidence = words.earlier.evidence
    directions = words.earlier.distributions.directions()
    axis = np.zeros(directions.shape[1], np.float32)
    if are_enough(*directions.shape):
        axis = unit(centre_of(directions))
    usual = Trend.of(directions @ axis, old_evidence)
    for block in blocks(*directions.shape):
        directions[block] -= usual.at(old_evidence[block])[:, None] * axis
    radii = normalise(directions)[:, 0]
    radii, evidence = words.from_earlier(radii), words.from_earlier(old_evidence)
    if words.earlier.has(MEAN_ERROR):
        errors = words.from_earlier(words.earlier.table[MEAN_ERROR].to_numpy())
        disagreements = ((errors / radii.clip(1e-6)) ** 2).clip(max=1)
    else:
        disagreements = assumed_disagreements(evidence)
    space = Space(axis, usual, radii, evidence, disagreements)
    return words.from_earlier(directions), space


def _averaged(old: np.ndarray, new: np.ndarray, shares: np.ndarray) -> np.ndarray:
    shares = shares[:, None].astype(np.float32)
    return unit((1 - shares) * old + shares * new)


def _cues(placed: np.ndarray, old: np.ndarray, counts: np.ndarray, known: np.ndarray) -> np.ndarray:
    """What each of the new text's words adds to a reading. A random passage's adds up to 0.

    Args:
        placed: The directions of the new text's words.
        old: The earlier directions of all words.
        counts: Of all words, in both texts.
        known: The evidence behind each of `placed`.
    """
    size = len(placed)
    weights = np.sqrt(FREQUENT_SHARE * counts.sum() / counts.clip(1)).clip(max=1)
    weights[:size] *= known / (known + HALF_KNOWN)
    shares = (weights * counts / (weights @ counts)).astype(np.float32)
    usual = shares[:size] @ placed + shares[size:] @ old[size:]
    return weights[:size, None].astype(np.float32) * (placed - usual)


def _place(job: Job) -> Arrays:
    """Rotate the trained directions. `centred` is a first merge, from which `cues` follow."""
    words = Words(job)
    old, space = _earlier_directions(words)
    yield "old", old
    yield "axis", space.axis
    yield "radii", space.radii
    yield "evidence", space.evidence
    yield "disagreements", space.disagreements
    yield from space.usual._asdict().items()
    commonest = np.argsort(-space.evidence, kind="stable")[:MOST_ANCHORS]
    yield "spread", (old[commonest].T * np.sqrt(space.evidence[commonest])) @ old[commonest]

    occurrences = distinct_counts(job).clip(1)
    old_evidence = space.evidence[: job.words]
    majorities = occurrences / (occurrences + old_evidence)
    new_evidence = occurrences * (NEW_EVIDENCE + (1 - NEW_EVIDENCE) * majorities)
    shares = new_evidence / (new_evidence + old_evidence)
    yield "shares", np.pad(shares, (0, len(words) - job.words)).astype(np.float32)

    [trained] = job.read("directions", "centred")
    if job.settings.refine and are_enough(*trained.shape):
        trained = unit(trained @ whitening(trained).matrix)
    anchors = np.flatnonzero(words.old_rows[: job.words] != NO_WORD)[:MOST_ANCHORS]
    weights = np.sqrt(np.minimum(new_evidence, old_evidence)[anchors])
    trained = trained @ procrustes(trained[anchors], old[anchors], weights).astype(np.float32)
    yield "trained", trained

    text_share = new_evidence.sum() / (new_evidence.sum() + space.evidence.sum(dtype=float))
    trust = min(text_share / TRUSTED_TEXT_SHARE, 1)
    yield "trust", np.float32(trust)
    known = trust * new_evidence + old_evidence
    placed = _averaged(old[: job.words], trained, trust * new_evidence / known)
    del trained
    yield "centred", placed
    yield "cues", _cues(placed, old, words.counts, known)


def _strengths(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues of a matrix's symmetric part, scaled to a mean of 1, and their axes."""
    values, axes = np.linalg.eigh(matrix + matrix.T)
    return values / max(values.mean(), 1e-9), axes


def _usual_slopes(spread: np.ndarray) -> np.ndarray:
    """A sum of contexts overstates the axes on which words differ most. These slopes undo that."""
    strengths, axes = _strengths(spread)
    return (axes / np.sqrt(strengths.clip(_WEAKEST_AXIS))) @ axes.T


def _regression(
    inputs: np.ndarray, outputs: np.ndarray, weights: np.ndarray, guess: np.ndarray
) -> np.ndarray:
    """[dim, dim]: the slopes from one set of directions to another, drawn towards `guess`."""
    dim = inputs.shape[1]
    weighted = inputs.T * weights.astype(np.float32)
    prior = PRIOR_WORDS / dim
    return np.linalg.solve(
        weighted @ inputs + prior * np.eye(dim), weighted @ outputs + prior * PRIOR_SLOPE * guess
    ).astype(np.float32)


def _merge(job: Job) -> Arrays:
    """`new` has the new text's own estimate of each of its words, and `centred` the merged ones."""
    placed, new, trust, spread = job.read("placed", "centred", "trained", "trust", "spread")
    counts = distinct_counts(job)
    # A few lines tell nothing of all words' votes: their subject is just their own word.
    belief = 1 / (1 + (HALF_TELLING / counts.sum()) ** 2)
    weights = belief * counts / (counts + HALF_KNOWN)

    # What all words' votes share is the text's subject or style, which would draw each towards it.
    contexts = average_votes(job)
    contexts -= (belief * weights / weights.sum()).astype(np.float32) @ contexts
    normalise(contexts)

    slopes = _regression(contexts, placed, weights, guess=_usual_slopes(spread))
    for block in blocks(*new.shape):
        new[block] = unit(trust * new[block] + unit(contexts[block] @ slopes))
    del contexts

    # The text tells some axes better than others, so every average would wear those others down.
    # Its strong axes are damped. Lifting the weak ones would lift their noise, so what the text
    # leaves untold there is taken from where the word was.
    response = _regression(placed, new, weights, guess=np.eye(job.settings.dim))
    strengths, axes = _strengths(response)
    told = (axes / strengths.clip(1)) @ axes.T
    untold = (axes * (1 - strengths.clip(0, 1))) @ axes.T * np.diag(response).mean()
    for block in blocks(*new.shape):
        new[block] = unit(new[block] @ told + placed[block] @ untold)
    del placed
    yield "new", new

    centred, shares = job.read("placed", "old", "shares")
    for block in blocks(*new.shape):
        centred[block] = _averaged(centred[block], new[block], shares[block])
    yield "centred", centred


def place(steps: Steps) -> None:
    steps.alone("placed", _place)


def merge(steps: Steps) -> None:
    steps.alone("merged", _merge)
