"""What a model is made from, and the part of that which decides its trained table."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from wordgauss.formats.dataset import Dataset
from wordgauss.formats.model_files import read_record
from wordgauss.formats.recipes import UNFINISHED, ModelRecipe, model_changes
from wordgauss.formats.storage import Location
from wordgauss.settings import TrainSettings


def recipe_for(dataset: Dataset, options: TrainSettings) -> ModelRecipe:
    identity = dataset.manifest["id"]
    sources = {"the dataset": identity}
    if options.energy_file:
        sources["--energy-file"] = hashlib.sha256(
            Path(options.energy_file).read_bytes()
        ).hexdigest()
    if options.init_from:
        start = Location.of(options.init_from)
        earlier = read_record(start) if start.is_folder() else start.checksum()
        sources["--init-from"] = hashlib.sha256(repr(earlier).encode()).hexdigest()
    return {
        "settings": asdict(options),
        "dataset": {"id": identity, "settings": dataset.settings, "counts": dataset.counts},
        "sources": sources,
    }


def as_trained(recipe: Mapping[str, Any]) -> Any:
    """The same, with the steps after training turned off."""
    has_steps = recipe["settings"].get("breadth")
    return {**recipe, "settings": recipe["settings"] | UNFINISHED} if has_steps else recipe


def training_changes(before: Mapping[str, Any], now: ModelRecipe) -> list[str]:
    return model_changes(as_trained(before), as_trained(now))
