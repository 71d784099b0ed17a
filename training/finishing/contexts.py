"""What the co-occurrence table says about each word, beyond what sampling it taught.

A word's information gain is KL(its contexts ‖ all contexts). The sum of its contexts' directions,
weighted by positive PMI (PPMI), is a second estimate of its own. As in
à la carte embedding (Khodak et al. 2018), a linear regression carries it back among the words.

A small corpus leaves most of its axes to noise. There the plain sums are first added once, which is
a step of power iteration: the axes that many pairs bear out grow, and the others fade.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wordgauss.formats.dataset import Shard, keep_chances, read_shard
from wordgauss.numerics import run_starts, unit
from wordgauss.training.finishing.directions import corrects_axes, normalise
from wordgauss.training.finishing.job import Arrays, Job, blocks, concatenated
from wordgauss.training.finishing.steps import Steps, grouped
from wordgauss.training.finishing.trained import trained_table
from wordgauss.training.kernels.cpu.sparse import WIDEST, product

# The Miller-Madow correction, whose own factor is 1/2: a gain comes out too high by this times
# distinct contexts / all contexts. More makes rare words broader. Tuned on half of Baroni's pairs.
SAMPLE_BIAS = 1.25
# Beside the trained direction's 1. More helps analogies, and blurs likeness. Tuned on Wikipedia's
# similarity lists and analogies.
CONTEXT_WEIGHT = 1.3
# That step's weight falls from this to 0 at so many tokens. It gains two points of similarity on
# up to 1.5 million words of Wikipedia or reviews, and would lose as many on 17 million.
SMOOTHING_WEIGHT = 1.3
SMOOTHED_TOKENS = 6_000_000
_RIDGE = 1e-3  # only keeps the regression solvable
_CHUNK_PAIRS = 2**17  # temporary arrays that stay in the cache, against the number of calls
# A table of so many numbers outgrows a core's cache, and is summed twice as fast in 16 bits.
ROUNDED_FROM = 2**20


def _totals(job: Job, shards: Sequence[Shard]) -> Arrays:
    """The sum of each word's co-occurrence weights."""
    parts = []
    for shard in shards:
        words, weights = map(np.asarray, read_shard(job.dataset, shard, ["word", "weight"]))
        starts = run_starts(words)
        parts.append((words[starts], np.add.reduceat(weights, starts)))
    rows, totals = concatenated(parts)
    return [("rows", rows), ("totals", totals)]


def _by_word(job: Job, step: str, name: str) -> np.ndarray:
    """A step's result with one value for each of the dataset's words; 0 where it has none."""
    rows, values = job.joined(step, "rows", name)
    return np.bincount(rows, values, job.words)


def _smoothing(job: Job) -> float:
    """The weight of the step of power iteration."""
    if not corrects_axes(job):
        return 0
    return SMOOTHING_WEIGHT * max(1 - job.tokens / SMOOTHED_TOKENS, 0)


def _source(job: Job) -> str:
    """The step whose directions the regression starts from."""
    return "smoothed" if _smoothing(job) else "directions"


def kept_shares(job: Job) -> np.ndarray:
    """The share of each of the dataset's words' occurrences that subsampling kept."""
    counts = trained_table(job)["count"].to_numpy()
    return keep_chances(counts, job.subsample).astype(np.float32)


class _Summing(NamedTuple):
    """A pair's PMI is the logarithm of its weight times its word's and its context's scales."""

    word_scales: np.ndarray
    context_scales: np.ndarray
    directions: np.ndarray  # that are summed
    worth: float = 1  # of a 1 in them


def _summing(job: Job, step: str) -> _Summing:
    totals = _by_word(job, "totals", "totals")
    word_scales = (np.sqrt(totals.sum()) / totals.clip(1e-9)).astype(np.float32)
    context_scales = word_scales
    if job.settings.init_from:
        # A few lines may be all about one word. Only both texts show how rare its contexts are.
        background = job.read("directions", "counts")[0].astype(float)
        background[: job.words] *= kept_shares(job)
        rarities = background.sum() / background[: job.words]
        context_scales = (rarities / np.sqrt(max(totals.sum(), 1e-9))).astype(np.float32)
    if not corrects_axes(job):  # then only the gains are wanted
        return _Summing(word_scales, context_scales, np.empty((job.words, 0), np.float32))
    [directions] = job.read(step, "centred")
    if directions.size < ROUNDED_FROM or job.settings.dim > WIDEST:
        return _Summing(word_scales, context_scales, directions)
    most = np.iinfo(np.int16).max
    directions *= most  # each has length 1
    rounded = np.rint(directions, out=directions).astype(np.int16)
    return _Summing(word_scales, context_scales, rounded, 1 / most)


def _gains_and_sums(
    job: Job, shard: Shard, summing: _Summing
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For some words at a time: their rows, their summed PMI, and their contexts' sums.

    A word's pairs all lie in one shard.
    """
    all_words, all_contexts, all_weights = map(np.asarray, read_shard(job.dataset, shard))
    cuts = np.unique(all_words.searchsorted(all_words[::_CHUNK_PAIRS]))
    for first, end in pairwise([*cuts, len(all_words)]):
        contexts = all_contexts[first:end]  # [pairs]
        weights = all_weights[first:end].astype(np.float32)  # [pairs]
        starts = run_starts(all_words[first:end])  # [words]
        rows = all_words[first + starts]
        bounds = np.append(starts, end - first).astype(np.int32)
        distinct_contexts = np.diff(bounds)

        word_scales = np.repeat(summing.word_scales[rows], distinct_contexts)
        pmi = np.log(weights * summing.context_scales.take(contexts) * word_scales)
        gains = np.add.reduceat(weights * pmi, starts) - SAMPLE_BIAS * distinct_contexts
        association = pmi.clip(0) * np.sqrt(weights)
        matrix = csr_array((association, contexts.copy(), bounds), (len(rows), job.words))
        matrix.eliminate_zeros()
        yield rows, gains, product(matrix, summing.directions) * summing.worth


def _sum_contexts(step: str, job: Job, shards: Sequence[Shard]) -> Arrays:
    """`step` made the directions that are summed."""
    summing = job.held(_summing, step)
    no_sums = summing.directions[:0].astype(np.float32)
    parts = [(np.arange(0), np.empty(0), no_sums)]  # a shard may be empty
    for shard in shards:
        parts += _gains_and_sums(job, shard, summing)
    rows, gains, sums = concatenated(parts)
    return [("rows", rows), ("gains", gains), ("sums", sums)]


def information_gains(job: Job) -> np.ndarray:
    """Of the dataset's words; NaN for one that has no contexts."""
    totals = _by_word(job, "totals", "totals")
    gains = _by_word(job, "contexts", "gains")
    return gains / np.where(totals > 0, totals, np.nan)


def context_directions(job: Job, step: str) -> np.ndarray:
    """[words, dim]: the sums that a step found, at length 1."""
    directions = np.zeros((job.words, job.settings.dim), np.float32)
    for rows, sums in job.each(step, "rows", "sums"):
        directions[rows] = sums
    normalise(directions)
    return directions


def _smooth(job: Job) -> Arrays:
    """The step of power iteration."""
    centred = context_directions(job, "sums")
    centred *= _smoothing(job)
    centred += job.read("directions", "centred")[0]
    normalise(centred)
    return [("centred", centred)]


def _blend(job: Job) -> Arrays:
    """Average each direction with what a regression on its contexts predicts."""
    contexts = context_directions(job, "contexts")
    [centred] = job.read(_source(job), "centred")
    ridge = _RIDGE * np.eye(job.settings.dim, dtype=np.float32)
    slopes = np.linalg.solve(contexts.T @ contexts + ridge, contexts.T @ centred)
    for block in blocks(*contexts.shape):
        predicted = unit(contexts[block] @ slopes)
        centred[block] = unit(centred[block] + CONTEXT_WEIGHT * predicted)
    return [("centred", centred)]


def centred_directions(job: Job) -> np.ndarray:
    """[words, dim]: the directions once their contexts have been heeded."""
    if job.settings.init_from:
        return job.read("merged", "centred")[0]
    return job.read("blend" if corrects_axes(job) else "directions", "centred")[0]


def run(steps: Steps) -> None:
    shards = grouped(steps.dataset.shards("cooccurrence"))
    steps.shared("totals", _totals, shards)
    if _smoothing(steps.job):
        steps.shared("sums", partial(_sum_contexts, "directions"), shards)
        steps.alone("smoothed", _smooth)
    steps.shared("contexts", partial(_sum_contexts, _source(steps.job)), shards)
    if corrects_axes(steps.job):
        steps.alone("blend", _blend)
