"""The words' final directions, and their errors.

A word that few passages hold lies partly where chance put it, and so would be some frequent word's
neighbour by luck. It is shrunk towards the part that all words share, as a posterior mean is.
"""

from typing import NamedTuple

import numpy as np

from wordgauss.embeddings.errors import ERROR_FLOOR, disagreements_from
from wordgauss.training.finishing.directions import corrects_axes, normalise, richness
from wordgauss.training.finishing.errors import certainty_found
from wordgauss.training.finishing.job import Arrays, Job, blocks
from wordgauss.training.finishing.steps import Steps
from wordgauss.training.finishing.updating.merging import new_shares, space_found

# A word in so many passages keeps half of its squared length. More keeps rare words out of frequent
# words' neighbours, and blurs their own similarities. Tuned on 17 million words of Wikipedia.
HALF_EVIDENCE = 40


class _Placing(NamedTuple):
    """Each direction is that of `commons` * `axis` + `radii` * its centred direction."""

    axis: np.ndarray  # [dim]
    commons: np.ndarray  # [words], as are the rest
    radii: np.ndarray
    evidence: np.ndarray
    disagreements: np.ndarray  # of the centred direction


def _of_one_text(job: Job) -> _Placing:
    centre, radii = job.read("axes", "centre", "radii")
    evidence, noise_shares = certainty_found(job)
    if corrects_axes(job) and centre.any():
        radii = np.sqrt(evidence / (evidence + HALF_EVIDENCE * richness(evidence)))
    commons = np.ones(job.words, np.float32)
    return _Placing(centre, commons, radii, evidence, disagreements_from(noise_shares))


def _of_an_update(job: Job) -> _Placing:
    """A word with more evidence takes the place that such words had in the earlier model."""
    space = space_found(job)
    shares = new_shares(job)
    absent = 0, len(shares) - job.words
    new_evidence, noise_shares = (np.pad(own, absent) for own in certainty_found(job))
    evidence = space.evidence + new_evidence
    oddities = np.where(space.evidence > 0, space.radii / space.usual_radii(space.evidence), 1)
    radii = (oddities + shares * (1 - oddities)) * space.usual_radii(evidence)

    # The two texts' noises are independent, but the floor is not averaged away.
    old_noises = space.disagreements - ERROR_FLOOR
    new_noises = disagreements_from(noise_shares) - ERROR_FLOOR
    disagreements = ERROR_FLOOR + (1 - shares) ** 2 * old_noises + shares**2 * new_noises
    return _Placing(space.axis, space.usual.at(evidence), radii, evidence, disagreements)


def _means(job: Job) -> Arrays:
    placing = _of_an_update(job) if job.settings.init_from else _of_one_text(job)
    [directions] = job.read("axes", "centred")
    directions *= placing.radii[:, None]
    for block in blocks(*directions.shape):
        directions[block] += placing.commons[block, None] * placing.axis
    lengths = normalise(directions)[:, 0]
    errors = np.sqrt(placing.disagreements) * placing.radii / lengths.clip(1e-6)
    yield "directions", directions
    yield "errors", errors.clip(max=1).astype(np.float32)
    yield "evidence", placing.evidence.astype(np.float32)


def run(steps: Steps) -> None:
    steps.alone("means", _means)
