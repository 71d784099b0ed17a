"""Run the stages in order, skipping those that an earlier run finished."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import Any

from pyspark.sql import DataFrame

from wordgauss.errors import WordgaussError, require
from wordgauss.formats.dataset import FORMAT_VERSION, MANIFEST, SCHEMAS, Dataset
from wordgauss.formats.recipes import changed_settings, refuse_changes, refuse_foreign_folder
from wordgauss.formats.storage import Location, PathLike, locked
from wordgauss.formats.summary import dataset_summary
from wordgauss.pipeline.corpus import corpus_changes, find_corpus, holdups, plan_tasks
from wordgauss.pipeline.engines.spark import frames
from wordgauss.pipeline.engines.spark.cluster import SparkCluster
from wordgauss.pipeline.engines.spark.session import ship_code, spark_context
from wordgauss.pipeline.stages import cooccurrence, samples, tokens
from wordgauss.pipeline.stages import tokenize as words
from wordgauss.pipeline.stages import vocab as vocabulary
from wordgauss.pipeline.stages.contract import WORK, Job
from wordgauss.settings import PrepareSettings, StageName
from wordgauss.system.progress import Reporter, chatter_to, log_path
from wordgauss.text.readers import column_position
from wordgauss.version import __version__

LOG = "prepare.log"
_RECIPE = "recipe.json"
_FAILED = "failed.json"  # a run that stopped on bad input may be rerun with that put right
_OURS = [*SCHEMAS, MANIFEST, WORK]

Result = dict[str, Any]
Tokenizer = Callable[[SparkCluster, Job], Result]


def prepare(
    corpus: PathLike | Sequence[PathLike],
    out: PathLike | Location,
    settings: PrepareSettings | None = None,
    *,
    master: str | None = None,
    overwrite: bool = False,
    until: StageName = "samples",
    leave_out: Location | None = None,
) -> Dataset | None:
    """Turn files, folders, globs or URIs into a dataset. Returns None if `until` stops it early."""
    job = Job(Location.of(out), settings or PrepareSettings())
    outputs = [job.folder / name for name in (*_OURS, LOG, ".lock")]
    sources = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    found = find_corpus(sources, [*outputs, *filter(None, [leave_out])])
    if found.hidden:
        Reporter().say(f"left out {len(found.hidden)} hidden file(s), such as {found.hidden[0]}")

    def tokenize(cluster: SparkCluster, job: Job) -> Result:
        for warning in holdups(found, job.settings.encoding, cluster.cores):
            cluster.say(f"warning: {warning}")
        result = words.run(cluster, job, plan_tasks(found, job.settings.encoding))
        result["tally"].update(files=len(found.files), hidden_files=len(found.hidden))
        return result

    return _prepare(job, found.fingerprint(), tokenize, master, overwrite, until)


def prepare_dataframe(
    frame: DataFrame,
    out: PathLike,
    settings: PrepareSettings | None = None,
    *,
    overwrite: bool = False,
) -> Dataset:
    """Turn a DataFrame's text column, of strings or arrays of tokens, into a dataset."""
    from pyspark.sql import functions as sql

    job = Job(Location.of(out), settings or PrepareSettings())
    name = job.settings.text_column or (frame.columns[0] if len(frame.columns) == 1 else "text")
    column_position("the DataFrame", name, frame.columns)
    text = frame.select(sql.col("`{}`".format(name.replace("`", "``"))).alias("text"))
    # A DataFrame has no file to date it, so its content tells a rerun whether it has changed.
    [digest] = text.select(sql.count("text"), sql.sum(sql.xxhash64("text") % 2**31)).collect()
    dataset = _prepare(
        job,
        {"the DataFrame": list(digest)},
        lambda cluster, job: frames.run(cluster, job, text),
        None,
        overwrite,
        "samples",
    )
    assert dataset is not None
    return dataset


def _changes(before: Result, recipe: Result) -> list[str]:
    return [
        *changed_settings(before["settings"], recipe["settings"]),
        *corpus_changes(before["inputs"], recipe["inputs"]),
    ]


def _prepare(
    job: Job,
    inputs: Result,
    tokenize: Tokenizer,
    master: str | None,
    overwrite: bool,
    until: StageName,
) -> Dataset | None:
    if job.settings.tokenizer == "japanese":
        require("japanese", "--tokenizer japanese")
    recipe = {"format_version": FORMAT_VERSION, "settings": asdict(job.settings), "inputs": inputs}
    refuse_foreign_folder(job.folder, _OURS, [MANIFEST, f"{WORK}/{_RECIPE}"])
    with locked(job.folder):
        if (job.folder / MANIFEST).is_written():
            dataset = Dataset.open(job.folder)
            changes = _changes(dataset.manifest, recipe)
            if not changes and not any(map(dataset.fault, SCHEMAS)):
                job.work.delete()
                Reporter().say(f"{job.folder} is up to date")
                return dataset
            if not overwrite:
                refuse_changes(job.folder, changes)
        _claim_work_folder(job, recipe, overwrite)
        log = log_path(job.folder, LOG)
        with chatter_to(log) as reporter, ExitStack() as stack:
            stack.enter_context(_noting_failure(job))
            with reporter.stage("starting Spark"):
                context = stack.enter_context(spark_context(master))
                ship_code(context)

            def stage(name: StageName, run: Callable[..., Result], *earlier: Result) -> Result:
                marker = job.work / f"{name}.json"
                if marker.is_written():
                    reporter.say(f"{name}: already done")
                    return marker.read_json()
                with reporter.stage(name) as progress:
                    result = run(SparkCluster(context, progress, log), job, *earlier)
                marker.write_json(result)
                return result

            results = _run_stages(job, stage, tokenize, until, reporter)
        if results is None:
            return None
        dataset = _publish(job, recipe, results)
        Reporter().say(dataset_summary(dataset))
        return dataset


@contextmanager
def _noting_failure(job: Job) -> Iterator[None]:
    try:
        yield
    except WordgaussError as error:
        (job.work / _FAILED).write_json(str(error))
        raise


def _claim_work_folder(job: Job, recipe: Result, overwrite: bool) -> None:
    """Keep an interrupted run's stages if the same recipe made them."""
    file = job.work / _RECIPE
    if file.is_written():
        changes = _changes(file.read_json(), recipe)
        if not changes:
            (job.work / _FAILED).delete()
            return
        if not overwrite and not (job.work / _FAILED).exists():
            refuse_changes(job.folder, changes)
        for entry in job.work.entries():
            if entry.base_name != _RECIPE:
                (job.work / entry.base_name).delete()
    file.write_json(recipe)


def _run_stages(
    job: Job,
    stage: Callable[..., Result],
    tokenize: Tokenizer,
    until: StageName,
    reporter: Reporter,
) -> dict[str, Result] | None:
    done = {"tokenize": stage("tokenize", tokenize)}
    if until == "tokenize":
        return None
    done["vocab"] = stage("vocab", vocabulary.run, done["tokenize"])
    tally = done["tokenize"]["tally"] | done["vocab"]["tally"]
    if tally.get("unsegmented_tokens", 0) > 0.05 * tally["tokens"]:
        reporter.say("warning: this looks like unsegmented Japanese; pass --tokenizer japanese")
    vocabulary.check_size(tally["vocabulary"], job.settings.min_count)
    if until == "vocab":
        return None
    if not (job.work / "tokens.json").is_written():
        # The corpus has been read without fault: only now does an old dataset give way.
        for name in (MANIFEST, *SCHEMAS):
            (job.folder / name).delete()
    done["tokens"] = stage("tokens", tokens.run, done["tokenize"], done["vocab"])
    if until == "tokens":
        return None
    done["cooccurrence"] = stage("cooccurrence", cooccurrence.run, done["vocab"], done["tokens"])
    if until == "cooccurrence":
        return None
    done["samples"] = stage("samples", samples.run, done["vocab"], done["cooccurrence"])
    return done


def _publish(job: Job, recipe: Result, results: dict[str, Result]) -> Dataset:
    shards = {part: results[part]["shards"] for part in SCHEMAS}
    for shard in shards["vocab"]:
        with (
            (job.work / shard["path"]).open() as source,
            (job.folder / shard["path"]).create() as copy,
        ):
            copy.write(source.read_buffer())
    for part in SCHEMAS:
        (job.folder / part).delete_partial_files()
    counts = results["tokenize"]["tally"] | results["vocab"]["tally"]
    counts.pop("unsegmented_tokens", None)
    counts["pairs"] = sum(shard["rows"] for shard in shards["cooccurrence"])
    counts["records"] = sum(shard["rows"] for shard in shards["samples"])
    identity = hashlib.sha256(json.dumps([recipe["settings"], shards]).encode()).hexdigest()[:32]
    manifest = {
        **recipe,
        "id": identity,
        "wordgauss": __version__,
        "counts": counts,
        "shards": shards,
    }
    dataset = Dataset(job.folder, manifest)
    if fault := next(filter(None, map(dataset.fault, SCHEMAS)), None):
        for marker in ("tokens", "cooccurrence", "samples"):
            (job.work / f"{marker}.json").delete()
        raise WordgaussError(f"{fault}; every executor must see the same --out")
    (job.folder / MANIFEST).write_json(manifest, durable=True)
    job.work.delete()
    return dataset
