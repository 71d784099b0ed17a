"""Read a file's units of text: its lines, or the text column of its rows.

Spark's own readers are not used: they skip some names, misread .xz and pass bad bytes through.
"""

import lzma
import zlib
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import pyarrow.parquet as pq

from wordgauss.errors import WordgaussError
from wordgauss.formats.storage import Location
from wordgauss.settings import PrepareSettings
from wordgauss.text.pieces import READ_BYTES, Piece, first_bzip2_stream
from wordgauss.text.readers import delimited, json_lines, parquet
from wordgauss.text.readers.lines import UNDECODED, Rows, compression_of, format_of, piece_lines

READ_ERRORS = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError)


class Format(NamedTuple):
    rows: Callable[[Piece, str, str], Rows]  # of a piece, the encoding and the text column
    why_unsplittable: str | None = None


_TEXT = Format(lambda piece, encoding, column: piece_lines(piece, encoding))
_PARQUET = Format(parquet.rows)
_DELIMITED = Format(
    delimited.rows, "a quoted cell may span lines; cut it into files, or use JSON Lines or Parquet"
)
FORMATS = {  # by suffix
    **dict.fromkeys(("jsonl", "ndjson", "json"), Format(json_lines.rows)),
    **dict.fromkeys(("csv", "tsv"), _DELIMITED),
    "parquet": _PARQUET,
}


def _format(file: Location) -> Format:
    return FORMATS.get(format_of(file), _TEXT)


def why_unsplittable(file: Location, encoding: str) -> str | None:
    """What about a file's kind keeps it in one task, and what to do."""
    if _format(file) is _PARQUET:
        return None
    if (compression := compression_of(file)) not in (None, "bz2"):
        return f".{compression} is one stream; unpack it, cut it into files, or use pbzip2"
    if encoding != "utf-8":
        return "it is not UTF-8; convert it, or cut it into files"
    return _format(file).why_unsplittable


def why_uneven(whole: Piece, task_bytes: int) -> str | None:
    """What inside a file of a kind that splits leaves more than `task_bytes` to one task."""
    with whole.open() as source:
        if _format(whole.file) is _PARQUET:
            groups = parquet.row_groups(pq.ParquetFile(source))
            if max(groups, default=0) * whole.size > task_bytes * sum(groups):
                return "its row groups are large; write it with a smaller row_group_size"
        searched = min(task_bytes, 2 * READ_BYTES, whole.size)
        if compression_of(whole.file) == "bz2" and not first_bzip2_stream(source, 1, searched):
            return "it is one bzip2 stream; unpack it, or compress it with pbzip2"
    return None


def read_units(
    piece: Piece, settings: PrepareSettings, tally: Counter[str], as_lines: bool = False
) -> Rows:
    rows = (_TEXT if as_lines else _format(piece.file)).rows
    try:
        for text in rows(piece, settings.encoding, settings.text_column or "text"):
            whole = "".join(text) if isinstance(text, list) else text
            if whole is None or whole.isascii() or not UNDECODED.search(whole):
                yield text
            elif settings.skip_undecodable:
                tally["undecodable_lines"] += 1
            else:
                skip = "" if as_lines else ", or pass --skip-undecodable to leave such lines out"
                raise WordgaussError(
                    f"{piece.file} has bytes that are not {settings.encoding} text; "
                    f"name its --encoding{skip}"
                )
    except READ_ERRORS as error:
        raise WordgaussError(f"cannot read {piece.file}: {error}") from None


def read_lines(file: Location, encoding: str) -> list[str]:
    """A small file's lines, whatever its suffix."""
    settings = PrepareSettings(encoding=encoding)
    return [
        str(line or "")
        for line in read_units(Piece.whole(file), settings, Counter(), as_lines=True)
    ]
