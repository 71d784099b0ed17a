"""What a GPU's simultaneous updates cost in quality, replayed on the CPU.

In the worst case, all the records in flight read the table before any of them writes. The CPU
kernel gives each record's slopes on a private copy of its rows, and they are then applied by the
GPU program's rules: a sum of squares grows in turn, means and logits add up, and a variance gets
the sum of changes that were each worked out from its old value.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np
import torch
from harness import Bench, header, row
from numba import njit

import wordgauss
from wordgauss.training.kernels import Objective, Records, chunks_of, records_in_flight
from wordgauss.training.kernels.cpu import NumbaKernel
from wordgauss.training.models.gaussian.learner import DistributionLearner
from wordgauss.training.plan import Worker

RUNS = [
    ("word2gauss", "el", 3),
    ("word2gm", "el", 1),
    ("word2gauss", "kl", 1),
    ("word2gauss", "l2", 1),
]
_PROBE = np.float32(2**-4)  # the rate of the step that reveals a slope
_NOTHING = np.float32(1e-30)


@njit(nogil=True)
def _copy_rows(table: Any, ids: Any, heads: int, squares: int, seen: Any, probed: Any) -> Any:
    """Give every slot a row of its own, and return those rows' numbers, or -1 for an idle slot."""
    own = np.full(ids.shape, -1, np.int32)
    for record in range(len(ids)):
        for slot in range(ids.shape[1]):
            word, at = ids[record, slot], record * ids.shape[1] + slot
            is_idle = word < 0
            for head in range(heads if slot >= heads else 0):
                is_idle |= ids[record, head] == word
            if not is_idle:
                own[record, slot] = at
                for k in range(table.shape[1]):
                    for column in range(table.shape[2]):
                        seen[at, k, column] = probed[at, k, column] = table[word, k, column]
                    probed[at, k, squares : squares + 4] = _NOTHING
    return own


@njit(nogil=True, fastmath=True)
def _apply(
    table: Any, ids: Any, own: Any, seen: Any, probed: Any, groups: Any, rates: Any, bounds: Any
) -> None:
    """From an empty sum, a step is _PROBE * slope / √squares, and the sum becomes the squares."""
    low, high = bounds
    for at in own:
        for k in range(table.shape[1] if at >= 0 else 0):
            now, old, new = table[ids[at], k], seen[at, k], probed[at, k]
            for group in range(len(groups)):
                first, stop, sums = groups[group]
                if new[sums] > _NOTHING:
                    now[sums] += new[sums]
                    scale = rates[group] / _PROBE * np.sqrt(new[sums] / now[sums])
                    if group == 1:
                        for i in range(first, stop):
                            alone = min(max(old[i] + scale * (new[i] - old[i]), low), high)
                            now[i] = min(max(now[i] + alone - old[i], low), high)
                    else:
                        for i in range(stop - first):
                            j = np.uint64(first + i)
                            now[j] += scale * (new[j] - old[j])


class CollidingKernel:
    """For one table of words."""

    name = "replay"

    def __init__(self, objective: Objective, negatives: int, words: int) -> None:
        self._goal, self._words, self._done, layout = objective, words, 0, objective.layout
        free = objective._replace(
            variance_rate=1, weight_rate=1, min_variance=1e-9, max_variance=1e9
        )
        self._probe = NumbaKernel(free, negatives)
        shape = layout.shape(records_in_flight(words) * (7 + negatives))
        self._seen, self._probed = np.ones(shape, np.float32), np.ones(shape, np.float32)
        self._groups = (
            (0, layout.dim, layout.mean_squares),
            (layout.variance, layout.variance + layout.variance_count, layout.variance_squares),
            (layout.logit, layout.logit + 1, layout.logit_squares),
        )

    def _together(self, batches: Iterable[Records]) -> Iterator[Records]:
        for launch in chunks_of(batches, 2**18):
            yield from chunks_of([launch], records_in_flight(self._words, self._done))
            self._done += len(launch.heads)

    def __call__(self, table: Any, batches: Iterable[Records], rate: float) -> float:
        goal, copies, loss = self._goal, (self._seen, self._probed), 0.0
        rates = np.array([1, goal.variance_rate, goal.weight_rate], np.float32) * np.float32(rate)
        bounds = np.float32(goal.min_variance), np.float32(goal.max_variance)
        for chunk in self._together(batches):
            ids, heads = np.hstack(chunk), chunk.heads.shape[1]
            own = _copy_rows(np.asarray(table), ids, heads, goal.layout.mean_squares, *copies)
            records = Records(own[:, :heads].copy(), own[:, heads:].copy())
            loss += self._probe(torch.from_numpy(self._probed), [records], float(_PROBE))
            _apply(
                np.asarray(table), ids.ravel(), own.ravel(), *copies, self._groups, rates, bounds
            )
        return loss


def replayed(bench: Bench, **options: Any) -> wordgauss.Model:
    plan = bench.plan("replay", **options)
    with closing(DistributionLearner(plan, Worker(torch.device("cpu")))) as learner:
        negatives = plan.dataset.settings["negatives"]
        learner.kernel = CollidingKernel(learner.objective, negatives, plan.words)
        while learner.epoch < plan.settings.epochs:
            learner.train_round()
        return wordgauss.Model(learner.export()["embeddings.arrow"])


def quality(bench: Bench) -> None:
    header("model", "seeds", "records in flight", "mean score", "one record at a time")
    for model, energy, seeds in RUNS:
        scores = []
        for seed in range(seeds):
            options = {"model": model, "energy": energy, "seed": seed}
            together, alone = replayed(bench, **options), bench.trained(threads=1, **options)
            scores.append([bench.score(together), bench.score(alone)])
        means = (f"{mean:.2f}" for mean in np.mean(scores, axis=0))
        row(f"{model} {energy}", seeds, records_in_flight(len(together)), *means)
