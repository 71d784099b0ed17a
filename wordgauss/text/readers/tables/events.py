"""Turn a table's rows into *events*: items, each with the key of its line and its order in it.

All three are held as text, whatever their types were. So the same rows give the same lines from a
CSV file, from Parquet and from a DataFrame, and one corpus may mix those.
"""

import datetime
from collections.abc import Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.errors import WordgaussError
from wordgauss.settings import PrepareSettings
from wordgauss.text.items import all_tidied
from wordgauss.text.readers.columns import DEFAULT_COLUMN, cells_of, is_gap
from wordgauss.text.readers.tables.picking import Batch, Cells
from wordgauss.text.readers.tables.units import unit_of

EVENTS = pa.schema({"item": pa.string(), "key": pa.string(), "order": pa.string()})
_MAY_BE_LIST = r"^([\[({]|c\(|frozenset\()"
_COLLECTIONS = (list, tuple, np.ndarray, Set, Mapping)


def spelled(value: Any) -> str | None:
    """Returns a single value as text. A whole number has no decimals, even if it is a float."""
    if isinstance(value, str):
        return value
    if is_gap(value):
        return None
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return spelled(value.total_seconds())
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, _COLLECTIONS):
        raise WordgaussError(f"a {type(value).__name__}; name a column or field of single values")
    return str(value)


def _cast_to_text(values: pa.Array) -> pa.Array | None:
    """Does what `spelled` does, at Arrow's speed. Returns None for a type that needs Python."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    kind = values.type
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if pa.types.is_floating(kind):
            values = pc.if_else(pc.is_nan(values), None, values).cast(
                pa.int64()
            )  # if all are whole
        elif pa.types.is_timestamp(kind):
            values = values.cast(pa.timestamp(kind.unit))  # in UTC
            with suppress(pa.ArrowInvalid):
                values = values.cast(pa.timestamp("us"))  # which is quicker to read again
        elif pa.types.is_duration(kind) or isinstance(kind, pa.BaseExtensionType):
            return None
        return values.cast(pa.string())
    return None


def _as_texts(cells: Cells) -> pa.Array:
    """Returns single values as text without spaces around it. An empty one is null."""
    texts = None
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if isinstance(cells, pa.Array):
        texts = _cast_to_text(cells)
    else:
        with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
            texts = pa.array(cells, pa.string())
    if texts is None:
        texts = pa.array(map(spelled, cells_of(cells)), pa.string())
    texts = pc.utf8_trim_whitespace(all_tidied(texts))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _items(cells: Cells, path: str) -> tuple[pa.Array, np.ndarray | None]:
    """Returns the items. If a cell may hold several, it also returns the row of each."""
    with suppress(WordgaussError):  # some cell is no single value
        items = _as_texts(cells)
        if not pc.any(pc.match_substring_regex(items, _MAY_BE_LIST)).as_py():
            return items, None
    lists: list[Any] = []
    for cell in cells_of(cells):
        if not isinstance(cell, _COLLECTIONS):
            cell = spelled(cell)
        unit = unit_of(cell, path, keeps_items=False)  # or the item [deleted] would be a list
        if isinstance(unit, list):
            lists.append(unit or [None])  # a row without an item is still counted
        else:
            lists.append([unit])
    rows = np.repeat(np.arange(len(lists)), [len(items) for items in lists])
    return _as_texts([item for items in lists for item in items]), rows


def _single_values(cells: Cells, flag: str) -> pa.Array:
    try:
        return _as_texts(cells)
    except WordgaussError as error:
        raise WordgaussError(f"the column of {flag} holds {error}") from None


def events_of(batch: Batch, settings: PrepareSettings, where: object) -> pa.Table:
    """Returns a batch's rows in the schema `EVENTS`. A cell with a list gives several."""
    try:
        items, rows = _items(batch[0], settings.text_column or DEFAULT_COLUMN)
        keys = _single_values(batch[1], "--group-by")
        order = pa.nulls(len(keys), pa.string())
        if settings.order_by:
            order = _single_values(batch[2], "--order-by")
    except WordgaussError as error:
        raise WordgaussError(f"{where}: {error}") from None
    if rows is not None:
        keys = keys.take(rows)
        order = order.take(rows)
    return pa.table([items, keys, order], EVENTS)
