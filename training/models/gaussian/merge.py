"""Merge the workers' replicas of the table."""

from __future__ import annotations

import math
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from wordgauss.energies import definition_of
from wordgauss.training.kernels import Objective
from wordgauss.training.plan import Worker

if TYPE_CHECKING:
    from torch import Tensor

STEP_RECORDS = 2**18  # of a lone worker
MIN_STEPS = 200  # in a lone worker's run; the rate falls between steps
ROUND_RECORDS, ROUND_RECORDS_PER_WORD = 2**23, 16  # the larger bounds the wait for a checkpoint
BLOCK_FLOATS = 2**22  # temporary memory against the number of all-reduces; not tuned


class Schedule(NamedTuple):
    """An epoch is `rounds` rounds of `steps_per_round` steps. Every step ends in a merge."""

    rounds: int
    steps_per_round: int

    def rows_to_merge(self, steps_done: int, rows: int) -> int:
        """All rows after a round; the most frequent quarter twice as often, and so on."""
        interval = math.gcd(steps_done, self.steps_per_round)
        return math.ceil(rows * (interval / self.steps_per_round) ** 2)

    def is_small(self, steps_done: int) -> bool:
        """Whether the merge after this step takes a sixteenth of the rows or fewer."""
        return 4 * math.gcd(steps_done, self.steps_per_round) <= self.steps_per_round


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


class _Underway(NamedTuple):
    """A merge of the first rows whose sum is still travelling."""

    sent: Tensor
    summed: Tensor
    arrival: Future
    rate: float


class Merger:
    def __init__(self, table: Tensor, objective: Objective, worker: Worker) -> None:
        self._table, self._objective, self._worker = table, objective, worker
        layout = objective.layout
        table[..., layout.fresh_squares] = 0
        self._agreed = table.clone()
        self._variances = slice(layout.variance, layout.variance + layout.variance_count)
        pull = definition_of(objective.energy).tuning_for(layout.components).pull
        self._pull_per_rate = pull * layout.dim / objective.margin
        self._courier = ThreadPoolExecutor(1)
        self._underway: _Underway | None = None

    def merge(self, rows: int, rate: float) -> None:
        """Bring the first `rows` of every replica to one value."""
        self._receive()
        block = max(BLOCK_FLOATS // self._table[0].numel(), 1)
        for start in range(0, rows, block):
            part = slice(start, min(start + block, rows))
            own, agreed = self._table[part], self._agreed[part]
            self._worker.all_reduce(self._counted(own.sub_(agreed)))
            self._agree(agreed, own, rate)
            own.copy_(agreed)

    def begin(self, rows: int, rate: float) -> None:
        """The same, but training goes on meanwhile, and the next call takes the result in."""
        self._receive()
        sent = self._table[:rows] - self._agreed[:rows]
        summed = self._counted(sent.clone())
        arrival = self._courier.submit(self._worker.all_reduce, summed)
        self._underway = _Underway(sent, summed, arrival, rate)

    def _receive(self) -> None:
        if self._underway is None:
            return
        (sent, summed, arrival, rate), self._underway = self._underway, None
        arrival.result()
        own, agreed = self._table[: len(sent)], self._agreed[: len(sent)]
        own.sub_(agreed).sub_(sent)  # what was learned meanwhile
        self._agree(agreed, summed, rate)
        self._bound(own.add_(agreed))

    def _counted(self, change: Tensor) -> Tensor:
        """The mean's sum follows from the fresh squares, so its column can count the workers."""
        layout = self._objective.layout
        change[..., layout.mean_squares] = change[..., layout.fresh_squares] != 0
        return change

    def _bound(self, rows: Tensor) -> None:
        goal = self._objective
        rows[..., self._variances].clamp_(goal.min_variance, goal.max_variance)

    def _agree(self, agreed: Tensor, change: Tensor, rate: float) -> None:
        """Add its share of the workers' summed change."""
        layout, pull = self._objective.layout, rate * self._pull_per_rate
        touches = change[..., layout.mean_squares].clamp(min=1)
        added = change[..., layout.fresh_squares] / layout.dim
        change[..., layout.mean_squares] = added
        squares = slice(layout.mean_squares, layout.fresh_squares)
        summed_squares = agreed[..., squares] + change[..., squares]
        share = share_of_change(agreed[..., layout.mean_squares].contiguous(), added, touches, pull)
        if definition_of(self._objective.energy).variances_settle:
            change[..., self._variances] /= (touches * share)[..., None]  # their mean, or overshoot
        agreed.addcmul_(change, share[..., None])
        agreed[..., squares] = summed_squares
        agreed[..., layout.fresh_squares] = 0
        self._bound(agreed)
