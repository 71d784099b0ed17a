"""Train a model: check everything, pick up an earlier run, and hand over to an engine."""

import hashlib
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from wordgauss.energies import ENERGIES, is_users_own
from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import Dataset
from wordgauss.formats.model_files import (
    MODEL_RECORD,
    damage_in,
    model_output,
    read_record,
)
from wordgauss.formats.publishing import NEXT, finished_in
from wordgauss.formats.recipes import ModelRecipe, model_changes, refuse_changes
from wordgauss.formats.storage import Location, PathLike, locked
from wordgauss.query.model import Model, load
from wordgauss.settings import Runtime, TrainSettings
from wordgauss.system.progress import Reporter, job_log, log_path
from wordgauss.training import checkpoint
from wordgauss.training.capacity import check_memory
from wordgauss.training.checkpoint import CHECKPOINTS
from wordgauss.training.devices import local_device
from wordgauss.training.engines.local import run_here
from wordgauss.training.engines.ray.connection import (
    address_of,
    has_connection,
    ray_cluster,
    wants_ray,
)
from wordgauss.training.kernels.choice import kernel_name
from wordgauss.training.loop import Metrics
from wordgauss.training.metrics import MetricsLog
from wordgauss.training.models import MODELS
from wordgauss.training.models.definition import Resolved
from wordgauss.training.models.gaussian.defaults import UNFINISHED, GaussianSettings
from wordgauss.training.options import ignored, resolved
from wordgauss.training.plan import Plan

LOG = "train.log"
_STARTED = f"{CHECKPOINTS}/started.json"


def _uses_ray(settings: Resolved, runtime: Runtime) -> bool:
    return wants_ray(runtime) and MODELS[settings.model].uses_workers


def _is_on_this_machine(settings: Resolved, runtime: Runtime) -> bool:
    return not (_uses_ray(settings, runtime) and (has_connection() or address_of(runtime)))


def _checked(given: TrainSettings, runtime: Runtime, dataset: Dataset | None) -> Resolved:
    settings = resolved(given, dataset)
    if _is_on_this_machine(settings, runtime) and MODELS[settings.model].uses_workers:
        device = local_device(runtime.device)
        if isinstance(settings, GaussianSettings):
            kernel_name(runtime.kernel, settings.objective, device.type)
    return settings


def check(
    settings: TrainSettings, runtime: Runtime, dataset: Dataset | None = None
) -> TrainSettings:
    """Refuse settings that cannot work, and return them with every default filled in."""
    return _checked(settings, runtime, dataset).as_options()


def _recipe(dataset: Dataset, options: TrainSettings) -> ModelRecipe:
    """All that decides the model."""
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


def plan_for(dataset: Dataset, out: Location, given: TrainSettings, runtime: Runtime) -> Plan:
    settings = _checked(given, runtime, dataset)
    options = settings.as_options()
    if options.init_from in (str(out), str(out / NEXT)):
        raise WordgaussError("--out must differ from --init-from, which a resumed run reads again")
    energy = options.energy
    own_energy = ENERGIES[energy] if energy and is_users_own(energy) else None
    return Plan(dataset, out, settings, runtime, _recipe(dataset, options), own_energy)


def _changes(before: dict[str, Any], now: ModelRecipe) -> list[str]:
    """A distribution model that does not record a finishing step was made without it."""
    if before["settings"].get("breadth"):
        before = before | {"settings": UNFINISHED | before["settings"]}
    return model_changes(before, now)


def _as_begun(plan: Plan, given: TrainSettings) -> Plan:
    """The plan under the old defaults, if that is how the output was begun."""
    with suppress(WordgaussError, KeyError):  # damage is reported later, with its remedy
        finished = finished_in(plan.out, MODEL_RECORD)
        begun = checkpoint.read_pointer(plan.out) or (finished and read_record(finished))
        if begun and _changes(begun, plan.recipe):
            for older in plan.model.with_old_defaults(given, plan.settings):
                earlier = plan_for(plan.dataset, plan.out, older, plan.runtime)
                if not _changes(begun, earlier.recipe):
                    return earlier
    return plan


def train(
    dataset: PathLike | Location | Dataset,
    out: PathLike | Location,
    settings: TrainSettings | None = None,
    runtime: Runtime | None = None,
    *,
    overwrite: bool = False,
) -> Model:
    """Train on a dataset and write the model to `out`. The same call again resumes."""
    given, folder, say = settings or TrainSettings(), Location.of(out), Reporter().say
    data = dataset if isinstance(dataset, Dataset) else Dataset.open(dataset)
    plan = plan_for(data, folder, given, runtime or Runtime())
    for warning in ignored(given, plan.settings, plan.runtime):
        say(f"warning: {warning}")
    output = model_output(folder)
    output.refuse_foreign([CHECKPOINTS], [_STARTED])
    plan = _as_begun(plan, given)

    def changes(finished: Location) -> list[str]:
        return _changes(read_record(finished), plan.recipe)

    with locked(folder):
        if output.is_current(changes, damage_in, overwrite, say):
            say(f"{folder} is up to date")
        else:
            draft = output.draft()
            _run(replace(plan, draft=draft), overwrite)
            output.publish(draft)
            Reporter().made("model", folder)
        (folder / CHECKPOINTS).delete()
        folder.delete_partial_files()
    return load(folder)


def _keep_checkpoint(plan: Plan, overwrite: bool) -> bool:
    """Whether there is a checkpoint to resume from. With `overwrite`, an unusable one goes."""
    try:
        pointer = checkpoint.read_pointer(plan.out)
        if pointer:
            refuse_changes(plan.out / CHECKPOINTS, _changes(pointer, plan.recipe))
            if overwrite:
                checkpoint.load(plan.out)
        return pointer is not None
    except WordgaussError:
        if not overwrite:
            raise
    (plan.out / CHECKPOINTS).delete()
    return False


def _run(plan: Plan, overwrite: bool) -> None:
    settings, runtime = plan.settings, plan.runtime
    for part in plan.model.parts(settings):
        if fault := plan.dataset.fault(part):
            raise WordgaussError(f"{fault}; run wordgauss prepare again")
    if _is_on_this_machine(settings, runtime):
        check_memory(plan, runtime.workers if plan.model.uses_workers else 1)
    is_resumed = _keep_checkpoint(plan, overwrite)
    (plan.out / _STARTED).write_json({"format_version": checkpoint.FORMAT_VERSION})
    metrics = MetricsLog(plan.draft or plan.out, is_resumed)
    with job_log(log_path(plan.out, LOG)) as reporter:
        if plan.model.uses_workers and runtime.engine == "auto" and not wants_ray(runtime):
            reporter.say("training in this process; --engine ray uses Ray")
        if is_resumed:
            reporter.say(f"resuming from the checkpoint in {plan.out}")
        with reporter.stage(f"training {settings.model}") as stage:

            def update(figures: Metrics) -> None:
                stage.update(figures["fraction"], figures["words_per_second"], figures["loss"])
                metrics.add(figures)

            if _uses_ray(settings, runtime):
                with ray_cluster(runtime, reporter):
                    from wordgauss.training.engines.ray.workers import run_on_ray

                    run_on_ray(plan, update, reporter)
            else:
                run_here(plan, update, reporter)
        metrics.write()
