"""Read evaluation lists as their authors ship them, and tell which task each is for."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from wordgauss.errors import WordgaussError
from wordgauss.evaluation.cells import (
    BROADER,
    MARKED,
    NotAListError,
    Row,
    is_prose,
    mostly,
    number,
    split_rows,
    spread,
)
from wordgauss.evaluation.columns import Columns, Layout
from wordgauss.evaluation.headers import WORD_NAME, Table, as_table

Task = Literal["similarity", "entailment", "analogy", "context", "perplexity"]


class NoLabelsError(NotAListError):
    """The file has pairs alone."""


class WordList(NamedTuple):
    task: Task
    words: list[list[str]]  # two in each row, or four for an analogy
    gold: list[float]
    contexts: list[list[tuple[str, str]]]  # for each word of a row, the text before and after it
    reading: dict[str, Any] | None = None  # the columns and labels used, and the lines passed over
    is_graded_entailment: bool = False


def _not_a_list(name: object) -> NotAListError:
    return NotAListError(
        f"{name} is not a word list: a row holds two words and a score, or four words; "
        "--word-columns and --score-column name them among other columns"
    )


def _expect(is_right: object, name: object, row: Row, expected: str) -> None:
    if not is_right:
        raise WordgaussError(f"{name}, line {row.line}: expected {expected}")


def _labels(
    name: object, rows: list[Row], column: int, positives: Sequence[str]
) -> tuple[list[float], dict[str, list[str]]]:
    """1 where a row's relation says that its first word is a kind of its second."""
    for row in rows:
        _expect(row.at(column), name, row, f"a label in column {column + 1}")
    labels = sorted({row.at(column).lower() for row in rows})
    wanted = {label.lower() for label in positives} or set(filter(BROADER.fullmatch, labels))
    if not wanted or not wanted <= set(labels):
        raise WordgaussError(
            f"{name}: column {column + 1} holds the labels {', '.join(labels[:12])}; "
            'name those that mean "is a kind of" with --positive-labels'
        )
    used = {
        "positive_labels": sorted(wanted),
        "negative_labels": [label for label in labels if label not in wanted],
    }
    return [float(row.at(column).lower() in wanted) for row in rows], used


def _scores(name: object, rows: list[Row], column: int) -> list[float]:
    scores = [number(row.at(column)) for row in rows]
    if column > 3 and mostly([score is None for score in scores]):  # a number in running text
        raise _not_a_list(name)
    for row, score in zip(rows, scores, strict=True):
        expected = f"a number in column {column + 1}, not {row.at(column)[:40]!r}"
        _expect(score is not None, name, row, expected)
    return [score or 0.0 for score in scores]


def _contexts(name: object, row: Row, columns: list[int]) -> list[tuple[str, str]]:
    parts = [MARKED.split(row.at(column), 1) for column in columns]
    _expect([len(part) for part in parts] == [2, 2], name, row, "two contexts with the word in <b>")
    return [(before, after) for before, after in parts]


def _words(name: object, table: Table, columns: list[int], is_all: bool) -> list[list[str]]:
    """With `is_all`, nothing but words is expected, so a cell more is a fault too."""
    expected = "four words" if len(columns) == 4 else "two words"
    width = max(len(table.names), max(columns) + 1)
    for row in table.rows:
        is_whole = all(map(row.at, columns)) and not (is_all and len(row.cells) > width)
        _expect(is_whole, name, row, expected)
    return [[row.cells[column] for column in columns] for row in table.rows]


def _reading(table: Table, words: list[int], score: int | None) -> dict[str, Any]:
    def described(column: int) -> dict[str, Any]:
        return {"number": column + 1, "name": table.name(column) or None}

    return {
        "word_columns": [described(column) for column in words],
        "score_column": None if score is None else described(score),
        "title_lines": [row.line for row in table.titles],
    }


def _unscored(
    name: object, table: Table, columns: Columns, task: Task | None, label: float | None
) -> WordList:
    count = 4 if task == "analogy" else 2 if label is not None else columns.word_count()
    if count == 2 and label is None:
        raise NoLabelsError(
            f"{name} has pairs with no score; if each first word is a kind of the second, "
            "name a file of pairs where it is not with --negative-pairs"
        )
    if count != 2 and (count != 4 or task not in (None, "analogy")):
        raise _not_a_list(name)
    chosen = columns.words(count, None)
    words = _words(name, table, chosen, is_all=max(chosen) + 1 == columns.width)
    gold = [] if label is None else [label] * len(words)
    return WordList(
        "analogy" if count == 4 else "entailment", words, gold, [], _reading(table, chosen, None)
    )


def parse_list(
    name: object,
    lines: list[str],
    task: Task | None,
    layout: Layout | None = None,
    label: float | None = None,
) -> WordList:
    """`label` is that of every pair, in a file that gives none."""
    layout = layout or Layout()
    table = as_table(*split_rows(name, lines), str(layout.score_column or "").strip().lower())
    is_named = task or any(layout) or any(map(WORD_NAME.fullmatch, table.names))
    if not is_named and mostly([is_prose(row) for row in spread(table.titles + table.rows)]):
        raise _not_a_list(name)
    columns, rows = Columns(name, table, layout), table.rows
    is_analogy = task == "analogy" or len(layout.word_columns) == 4
    if is_analogy or (score := columns.score()) is None:
        return _unscored(name, table, columns, task, label)

    chosen, used = columns.words(2, score), dict[str, list[str]]()
    is_numeric = mostly([number(row.at(score)) is not None for row in spread(rows)])
    if is_numeric and not layout.positive_labels:
        gold = _scores(name, rows, score)
        is_label_wanted = task == "entailment" and not set(gold) <= {0, 1}
        if is_label_wanted and columns.relations and layout.score_column is None:
            score = columns.relations[0]
            gold, used = _labels(name, rows, score, ())
    elif label is not None and score in columns.relations and not layout.positive_labels:
        gold = [label] * len(rows)
    else:
        gold, used = _labels(name, rows, score, layout.positive_labels)

    is_binary = set(gold) <= {0, 1}
    if task == "entailment" and not is_binary:
        raise WordgaussError(
            f"{name}: an entailment list's labels are 0 and 1; name others with --positive-labels, "
            "or score grades with --task similarity --metric kl"
        )
    task = task or ("context" if columns.contexts else "entailment" if is_binary else "similarity")
    contexts = [_contexts(name, row, columns.contexts) for row in rows if task == "context"]
    is_graded = task == "similarity" and any(
        row.at(column).startswith("hyp-") for column in columns.relations for row in rows
    )
    words, reading = _words(name, table, chosen, is_all=False), _reading(table, chosen, score)
    return WordList(task, words, gold, contexts, reading | used, is_graded)
