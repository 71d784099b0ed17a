"""The neural language model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from wordgauss.settings import TrainSettings
from wordgauss.training.models.definition import (
    DATA_PARALLEL,
    Counts,
    ModelDefinition,
    Resolved,
    filled,
)

if TYPE_CHECKING:
    from wordgauss.training.plan import Learner, Plan, Worker

FULL_SOFTMAX_WORDS = 2000


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Resolved):
    epochs: int
    rate: float
    order: int
    hidden: int
    softmax: str
    batch_size: int


def _resolve(given: TrainSettings, counts: Counts) -> NetworkSettings:
    softmax = "sampled" if counts["vocabulary"] > FULL_SOFTMAX_WORDS else "full"
    batch_size = min(max(counts["tokens"] // 1000, 32), 2048)
    return NetworkSettings(**filled(given, softmax=softmax, batch_size=batch_size))


def _worker_bytes(plan: "Plan[NetworkSettings]") -> int:
    settings = plan.settings
    hidden = settings.order * settings.dim * settings.hidden
    logits = settings.batch_size * plan.words * (settings.softmax == "full")
    return 12 * (plan.words * (settings.dim + settings.hidden) + hidden + logits)


def _learner(plan: "Plan[NetworkSettings]", worker: "Worker") -> "Learner":
    from wordgauss.training.models.nnlm.learner import LanguageLearner

    return LanguageLearner(plan, worker)


NNLM = ModelDefinition(
    name="nnlm",
    summary="a point in a neural language model",
    settings=NetworkSettings,
    defaults={"dim": 100, "epochs": 3, "order": 5, "hidden": 256, "rate": 0.004},
    resolve=_resolve,
    parts=lambda settings: ("vocab", "tokens"),
    worker_bytes=_worker_bytes,
    learner=_learner,
    runtime_options=DATA_PARALLEL,
)
