"""The loop that every worker runs, on Ray or not: train, report, checkpoint, export."""

import math
import platform
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np

from wordgauss.energies import register_energy
from wordgauss.errors import WordgaussError
from wordgauss.formats.model_files import write_model
from wordgauss.training import checkpoint
from wordgauss.training.plan import Learner, Plan, State, Worker
from wordgauss.version import __version__

SECONDS_BETWEEN_UPDATES = 0.25
SECONDS_BETWEEN_REPORTS = 30

Metrics = dict[str, Any]


@dataclass
class History:
    seconds: float = 0.0
    epoch_losses: list[float] = field(default_factory=list)
    loss: float = 0.0  # summed over the current epoch
    examples: float = 0.0


class _Timer:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.reset()

    def reset(self) -> None:
        self._due = time.monotonic() + self._seconds

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due


def _diverged(plan: Plan) -> WordgaussError:
    return WordgaussError(
        f"training became non-finite, so nothing was exported; "
        f"lower --rate from {plan.options.rate:g}"
    )


def _save(plan: Plan, learner: Learner, history: History) -> None:
    values, arrays = learner.state()
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise _diverged(plan)
    checkpoint.save(plan.out, plan.recipe, State({**values, "history": asdict(history)}, arrays))


def _restore(plan: Plan, learner: Learner) -> History:
    state = checkpoint.load(plan.out)
    if state is None:
        return History()
    learner.restore(state)
    return History(**state.values["history"])


def run_worker(
    plan: Plan,
    worker: Worker,
    update: Callable[[Metrics], object],
    report: Callable[[Metrics], object] = lambda metrics: None,
) -> None:
    """The first worker calls `update` often. All call `report` together, now and then."""
    if plan.own_energy:
        register_energy(str(plan.options.energy))(plan.own_energy)
    with closing(plan.model.learner(plan, worker)) as learner:
        history = _restore(plan, learner)
        _train(plan, worker, learner, history, update, report)
        if worker.rank == 0:
            record = {
                **plan.recipe,
                "versions": _versions(),
                "losses": history.epoch_losses,
                "train_seconds": history.seconds,
                "workers": worker.peers,
                "threads": worker.threads,
                "device": worker.device.type,
                "kernel": learner.kernel_name,
            }
            write_model(plan.draft or plan.out, learner.export(), record)


def _versions() -> dict[str, str]:
    own = {"wordgauss": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in ("numpy", "pyarrow", "torch")}


def _summed(worker: Worker, own: list[float]) -> list[float]:
    """Over all workers."""
    if worker.peers == 1:
        return own
    import torch

    summed = torch.tensor(own, dtype=torch.float64, device=str(worker.device))
    worker.all_reduce(summed)
    return summed.tolist()


def _train(
    plan: Plan,
    worker: Worker,
    learner: Learner,
    history: History,
    update: Callable[[Metrics], object],
    report: Callable[[Metrics], object],
) -> None:
    epochs, is_first = learner.epochs, worker.rank == 0
    _summed(worker, [0])  # start the clocks together
    started, seconds_before, fraction_before = time.monotonic(), history.seconds, learner.fraction
    saving, updating, reporting = map(
        _Timer, (plan.runtime.checkpoint_seconds, SECONDS_BETWEEN_UPDATES, SECONDS_BETWEEN_REPORTS)
    )
    while learner.epoch < epochs:
        epoch = learner.epoch
        # One clock decides on reports, since workers that disagreed would wait for ever.
        own_loss, own_examples = learner.train_round()
        own = [float(own_loss), own_examples, is_first and reporting.is_due]
        loss, examples, must_report = _summed(worker, own)
        if not math.isfinite(loss):
            raise _diverged(plan)
        elapsed = time.monotonic() - started
        history.seconds = seconds_before + elapsed
        history.loss += loss
        history.examples += examples
        words = (learner.fraction - fraction_before) * epochs * plan.dataset.counts["tokens"]
        metrics = {
            "epoch": learner.fraction * epochs,
            "fraction": learner.fraction,
            "loss": history.loss / max(history.examples, 1),
            "words_per_second": words / elapsed,
            "seconds": history.seconds,
        }
        has_loss = history.examples > 0  # LSA has none
        if learner.epoch > epoch and has_loss:
            history.epoch_losses.append(metrics["loss"])
            history.loss = history.examples = 0
        if is_first and has_loss and (updating.is_due or learner.epoch > epoch):
            update(metrics)
            updating.reset()
        if is_first and saving.is_due and learner.epoch < epochs:
            _save(plan, learner, history)
            saving.reset()
        if must_report or learner.epoch == epochs:
            report(metrics)
            reporting.reset()
