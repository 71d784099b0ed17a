"""Workbooks of Excel and LibreOffice, read with calamine. A sheet is read as its CSV would be."""

import itertools
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import pyarrow as pa

from wordgauss.errors import WordgaussError, require
from wordgauss.text.readers.archives import Allowance
from wordgauss.text.readers.columns import BATCH_ROWS, columns_named, quoted_names
from wordgauss.text.readers.delimited import picked_cells
from wordgauss.text.readers.source import Source
from wordgauss.text.readers.tables import headers
from wordgauss.text.readers.tables.events import spelled
from wordgauss.text.readers.tables.headers import Row
from wordgauss.text.readers.tables.picking import Batch, Picker, is_number

SUFFIXES = ("xlsx", "xlsm", "xlsb", "xls", "ods")
_LOCK_PREFIX = "~$"  # of the file that Excel keeps beside an open workbook


@contextmanager
def _naming_damage() -> Iterator[None]:
    from python_calamine import CalamineError

    try:
        yield
    except CalamineError as error:
        raise ValueError(f"it is no workbook, or is damaged or encrypted: {error}") from None
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's own failure, which has no public name
            raise
        raise ValueError("it is damaged") from None


def _opened(source: Source) -> Any:
    from python_calamine import CalamineWorkbook

    with source.seekable() as file:
        content = file.read_buffer()
    if zipfile.is_zipfile(pa.BufferReader(content)):  # all kinds but .xls
        with zipfile.ZipFile(pa.BufferReader(content)) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        Allowance(source.path, content.size).spend(unpacked)
    return CalamineWorkbook.from_filelike(pa.BufferReader(content))


class _Sheet(NamedTuple):
    name: str
    cells: Any  # calamine's
    merged_ranges: Sequence[Any] = ()

    @classmethod
    def with_merged_ranges(cls, workbook: Any, name: str) -> "_Sheet":
        from python_calamine import MergedCellsNotSupported

        try:
            cells = workbook.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:  # in .ods
            return cls(name, workbook.get_sheet_by_name(name, load_merged_cells=False))
        return cls(name, cells, cells.merged_cell_ranges)

    def rows(self, fills_merged: bool = False) -> Iterator[Row]:
        """Yields the rows that are not blank, each from the column A on.

        A cell that is merged over several rows is stored in the first. It can be given to all.
        """
        if self.cells.start is None:
            return
        _, first_column = self.cells.start
        merged: dict[int, list[int]] = {}  # by row, the columns that go on from the row above
        if fills_merged:
            for (top, column), (bottom, _) in self.merged_ranges:
                for line in range(top + 1, min(bottom, self.cells.end[0]) + 1):
                    merged.setdefault(line, []).append(column)
        margin = [""] * first_column  # calamine leaves these columns out
        above: list[str] = []
        for line, values in enumerate(self.cells.iter_rows()):
            cells = margin + [(spelled(value) or "").strip() for value in values]
            is_filled = any(cells)
            for column in merged.get(line, ()):
                if column < len(above):
                    cells[column] = above[column]
            above = cells
            if is_filled:
                yield Row(line, cells)

    def first_rows(self) -> list[Row]:
        return list(itertools.islice(self.rows(), headers.SAMPLED_ROWS))


def _named(source: Source, names: list[str], asked: str) -> list[str]:
    """Returns the sheets that --sheet stands for: a name, or else a number or a pattern."""
    found = [names[position] for position in columns_named(asked, names)]
    if not found and is_number(asked) and 1 <= int(asked) <= len(names):
        found = [names[int(asked) - 1]]
    if not found:
        found = [name for name in names if fnmatchcase(name.casefold(), asked.casefold())]
    if not found:
        raise WordgaussError(
            f"{source.path} has no sheet {asked!r}; pass --sheet with one of: {quoted_names(names)}"
        )
    return found


def _only_fitting(source: Source, workbook: Any) -> list[str]:
    """Returns the one sheet that has cells, or else the one that has the wanted column."""
    has_columns = source.settings.format != "baskets" or source.settings.text_column
    column = headers.name_to_find(source.settings) if has_columns else None
    filled = []
    fitting = []
    for name in workbook.sheet_names:
        cells = workbook.get_sheet_by_name(name, load_merged_cells=False)
        first_rows = _Sheet(name, cells).first_rows()
        if first_rows:
            filled.append(name)
            if column and headers.header_with(first_rows, column):
                fitting.append(name)
    if len(filled) <= 1:
        return filled
    if len(fitting) != 1:
        columns = f", and none has the column {column!r}" if column and not fitting else ""
        raise WordgaussError(
            f"{source.path} has several sheets{columns}; pass --sheet with '*' for all, "
            f"or with one of: {quoted_names(fitting or filled)}"
        )
    source.findings.tally["other_sheets"] += len(filled) - 1
    return fitting


def _sheets(source: Source) -> Iterator[_Sheet]:
    """Yields the sheets to read. Each is held in memory."""
    if source.name.startswith(_LOCK_PREFIX):
        source.findings.tally["hidden_files"] += 1
        return
    require("excel", f"reading {source.path}")
    with _naming_damage():
        workbook = _opened(source)
        names = workbook.sheet_names
        if source.settings.sheet:
            names = _named(source, names, source.settings.sheet)
        elif len(names) > 1:
            names = _only_fitting(source, workbook)
    for name in names:
        with _naming_damage():
            sheet = _Sheet.with_merged_ranges(workbook, name)
        yield sheet


def grids(source: Source) -> Iterator[Iterator[list[str]]]:
    """Yields each sheet to read, as rows of cells."""
    for sheet in _sheets(source):
        yield (row.cells for row in sheet.rows())


def _sheet_batches(source: Source, sheet: _Sheet) -> Iterator[Batch]:
    first_rows = sheet.first_rows()
    if not first_rows:
        return
    start = headers.find_start(source, first_rows)
    advice = headers.GRID_ADVICE
    picker = Picker(source.path, start.names, source.settings, is_file=True, advice=advice)
    first_line = start.row.line + 1 if start.is_header else start.row.line
    # An order's number is often merged over its items. A merged text is still one line.
    all_rows = sheet.rows(fills_merged=bool(source.settings.group_by))
    rows = (row.cells for row in all_rows if row.line >= first_line)
    blocks = iter(lambda: list(itertools.islice(rows, BATCH_ROWS)), [])
    yield from picker.batches(picked_cells(block, picker) for block in blocks)


def batches(source: Source) -> Iterator[Batch]:
    for sheet in _sheets(source):
        labelled = replace(source, path=f"{source.path} (sheet {sheet.name!r})")
        yield from _sheet_batches(labelled, sheet)
