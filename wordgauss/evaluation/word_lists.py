"""Read evaluation lists as people save them, and tell which task each is for."""

import csv
import math
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from wordgauss.errors import WordgaussError

Task = Literal["similarity", "entailment", "analogy", "context", "perplexity"]
_LABELS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_ANALOGY_HEADER = re.compile(r"(word)?[ _]?[1-4a-d]", re.IGNORECASE)
_MARKED = re.compile(r"<b>.*?</b>", re.IGNORECASE)
_CONTEXT_FIELDS = 8  # id, word, part of speech, word, part of speech, two contexts, score


class NotAListError(WordgaussError):
    """The file has no list's shape, so it may be running text."""


class WordList(NamedTuple):
    task: Task
    words: list[list[str]]  # two in each row, or four for an analogy
    gold: list[float]
    contexts: list[list[tuple[str, str]]]  # for each word of a row, the text before and after it


class _Row(NamedTuple):
    line: int
    cells: list[str]


def _number(cell: str) -> float | None:
    try:
        value = _LABELS[cell.lower()] if cell.lower() in _LABELS else float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _rows(lines: list[str]) -> Iterator[_Row]:
    # A line that starts with a colon names a section of analogies.
    content = [(n, line.strip("\r\n ")) for n, line in enumerate(lines, 1)]
    content = [(n, line) for n, line in content if line.strip() and not re.match(r'"?(#|: )', line)]
    first = content[0][1].strip() if content else ""
    delimiter = next((mark for mark in "\t;," if first.count(mark) >= 2), None)
    for number, line in content:
        if delimiter is None:
            cells = line.split()
        elif _MARKED.search(line) and delimiter == "\t":  # SCWS has quotes that never close
            cells = line.split("\t")
        else:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield _Row(number, cells)


def _task_of(cells: list[str]) -> Task | None:
    if len(cells) >= _CONTEXT_FIELDS and _MARKED.search(cells[5]):
        return "context"
    if any(_number(cell) is not None for cell in cells[2:4]):
        return "similarity"
    return "analogy" if len(cells) == 4 else None


def _guess(rows: list[_Row]) -> Task | None:
    """What most rows look like: the first may be a header, and prose may fit by chance."""
    tasks = [_task_of(row.cells) for row in rows[1:100] or rows]
    return max(tasks, key=tasks.count)


def parse_list(name: object, lines: list[str], task: Task | None) -> WordList:
    try:
        rows = list(_rows(lines))
    except csv.Error as error:
        raise NotAListError(f"{name} is not a word list: {error}") from None
    if not rows:
        raise WordgaussError(f"{name} has no rows")
    found = task or _guess(rows)
    if found is None:
        raise NotAListError(
            f"{name} is not a word list: a row holds two words and a score, or four words"
        )

    def check(is_right: bool, row: _Row, expected: str) -> None:
        if not is_right:
            raise WordgaussError(f"{name}, line {row.line}: expected {expected}")

    if found == "analogy":
        rows = rows[all(map(_ANALOGY_HEADER.fullmatch, rows[0].cells)) :]
        for row in rows:
            check(len(row.cells) == 4, row, "four words")
        return WordList(found, [row.cells for row in rows], [], [])

    if len(rows) > 1 and all(_number(cell) is None for cell in rows[0].cells[2:]):
        header, *rows = rows
        check(len(header.cells) >= 3, header, "two words and a score")
        first_word = int(not header.cells[0])  # pandas writes its index under an empty name
        rows = [row._replace(cells=row.cells[first_word:]) for row in rows]
    scored = [i for i, cell in enumerate(rows[0].cells) if i >= 2 and _number(cell) is not None]
    column = _CONTEXT_FIELDS - 1 if found == "context" else min(scored, default=2)
    gold = []
    for row in rows:
        score = _number(row.cells[column]) if column < len(row.cells) else None
        check(score is not None, row, f"a number in column {column + 1}")
        check(found == "context" or all(row.cells[:2]), row, "two words")
        gold.append(score or 0.0)
    if found == "context":
        contexts = []
        for row in rows:
            parts = [_MARKED.split(text, 1) for text in row.cells[5:7]]
            check(all(len(part) == 2 for part in parts), row, "two contexts with the word in <b>")
            contexts.append([(before, after) for before, after in parts])
        return WordList(found, [[row.cells[1], row.cells[3]] for row in rows], gold, contexts)
    is_binary = set(gold) <= {0, 1}
    if task == "entailment" and not is_binary:
        raise WordgaussError(f"{name}: an entailment list's labels are 0 and 1")
    found = task or ("entailment" if is_binary else "similarity")
    return WordList(found, [row.cells[:2] for row in rows], gold, [])
