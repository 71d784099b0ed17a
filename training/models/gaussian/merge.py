"""Merge the workers' replicas of the table."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from wordgauss.energies import definition_of
from wordgauss.training.kernels import Objective
from wordgauss.training.plan import Worker

if TYPE_CHECKING:
    from torch import Tensor

STEP_RECORDS = 2**18  # of a lone worker
MIN_STEPS = 200  # in a lone worker's run; the rate falls between steps
ROUND_RECORDS, ROUND_RECORDS_PER_WORD = 2**23, 16  # the larger bounds the wait for a checkpoint
BLOCK_FLOATS = 2**22


class Schedule(NamedTuple):
    """An epoch is `rounds` rounds of `steps_per_round` steps. Every step ends in a merge."""

    rounds: int
    steps_per_round: int

    def rows_to_merge(self, steps_done: int, rows: int) -> int:
        """All rows after a round; the most frequent quarter twice as often, and so on."""
        interval = math.gcd(steps_done, self.steps_per_round)
        return math.ceil(rows * (interval / self.steps_per_round) ** 2)


def schedule_for(records: int, words: int, epochs: int, workers: int, merges: float) -> Schedule:
    if workers == 1:
        return Schedule(max(math.ceil(records / STEP_RECORDS), math.ceil(MIN_STEPS / epochs)), 1)
    for_quality = merges / epochs
    for_size = records / workers / max(ROUND_RECORDS, ROUND_RECORDS_PER_WORD * words)
    rounds = math.ceil(max(for_quality, for_size))
    # The most frequent rows merge 10 to 20 times as often as quality asks of the whole table.
    steps = 5 * min(workers, 4) * for_quality / rounds
    return Schedule(rounds, 2 ** max(math.ceil(math.log2(steps)), 1))


def share_of_change(squares: Tensor, added: Tensor, touches: Tensor, pull: float) -> Tensor:
    """The share of the workers' summed change that one worker would have made with all their data.

    A row that moved a little in each replica should get the sum of the moves. One that reached
    its optimum in each should get their mean. Between the two, a row closes 1 - exp(-x) of the
    way, and under Adagrad x grows as the root of its sum of squares does.
    """

    def closed(gain: Tensor) -> Tensor:
        root_gain = gain / ((squares + gain).sqrt() + squares.sqrt())
        return -(-pull * root_gain).expm1()

    share = closed(added) / (touches * closed(added / touches))
    return share.nan_to_num_(1.0, 1.0)  # 0 / 0 where nothing moved enough to count


class Merger:
    def __init__(self, table: Tensor, objective: Objective, worker: Worker) -> None:
        self._table, self._objective, self._worker = table, objective, worker
        layout = objective.layout
        table[..., layout.fresh_squares] = 0
        self._agreed = table.clone()
        pull = definition_of(objective.energy).tuning_for(layout.components).pull
        self._pull_per_rate = pull * layout.dim / objective.margin

    def merge(self, rows: int, rate: float) -> None:
        """Bring the first `rows` of every replica to one value."""
        block = max(BLOCK_FLOATS // self._table[0].numel(), 1)
        for start in range(0, rows, block):
            part = slice(start, min(start + block, rows))
            self._merge_block(self._table[part], self._agreed[part], rate * self._pull_per_rate)

    def _merge_block(self, own: Tensor, agreed: Tensor, pull: float) -> None:
        layout, energy, _, _, _, low, high = self._objective
        variances = slice(layout.variance, layout.variance + layout.variance_count)
        change = own.sub_(agreed)
        # The mean's sum follows from the fresh squares, so its column can count the workers.
        change[..., layout.mean_squares] = change[..., layout.fresh_squares] != 0
        self._worker.all_reduce(change)
        touches = change[..., layout.mean_squares].clamp(min=1)
        added = change[..., layout.fresh_squares] / layout.dim
        change[..., layout.mean_squares] = added
        squares = slice(layout.mean_squares, layout.fresh_squares)
        summed_squares = agreed[..., squares] + change[..., squares]
        share = share_of_change(agreed[..., layout.mean_squares].contiguous(), added, touches, pull)
        if definition_of(energy).variances_settle:  # so more than their mean overshoots
            change[..., variances] /= (touches * share)[..., None]
        agreed.addcmul_(change, share[..., None])
        agreed[..., squares] = summed_squares
        agreed[..., layout.fresh_squares] = 0
        agreed[..., variances].clamp_(low, high)
        own.copy_(agreed)
