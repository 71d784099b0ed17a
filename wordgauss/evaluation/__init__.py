"""Score a model on word lists and held-out text. Every figure but perplexity is a percentage."""

import warnings
from collections.abc import Iterator, Sequence

from wordgauss.evaluation.cells import NotAListError
from wordgauss.evaluation.columns import Layout
from wordgauss.evaluation.coverage import LOW_COVERAGE, find_words, why_uncovered
from wordgauss.evaluation.files import list_files, read_list
from wordgauss.evaluation.perplexity import evaluate_text
from wordgauss.evaluation.scoring import Figures, evaluate_list
from wordgauss.evaluation.word_lists import Task, WordList
from wordgauss.query.model import Model, as_model
from wordgauss.storage.locations import Location, PathLike

__all__ = ["evaluate", "evaluate_list", "list_files", "read_list"]


def _hints(model: Model, word_list: WordList, figures: Figures) -> Iterator[str]:
    """The reasons why these figures may mislead, each with what to do about it."""
    if figures["coverage"] < LOW_COVERAGE:
        why = why_uncovered(model, find_words(model, word_list))
        yield f"coverage is only {figures['coverage']:.1f}%: {why}"
    if word_list.task == "entailment" and len(set(word_list.gold)) == 1:
        yield "all its pairs have one label; join positives to negatives with --negative-pairs"
    if word_list.is_graded_entailment and figures.get("metric") == "cosine":
        yield "it grades entailment, and cosine has no direction; --metric kl has one"


def _as_list(items: str | Sequence[str | int] | None) -> list[str]:
    """An option's items, which come as a sequence or as one string with commas."""
    if not items:
        return []
    if isinstance(items, str):
        items = items.split(",")
    return [str(item).strip() for item in items]


def evaluate(
    model: Model | PathLike,
    file: PathLike,
    *,
    task: Task | None = None,
    metric: str | None = None,
    encoding: str = "utf-8",
    word_columns: str | Sequence[str | int] | None = None,
    score_column: str | int | None = None,
    positive_labels: str | Sequence[str] | None = None,
    negative_pairs: PathLike | None = None,
    explain: bool = False,
    infer: bool = False,
) -> Figures:
    """Score a model on one word list, or an NNLM on one file of held-out text.

    Args:
        model: The model to score, or its path.
        file: A path or URI.
        task: similarity, context, entailment, analogy or perplexity. By default the file's
            shape tells it.
        metric: cosine or an energy. By default it is cosine, and kl for entailment.
        encoding: The encoding of the file.
        word_columns: The columns of words, each by its name or by its number from 1.
        score_column: The column of scores or labels, by its name or by its number from 1.
        positive_labels: The labels that mean "is a kind of".
        negative_pairs: A file of pairs that do not entail, where `file` holds those that do.
        explain: Whether to add `reading`, which says which columns and labels were used.
        infer: Whether to guess unknown words from their spelling. Otherwise an item with an
            unknown word is left out.

    Returns:
        `file`, `task`, the number of `items`, how many were `covered`, their share as
        `coverage`, and the task's figures. A figure that is undefined is None.

    Raises:
        WordgaussError: The file cannot be read, its columns are in doubt, a row is faulty,
            or the model cannot do the task.
    """
    model = as_model(model)
    location = Location.of(file)
    if task == "perplexity":
        return {"file": str(file), **evaluate_text(model, location, encoding)}

    layout = Layout(_as_list(word_columns), score_column, _as_list(positive_labels))
    try:
        word_list = read_list(file, task, encoding, layout, negative_pairs)
    except NotAListError:
        is_list_expected = task or negative_pairs or any(layout) or not model.predicts
        if is_list_expected:
            raise
        return {"file": str(file), **evaluate_text(model, location, encoding)}

    figures = {"file": str(file), **evaluate_list(model, word_list, metric, infer)}
    for hint in _hints(model, word_list, figures):
        warnings.warn(f"{file}: {hint}", stacklevel=2)
    if explain:
        figures["reading"] = {
            **(word_list.reading or {}),
            "suffixes_removed": find_words(model, word_list).are_suffixes_removed,
        }
    return figures
