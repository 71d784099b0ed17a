"""CSV and TSV, with a header."""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from wordgauss.text.readers.columns import column_position, columns_named
from wordgauss.text.readers.lines import MAX_LINE, Rows
from wordgauss.text.readers.source import Source

MAX_TITLE_ROWS = 20
BATCH_CHARACTERS = 2**20
_SEPARATOR_LINE = re.compile(r'(?i)"?sep=(.)"?[,;\t ]*$')
_NUMBER = re.compile(r"[-+]?\d[\d.,]*")


class Quoting(NamedTuple):
    """One way in which programs write a quote inside a cell."""

    escape: str | None  # a quote, which doubles it; a backslash; or None, if quotes are plain text
    spans_lines: bool

    def rows(self, lines: Iterator[str], mark: str) -> Iterator[list[str]]:
        if self.escape is None:
            return (line.rstrip("\n").split(mark) for line in lines)
        backslash = "\\" if self.escape == "\\" else None
        if backslash:
            lines = (re.sub(r"\\([^\W_])|\\.", _escaped_letter, line) for line in lines)
        if self.spans_lines:
            return csv.reader(lines, delimiter=mark, escapechar=backslash, strict=True)
        return (
            next(csv.reader([line], delimiter=mark, escapechar=backslash, strict=True))
            for line in lines
        )


def _escaped_letter(escape: re.Match[str]) -> str:
    """`csv` would drop the backslash, and leave the n of a line break on the next word."""
    return escape[0] if not escape[1] else " " if escape[1] in "nrt" else f"\\{escape[0]}"


def _quotings(mark: str, width: int, opening: str) -> list[Quoting]:
    """In the order to try them. A stray quote must not join lines that are each a whole row."""
    escapes = '\\"' if '\\"' in opening and '""' not in opening else '"\\'
    spanning, plain = [Quoting(escape, True) for escape in escapes], Quoting(None, False)
    if mark != "\t":
        return spanning
    if width == 1:
        return [*spanning, plain]
    return [*(Quoting(escape, False) for escape in escapes), plain, *spanning]


class _Header(NamedTuple):
    line: int  # how many lie above it
    mark: str
    names: list[str]

    @classmethod
    def of(cls, number: int, line: str, column: str, marks: str) -> "_Header":
        """Spreadsheets in many countries write semicolons. The names tell which mark is in use."""
        splits = [
            cls(number, mark, [name.strip() for name in next(csv.reader([line], delimiter=mark))])
            for mark in marks
        ]
        return max(splits, key=lambda one: (bool(columns_named(column, one.names)), len(one.names)))

    @property
    def width(self) -> int:
        return sum(map(bool, self.names))


def _find_header(source: Source, lines: Iterator[str], usual: str) -> _Header | None:
    """The first row that names the column. Rows above it are titles."""
    filled = ((number, line) for number, line in enumerate(lines) if line.strip(' ",;\t\n'))
    marks, column, rows = usual + ",;\t|", source.column, list[_Header]()
    for number, line in itertools.islice(filled, MAX_TITLE_ROWS + 1):
        if separator := _SEPARATOR_LINE.match(line):
            marks = separator[1]
            continue
        rows.append(_Header.of(number, line, column, marks))
        if column in rows[0].names:
            return rows[0]
    named = [
        row
        for row in rows
        if columns_named(column, row.names)
        and (row is rows[0] or not any(map(_NUMBER.fullmatch, row.names)))
    ]
    header = max(named or rows, key=lambda row: row.width > 1, default=None)
    if header and (titles := rows[: rows.index(header)]):
        source.findings.tally["title_rows"] += len(titles)
        if titles[-1].line + 1 == header.line and titles[-1].width >= header.width:
            source.warn(
                "header",
                f"has {column!r} on line {header.line + 1}, which is taken as its header; "
                "if the rows above are not titles, pass --text-column",
            )
    return header


class _Batch:
    """Some rows' text, read in one way, up to the first fault."""

    def __init__(self, lines: Iterator[str], quoting: Quoting, header: _Header, position: int):
        self.lines = self._size = 0
        self.cells: list[str | None] = []
        self.fault, width = "", len(header.names)
        try:
            for row in quoting.rows(map(self._counted, lines), header.mark):
                if any(map(str.strip, row)):
                    if len(row) != width:
                        raise csv.Error(f"{len(row)} fields, but the header has {width}")
                    self.cells.append(row[position] or None)
                if self._size >= BATCH_CHARACTERS:
                    break
        except csv.Error as error:
            self.fault = str(error).replace("\t", "\\t")
            if self.fault == "unexpected end of data":
                self.fault = "a quote is never closed"

    def _counted(self, line: str) -> str:
        self.lines, self._size = self.lines + 1, self._size + len(line)
        return line


def rows(source: Source, usual_mark: str) -> Rows:
    csv.field_size_limit(MAX_LINE)
    opening = source.opening
    lines, ahead = itertools.tee(source.lines())
    header = _find_header(source, ahead, usual_mark)
    del ahead  # or tee would keep every line for it
    if header is None:
        return
    reader = csv.reader(itertools.islice(lines, header.line, None), delimiter=header.mark)
    header = header._replace(names=[name.strip() for name in next(reader)])
    position = column_position(source.path, source.column, header.names)
    done = header.line + reader.line_num
    del reader
    quotings = _quotings(header.mark, len(header.names), opening)
    while True:
        failed = []
        for quoting in quotings:
            lines, trial = itertools.tee(lines)
            if not (batch := _Batch(trial, quoting, header, position)).fault:
                break
            failed.append((batch.lines, batch.fault))
        else:
            line, fault = max(failed, key=lambda failure: failure[0])
            raise source.fault(done + line, fault)
        if not batch.lines:
            return
        yield from batch.cells
        lines, done = trial, done + batch.lines
        quotings.sort(key=lambda other: other != quoting)  # a file keeps to one way
