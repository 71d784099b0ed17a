"""What the co-occurrence table says about each word, beyond what sampling it taught."""

from concurrent.futures import Executor
from threading import Lock
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from wordgauss.formats.dataset import Dataset, Shard, read_shard
from wordgauss.query.distributions import unit

SAMPLE_BIAS = 1.25  # a gain comes out too high by about this times distinct contexts / all contexts
LEAST_INFORMATION = 0.7  # nats; weaker associations are mostly noise


class Contexts(NamedTuple):
    gains: np.ndarray  # KL(contexts given the word ‖ all contexts); NaN for a word that has none
    sums: np.ndarray  # of its contexts' directions, weighted by their association with it


def _runs(words: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(len(words) > 0, words[1:] != words[:-1]))


def read_contexts(dataset: Dataset, directions: np.ndarray, pool: Executor) -> Contexts:
    size, shards, adding = len(directions), dataset.shards("cooccurrence"), Lock()
    totals, gains, sums = np.zeros(size), np.zeros(size), np.zeros_like(directions)

    def add_totals(shard: Shard) -> None:
        words, weights = map(np.asarray, read_shard(dataset.folder, shard, ["word", "weight"]))
        starts = _runs(words)
        with adding:
            totals[words[starts]] += np.add.reduceat(weights, starts)

    list(pool.map(add_totals, shards))
    scales = np.sqrt(totals.sum(), dtype=np.float32) / totals.clip(1e-9).astype(np.float32)

    def add_contexts(shard: Shard) -> None:
        words, contexts, weights = map(np.asarray, read_shard(dataset.folder, shard))
        starts, weights = _runs(words), weights.astype(np.float32)
        rows, bounds = words[starts], np.append(starts, len(words)).astype(np.int32)
        information = np.log(weights * scales[contexts] * np.repeat(scales[rows], np.diff(bounds)))
        gained = np.add.reduceat(weights * information, starts) - SAMPLE_BIAS * np.diff(bounds)
        association = (information - LEAST_INFORMATION).clip(0) * np.sqrt(weights)
        summed = csr_array((association, contexts, bounds), (len(rows), size)) @ directions
        with adding:
            gains[rows] += gained
            sums[rows] += summed

    list(pool.map(add_contexts, shards))
    return Contexts(gains / np.where(totals > 0, totals, np.nan), sums)


def second_estimate(sums: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The sums, carried back to the directions by the one matrix that does that best."""
    seen = unit(sums)
    seen -= seen.mean(0) * sums.any(1, keepdims=True)
    squares = seen.T @ seen + 1e-3 * np.eye(seen.shape[1], dtype=np.float32)
    return unit(seen @ np.linalg.solve(squares, seen.T @ directions))
