"""Split a word list's lines into cells, and tell what a cell holds."""

import csv
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from wordgauss.errors import WordgaussError

MARKED = re.compile(r"<b>[^<]*</b>", re.IGNORECASE)  # a word inside its context
_BROADER = r"hyper(nyms?|nymy)?|hyp-\d|is[-_ ]?a|entail(s|ment)"
BROADER = re.compile(_BROADER, re.IGNORECASE)  # the labels that say "a kind of"
RELATION = re.compile(
    rf"{_BROADER}|r-hyp-\d|hyper/hyponyms|(co-?)?hypo?(nyms?)?|(syn|ant|mero|holo)(o?nyms?)?"
    r"|r?hyper|coord|sibl|attri(bute)?|event|random(-\w)?|no-rel|none|other"
    r"|(part|member|made)_?of|has_?(a|property)",
    re.IGNORECASE,
)
_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
# A comment, a section of analogies, Excel's line about the delimiter, or a code fence.
_NOT_A_ROW = re.compile(r'"?(#|: |sep=.?"?$|```)')
_SAMPLED_ROWS = 500  # that tell a list's shape: sureness against time; not tuned
_SENTENCE_WORDS = 10  # where a row of cells gives way to prose; not tuned
_Item = TypeVar("_Item")


class NotAListError(WordgaussError):
    """The file has no list's shape, so it may be running text."""


class Row(NamedTuple):
    line: int
    cells: list[str]

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def number(cell: str) -> float | None:
    text = unicodedata.normalize("NFKC", cell).lower().replace("\N{MINUS SIGN}", "-")
    try:
        value = _TRUTHS[text] if text in _TRUTHS else float(text.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def is_value(cell: str) -> bool:
    return number(cell) is not None or bool(RELATION.fullmatch(cell))


def mostly(truths: Sequence[object]) -> bool:
    return 2 * sum(map(bool, truths)) >= len(truths) > 0


def spread(items: Sequence[_Item]) -> Sequence[_Item]:
    """A sample from end to end, since lists are often sorted."""
    return items[:: len(items) // _SAMPLED_ROWS + 1]


def below_titles(items: Sequence[_Item]) -> Sequence[_Item]:
    """A sample of the second half, whose shape is the list's own."""
    return spread(items[len(items) // 2 :])


def is_prose(row: Row) -> bool:
    """Many words, and no score where most lists have it."""
    text = " ".join(row.cells)
    if MARKED.search(text) or any(map(is_value, row.cells[2:4])):
        return False
    return sum(word.isalpha() for word in text.split(maxsplit=200)) >= _SENTENCE_WORDS


def _delimiter(lines: Sequence[str]) -> str | None:
    for mark in "\t;,|":
        if mostly([line.strip().count(mark) >= 2 for line in lines]):
            return mark
    for mark in "\t;,":  # pairs with no score, unless the mark is a decimal comma or one of two
        if mostly([mark in line.strip() and not re.search(r"\s[-\d.,]+$", line) for line in lines]):
            return mark if max(len(line.split()) for line in lines) < 4 or mark != "\t" else None
    return None


def _cells(line: str, delimiter: str | None) -> list[str]:
    if delimiter == "\t" and MARKED.search(line):  # SCWS has quotes that never close
        return line.split("\t")
    if delimiter is None and line.startswith('"'):  # as R writes a table
        line, delimiter = line.replace("\t", " "), " "
    words = line.split()
    is_spaced = delimiter == "\t" and line.count("\t") < 2 < len(words) and is_value(words[-1])
    if delimiter is None or is_spaced:
        return words
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def split_rows(name: object, lines: Sequence[str]) -> tuple[list[Row], str | None, Row | None]:
    """The rows, their delimiter unless it is spaces, and the comment just above them."""
    content = [(n, line.strip("\r\n ")) for n, line in enumerate(lines, 1)]
    content = [(n, line) for n, line in content if line.strip() and not _NOT_A_ROW.match(line)]
    if mostly([line.startswith(("{", "[")) for _, line in spread(content)]):
        raise NotAListError(f"{name} is not a word list: it holds JSON; save it as CSV")
    delimiter, rows = _delimiter([line for _, line in below_titles(content)]), []
    for line_number, line in content:
        try:
            cells = [cell.strip() for cell in _cells(line, delimiter)]
        except csv.Error as error:
            raise NotAListError(f"{name} is not a word list: {error}") from None
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(line_number, cells))
    if not rows:
        raise WordgaussError(f"{name} has no rows")
    above = lines[rows[0].line - 2] if rows[0].line > 1 else ""
    names = [name.strip() for name in above[1:].split(delimiter)]
    return rows, delimiter, Row(rows[0].line - 1, names) if above.startswith("#") else None
