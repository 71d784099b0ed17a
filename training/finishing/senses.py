"""Word sense induction: give each word the senses that its occurrences in the text bear out.

The ranking loss gives every word all its components, with weights that say little. Here a sample
of the word's occurrences is split into groups, with the components as a first guess. Unlike groups
are senses, a sense's weight is its group's share, and the groups' averages make an LDA classifier.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from wordgauss.formats.dataset import NO_WORD
from wordgauss.query.cues import Cues
from wordgauss.query.distributions import unit
from wordgauss.training.finishing import discriminant, occurrences
from wordgauss.training.finishing.discriminant import Discriminant, Features
from wordgauss.training.finishing.job import Arrays, Job, blocks
from wordgauss.training.finishing.occurrences import sampling_for, windows_in
from wordgauss.training.finishing.splitting import SHRINKAGE, logistic, split_in_two
from wordgauss.training.finishing.steps import Steps
from wordgauss.training.finishing.trained import Trained, polar

# These were tuned on merged pairs of Wikipedia's words, and on its mean score.
GUESS_SHARPNESS = 20.0  # more makes EM start from harder labels
DISTINCT = 0.6  # the unlikeness from which two groups are senses: false ones against missed ones
# A sense lies this many times the ambiguity from its word, but no further than the second. Further
# away it has purer neighbours, and loses the word's similarities.
MOVE, MOST_MOVE = 0.82, 0.74
# How much of what all words share a sense gives up, since several senses have several tries at
# every cosine. With more, they would seldom be anyone's neighbours.
COMMON_PART_REMOVED = 1.3
BLOCK_WORDS = 32  # padded to one length, and split together; a size, not tuned
_COVARIANCE_OCCURRENCES = 60_000  # time against sampling error


class Senses(NamedTuple):
    """Of the words that have several."""

    words: np.ndarray
    offsets: np.ndarray  # [n, K, d], from the word's direction
    weights: np.ndarray  # [n, K]; 0 for a component that is no sense of its own


def _sorted_into(
    fits: np.ndarray, points: np.ndarray, is_real: np.ndarray, space: Discriminant
) -> tuple[np.ndarray, np.ndarray]:
    """Each occurrence's share in each sense, [words, K, n] like `fits`; and the ambiguities."""
    shares, ambiguity = np.zeros_like(fits), np.zeros(len(fits))
    shares[:, 0], words = is_real, np.arange(len(fits))
    for new in range(1, fits.shape[1]):
        guesses = logistic(GUESS_SHARPNESS * (fits[words, :new] - fits[words, new, None]))
        tried = [
            split_in_two(points[words], shares[words, k], guesses[:, k], space) for k in range(new)
        ]
        firsts, unlikeness = map(np.array, zip(*tried, strict=True))
        ambiguity[words] = np.maximum(ambiguity[words], unlikeness.max(0))
        split = np.flatnonzero(unlikeness.max(0) >= DISTINCT)
        words, old = words[split], unlikeness.argmax(0)[split]
        shares[words, new] = shares[words, old] * (1 - firsts[old, split])
        shares[words, old] *= firsts[old, split]
    return shares, ambiguity


def _averages(shares: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The word's average of `values`, and how far each sense's lies from that."""
    sums, sizes = shares @ values, shares.sum(-1, keepdims=True)
    overall = sums.sum(-2, keepdims=True) / sizes.sum(-2, keepdims=True)
    return overall, (sums - sizes * overall) / (sizes + SHRINKAGE)


def _guesses(bounds: np.ndarray, job: Job) -> Arrays:
    """For each bucket, where its words' trained components lie from their directions."""
    trained, [frame] = Trained(job), job.read("means", "frame")
    for bucket in range(len(bounds) - 1):
        words = slice(*bounds[bucket:][:2])
        offsets = polar(trained.density(words)).offsets @ frame
        # An earlier model's word moves too little for training to part its components.
        offsets[trained.old_rows[words] != NO_WORD] *= 0.01
        yield str(bucket), offsets


def _spaces(job: Job) -> tuple[Features, Discriminant]:
    return Features(job), Discriminant(job)


def _split(job: Job, bucket: int) -> Arrays:
    (features, space), sampled = job.held(_spaces), windows_in(job, bucket)
    [guesses], words = job.read("guesses", str(bucket), is_piece=True), np.array(list(sampled))
    components = unit(features.cues.vectors[words, None] + guesses)
    found = Senses(words, np.zeros_like(guesses), np.zeros(guesses.shape[:2]))
    ambiguity, sorted_out = np.zeros(len(words)), [np.empty((guesses.shape[1], 0), np.float32)]
    for start in range(0, len(words), BLOCK_WORDS):
        some = slice(start, start + BLOCK_WORDS)
        block = [sampled[word] for word in words[some]]
        lengths = np.array(list(map(len, block)))
        is_real = np.arange(lengths.max()) < lengths[:, None]
        seen = features.of(np.concatenate(block)[is_real.cumsum() - 1]).reshape(*is_real.shape, -1)
        fits, points = components[some] @ seen[..., : job.settings.dim].mT, space.points(seen)
        shares, ambiguity[some] = _sorted_into(fits, points, is_real, space)
        for at in np.flatnonzero(shares[:, 1].any(1)):
            sizes, ways = shares[at].sum(1), _averages(shares[at], points[at])[1]
            ways = unit(ways @ space.to_directions) - COMMON_PART_REMOVED * features.common
            distance = min(MOVE * ambiguity[start + at], MOST_MOVE)
            found.offsets[start + at] = distance * np.where(sizes[:, None] > 0, ways, ways[0])
            found.weights[start + at] = sizes / sizes.sum()
            sorted_out.append(shares[at, :, : lengths[at]].copy())
    yield from ((name, part[found.weights.any(1)]) for name, part in found._asdict().items())
    yield from {"ambiguity": ambiguity, "shares": np.hstack(sorted_out)}.items()


def senses_found(job: Job) -> Senses:
    shape = 0, job.settings.components, job.settings.dim
    none = np.arange(0), np.empty(shape, np.float32), np.empty(shape[:2])
    return Senses(*(job.joined("split", *Senses._fields) or none))


def finished_directions(job: Job) -> np.ndarray:
    """As queries will find them, from the stored means."""
    [directions], (words, offsets, weights) = job.read("means", "directions"), senses_found(job)
    for some in blocks(len(words), job.settings.components * job.settings.dim):
        senses = unit(directions[words[some], None] + offsets[some])
        directions[words[some]] = unit((senses * weights[some, :, None]).sum(1))
    return directions


def _finished_cues(job: Job) -> Cues:
    return Cues(finished_directions(job), job.read("directions", "counts")[0])


def _class_means(stride: int, job: Job, bucket: int) -> Arrays:
    """Each sense's cues; and, from successive occurrences of some words, the cues' scatter."""
    cues, sampled = job.held(_finished_cues), windows_in(job, bucket)
    words, shares = job.read("split", "words", "shares", number=bucket)
    width, ends = 3 * job.settings.dim, np.cumsum([len(sampled[word]) for word in words], dtype=int)
    overall = np.empty((len(words), 1, width), np.float32)
    gaps = np.empty((len(words), len(shares), width), np.float32)
    for at, (word, own) in enumerate(zip(words, np.split(shares, ends, 1), strict=False)):
        overall[at], gaps[at] = _averages(own, cues.of(sampled[word]))
    steps = [np.diff(cues.of(own), axis=0) for word, own in sampled.items() if word % stride == 0]
    moves = np.concatenate([np.empty((0, width), np.float32), *steps])
    yield from {"overall": overall, "gaps": gaps}.items()
    yield from {"scatter": moves.T @ moves / 2, "count": len(moves)}.items()


def classifiers_found(job: Job) -> dict[int, np.ndarray]:
    """[K, 3 d + 1] for each word with several senses."""
    width = 3 * job.settings.dim
    scatter, count, found = np.zeros((width, width)), 0, dict[int, np.ndarray]()
    for own, more in job.each("classes", "scatter", "count"):
        scatter, count = scatter + own, count + more
    precision = np.linalg.inv(scatter / max(count, 1) + 0.05 / width * np.eye(width))
    for [words], (overall, gaps) in zip(
        job.each("split", "words"), job.each("classes", "overall", "gaps"), strict=True
    ):
        slopes = gaps @ precision.astype(np.float32)
        biases = -np.vecdot(slopes, overall + gaps / 2)[..., None]
        found |= dict(zip(words.tolist(), np.concatenate([slopes, biases], 2), strict=True))
    return found


def run(steps: Steps) -> None:
    sampling = sampling_for(steps.dataset.vocabulary()["count"].to_numpy())
    if buckets := range(len(sampling.bounds) - 1):
        steps.alone("guesses", partial(_guesses, sampling.bounds))
        occurrences.run(steps, sampling)
        discriminant.run(steps, sampling)
        steps.shared("split", _split, buckets)
        stride = max(sampling.expected // _COVARIANCE_OCCURRENCES, 1)
        steps.shared("classes", partial(_class_means, stride), buckets)
