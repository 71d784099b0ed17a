"""Kernels: each takes records and updates the table in place."""

from typing import NamedTuple, Protocol

import numpy as np
import torch

from wordgauss.training.layout import Layout


class Records(NamedTuple):
    heads: np.ndarray  # int32 [n, 1 + CONTEXTS]: the word, then its contexts or NO_WORD
    negatives: np.ndarray  # int32 [n, negatives]

    def chunks(self, size: int) -> list["Records"]:
        starts = range(0, len(self.heads), size)
        return [Records(self.heads[i : i + size], self.negatives[i : i + size]) for i in starts]


class Objective(NamedTuple):
    """What a kernel minimises, and how."""

    layout: Layout
    energy: str
    margin: float
    variance_rate: float  # as multiples of the means' rate
    weight_rate: float
    min_variance: float
    max_variance: float


class Kernel(Protocol):
    def __call__(self, table: torch.Tensor, batches: list[Records], rate: float) -> float:
        """Train on every record once, and return their summed loss."""
