"""The point baseline."""

from wordgauss.training.models.definition import Memory, ModelDefinition, filled
from wordgauss.training.plan import Learner, Plan, Resolved, Worker

_BYTES_PER_PAIR = 16


def _memory(plan: Plan[Resolved]) -> Memory:
    pairs = plan.dataset.counts["pairs"]
    return Memory(_BYTES_PER_PAIR * pairs + 16 * plan.words * plan.settings.dim)


def _learner(plan: Plan[Resolved], worker: Worker) -> Learner:
    from wordgauss.training.models.lsa.factorise import Factoriser

    return Factoriser(plan)


LSA = ModelDefinition(
    name="lsa",
    summary="a point from the SVD of positive PMI",
    settings=Resolved,
    defaults={"dim": 50},
    resolve=lambda given, counts: Resolved(**filled(given)),
    parts=lambda settings: ("vocab", "cooccurrence"),
    memory=_memory,
    learner=_learner,
    runtime_options=frozenset({"engine"}),
)
