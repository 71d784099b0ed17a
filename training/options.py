"""Turn the options that were given into a model's settings, and name those with no effect."""

from collections.abc import Iterator
from dataclasses import asdict, replace

from wordgauss.energies import run_energy_file
from wordgauss.formats.dataset import Dataset
from wordgauss.settings import Runtime, TrainSettings, flag
from wordgauss.training.models import MODELS, resolve
from wordgauss.training.models.definition import Resolved
from wordgauss.training.models.gaussian.warm_start import inherited


def resolved(given: TrainSettings, dataset: Dataset | None = None) -> Resolved:
    if given.energy_file:
        given = replace(given, energy_file=run_energy_file(given.energy_file))
    if given.init_from:
        given = inherited(given, dataset)
    return resolve(given, dataset.counts if dataset else None)


def ignored(given: TrainSettings, settings: Resolved, runtime: Runtime) -> Iterator[str]:
    """A warning for each option that was set and changes nothing."""
    model, usual = MODELS[settings.model], asdict(Runtime())
    for name in model.idle_options(settings):
        if getattr(given, name) is not None:
            yield f"{flag(name)} has no effect on --model {model.name} with these settings"
    for name, value in asdict(runtime).items():
        if value == usual[name] or (name, value) == ("device", "cpu"):
            continue
        if name not in model.runtime_options:
            yield f"{flag(name)} has no effect on --model {model.name}"
        elif name == "merges" and runtime.workers == 1:
            yield "--merges has no effect with one worker"
        elif name == "wait_seconds" and runtime.engine == "local":
            yield "--wait-seconds has no effect with --engine local"
