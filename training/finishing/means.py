"""Better directions for the words than training alone gives."""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wordgauss.query.distributions import unit
from wordgauss.spelling.affixes import Affixes
from wordgauss.training.finishing.subwords import fit_to_ngrams

EVENING = 0.35  # a strong axis's variance is divided by this power of its excess
WORDS_PER_DIMENSION = 20  # with fewer, the axes and the centre are not known well enough
CONTEXTS, RELATIVES = 1.3, 0.3  # what each estimate counts for, beside the trained direction
COMMON_PART, COMMON_FROM_DIM = 0.3, 32


class Means(NamedTuple):
    directions: np.ndarray
    frame: np.ndarray  # the matrix that took the trained directions' differences to these ones'
    spelling: np.ndarray | None


def _evening(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A matrix that damps the few axes which would decide every cosine; and a new centre.

    The weakest axis gives way to a part that all words share. A string about which little is known
    falls back on that, and so comes out a little like every word instead of like random ones.
    """
    variances, axes = np.linalg.eigh(centred.T @ centred)
    scales = (variances / variances.mean()).clip(1) ** (-EVENING / 2)
    has_room = len(axes) >= COMMON_FROM_DIM
    scales[0] *= not has_room
    weakest = axes[:, 0] * np.sign(axes[:, 0].sum())
    return (axes * scales) @ axes.T, has_room * COMMON_PART * weakest


def improved(
    vocabulary: pa.Table,
    trained: np.ndarray,
    estimate: np.ndarray | None,
    subwords: bool,
    pool: Executor,
) -> Means:
    """`trained` has unit rows. With a second `estimate` of them, the axes are evened out too."""
    words, (size, dim) = vocabulary["word"].combine_chunks(), trained.shape
    frame, spelling = np.eye(dim, dtype=np.float32), None
    if size < WORDS_PER_DIMENSION * dim:
        centre, estimate = np.zeros(dim, np.float32), None
    else:
        centre = trained.mean(0)
    centred = unit(trained - centre)
    radii = np.linalg.norm(trained - centre, axis=1, keepdims=True)
    if estimate is not None:
        centred = unit(centred + CONTEXTS * estimate)
        centred -= centred.mean(0)
    if subwords:
        centred, spelling = fit_to_ngrams(words, vocabulary["count"].to_numpy(), centred, pool)
    if estimate is not None:
        (frame, centre), radii = _evening(centred), np.ones(1, np.float32)
        centred = centred @ frame
    centred = unit(centred)
    if spelling is not None:
        if spelling.any():
            centred = unit(
                centred + RELATIVES * Affixes(words.to_pylist(), centred).from_relatives()
            )
        spelling = spelling @ frame
    return Means(unit(centre + radii * centred), frame, spelling)
