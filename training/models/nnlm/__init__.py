"""The neural language model."""

from wordgauss.training.models.definition import (
    DATA_PARALLEL,
    Memory,
    ModelDefinition,
)
from wordgauss.training.models.nnlm.defaults import (
    MIXED_SHARDS,
    NetworkSettings,
    resolve,
    with_begun_batch,
)
from wordgauss.training.plan import Learner, Plan, Worker


def _memory(plan: Plan[NetworkSettings]) -> Memory:
    settings = plan.settings
    hidden = settings.order * settings.dim * settings.hidden
    logits = settings.batch_size * plan.words * (settings.softmax == "full")
    counts, shards = plan.dataset.counts, len(plan.dataset.shards("tokens"))
    # Two groups of shards, each a stream of 32 bits and its shuffled positions of 64.
    mixed = 12 * (counts["tokens"] + counts["lines"]) * min(2 * MIXED_SHARDS, 2 * shards) // shards
    return Memory(12 * (plan.words * (settings.dim + settings.hidden) + hidden + logits), 1, mixed)


def _learner(plan: Plan[NetworkSettings], worker: Worker) -> Learner:
    from wordgauss.training.models.nnlm.learner import LanguageLearner

    return LanguageLearner(plan, worker)


NNLM = ModelDefinition(
    name="nnlm",
    summary="a point in a neural language model",
    settings=NetworkSettings,
    defaults={"dim": 100, "epochs": 3, "order": 5, "hidden": 256, "rate": 0.004},
    resolve=resolve,
    parts=lambda settings: ("vocab", "tokens"),
    memory=_memory,
    learner=_learner,
    runtime_options=DATA_PARALLEL,
    with_old_defaults=with_begun_batch,
)
