"""The stages of finishing, in order."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from wordgauss.errors import DamagedRecordError, DamagedResultError
from wordgauss.formats.model_files import read_record
from wordgauss.storage.locations import Location
from wordgauss.system.progress import Reporter
from wordgauss.training.finishing import (
    axes,
    contexts,
    directions,
    errors,
    hearst,
    means,
    repeats,
    senses,
    storing,
    subwords,
)
from wordgauss.training.finishing.job import WORK, Job, release
from wordgauss.training.finishing.steps import Steps, TaskRunner
from wordgauss.training.finishing.updating import matching, merging, votes
from wordgauss.training.finishing.updating.report import update_lines
from wordgauss.training.models.gaussian.defaults import GaussianSettings
from wordgauss.training.plan import TRAINED, Plan, Resolved
from wordgauss.version import __version__

# Raise it when the stages give a model something new, so that --overwrite finishes old ones again.
FINISHING_VERSION = 2
_RECIPE = "recipe.json"


class Stage(NamedTuple):
    name: str
    run: Callable[[Steps], None]
    steps: int  # at most; for its progress
    is_wanted: Callable[[GaussianSettings], bool]


def _is_finished(settings: GaussianSettings) -> bool:
    return settings.is_finished


def _is_update(settings: GaussianSettings) -> bool:
    return settings.init_from is not None


STAGES = (
    Stage("matching", matching.run, 1, _is_update),
    Stage("directions", directions.run, 1, _is_finished),
    Stage("repeats", repeats.run, 4, _is_finished),
    Stage("aligning", merging.place, 1, _is_update),
    Stage("contexts", contexts.run, 5, lambda settings: settings.reads_contexts),
    Stage("voting", votes.run, 1, _is_update),
    Stage("merging", merging.merge, 1, _is_update),
    Stage("subwords", subwords.run, 4, lambda settings: settings.subwords),
    Stage("axes", axes.run, 1, _is_finished),
    Stage("errors", errors.run, 2, _is_finished),
    Stage("means", means.run, 1, _is_finished),
    Stage("senses", senses.run, 3, lambda settings: settings.finds_senses),
    Stage("breadth", hearst.run, 3, lambda settings: settings.breadth == "information"),
    Stage("storing", storing.run, 1, lambda settings: True),
)


def has_outdated_finish(record: dict[str, Any], settings: Resolved) -> bool:
    """Whether the stages would now make more of a model than its record says that they did."""
    is_finished = isinstance(settings, GaussianSettings) and settings.is_finished
    return is_finished and record.get("finishing_version", 1) < FINISHING_VERSION


def _holds_results_of(work: Location, recipe: dict[str, Any]) -> bool:
    """Whether an interrupted run was finishing the same table in the same way."""
    file = work / _RECIPE
    with suppress(DamagedRecordError):
        return file.is_written() and file.read_json() == recipe
    return False


def forget(work: Location) -> None:
    """Delete the tasks' results. The recipe goes first: without it, no result counts."""
    (work / _RECIPE).delete()
    work.delete()


def _start_afresh(work: Location, recipe: dict[str, Any]) -> None:
    forget(work)
    (work / _RECIPE).write_json(recipe, durable=True)


def finish(
    plan: Plan[GaussianSettings], draft: Location, engine: TaskRunner, reporter: Reporter
) -> None:
    """Run the stages on the trained table, and write the model into `draft`."""
    trained = read_record(plan.out / TRAINED)
    work = plan.out / WORK
    recipe = {"wordgauss": __version__, "table": trained["crc32"], **plan.recipe["settings"]}
    if not _holds_results_of(work, recipe):
        _start_afresh(work, recipe)
    job = Job(
        settings=plan.settings,
        dataset=plan.dataset.folder,
        words=plan.words,
        tokens=plan.dataset.counts["tokens"],
        subsample=plan.dataset.settings["subsample"],
        out=plan.out,
        run=uuid.uuid4().hex,
    )
    record = {**trained, **plan.recipe, "finishing_version": FINISHING_VERSION}

    def run_stages() -> None:
        for stage in STAGES:
            if not stage.is_wanted(plan.settings):
                continue
            reporter.say(stage.name)
            with reporter.stage(stage.name) as shown:
                try:
                    stage.run(Steps(job, plan.dataset, draft, record, engine, shown, stage.steps))
                finally:
                    release()

    try:
        run_stages()
    except DamagedResultError:  # a power cut can do that, and so can an upload that was cut short
        reporter.say("some results of finishing were damaged; making them again")
        _start_afresh(work, recipe)
        run_stages()
    if plan.settings.init_from:
        for line in update_lines(read_record(draft)["update"]):
            reporter.say(line)
