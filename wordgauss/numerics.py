"""Small array functions that training and queries share. They know nothing of words."""

import numpy as np

# Sizes that set temporary memory against the number of NumPy calls, and no result. Not tuned.
_PAIRED_FLOATS = 2**16
_TOP_BLOCK = 1024


def unit(vectors: np.ndarray) -> np.ndarray:
    """The vectors along the last axis, at length 1. A zero vector stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    return vectors / np.maximum(lengths[..., None], 1e-30)


def softmax(logits: np.ndarray, axis: int) -> np.ndarray:
    chances = np.exp(logits - logits.max(axis, keepdims=True))
    return chances / chances.sum(axis, keepdims=True)


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """Where any of the sorted `columns` takes a new value."""
    is_new = np.zeros(len(columns[0]), bool)
    is_new[:1] = True
    for column in columns:
        is_new[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_new)


def paired_cosines(directions: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between the unit `directions` at each pair of rows, a block at a time."""
    cosines = np.empty(len(first), directions.dtype)
    step = 1 + _PAIRED_FLOATS // directions.shape[1]
    for start in range(0, len(first), step):
        some = slice(start, start + step)
        cosines[some] = np.vecdot(directions[first[some]], directions[second[some]])
    return cosines


def top(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` highest scores, best first. Ties go to the earlier position."""
    if count <= 0:
        return np.arange(0)
    if count <= len(scores) // _TOP_BLOCK:
        # The count-th highest of the blocks' peaks is a floor for the count-th highest score.
        peaks = np.maximum.reduceat(scores, np.arange(0, len(scores), _TOP_BLOCK))
        candidates = np.flatnonzero(scores >= np.sort(peaks)[-count])
    elif count < len(scores):
        floor = -np.partition(-scores, count - 1)[count - 1]
        candidates = np.flatnonzero(~(scores < floor))  # a NaN stays, and is sorted last
    else:
        candidates = np.arange(len(scores))
    return candidates[np.argsort(-scores[candidates], kind="stable")[:count]]


def component_breadths(covariances: np.ndarray, are_full: bool) -> np.ndarray:
    """The geometric mean of the variances along a component's axes."""
    covariances = covariances.astype(np.float64)
    if are_full:
        log_determinants = np.linalg.slogdet(covariances)[1]
        return np.exp(log_determinants / covariances.shape[-1])
    return np.exp(np.log(covariances).mean(-1))
