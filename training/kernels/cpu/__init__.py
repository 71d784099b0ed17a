"""Run the fused CPU loop as Hogwild: on several threads, which share the table without locks.

`shape.py` defines the loop's terms, and `fused_loop.py` is its outline.
"""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from wordgauss.energies import Array
from wordgauss.formats.dataset import CONTEXTS
from wordgauss.training.kernels import Objective, Records
from wordgauss.training.kernels.cpu.machine_code import loop_for
from wordgauss.training.kernels.packing import packed_layout
from wordgauss.training.kernels.table import aligned_zeros

# Records in one call of the loop. Small chunks let threads finish together; not tuned.
CHUNK_RECORDS = 2**12
# A lone thread waits for no other, so it takes larger chunks, which spare Python's overhead.
LONE_CHUNK_RECORDS = 2**15

# The records that own the memory; the addresses of some heads and negatives; and their number.
_Chunk = tuple[Records, int, int, int]


def _address(array: Array) -> int:
    assert isinstance(array, np.ndarray) and array.flags.c_contiguous and array.itemsize == 4
    return array.ctypes.data


class NumbaKernel:
    """The `Kernel` for CPUs.

    With `is_packed`, the table's means are 16-bit floats (see `packing.py`). Runs of `sharing`
    records, a power of two, all take the negatives of their first.
    """

    name = "numba"

    def __init__(
        self,
        objective: Objective,
        negatives: int,
        threads: int = 1,
        is_packed: bool = False,
        sharing: int = 1,
    ) -> None:
        self.is_packed = is_packed
        self._objective = objective
        self._threads = threads
        self._run_mask = -sharing  # a record's number & this is the first of its run
        self._pool = ThreadPoolExecutor(threads)

        layout = objective.layout
        stored = packed_layout(layout) if is_packed else layout
        self._loop = loop_for(stored, objective.energy, negatives)
        ascents_shape = (1 + CONTEXTS + negatives, layout.components, layout.width)
        self._ascents = [aligned_zeros(ascents_shape) for _ in range(threads)]

    def _chunks(self, batches: Iterable[Records]) -> Iterator[_Chunk]:
        size = LONE_CHUNK_RECORDS if self._threads == 1 else CHUNK_RECORDS
        for records in batches:
            heads, negatives = map(_address, records)
            head_bytes, negative_bytes = (4 * ids.shape[1] for ids in records)
            count = len(records.heads)
            for start in range(0, count, size):
                yield (
                    records,
                    heads + start * head_bytes,
                    negatives + start * negative_bytes,
                    min(size, count - start),
                )

    def __call__(self, table: Array, batches: Iterable[Records], rate: float) -> float:
        # Each call of the loop holds Python's lock for a moment, so all else is worked out before.
        objective = self._objective
        rows = _address(np.asarray(table))
        limits = objective.min_variance, objective.max_variance
        constants = self._run_mask, objective.margin, *objective.rates(rate), *limits
        chunks = self._chunks(batches)
        turn = threading.Lock()

        def work(thread: int) -> float:
            ascents = _address(self._ascents[thread])
            loss = 0.0
            while True:
                with turn:
                    chunk = next(chunks, None)
                if chunk is None:
                    return loss
                _, heads, negatives, count = chunk
                loss += self._loop(rows, heads, negatives, ascents, count, *constants)

        if self._threads == 1:
            return work(0)
        return sum(self._pool.map(work, range(self._threads)))
