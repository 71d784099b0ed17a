"""All of each word's distribution but its direction: its length, covariances and components."""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from wordgauss.training.finishing.job import Job, blocks
from wordgauss.training.finishing.trained import polar, rows_of, trained_table


class Shapes(NamedTuple):
    offsets: np.ndarray  # [n, K, dim]: of the components, from the word's direction
    covariances: np.ndarray  # [n, K, ...]
    weights: np.ndarray  # [n, K]


class ShapeSource(Protocol):
    @property
    def lengths(self) -> np.ndarray:
        """[words]: of the means."""

    def at(self, rows: np.ndarray) -> Shapes: ...


def mean_lengths(table: pa.Table, width: int) -> np.ndarray:
    """The length of each word's whole mean. A word's means have `width` numbers."""
    parts = [polar(rows_of(table, block)).lengths.ravel() for block in blocks(len(table), width)]
    return np.concatenate(parts)


class TrainedShapes:
    """As training left them, in the finished directions' axes."""

    def __init__(self, job: Job) -> None:
        self._table = trained_table(job)
        [self._frame] = job.read("axes", "frame")
        self._width = job.settings.components * job.settings.dim

    @cached_property
    def lengths(self) -> np.ndarray:
        return mean_lengths(self._table, self._width)

    def at(self, rows: np.ndarray) -> Shapes:
        density = rows_of(self._table, rows)
        if density.means.shape[1] == 1:
            offsets = np.zeros_like(density.means)
        else:
            offsets = np.tensordot(polar(density).offsets, self._frame, 1)
        return Shapes(offsets, density.covariances, density.weights)
