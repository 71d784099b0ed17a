"""Run the fused CPU loop as Hogwild: on several threads, which share the table without locks."""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from wordgauss.energies import Array
from wordgauss.formats.dataset import CONTEXTS
from wordgauss.training.kernels import Objective, Records, chunks_of
from wordgauss.training.kernels.cpu.machine_code import loop_for
from wordgauss.training.kernels.packing import packed_layout
from wordgauss.training.kernels.table import aligned_zeros

# Small chunks let threads finish together, and large ones spare Python's overhead. Only sizes.
CHUNK_RECORDS, LONE_CHUNK_RECORDS = 2**12, 2**15


class NumbaKernel:
    name = "numba"

    def __init__(
        self,
        objective: Objective,
        negatives: int,
        threads: int = 1,
        is_packed: bool = False,
        sharing: int = 1,
    ) -> None:
        """Runs of `sharing` records, a power of two, all take the negatives of their first."""
        self._objective, self._threads, self._run_mask = objective, threads, -sharing
        self.is_packed = is_packed
        stored = packed_layout(objective.layout) if is_packed else objective.layout
        self._loop = loop_for(stored, objective.energy, negatives)
        self._pool = ThreadPoolExecutor(threads)
        _, *row = objective.layout.shape(1)
        self._scratch = [aligned_zeros((1 + CONTEXTS + negatives, *row)) for _ in range(threads)]

    def _run(self, table: np.ndarray, records: Records, rate: float, thread: int) -> float:
        goal, arrays = self._objective, (table, *records, self._scratch[thread])
        assert all(array.flags.c_contiguous and array.itemsize == 4 for array in arrays)
        rates = rate, rate * goal.variance_rate, rate * goal.weight_rate
        numbers = goal.margin, *rates, goal.min_variance, goal.max_variance
        return self._loop(
            *(array.ctypes.data for array in arrays), len(records.heads), self._run_mask, *numbers
        )

    def __call__(self, table: Array, batches: Iterable[Records], rate: float) -> float:
        size = LONE_CHUNK_RECORDS if self._threads == 1 else CHUNK_RECORDS
        rows, chunks, turn = np.asarray(table), chunks_of(batches, size), threading.Lock()

        def next_chunk() -> Records | None:
            with turn:
                return next(chunks, None)

        def work(thread: int) -> float:
            return sum(self._run(rows, chunk, rate, thread) for chunk in iter(next_chunk, None))

        return work(0) if self._threads == 1 else sum(self._pool.map(work, range(self._threads)))
