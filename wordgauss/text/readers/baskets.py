"""Baskets: one a row. Its items are the row's cells, or lie together in one cell or list."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

from wordgauss.errors import WordgaussError
from wordgauss.text.items import GAPS, tidied
from wordgauss.text.readers import delimited, json_lines, workbooks
from wordgauss.text.readers.columns import WithNumbers, as_text
from wordgauss.text.readers.lines import Rows
from wordgauss.text.readers.source import Source
from wordgauss.text.readers.tables.headers import SAMPLED_ROWS
from wordgauss.text.readers.tables.lists import written_list

_ARRAY_OF_ARRAYS = re.compile(r"\[\s*\[")


def _commonest_mark(lines: list[str]) -> str | None:
    """Returns the mark that divides the most lines, if any divides one."""

    def lines_divided(mark: str) -> int:
        rows = (delimited.split_row(0, " ".join(line.splitlines()), mark) for line in lines)
        return sum(len(row.cells) > 1 for row in rows)

    # The comma comes last among equals, since an item such as milk 1,5% may hold one.
    mark = max(delimited.MARKS, key=lines_divided)
    return mark if lines_divided(mark) else None


def _basket(cells: Iterable[str]) -> list[str]:
    names = (tidied(cell.strip()) for cell in cells)
    items = list(filter(None, names))  # a spreadsheet pads the short rows
    are_numbers = "".join(items).isdecimal()
    return WithNumbers(items) if are_numbers else items


def in_cells(cells: Rows) -> Rows:
    """Yields the basket in each cell of a column. A list is one already, and a text is divided."""
    first = list(itertools.islice(cells, SAMPLED_ROWS))
    mark = _commonest_mark([cell for cell in first if isinstance(cell, str)])
    for cell in itertools.chain(first, cells):
        yield _basket(cell.split(mark)) if isinstance(cell, str) else cell


def _in_grid(source: Source, grid: Iterable[list[str]]) -> Rows:
    rest = itertools.islice(grid, 1 if source.settings.header else 0, None)
    first = list(itertools.islice(rest, SAMPLED_ROWS))
    rows = itertools.chain(first, rest)
    widths = {len(cells) for cells in first}
    if widths == {1} and _commonest_mark([cells[0] for cells in first]):  # each is quoted whole
        yield from in_cells(",".join(cells) for cells in rows)
        return
    is_padded = len(widths) == 1  # as by R, which fills the short rows with NA
    for cells in rows:
        while is_padded and cells and cells[-1].strip() in GAPS:
            cells = cells[:-1]
        yield _basket(cells)


def _in_lists(source: Source, lists: Iterable[tuple[int, Any]]) -> Rows:
    """Each list, or line that spells one, comes with the number of its line."""
    for number, listed in lists:
        try:
            items = written_list(listed, is_expected=True) if isinstance(listed, str) else listed
            if items is None:
                raise WordgaussError("not a list, as the lines above it are")
            basket = as_text(items)
        except WordgaussError as error:
            raise source.fault(number, error) from None
        yield basket


def _in_text(source: Source) -> Rows:
    top, lines = delimited.top_of(source)
    if not top.lines:
        return
    sample = [line.strip() for _, line in top.lines]
    if all(line.startswith("[") and line.endswith("]") for line in sample):
        numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
        yield from _in_lists(source, numbered)
        return

    mark = top.declared_mark or _commonest_mark(sample)
    if mark is None:  # quotes may hide the marks; with none at all, spaces divide the items
        has_hidden_marks = _commonest_mark([line.strip('"') for line in sample])
        mark = "," if has_hidden_marks else delimited.SPACE
    first_line, _ = top.lines[0]
    lines = itertools.islice(lines, first_line, None)
    blocks = delimited.row_blocks(source, lines, first_line, mark, width=None)
    yield from _in_grid(source, itertools.chain.from_iterable(blocks))


def rows(source: Source) -> Rows:
    if source.suffix in workbooks.SUFFIXES:
        for grid in workbooks.grids(source):
            yield from _in_grid(source, grid)
    elif _ARRAY_OF_ARRAYS.match(source.opening):
        yield from _in_lists(source, json_lines.arrays(source))
    else:
        yield from _in_text(source)
