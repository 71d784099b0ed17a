"""Baskets: one a row, with an item in each cell, and no header."""

import itertools
from collections.abc import Iterable, Iterator

from wordgauss.text.items import tidied
from wordgauss.text.readers import delimited, workbooks
from wordgauss.text.readers.columns import WithNumbers
from wordgauss.text.readers.lines import Rows
from wordgauss.text.readers.source import Source


def _mark(top: delimited.Top) -> str:
    """Returns the mark that divides the most lines. With none at all, spaces divide the items."""
    if top.declared_mark:
        return top.declared_mark

    def lines_divided(mark: str) -> int:
        rows = (delimited.split_row(number, line, mark) for number, line in top.lines)
        return sum(len(row.cells) > 1 for row in rows)

    # The comma comes last among equals, since an item such as milk 1,5% may hold one.
    mark = max(delimited.MARKS, key=lines_divided)
    return mark if lines_divided(mark) else delimited.SPACE


def _rows_of_text(source: Source) -> Iterator[list[str]]:
    top, lines = delimited.top_of(source)
    if not top.lines:
        return
    first_line, _ = top.lines[0]
    lines = itertools.islice(lines, first_line, None)
    for rows in delimited.row_blocks(source, lines, first_line, _mark(top), width=None):
        yield from rows


def _baskets(source: Source, grid: Iterable[list[str]]) -> Rows:
    first_row = 1 if source.settings.header else 0
    for cells in itertools.islice(grid, first_row, None):
        names = (tidied(cell.strip()) for cell in cells)
        items = list(filter(None, names))  # a spreadsheet pads the short rows
        are_numbers = "".join(items).isdecimal()
        yield WithNumbers(items) if are_numbers else items


def rows(source: Source) -> Rows:
    if source.suffix in workbooks.SUFFIXES:
        for grid in workbooks.grids(source):
            yield from _baskets(source, grid)
    else:
        yield from _baskets(source, _rows_of_text(source))
