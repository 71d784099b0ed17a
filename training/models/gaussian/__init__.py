"""word2gauss, word2gm and elliptical: distributions trained by a ranking loss."""

import math
from collections.abc import Callable
from dataclasses import replace

from wordgauss.energies import definition_of, is_users_own
from wordgauss.energies.definition import EnergyDefinition
from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import CONTEXTS
from wordgauss.settings import TrainSettings
from wordgauss.settings.training import MAX_COMPONENTS
from wordgauss.training.models.definition import DATA_PARALLEL, Counts, Memory, ModelDefinition
from wordgauss.training.models.gaussian.defaults import (
    GaussianSettings,
    resolve,
    under_old_defaults,
)
from wordgauss.training.plan import Learner, Plan, Worker


def _memory(plan: Plan[GaussianSettings]) -> Memory:
    replicas = 1 if plan.runtime.workers == 1 else 2  # merging needs the last agreed table
    counts, runtime = plan.dataset.counts, plan.runtime
    decoded = 4 * counts["records"] * (1 + CONTEXTS + plan.dataset.settings["negatives"])
    table = 4 * math.prod(plan.settings.objective.layout.shape(plan.words))
    return Memory(table, replicas, min(decoded // runtime.workers, runtime.cache_mb * 2**20))


def _learner(plan: Plan[GaussianSettings], worker: Worker) -> Learner:
    from wordgauss.training.models.gaussian.learner import DistributionLearner

    return DistributionLearner(plan, worker)


def _parts(settings: GaussianSettings) -> tuple[str, ...]:
    return ("vocab", "samples") + ("cooccurrence", "tokens") * settings.reads_text


def _idle_options(settings: GaussianSettings) -> tuple[str, ...]:
    is_idle = {
        "max_senses": not settings.finds_senses,
        "sense_threshold": not settings.finds_senses,
        "weight_rate": settings.components == 1,
        "variance_rate": settings.variance_range == 1 and settings.covariance != "full",
        "energy_file": not is_users_own(settings.energy),
    }
    return tuple(name for name in is_idle if is_idle[name])


def _define(
    name: str,
    summary: str,
    *,
    energy: str,
    components: int = 1,
    is_gaussian: bool = True,
    studied_with: Callable[[EnergyDefinition], bool],
) -> ModelDefinition[GaussianSettings]:
    def checked(given: TrainSettings, counts: Counts) -> GaussianSettings:
        chosen = definition_of(str(given.energy))
        if components > 1 and not chosen.for_mixtures:
            raise WordgaussError(
                f"--energy {chosen.name} has no closed form between mixtures; "
                f"for a divergence that has one, train {name} with --energy l2"
            )
        if chosen.needs_gaussians and not is_gaussian:
            raise WordgaussError(
                f"--energy {chosen.name} holds only for Gaussians; {name} takes {energy}"
            )
        if components == 1 and given.components != 1:
            raise WordgaussError(f"--components needs --model {WORD2GM.name}")
        most = given.max_senses or given.components or MAX_COMPONENTS
        given = replace(given, components=given.components or components, max_senses=most)
        return resolve(given, chosen, counts.get("tokens", 0))

    return ModelDefinition(
        name=name,
        summary=summary,
        settings=GaussianSettings,
        defaults={"energy": energy, "covariance": "spherical"}
        | ({"components": 1} if components == 1 else {}),
        resolve=checked,
        parts=_parts,
        memory=_memory,
        learner=_learner,
        runtime_options=DATA_PARALLEL | {"kernel", "cache_mb", "merges"},
        idle_options=_idle_options,
        studied_with=studied_with,
        with_old_defaults=under_old_defaults,
    )


def _is_for_any_family(energy: EnergyDefinition) -> bool:
    return not (energy.needs_gaussians or is_users_own(energy.name))


WORD2GAUSS = _define(
    "word2gauss",
    "a Gaussian",
    energy="el",
    studied_with=lambda energy: not _is_for_any_family(energy),
)
WORD2GM = _define(
    "word2gm",
    "a mixture of Gaussians, one for each sense",
    energy="el",
    components=2,
    studied_with=lambda energy: energy.for_mixtures is not None,
)
ELLIPTICAL = _define(
    "elliptical",
    "a location and a scale, in any elliptical family",
    energy="w2",
    is_gaussian=False,
    studied_with=_is_for_any_family,
)
