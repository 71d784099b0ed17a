"""The models that a grid stands for."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import product

from wordgauss.energies import SINGLE_COMPONENT_ONLY
from wordgauss.errors import WordgaussError
from wordgauss.settings import Grid, TrainSettings, flag


def _goes_with(model: str, energy: str) -> bool:
    if model == "word2gm":
        return energy not in SINGLE_COMPONENT_ONLY
    return (model == "elliptical") == (energy == "w2")


def variants_of(
    grid: Grid, shared: TrainSettings, check: Callable[[TrainSettings], TrainSettings]
) -> dict[str, TrainSettings]:
    """Every combination that exists, by name, checked before any of them trains."""
    for name in ("model", "energy", "covariance", "seed"):
        if getattr(shared, name):
            raise WordgaussError(
                f"compare takes a list for {flag(name)}; see wordgauss compare --help"
            )
    variants: dict[str, TrainSettings] = {}
    for model in grid.models:
        if model in ("lsa", "nnlm"):
            epochs = shared.epochs if model == "nnlm" else None
            variants[model] = check(TrainSettings(model=model, dim=shared.dim, epochs=epochs))
            continue
        energies = [energy for energy in grid.energies if _goes_with(model, energy)]
        components = shared.components if model == "word2gm" else None
        for energy, covariance in product(energies, grid.covariances):
            chosen = replace(
                shared, model=model, energy=energy, covariance=covariance, components=components
            )
            variants[re.sub(r"[^\w-]", "_", f"{model}-{energy}-{covariance}")] = check(chosen)
    if not variants or not grid.seeds:
        raise WordgaussError("no model in --models goes with an energy in --energies")
    return variants
