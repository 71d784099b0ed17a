"""Merge the workers' replicas of the table."""

import math
from typing import NamedTuple

import torch

from wordgauss.training.layout import Layout
from wordgauss.training.plan import Worker

STEP_RECORDS = 2**18
MIN_STEPS = 200  # in a run; the rate falls between steps
BLOCK_FLOATS = 2**22


class Schedule(NamedTuple):
    """An epoch is `rounds` rounds of `steps_per_round` steps. Every step ends in a merge."""

    rounds: int
    steps_per_round: int
    rate_scale: float = 1.0

    def rows_to_merge(self, steps_done: int, rows: int) -> int:
        """All rows after a round; the most frequent quarter twice as often, and so on."""
        interval = math.gcd(steps_done, self.steps_per_round)
        return math.ceil(rows * (interval / self.steps_per_round) ** 2)


def schedule_for(records: int, words: int, epochs: int, workers: int, merges: int | None) -> Schedule:
    if workers == 1:
        return Schedule(max(math.ceil(records / STEP_RECORDS), math.ceil(MIN_STEPS / epochs)), 1)
    return Schedule(math.ceil((merges or 20) / epochs), 8, 1.0)


class Merger:
    def __init__(self, table: torch.Tensor, layout: Layout, worker: Worker) -> None:
        self._table, self._layout, self._worker = table, layout, worker
        self._agreed = table.clone()

    def merge(self, rows: int, rate: float) -> None:
        """Move the first `rows` by their summed change, over the workers that changed them."""
        layout, block = self._layout, max(BLOCK_FLOATS // self._table[0].numel(), 1)
        for own, agreed in zip(
            self._table[:rows].split(block), self._agreed[:rows].split(block), strict=True
        ):
            change = own.sub_(agreed)
            change[..., layout.touches] = change[..., layout.mean_squares] != 0
            self._worker.all_reduce(change)
            agreed.addcmul_(change, 1 / change[..., layout.touches, None].clamp(min=1))
            agreed[..., layout.touches] = 0
            own.copy_(agreed)
