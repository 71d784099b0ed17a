"""Fit the means to the words' spelling: Gaussian process regression on fastText's n-grams.

A trained direction m is a noisy reading of the true one, which is the sum of its n-grams' vectors
and a part of its own. With a row of n-grams a word in A, and the noises in the diagonal S, solve
(A Aᵀ + own + S) x = m. The posterior mean is then m - S x, and that of any other string is its row
times Aᵀ x. So a model needs to store only x. Unlike fastText's, the fit comes after training.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from wordgauss.spelling.affixes import Readings
from wordgauss.spelling.ngrams import Ngrams
from wordgauss.training.finishing.contexts import centred_directions
from wordgauss.training.finishing.job import Arrays, Job
from wordgauss.training.finishing.steps import AT_ONCE, Steps
from wordgauss.training.finishing.trained import Trained

# These were tuned on Wikipedia's similarity lists and analogies. More noise, or less of a word's
# own, helps rare words and inflections, and brings look-alikes closer.
OWN_VARIANCE = 0.3
NOISE, NOISE_OF_ONE_SIGHTING = 0.3, 25
TELLING_COSINE = 0.03  # spelling counts in full if words that share n-grams are this alike
ITERATIONS = 14  # of conjugate gradients: time against the last digits
# A wider block of dimensions is solved faster, and holds more. These are sizes, not tuned.
_WIDEST, _BLOCK_FLOATS, _NARROWEST_SHARE = 32, 2**22, 1 / 12


class Blocks(NamedTuple):
    """The dimensions are independent, and are solved a block to a task."""

    columns: list[slice]
    at_once: int


def dimension_blocks(words: int, dim: int) -> Blocks:
    width = min(max(_BLOCK_FLOATS / words, _NARROWEST_SHARE * dim, 1), _WIDEST)
    count = min(2 * int(np.ceil(dim / (2 * width))), dim)
    columns = [slice(dim * n // count, dim * (n + 1) // count) for n in range(count)]
    return Blocks(columns, int(np.clip(4 * _BLOCK_FLOATS / (words * width), 2, AT_ONCE)))


def _noise(counts: np.ndarray) -> np.ndarray:
    """A rare word leans on its spelling more than a frequent one."""
    return (NOISE + NOISE_OF_ONE_SIGHTING / counts).astype(np.float32)[:, None]


def _ngrams(job: Job) -> Arrays:
    """In alphabetical order, neighbours share n-grams, which then stay in the cache."""
    words = Trained(job).words
    order = pc.sort_indices(words).to_numpy()
    shared, shared_squares, all_squares = Ngrams(words.take(order).to_pylist()).shared()
    del words
    yield from {"data": shared.data, "indices": shared.indices, "indptr": shared.indptr}.items()
    centred, agreement = centred_directions(job), 0.0
    for number, columns in enumerate(dimension_blocks(job.words, job.settings.dim).columns):
        block = centred[order, columns]
        sums = (shared.T @ block).ravel()
        agreement += np.einsum("n,n->", sums, sums, dtype=float)
        agreement -= np.vecdot(block, block) @ shared_squares.astype(float)
        yield f"targets-{number}", block
    # From 0 to 1: whether words that share n-grams are more alike than chance would make them.
    pairs = np.square(shared.sum(0), dtype=float).sum() - shared_squares.sum(dtype=float)
    excess = agreement / pairs - 2 / np.sqrt(pairs * centred.shape[1]) if pairs >= 1 else 0
    strength = np.float32(np.clip(excess / TELLING_COSINE, 0, 1))
    noise = _noise(job.read("directions", "counts")[0])[order]
    diagonal = strength * all_squares[:, None] + np.float32(OWN_VARIANCE) + noise
    rest = diagonal - strength * shared_squares[:, None]
    yield from {"order": order, "strength": strength, "diagonal": diagonal, "rest": rest}.items()


def _system(job: Job) -> tuple[csr_array, np.ndarray, np.ndarray]:
    """The n-grams of a single word only add to the diagonal."""
    names = "data", "indices", "indptr", "strength", "diagonal", "rest"
    data, indices, indptr, strength, diagonal, rest = job.read("ngrams", *names)
    data *= np.sqrt(strength)
    return csr_array((data, indices, indptr)), diagonal, rest


def _solve(job: Job, number: int) -> Arrays:
    """By conjugate gradients, with the Jacobi preconditioner."""
    shared, diagonal, rest = job.held(_system)
    [targets] = job.read("ngrams", f"targets-{number}")

    def times(flat: np.ndarray) -> np.ndarray:
        block = flat.reshape(targets.shape)
        product = shared @ (shared.T @ block)
        product += rest * block
        return product

    system, jacobi = (
        LinearOperator((targets.size,) * 2, apply, dtype=np.float32)
        for apply in (times, lambda flat: flat.reshape(targets.shape) / diagonal)
    )
    solution, _ = cg(system, targets.ravel(), atol=1e-6, maxiter=ITERATIONS, M=jacobi)
    return [("solution", solution.reshape(targets.shape))]


def _links(job: Job) -> Arrays:
    return [("links", Readings(Trained(job).words.to_pylist()).among_known()[0])]


def apply_fit(job: Job, centred: np.ndarray) -> np.ndarray:
    """Move `centred` to the posterior mean. Returns x, which is 0 if spelling tells nothing."""
    order, strength = job.read("ngrams", "order", "strength")
    noise, coefficients = _noise(job.read("directions", "counts")[0]), np.zeros_like(centred)
    parts = dimension_blocks(job.words, job.settings.dim).columns if strength else []
    for columns, [solution] in zip(parts, job.each("fit", "solution"), strict=True):
        coefficients[order, columns] = solution
        centred[:, columns] -= noise * coefficients[:, columns]
    coefficients *= strength
    return coefficients


def run(steps: Steps) -> None:
    job = steps.job
    steps.alone("ngrams", _ngrams)
    if job.read("ngrams", "strength", is_piece=True)[0]:
        columns, at_once = dimension_blocks(job.words, job.settings.dim)
        steps.shared("fit", _solve, range(len(columns)), at_once)
        steps.alone("affixes", _links)
