"""The commands that build datasets and models. Each loads Spark or torch only when it runs."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from wordgauss.cli.demo import SETTINGS, WORDS, write_corpus
from wordgauss.cli.printing import show
from wordgauss.errors import WordgaussError, require
from wordgauss.formats.storage import Location
from wordgauss.query.model import load
from wordgauss.settings import Grid, PrepareSettings, Runtime, StageName, TrainSettings, subset


@dataclass(frozen=True, kw_only=True)
class Output:
    out: str
    """The folder or URI to write."""
    overwrite: bool = False
    """Replace an output that was made with other settings or input."""
    config: str | None = None
    """A TOML file of options. Flags win over it."""
    preset: str | None = None
    """A named set of options: entailment."""


@dataclass(frozen=True, kw_only=True)
class Spark:
    master: str | None = None
    """The Spark master. Default: that of spark-submit, or else all local cores."""


@dataclass(frozen=True, kw_only=True)
class RunSettings(TrainSettings, PrepareSettings):
    """Both halves' settings, which share one --seed."""


OutputFlags = Annotated[Output, Parameter(name="*", group="Output")]
SparkFlags = Annotated[Spark | None, Parameter(name="*", group="Where it runs")]
RuntimeFlags = Annotated[Runtime | None, Parameter(name="*", group="Where it runs")]
_SETTINGS = Parameter(name="*", group="Settings")


def _require_training(runtime: Runtime) -> None:
    require("ray" if runtime.engine == "ray" else "train", "training")


def prepare(
    *corpus: str,
    output: OutputFlags,
    settings: Annotated[PrepareSettings | None, _SETTINGS] = None,
    spark: SparkFlags = None,
    until: StageName = "samples",
) -> None:
    """Turn text into a dataset of Parquet shards, with Spark.

    Args:
        corpus: Files, folders, globs or URIs.
        until: Stop after this stage. The same command without it goes on from there.
    """
    require("spark", "preparing a corpus")
    from wordgauss import pipeline

    master = spark.master if spark else None
    pipeline.prepare(
        corpus, output.out, settings, master=master, overwrite=output.overwrite, until=until
    )


def train(
    dataset: str,
    /,
    *,
    output: OutputFlags,
    settings: Annotated[TrainSettings | None, _SETTINGS] = None,
    runtime: RuntimeFlags = None,
) -> None:
    """Train a model on a dataset, with Ray Train.

    Args:
        dataset: The folder or URI that prepare wrote.
    """
    _require_training(runtime or Runtime())
    from wordgauss import training

    training.train(dataset, output.out, settings, runtime, overwrite=output.overwrite)


def run(
    *corpus: str,
    output: OutputFlags,
    settings: Annotated[RunSettings | None, _SETTINGS] = None,
    spark: SparkFlags = None,
    runtime: RuntimeFlags = None,
) -> None:
    """Prepare, then train: writes OUT/dataset and OUT/model.

    Args:
        corpus: Files, folders, globs or URIs.
    """
    settings, runtime = settings or RunSettings(), runtime or Runtime()
    require("spark", "preparing a corpus")
    _require_training(runtime)
    from wordgauss import pipeline, training

    train_settings = subset(TrainSettings, settings)
    training.check(train_settings, runtime)  # before the long first half
    out = Location.of(output.out)
    if out.exists() and not out.is_folder():
        raise WordgaussError(f"{out} is a file; --out takes a folder")
    pipeline.prepare(
        corpus,
        out / "dataset",
        subset(PrepareSettings, settings),
        master=spark.master if spark else None,
        overwrite=output.overwrite,
        leave_out=out / "model",
    )
    training.train(
        out / "dataset", out / "model", train_settings, runtime, overwrite=output.overwrite
    )


def compare(
    dataset: str,
    /,
    *files: str,
    output: OutputFlags,
    grid: Annotated[Grid | None, Parameter(name="*", group="Grid", consume_multiple=True)] = None,
    settings: Annotated[TrainSettings | None, _SETTINGS] = None,
    runtime: RuntimeFlags = None,
) -> None:
    """Train a grid of models, score each, and write a table and an HTML report.

    Args:
        dataset: The folder or URI that prepare wrote.
        files: Word lists, or folders of them.
    """
    _require_training(runtime or Runtime())
    from wordgauss.training.compare import compare as compare_models
    from wordgauss.training.compare.markdown import markdown_table

    results = compare_models(
        dataset, files, output.out, grid, settings, runtime, overwrite=output.overwrite
    )
    show(markdown_table(results).rstrip())


def demo(*, out: str = "wordgauss-demo") -> None:
    """Run the whole job on the English text that gensim ships, and show some neighbours.

    Args:
        out: The folder to write.
    """
    require("demo", "the demo")
    folder = Location.of(out)
    run(str(write_corpus(folder)), output=Output(out=out), settings=RunSettings(**SETTINGS))
    model = load(folder / "model")
    for word in WORDS:
        show(f"{word:6} {', '.join(near for near, _ in model.most_similar(word, topn=6))}")


COMMANDS = [run, prepare, train, compare, demo]
