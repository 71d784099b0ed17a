"""Kernels: each takes records and updates the table in place."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from wordgauss.energies import Array
from wordgauss.training.kernels.layout import Layout

# More records in flight fill a GPU, and collide more. These were checked by replaying collisions
# on a CPU, on the benchmarks' corpus (docs/scaling.md), and never timed on a GPU.
MAX_PROGRAMS = 4096
WORDS_PER_PROGRAM = 16
FIRST_PROGRAMS, WARM_UP_LAUNCHES = 128, 1024  # a full start cost half a point of mean score


class Records(NamedTuple):
    """Of NumPy; or, for a kernel that runs on a GPU, tensors that are already there."""

    heads: Array  # int32 [n, 1 + CONTEXTS]: the word, then its contexts or NO_WORD
    negatives: Array  # int32 [n, negatives]


def chunks_of(batches: Iterable[Records], size: int) -> Iterator[Records]:
    for heads, negatives in batches:
        for start in range(0, len(heads), size):
            yield Records(heads[start : start + size], negatives[start : start + size])


def records_in_flight(words: int, done: float = math.inf) -> int:
    """On a GPU, as in Hogwild. They miss each other's updates, so must be few beside the table.

    They are fewer at first, until `done` records have damped the frequent words' steps.
    """
    warmed = max(done / WARM_UP_LAUNCHES, FIRST_PROGRAMS)
    return int(min(max(words // WORDS_PER_PROGRAM, 1), MAX_PROGRAMS, warmed))


class Objective(NamedTuple):
    """What a kernel minimises, and how."""

    layout: Layout
    energy: str
    margin: float
    variance_rate: float  # as multiples of the means' rate
    weight_rate: float
    min_variance: float
    max_variance: float


class Start(NamedTuple):
    variance: float
    spread: float  # the typical length of a mean
    split: float  # how far a word's components lie from its centre, as a share of the spread
    mean_squares: float  # Adagrad's sums start above zero, which damps the first steps
    other_squares: float
    jitter: float = 0.0  # relative noise in the covariances, for energies that are flat without


class Kernel(Protocol):
    name: str

    def __call__(self, table: Array, batches: Iterable[Records], rate: float) -> Array | float:
        """Train on every record once, and return their summed loss.

        The loss may be a 0-d float64 tensor on the table's device. A GPU may then still be at
        work, and reading the loss waits for it.

        The fused CPU kernel takes a NumPy table too. The others take only torch's.
        """
