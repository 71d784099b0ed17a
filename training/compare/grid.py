"""The models that a grid stands for."""

import re
from dataclasses import asdict, replace
from itertools import product
from typing import Any

from wordgauss.energies import definition_of, run_energy_file
from wordgauss.errors import WordgaussError
from wordgauss.formats.recipes import UNFINISHED
from wordgauss.settings import Grid, TrainSettings, flag
from wordgauss.training.models import MODELS
from wordgauss.training.models.definition import filled


def variants_of(grid: Grid, shared: TrainSettings) -> dict[str, TrainSettings]:
    """Every combination that exists, by name."""
    for name in ("model", "energy", "covariance", "seed"):
        if getattr(shared, name):
            raise WordgaussError(
                f"compare takes a list for {flag(name)}; see wordgauss compare --help"
            )
    if shared.energy_file:
        run_energy_file(shared.energy_file)
    variants: dict[str, TrainSettings] = {}
    for name in grid.models:
        if name not in MODELS:
            raise WordgaussError(f"--models takes {', '.join(MODELS)}, not {name!r}")
        model = MODELS[name]
        # An option that one model of the grid lacks is for the others.
        lacking: dict[str, Any] = {
            field: None for field in asdict(shared) if field not in model.options
        }
        if model.defaults.get("components") == 1:
            lacking |= {"components": None}
        own = replace(shared, model=name, **lacking)
        if "energy" not in model.options:
            variants[name] = TrainSettings(model=name, dim=own.dim, epochs=own.epochs)
            continue
        own = replace(own, **filled(own, **UNFINISHED))  # to study what each energy itself learns
        energies = [e for e in grid.energies if model.studied_with(definition_of(e, "--energies"))]
        for energy, covariance in product(energies, grid.covariances):
            chosen = replace(own, energy=energy, covariance=covariance)
            variants[re.sub(r"[^\w-]", "_", f"{name}-{energy}-{covariance}")] = chosen
    if not variants or not grid.seeds:
        raise WordgaussError("no model in --models goes with an energy in --energies")
    return variants
