"""Run the fused CPU loop on several threads, which share the table without locks."""

import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from wordgauss.training.kernels import Objective, Records, chunks_of
from wordgauss.training.kernels.cpu.fused_loop import HEADS, compiled_loop
from wordgauss.training.kernels.table import aligned_zeros

CHUNK_RECORDS = 2**12


class NumbaKernel:
    name = "numba"

    def __init__(self, objective: Objective, negatives: int, threads: int = 1) -> None:
        self._objective, self._threads = objective, threads
        self._loop = compiled_loop(objective.layout, objective.energy, negatives)
        self._pool = ThreadPoolExecutor(threads)
        _, *row = objective.layout.shape(1)
        self._scratch = [aligned_zeros((HEADS + negatives, *row)) for _ in range(threads)]
        nothing = Records(np.empty((0, HEADS), np.int32), np.empty((0, negatives), np.int32))
        self._run(self._scratch[0], nothing, 0, 0)  # compile before any clock starts

    def _run(self, table: np.ndarray, records: Records, rate: float, thread: int) -> float:
        goal, f32 = self._objective, np.float32
        rates = f32(rate), f32(rate * goal.variance_rate), f32(rate * goal.weight_rate)
        bounds = f32(goal.min_variance), f32(goal.max_variance)
        return self._loop(table, *records, self._scratch[thread], f32(goal.margin), rates, bounds)

    def __call__(self, table: torch.Tensor, batches: Iterable[Records], rate: float) -> float:
        rows, chunks, turn = table.numpy(), chunks_of(batches, CHUNK_RECORDS), threading.Lock()

        def next_chunk() -> Records | None:
            with turn:
                return next(chunks, None)

        def work(thread: int) -> float:
            return sum(self._run(rows, chunk, rate, thread) for chunk in iter(next_chunk, None))

        return work(0) if self._threads == 1 else sum(self._pool.map(work, range(self._threads)))
