"""The commands that describe, score, export or draw a whole model."""

from wordgauss import evaluation, exports, plots
from wordgauss.cli.printing import show, show_json
from wordgauss.cli.queries import Json, ModelPath, Word
from wordgauss.errors import WordgaussError
from wordgauss.evaluation.word_lists import Task
from wordgauss.formats.dataset import MANIFEST, Dataset
from wordgauss.formats.model_files import MODEL_RECORD
from wordgauss.formats.storage import Location
from wordgauss.formats.summary import (
    dataset_summary,
    evaluation_summary,
    model_summary,
    settings_line,
)
from wordgauss.query.model import load


def evaluate(
    model: ModelPath,
    /,
    *files: str,
    task: Task | None = None,
    metric: str | None = None,
    encoding: str = "utf-8",
    json: Json = False,
) -> None:
    """Score a model on word lists, or an NNLM on held-out text.

    Args:
        files: Word lists, folders of them, or text.
        task: What the files are for. Default: told from each file's shape.
        metric: cosine or an energy. Default: cosine, and kl for entailment.
        encoding: The encoding of the files.
    """
    loaded = load(model)
    results = [
        evaluation.evaluate(loaded, file, task=task, metric=metric, encoding=encoding)
        for file in evaluation.list_files(files)
    ]
    if json:
        show_json(results)
    else:
        show(evaluation_summary(results))


def export(model: ModelPath, /, *, format: exports.Format, out: str) -> None:
    """Write a model in another tool's format.

    Args:
        format: The format to write.
        out: The file to write, or the folder for projector.
    """
    exports.export(load(model), format, out)


def plot(model: ModelPath, /, *words: Word, out: str, deviations: float | None = None) -> None:
    """Draw words as ellipses.

    Args:
        out: An .html or a .png file.
        deviations: How far outlines lie from their means. Default: what keeps them apart.
    """
    plots.plot(load(model), words, out, deviations)


def info(path: str, /, *, json: Json = False) -> None:
    """Describe a dataset or a model.

    Args:
        path: Its folder or URI.
    """
    place = Location.of(path)
    if not place.exists():
        raise WordgaussError(f"no such dataset or model: {place}")
    if not place.is_folder() or any((f / MODEL_RECORD).exists() for f in (place, place / "model")):
        loaded = load(place)
        described, text = loaded.record or loaded.metadata, model_summary(loaded)
    elif any((folder / MANIFEST).exists() for folder in (place, place / "dataset")):
        dataset = Dataset.open(place)
        described = dataset.manifest
        text = f"{dataset_summary(dataset)}\n  {settings_line(dataset.settings)}"
    else:
        raise WordgaussError(f"{place} is not a finished dataset or model")
    if json:
        show_json(described)
    else:
        show(text)


COMMANDS = [evaluate, export, plot, info]
