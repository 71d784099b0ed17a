"""Turn a table's text cell into a line: a text, or a list of items."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from wordgauss.errors import WordgaussError
from wordgauss.settings import PrepareSettings
from wordgauss.text.readers.columns import DEFAULT_COLUMN, as_text, cells_of, quoted_names
from wordgauss.text.readers.lines import Rows
from wordgauss.text.readers.tables.lists import OPENINGS, written_list
from wordgauss.text.readers.tables.nested import best_paths, paths_in
from wordgauss.text.readers.tables.picking import Cells

# A field with one of these names may hold a message in parts, as [{"type": ..., "text": ...}].
# Telegram's parts of "text" run on, and the parts of a chat model's "content" stand apart.
_BETWEEN_PARTS = {"text": "", "content": " "}


def _joined_parts(cell: Any, path: str) -> str | None:
    """Returns the text of a message that is given in parts, and None for any other cell."""
    between = _BETWEEN_PARTS.get(path.rpartition(".")[2].casefold())
    if between is None or not isinstance(cell, list | np.ndarray):
        return None
    texts = []
    for part in cell:
        if isinstance(part, Mapping) and "type" in part:
            part = part.get("text") or ""  # a picture has none
        if not isinstance(part, str):
            return None
        texts.append(part)
    return between.join(texts)


def _with_remedy(error: WordgaussError, cell: Any, path: str) -> WordgaussError:
    """Adds to the complaint about a cell that is no text."""
    if isinstance(cell, Mapping) and cell and all(str(key).isdecimal() for key in cell):
        return WordgaussError(
            f"{path!r} holds all of a table's rows by their numbers; from pandas, save the table "
            "with to_json(orient='records')"
        )
    inner_paths = list(paths_in(cell, f"{path}."))
    if inner_paths:
        choices = quoted_names(best_paths(inner_paths, DEFAULT_COLUMN))
        return WordgaussError(
            f"{path!r} holds objects, not text; pass --text-column with one of: {choices}"
        )
    if isinstance(cell, int | float):
        return WordgaussError(f"{error}; if a row is one item of an order, pass --group-by")
    return error


def unit_of(cell: Any, path: str, keeps_items: bool) -> str | list[str] | None:
    """Returns a cell's text, its items, or None if it is empty. `path` names its column."""
    if isinstance(cell, str):
        items = written_list(cell, keeps_items) if cell.lstrip().startswith(OPENINGS) else None
        if items is None:
            return cell
        if keeps_items:
            return as_text(items)
        return list(as_text(items) or ())  # among prose, [1, 2] does not make numbers items
    try:
        return as_text(cell)
    except WordgaussError as error:
        text = _joined_parts(cell, path)
        if text is None:
            raise _with_remedy(error, cell, path) from None
        return text


def units_of(cells: Cells, settings: PrepareSettings, where: object) -> Rows:
    """Yields the line of each text cell. `where` starts any message."""
    path = settings.text_column or DEFAULT_COLUMN
    keeps_items = settings.tokenizer == "none"
    try:
        for cell in cells_of(cells):
            yield unit_of(cell, path, keeps_items)
    except WordgaussError as error:
        raise WordgaussError(f"{where}: {error}") from None
