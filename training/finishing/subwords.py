"""Fit the means to the words' spelling, after training.

A trained direction m is a noisy reading of the true one, which is the sum of its n-grams' vectors
and a part of its own. With a row of n-grams a word in A, and the noises in the diagonal S, solve
(A Aᵀ + own + S) x = m. The best estimate is then m - S x, and that of any other string is its row
times Aᵀ x. So a model needs to store only x.
"""

from collections.abc import Callable
from concurrent.futures import Executor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wordgauss.spelling.ngrams import Ngrams

OWN_VARIANCE = 0.3
NOISE, NOISE_OF_ONE_SIGHTING = 0.3, 25
TELLING_COSINE = 0.03  # spelling counts in full if words that share n-grams are this alike
STEPS = 14
_BLOCK_DIMS = 32  # solved together; it bounds the memory for n-grams' vectors


def _conjugate_gradients(
    times: Callable[[np.ndarray], np.ndarray], diagonal: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    solution, residual = np.zeros_like(targets), targets.copy()
    step, before = np.zeros_like(targets), 1.0
    for _ in range(STEPS):
        scaled = residual / diagonal
        size = float(np.einsum("nd,nd->", residual, scaled))
        if size < 1e-12:
            break
        step *= size / before
        step += scaled
        moved = times(step)
        length, before = size / float(np.einsum("nd,nd->", step, moved)), size
        solution += length * step
        residual -= length * moved
    return solution


def _strength(shared: csr_array, blocks: list[np.ndarray], pool: Executor) -> float:
    """From 0 to 1: whether words that share n-grams are more alike than chance would make them."""
    own = (shared * shared).sum(1)
    pairs = float(np.square(shared.sum(0)).sum() - own.sum())
    if pairs < 1:
        return 0.0

    def agreement(block: np.ndarray) -> float:
        return float(np.square(shared.T @ block).sum(dtype=float) - own @ np.vecdot(block, block))

    chance = 2 / np.sqrt(pairs * sum(block.shape[1] for block in blocks))
    return float(
        np.clip((sum(pool.map(agreement, blocks)) / pairs - chance) / TELLING_COSINE, 0, 1)
    )


def _shared(ngrams: Ngrams, order: np.ndarray) -> csr_array:
    """The n-grams of several words, numbered as they are met. Others only add to the diagonal."""
    rows = ngrams.matrix[order]
    first = np.empty(rows.shape[1], np.int32)
    first[rows.indices[::-1]] = np.arange(rows.nnz, dtype=np.int32)[::-1]
    columns = np.flatnonzero(ngrams.holders > 1)
    return rows[:, columns[np.argsort(first[columns])]]


def fit_to_ngrams(
    words: pa.Array, counts: np.ndarray, directions: np.ndarray, pool: Executor
) -> tuple[np.ndarray, np.ndarray]:
    """The better estimates, and x. A rare word leans on its spelling more than a frequent one."""
    ngrams, dim = Ngrams(words.to_pylist()), directions.shape[1]
    order = pc.sort_indices(
        words
    ).to_numpy()  # neighbours then share n-grams, which stay in the cache
    shared, solution = _shared(ngrams, order), np.zeros_like(directions)
    blocks = [
        some[order] for some in np.array_split(directions, 2 * -(-dim // (2 * _BLOCK_DIMS)), 1)
    ]
    if not (strength := _strength(shared, blocks, pool)):
        return directions, solution
    noise = (NOISE + NOISE_OF_ONE_SIGHTING / counts).astype(np.float32)[:, None]
    diagonal = (strength * (ngrams.matrix**2).sum(1)[:, None] + OWN_VARIANCE + noise)[order]
    rest, holders = diagonal - strength * (shared**2).sum(1)[:, None], strength * shared.T

    def solve(block: np.ndarray) -> np.ndarray:
        return _conjugate_gradients(lambda x: shared @ (holders @ x) + rest * x, diagonal, block)

    solution[order] = np.concatenate(list(pool.map(solve, blocks)), axis=1)
    return directions - noise * solution, strength * solution
