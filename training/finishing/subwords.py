"""Fit the means to the words' spelling, a block of dimensions to a task, if it tells anything."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wordgauss.subwords.affixes import links_among
from wordgauss.subwords.ngrams import Ngrams
from wordgauss.subwords.regression import (
    SAMPLED_LETTERS,
    System,
    room_to_move,
    strength_of,
    system_for,
)
from wordgauss.training.finishing.contexts import centred_directions
from wordgauss.training.finishing.directions import richness
from wordgauss.training.finishing.job import Arrays, Job
from wordgauss.training.finishing.steps import AT_ONCE, Steps
from wordgauss.training.finishing.trained import Words
from wordgauss.training.kernels.cpu.sparse import product

# A wider block of dimensions is solved faster, and holds more. These are sizes, not tuned.
_WIDEST = 32  # dimensions
_BLOCK_FLOATS = 2**22
_NARROWEST_SHARE = 1 / 12  # of all dimensions


class Blocks(NamedTuple):
    columns: list[slice]  # the dimensions of each task
    at_once: int  # tasks in one process


def dimension_blocks(words: int, dim: int) -> Blocks:
    width = min(max(_BLOCK_FLOATS / words, _NARROWEST_SHARE * dim, 1), _WIDEST)
    count = min(2 * int(np.ceil(dim / (2 * width))), dim)  # even, so that two threads end together
    columns = [slice(dim * n // count, dim * (n + 1) // count) for n in range(count)]
    at_once = int(np.clip(4 * _BLOCK_FLOATS / (words * width), 2, AT_ONCE))
    return Blocks(columns, at_once)


def _measure(job: Job) -> Arrays:
    commonest = Words(job).spellings[: SAMPLED_LETTERS // 3].to_pylist()
    return [("strength", strength_of(commonest, centred_directions(job)))]


def _strength(job: Job) -> float:
    return float(job.read("strength", "strength")[0])


def _ngrams(job: Job) -> Arrays:
    """The linear system, and each task's right-hand side.

    The words go in alphabetical order, where neighbours share n-grams that stay in the cache.
    """
    words = Words(job).spellings
    [counts] = job.read("directions", "counts")
    order = pc.sort_indices(words).to_numpy()
    ngrams = Ngrams(words.take(order).to_pylist())
    del words
    system = system_for(ngrams, counts[order], _strength(job))
    yield "order", order
    yield "data", system.shared.data
    yield "indices", system.shared.indices
    yield "indptr", system.shared.indptr
    yield "scales", system.scales
    yield "rest", system.rest
    del ngrams, system

    centred = centred_directions(job)
    for number, columns in enumerate(dimension_blocks(job.words, job.settings.dim).columns):
        yield f"targets-{number}", centred[order, columns]


def _system(job: Job) -> System:
    shared = csr_array(tuple(job.read("ngrams", "data", "indices", "indptr")))
    return System(shared, *job.read("ngrams", "scales", "rest"))


def _solve(job: Job, number: int) -> Arrays:
    [targets] = job.read("ngrams", f"targets-{number}")
    return [("solution", job.held(_system).solve(targets, product))]


def _links(job: Job) -> Arrays:
    """The pairs of words that differ by an affix."""
    links, _ = links_among(Words(job).spellings)
    return [("links", links)]


def apply_fit(job: Job, centred: np.ndarray) -> np.ndarray:
    """Move `centred` by spelling. Returns the coefficients, which are 0 if it tells nothing."""
    coefficients = np.zeros(centred.shape, np.float32)
    strength = _strength(job)
    if not strength:
        return coefficients
    [order] = job.read("ngrams", "order")
    [counts] = job.read("directions", "counts")
    # The root was tuned on 1.5 million words of Wikipedia: rhymes against rare words' likeness.
    room = room_to_move(counts, trust=richness(counts) ** 0.5)
    tasks = dimension_blocks(job.words, job.settings.dim).columns
    for columns, [solution] in zip(tasks, job.each("fit", "solution"), strict=True):
        coefficients[order, columns] = solution
        centred[:, columns] -= room * coefficients[:, columns]
    coefficients *= strength
    return coefficients


def run(steps: Steps) -> None:
    job = steps.job
    steps.alone("strength", _measure)
    if _strength(job):
        columns, at_once = dimension_blocks(job.words, job.settings.dim)
        steps.alone("ngrams", _ngrams)
        steps.shared("fit", _solve, range(len(columns)), at_once)
        steps.alone("affixes", _links)
