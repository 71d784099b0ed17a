"""Word sense induction: give each word the senses that its occurrences in the text bear out.

The ranking loss gives every word all its components, with weights that say little. Here a sample of
each word's occurrences becomes points, which are shuffled into buckets of words and clustered.
A word has senses if its clusters are clearer than chance makes them, and some groups of them stay
apart. A sense's weight is its group's share, and its centroid gives both its mean and a classifier
for new text.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wordgauss.numerics import unit
from wordgauss.senses import decoys
from wordgauss.senses.choosing import CONFIDENCE
from wordgauss.senses.clustering import CANDIDATES, Dendrogram, cluster_count, dendrogram
from wordgauss.senses.cues import Cues, adjacent, are_function_words
from wordgauss.senses.parting import (
    CONCENTRATION,
    FURTHER_PART,
    Groups,
    Limits,
    Placing,
    Sample,
    lasting_groups,
)
from wordgauss.training.finishing import substitutes
from wordgauss.training.finishing.directions import centre_of
from wordgauss.training.finishing.job import Arrays, Job, concatenated
from wordgauss.training.finishing.occurrences import (
    LEAST_COUNT,
    MOST_WORDS,
    are_copies,
    cues_for,
    drawn,
    sampling_for,
    wordings,
)
from wordgauss.training.finishing.repeats import Part, distinct_counts, parts_of
from wordgauss.training.finishing.steps import Steps
from wordgauss.training.finishing.substitutes import Predictor, predictor_for

# Tuned on merged words of Wikipedia.
# An occurrence counts less by this power of how often its phrase recurs, or its word nearby. More
# keeps "Citizen Kane" from being a sense, and misses senses that live in few phrases.
REPETITION = 0.9
SHRINKAGE = 12.0  # occurrences, in clustering: false senses against rare ones
# Not tuned.
LEAST_DISTINCT = LEAST_COUNT * 3 // 4  # occurrences that must be left, once the copies are gone
BLOCK_POINTS = 2**14  # of words that are clustered together


class Senses(NamedTuple):
    """A row for each sense of the words that have several, the commonest first."""

    words: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray  # from the word's direction
    classifiers: np.ndarray


def no_senses(dim: int) -> Senses:
    return Senses(
        words=np.arange(0),
        weights=np.empty(0, np.float32),
        offsets=np.empty((0, dim), np.float32),
        classifiers=np.empty((0, 3 * dim + 1), np.float32),
    )


def _reader(job: Job) -> tuple[Cues, Predictor, int]:
    """What turns an occurrence into a point, and the number of function words."""
    [counts] = job.read("directions", "counts")
    return cues_for(job), predictor_for(job), int(are_function_words(counts).sum())


def _record_type(axes: int) -> np.dtype:
    """Of an occurrence. Records travel as bytes, since NumPy would copy them field by field."""
    return np.dtype(
        [
            ("word", "i4"),
            ("wordings", "u8", 2),
            ("collocates", "i4", 2),  # the word before and after; negative for a function word
            ("repeats", "i1"),
            ("half", "i1"),  # of the passages, which alternate between the two
            ("point", "i1", (axes,)),
        ]
    )


def _points(chances: np.ndarray, bounds: np.ndarray, job: Job, part: Part) -> Arrays:
    """For each bucket of words, a record for each of their occurrences in a part of the text."""
    cues, predictor, function_words = job.held(_reader)
    axes = predictor.axes / predictor.step
    origin = predictor.origin @ axes
    record = _record_type(axes.shape[1])
    blocks = [np.empty(0, np.uint8)]
    for occurrences in drawn(job, [part], chances):
        block = np.empty(len(occurrences.words), record)
        block["word"] = occurrences.words
        block["wordings"] = wordings(occurrences)
        block["collocates"] = adjacent(occurrences.around) - function_words
        block["repeats"] = occurrences.repeats
        block["half"] = occurrences.passages % 2
        block["point"] = np.rint(cues.of(occurrences.around) @ axes - origin).clip(-127, 127)
        blocks.append(block.view(np.uint8))
    records = np.concatenate(blocks).view(record)
    del blocks

    buckets = (bounds.searchsorted(records["word"], "right") - 1).astype(np.uint16)
    order = np.argsort(buckets, kind="stable")
    starts = buckets[order].searchsorted(range(len(bounds)))
    for bucket, (first, end) in enumerate(pairwise(starts)):
        yield str(bucket), records.take(order[first:end]).view(np.uint8)


def _evidence(records: np.ndarray) -> np.ndarray:
    """What each occurrence counts for. A sense is borne out by varied contexts."""
    times = records["repeats"].astype(np.int64) + 1
    for collocates in records["collocates"].T:
        phrases = records["word"].astype(np.int64) << 32 | collocates.clip(0)
        _, phrase, counts = np.unique(phrases, return_inverse=True, return_counts=True)
        times = np.maximum(times, np.where(collocates >= 0, counts[phrase], 0))
    return times.astype(np.float32) ** -REPETITION


class _Bucket:
    """The occurrences of some words, less the copies. The words with the most come first."""

    def __init__(self, records: np.ndarray, step: np.ndarray) -> None:
        originals = np.flatnonzero(~are_copies(records["wordings"]))
        owners = records["word"][originals]
        self._records = records.take(originals[np.argsort(owners, kind="stable")])
        self._evidence = _evidence(self._records)
        self._step = step

        words, sizes = np.unique(owners, return_counts=True)
        kept = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= LEAST_DISTINCT)]
        self.words = words[kept]
        self._sizes = sizes[kept]
        self._firsts = (sizes.cumsum() - sizes)[kept]

    def blocks(self, one_in: int = 1) -> Iterator[np.ndarray]:
        """The numbers of words that are clustered together. `one_in` skips some of them."""
        numbers = np.arange(0, len(self.words), one_in)
        while len(numbers):
            count = max(BLOCK_POINTS // self._sizes[numbers[0]], 1)
            yield numbers[:count]
            numbers = numbers[count:]

    def _points_at(self, places: np.ndarray) -> np.ndarray:
        return self._records["point"][places] * self._step

    def sample(self, block: np.ndarray) -> Sample:
        """A word with fewer occurrences than the block's most is padded with repeats."""
        lengths = self._sizes[block, None]  # [words, 1]
        places = np.arange(int(lengths.max()))  # [n]
        at = self._firsts[block, None] + places % lengths  # [words, n]
        weights = np.where(places < lengths, self._evidence[at], 0)
        weights *= lengths / weights.sum(1, keepdims=True)
        return Sample(self._points_at(at), weights, self._records["half"][at])


def _decoys_for(sample: Sample, residuals: np.ndarray, random: np.random.Generator) -> Sample:
    """The words' centroids, plus the ways in which random occurrences miss their own."""
    picks = random.integers(len(residuals), size=sample.weights.shape)
    return sample._replace(points=sample.centroids()[:, None] + residuals[picks])


def _clustered(sample: Sample) -> tuple[Dendrogram, np.ndarray]:
    """Each word's clusters, and its trial against chance."""
    points, weights, _ = sample
    clusters = cluster_count(points.shape[1])
    lengths = np.count_nonzero(weights, axis=1)[:, None]
    candidates = np.arange(CANDIDATES * clusters) * lengths // (CANDIDATES * clusters)
    tree = dendrogram(points, weights, candidates, clusters, SHRINKAGE)
    return tree, decoys.trials(points, weights, tree.members)


def _senses_of(words: np.ndarray, groups: Groups, predictor: Predictor) -> Senses:
    """Turn the groups of those `words` that have several into senses."""
    order = np.argsort(-groups.sizes, axis=1, kind="stable")
    sizes = np.take_along_axis(groups.sizes, order, 1)  # [words, groups]
    sums = np.take_along_axis(groups.sums, order[..., None], 1)  # [words, groups, axes]
    is_sense = (sizes > 0) & (sizes[:, 1:2] > 0)

    # From here on, there is a row for each sense.
    owners, _ = is_sense.nonzero()
    totals = sizes.sum(1)[owners]
    centroids = sums[is_sense] / sizes[is_sense, None]
    word_centroids = sums.sum(1)[owners] / totals[:, None]
    slopes = CONCENTRATION / CONFIDENCE * unit(centroids) @ predictor.axes.T
    biases = -slopes @ predictor.origin
    return Senses(
        words=words[owners],
        weights=sizes[is_sense] / totals,
        offsets=(centroids - word_centroids) @ predictor.to_directions,
        classifiers=np.column_stack([slopes, biases]),
    )


def _placer(job: Job) -> tuple[Predictor, Placing]:
    """What turns a group into a sense."""
    predictor = predictor_for(job)
    [directions] = job.read("means", "directions")
    sampled = directions[:MOST_WORDS].copy()
    return predictor, Placing(sampled, centre_of(directions), predictor.to_directions)


def _cluster(words_a_decoy: int, job: Job, number: int) -> Arrays:
    """Find the senses of a bucket's words, and how clear their clusters and the decoys' are."""
    settings = job.settings
    assert settings.sense_threshold is not None and settings.max_senses is not None
    limits = Limits(settings.sense_threshold, settings.max_senses)
    predictor, placing = job.held(_placer)
    [content] = job.joined("points", str(number), is_piece=True)
    bucket = _Bucket(content.view(_record_type(predictor.axes.shape[1])), predictor.step)
    del content

    ambiguity = np.zeros(len(bucket.words), np.float32)
    trials = np.zeros(len(bucket.words), decoys.TRIAL)
    senses = [no_senses(settings.dim)]
    for block in bucket.blocks():
        sample = bucket.sample(block)
        tree, trials[block] = _clustered(sample)
        ambiguity[block] = tree.distances.max(1)
        split = np.flatnonzero(ambiguity[block] >= limits.threshold)
        if len(split):
            members = tree.cut(tree.level_at(FURTHER_PART * limits.threshold))[split]
            own = Sample(*(part[split] for part in sample))
            words, groups = lasting_groups(
                bucket.words[block[split]], own, members, placing, limits
            )
            senses.append(_senses_of(words, groups, predictor))

    random = np.random.default_rng([settings.seed, number])
    decoy_trials = [np.empty(0, decoys.TRIAL)]
    for block in bucket.blocks(words_a_decoy):
        sample = _decoys_for(bucket.sample(block), predictor.residuals, random)
        decoy_trials.append(_clustered(sample)[1])

    yield from zip(Senses._fields, concatenated(senses), strict=True)
    yield "sampled", bucket.words
    yield "ambiguity", ambiguity
    yield "trials", trials
    yield "decoys", np.concatenate(decoy_trials)


def senses_found(job: Job) -> Senses:
    """The senses of the words whose clusters beat chance, in order of word."""
    if not job.done("senses"):  # no word was frequent enough
        return no_senses(job.settings.dim)
    sampled, trials, decoy_trials = job.joined("senses", "sampled", "trials", "decoys")
    senses = Senses(*job.joined("senses", *Senses._fields))
    is_real = np.isin(senses.words, sampled[decoys.beat_chance(trials, decoy_trials)])
    order = np.argsort(senses.words, kind="stable")
    return Senses(*(part[order[is_real[order]]] for part in senses))


def ambiguities_found(job: Job, size: int) -> np.ndarray:
    """One for each of `size` words; 0 for those that were too rare to sample."""
    ambiguities = np.zeros(size, np.float32)
    for words, own in job.each("senses", "sampled", "ambiguity"):
        ambiguities[words] = own.clip(0)
    return ambiguities


def run(steps: Steps) -> None:
    counts = distinct_counts(steps.job)
    chances, bounds = sampling_for(counts)
    if len(chances):
        substitutes.run(steps, counts)
        steps.shared("points", partial(_points, chances, bounds), parts_of(steps.dataset))
        words_a_decoy = decoys.words_a_decoy(int(np.count_nonzero(chances)))
        steps.shared("senses", partial(_cluster, words_a_decoy), range(len(bounds) - 1))
