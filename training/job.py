"""Train a model: check everything, pick up an earlier run, and hand over to an engine."""

import hashlib
import os
import runpy
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from wordgauss.energies import BUILT_IN, ENERGIES
from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import Dataset
from wordgauss.formats.model_files import MODEL_FILES, MODEL_RECORD, finished_model, read_record
from wordgauss.formats.recipes import changed_settings, refuse_changes, refuse_foreign_folder
from wordgauss.formats.storage import Location, PathLike, locked
from wordgauss.query.model import Model, load
from wordgauss.settings import Runtime, TrainSettings
from wordgauss.system.environment import core_count
from wordgauss.system.progress import Reporter, chatter_to, log_path
from wordgauss.training import checkpoint
from wordgauss.training.capacity import check_memory
from wordgauss.training.checkpoint import CHECKPOINTS
from wordgauss.training.devices import local_device
from wordgauss.training.engines.ray.connection import address_of, has_connection, ray_cluster
from wordgauss.training.kernels.choice import kernel_name
from wordgauss.training.loop import Metrics, run_worker
from wordgauss.training.metrics import METRICS, TENSORBOARD, MetricsLog
from wordgauss.training.models.gaussian.defaults import objective_of, resolve
from wordgauss.training.models.gaussian.warm_start import inherited
from wordgauss.training.models.lsa import factorise as lsa
from wordgauss.training.plan import Plan, Worker

LOG = "train.log"
_STARTED = f"{CHECKPOINTS}/started.json"


def _is_on_this_machine(runtime: Runtime) -> bool:
    return runtime.engine == "local" or not (has_connection() or address_of(runtime))


def check(
    settings: TrainSettings, runtime: Runtime, dataset: Dataset | None = None
) -> TrainSettings:
    """Refuse settings that cannot work, and return them with every default filled in."""
    if settings.energy_file:
        settings = replace(settings, energy_file=os.path.abspath(settings.energy_file))
        try:
            runpy.run_path(str(settings.energy_file))
        except Exception as error:
            raise WordgaussError(f"--energy-file {settings.energy_file}: {error!r}") from error
    if settings.init_from:
        settings = inherited(settings, dataset)
    counts = dataset.counts if dataset else {"vocabulary": 0, "tokens": 0}
    settings = resolve(settings, counts["vocabulary"], counts["tokens"])
    if _is_on_this_machine(runtime):
        device = local_device(runtime.device)
        if settings.energy:
            kernel_name(runtime.kernel, objective_of(settings), device.type)
    return settings


def _recipe(dataset: Dataset, settings: TrainSettings) -> dict[str, Any]:
    """All that decides the model."""
    sources = {"the dataset": dataset.manifest["id"]}
    if settings.energy_file:
        sources["--energy-file"] = hashlib.sha256(
            Path(settings.energy_file).read_bytes()
        ).hexdigest()
    if settings.init_from:
        earlier = read_record(finished_model(settings.init_from))
        sources["--init-from"] = hashlib.sha256(repr(earlier).encode()).hexdigest()
    described = {
        "id": dataset.manifest["id"],
        "settings": dataset.settings,
        "counts": dataset.counts,
    }
    return {"settings": asdict(settings), "dataset": described, "sources": sources}


def _changes(before: dict[str, Any], recipe: dict[str, Any]) -> list[str]:
    sources = recipe["sources"].items()
    return [
        *changed_settings(before["settings"], recipe["settings"]),
        *changed_settings(before["dataset"]["settings"], recipe["dataset"]["settings"]),
        *(
            f"{name} has changed"
            for name, digest in sources
            if before["sources"].get(name) != digest
        ),
    ]


def train(
    dataset: PathLike | Location | Dataset,
    out: PathLike | Location,
    settings: TrainSettings | None = None,
    runtime: Runtime | None = None,
    *,
    overwrite: bool = False,
) -> Model:
    """Train on a dataset and write the model to `out`. The same call again resumes."""
    runtime, folder = runtime or Runtime(), Location.of(out)
    data = dataset if isinstance(dataset, Dataset) else Dataset.open(dataset)
    settings = check(settings or TrainSettings(), runtime, data)
    if settings.init_from == str(folder):
        raise WordgaussError("--out must differ from --init-from, which a resumed run reads again")
    own_energy = None if settings.energy in BUILT_IN else ENERGIES.get(str(settings.energy))
    plan = Plan(data, folder, settings, runtime, _recipe(data, settings), own_energy)
    ours = [MODEL_RECORD, *MODEL_FILES, CHECKPOINTS, METRICS, TENSORBOARD]
    refuse_foreign_folder(folder, ours, [MODEL_RECORD, _STARTED])
    with locked(folder):
        if _is_finished(plan, overwrite):
            Reporter().say(f"{folder} is up to date")
        else:
            _run(plan, overwrite)
        (folder / CHECKPOINTS).delete()
        folder.delete_partial_files()
    return load(folder)


def _is_finished(plan: Plan, overwrite: bool) -> bool:
    if not (plan.out / MODEL_RECORD).is_written():
        return False
    changes = _changes(read_record(plan.out), plan.recipe)
    if not overwrite:
        refuse_changes(plan.out, changes)
    try:
        return not changes and len(load(plan.out)) > 0
    except (WordgaussError, FileNotFoundError):  # its files were damaged since
        return False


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
    model, runtime = plan.settings.model, plan.runtime
    parts = ["vocab", {"nnlm": "tokens", "lsa": "cooccurrence"}.get(model, "samples")]
    for part in parts + ["cooccurrence"] * (plan.settings.breadth == "information"):
        if fault := plan.dataset.fault(part):
            raise WordgaussError(f"{fault}; run wordgauss prepare again")
    if model == "lsa" or _is_on_this_machine(runtime):
        check_memory(plan, 1 if model == "lsa" else runtime.workers)
    is_resumed = _keep_checkpoint(plan, overwrite)
    (plan.out / _STARTED).write_json({"format_version": checkpoint.FORMAT_VERSION})
    metrics, log = MetricsLog(plan.out, is_resumed), log_path(plan.out, LOG)
    with chatter_to(log) as reporter:
        if is_resumed:
            reporter.say(f"resuming from the checkpoint in {plan.out}")
        with reporter.stage(f"training {model}") as stage:

            def update(figures: Metrics) -> None:
                stage.update(figures["fraction"], figures["words_per_second"], figures["loss"])
                metrics.add(figures)

            _run_engine(plan, update, reporter, log)
        metrics.write()
        reporter.say(f"model {plan.out}")


def _run_engine(
    plan: Plan, update: Callable[[Metrics], None], reporter: Reporter, log: str
) -> None:
    runtime = plan.runtime
    if plan.settings.model == "lsa":
        lsa.run(plan)
    elif runtime.engine == "local":
        device = local_device(runtime.device, reporter.say)
        check_memory(plan, 1, device)
        run_worker(plan, Worker(device, runtime.threads or core_count(), say=reporter.say), update)
    else:
        with ray_cluster(runtime, reporter):
            from wordgauss.training.engines.ray.workers import run_on_ray

            run_on_ray(plan, update, reporter, log)
