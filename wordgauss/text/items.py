"""The one stored form of an item, such as a product's name, that is read from a table's cell.

Only what no reader could see is changed. Web pages and spreadsheets leave no-break spaces in
names, and macOS writes an accent as a character of its own.
"""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

# What programs write for a missing value. Among other text, each may be a real one.
GAPS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", r"\N")


def tidied(item: str) -> str:
    """Returns the item in Unicode's NFC, with plain spaces."""
    return unicodedata.normalize("NFC", item.replace("\u00a0", " "))


def all_tidied(items: pa.Array) -> pa.Array:
    """Does the same to an array of strings. Python sees each distinct one beyond ASCII once."""
    is_beyond_ascii = pc.invert(pc.string_is_ascii(items)).fill_null(False)
    others = items.filter(is_beyond_ascii).dictionary_encode()
    distinct = pa.array(map(tidied, others.dictionary.to_pylist()), pa.string())
    return pc.replace_with_mask(items, is_beyond_ascii, distinct.take(others.indices))
