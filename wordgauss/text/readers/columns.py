"""Find the text in a table."""

from collections.abc import Iterator, Set
from typing import Any

import numpy as np
import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.frameworks import refuse_as_question


class WithNumbers(list[str]):
    """Tokens of which some were given as whole numbers."""


def is_gap(value: object) -> bool:
    """None, or one of the things that pandas puts in an empty cell."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_text(value: object, where: object = None) -> str | list[str] | None:
    """A cell holds text, or tokens. A token may be a whole number, such as a product's id."""
    if isinstance(value, str):
        return value
    if is_gap(value):
        return None
    if isinstance(value, list | tuple | np.ndarray | Set):
        tokens = value.tolist() if isinstance(value, np.ndarray) else value
        if not (kinds := set(map(type, tokens))) <= {str, int}:
            tokens = [token for token in tokens if not is_gap(token)]
            kinds = set(map(type, tokens))
        if all(issubclass(kind, str | int | np.integer) and kind is not bool for kind in kinds):
            items = [str(token) for token in tokens if token != ""]
            if isinstance(value, Set):  # its own order differs from process to process
                items.sort()
            has_numbers = any(issubclass(kind, int | np.integer) for kind in kinds)
            return WithNumbers(items) if has_numbers else items
        odd = min(kind.__name__ for kind in kinds - {str, int})
        fault = f"the text column holds a list of {odd}; an item must be text or a whole number"
    else:
        fault = f"the text column holds {type(value).__name__}, not text"
    raise WordgaussError(f"{where}: {fault}" if where else fault)


def cells_of(column: Any, name: str | None = None) -> Iterator[Any]:
    """The items of an iterable, an Arrow or pandas column, or a table's text column."""
    refuse_as_question(column)
    if (names := getattr(column, "column_names", getattr(column, "columns", None))) is not None:
        names = list(names)
        wanted = name or (str(names[0]) if len(names) == 1 else "text")
        column = column[names[column_position("the table", wanted, list(map(str, names)))]]
    if isinstance(column, pa.Array | pa.ChunkedArray):
        for start in range(0, len(column), 1024):
            yield from column.slice(start, 1024).to_pylist()
    else:
        yield from (cell if isinstance(cell, str) or not is_gap(cell) else None for cell in column)


def columns_named(column: str, columns: list[str]) -> list[int]:
    """In any letter case, unless one is spelled exactly so."""
    wanted = column.strip().casefold()
    alike = [n for n, name in enumerate(columns) if name.strip().casefold() == wanted]
    return [n for n in alike if columns[n] == column] or alike


def column_position(where: object, column: str, columns: list[str]) -> int:
    if len(found := columns_named(column, columns)) != 1:
        raise WordgaussError(
            f"{where} has {'more than one' if found else 'no'} column {column!r}; "
            f"pass --text-column with one of: {', '.join(repr(name[:40]) for name in columns[:20])}"
        )
    return found[0]
