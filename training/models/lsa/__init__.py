"""The point baseline."""

from typing import TYPE_CHECKING

from wordgauss.training.models.definition import ModelDefinition, Resolved, filled

if TYPE_CHECKING:
    from wordgauss.training.plan import Learner, Plan, Worker

_BYTES_PER_PAIR = 16


def _worker_bytes(plan: "Plan[Resolved]") -> int:
    return _BYTES_PER_PAIR * plan.dataset.counts["pairs"] + 16 * plan.words * plan.settings.dim


def _learner(plan: "Plan[Resolved]", worker: "Worker") -> "Learner":
    from wordgauss.training.models.lsa.factorise import Factoriser

    return Factoriser(plan)


LSA = ModelDefinition(
    name="lsa",
    summary="a point from the SVD of positive PMI",
    settings=Resolved,
    defaults={"dim": 50},
    resolve=lambda given, counts: Resolved(**filled(given)),
    parts=lambda settings: ("vocab", "cooccurrence"),
    worker_bytes=_worker_bytes,
    learner=_learner,
    runtime_options=frozenset({"engine"}),
)
