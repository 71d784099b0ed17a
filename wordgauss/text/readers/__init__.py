"""Read a file's units of text: its lines, or the text column of its rows.

Spark's own readers are not used: they skip some names, misread .xz and pass bad bytes through.
"""

import codecs
import csv
import gzip
import io
import itertools
import json
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from wordgauss.errors import WordgaussError
from wordgauss.formats.storage import Location
from wordgauss.settings import PrepareSettings
from wordgauss.text.pieces import (
    READ_BYTES,
    Piece,
    bzip2_chunks,
    first_bzip2_stream,
    own_lines,
    plain_chunks,
)

MAX_LINE = 2**30  # characters
_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "gz": gzip.open,
    "xz": lzma.open,
    "zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_SURROGATE = re.compile("[\ud800-\udfff]")  # never in real text, so one marks bytes that failed
codecs.register_error("wordgauss-mark", lambda error: ("\udcff", error.end))

Rows = Iterator[str | None]  # None is a row without text


def compression_of(file: Location) -> str | None:
    suffix = file.name.lower().rpartition(".")[2]
    return suffix if suffix in (*_DECOMPRESSORS, "bz2") and "." in file.name else None


def _format_of(file: Location) -> str:
    suffixes = file.name.lower().split(".")[1 : -1 if compression_of(file) else None]
    return suffixes[-1] if suffixes else ""


def why_unsplittable(file: Location, encoding: str) -> str | None:
    """What about a file's kind keeps it in one task, and what to do."""
    format, compression = _format_of(file), compression_of(file)
    if format == "parquet":
        return None
    if compression not in (None, "bz2"):
        return f".{compression} is one stream; unpack it, cut it into files, or use pbzip2"
    if format in ("csv", "tsv"):
        return "a quoted cell may span lines; cut it into files, or use JSON Lines or Parquet"
    if encoding != "utf-8":
        return "it is not UTF-8; convert it, or cut it into files"
    return None


def why_uneven(whole: Piece, task_bytes: int) -> str | None:
    """What inside a file of a kind that splits leaves more than `task_bytes` to one task."""
    with whole.open() as source:
        if _format_of(whole.file) == "parquet":
            groups = _row_groups(pq.ParquetFile(source))
            if max(groups, default=0) * whole.size > task_bytes * sum(groups):
                return "its row groups are large; write it with a smaller row_group_size"
        searched = min(task_bytes, 2 * READ_BYTES, whole.size)
        if compression_of(whole.file) == "bz2" and not first_bzip2_stream(source, 1, searched):
            return "it is one bzip2 stream; unpack it, or compress it with pbzip2"
    return None


def _text_bytes(source: pa.NativeFile, piece: Piece) -> IO[bytes]:
    compression = compression_of(piece.file)
    if compression == "bz2":
        return own_lines(bzip2_chunks(source, piece), piece)
    stream = own_lines(plain_chunks(source, piece), piece)
    return _DECOMPRESSORS[compression](stream) if compression else stream


def _lines(file: Location, stream: IO[bytes], encoding: str) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding, errors="wordgauss-mark")
    while line := text.readline(MAX_LINE + 1):
        if "\0" in line:
            raise WordgaussError(
                f"{file} is a binary file, or needs another --encoding such as utf-16"
            )
        if len(line) > MAX_LINE:
            raise WordgaussError(f"{file} has a line of more than {MAX_LINE:,} characters")
        yield line.removeprefix("\ufeff")


def as_text(value: object, where: object = None) -> str | None:
    """A cell holds text, or tokens."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(token, str | None) for token in value):
        return " ".join(filter(None, value))
    fault = f"the text column holds {type(value).__name__}, not text"
    raise WordgaussError(f"{where}: {fault}" if where else fault)


def column_position(where: object, column: str, columns: list[str]) -> int:
    if columns.count(column) != 1:
        raise WordgaussError(
            f"{where} has {'more than one' if column in columns else 'no'} column {column!r}; "
            f"pass --text-column with one of: {', '.join(repr(name[:40]) for name in columns[:20])}"
        )
    return columns.index(column)


def _piece_lines(piece: Piece, encoding: str) -> Iterator[str]:
    with piece.open() as source:
        yield from _lines(piece.file, _text_bytes(source, piece), encoding)


def _json_rows(piece: Piece, encoding: str, column: str) -> Rows:
    keys: dict[str, None] = {}
    for number, line in enumerate(_piece_lines(piece, encoding), 1):
        if line.strip():
            try:
                row = _json_object(line)
                text = as_text(row.get(column))
            except WordgaussError as error:
                if piece.start:
                    before = piece._replace(start=0, stop=piece.start)
                    number += sum(1 for _ in _piece_lines(before, encoding))
                raise WordgaussError(f"{piece.file}, line {number}: {error}") from None
            if column in row or len(keys) < 20:
                keys |= dict.fromkeys([column] if column in row else row)
            yield text
    if keys and column not in keys and piece.start == 0:  # the first piece answers for the file
        rest = piece._replace(start=piece.stop, stop=piece.size)
        if all(text is None for text in _json_rows(rest, encoding, column)):
            column_position(piece.file, column, list(keys))


def _json_object(line: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict):
        raise WordgaussError("not one JSON object on one line")
    return row


def _delimiter(header: str, column: str, usual: str) -> str:
    """Spreadsheets in many countries write semicolons. The header tells which mark is in use."""

    def fit(mark: str) -> tuple[bool, int]:
        names = [name.strip() for name in next(csv.reader([header], delimiter=mark), [])]
        return column in names, len(names)

    return max(usual + ",;\t", key=fit)


def _delimited_rows(piece: Piece, encoding: str, column: str) -> Rows:
    csv.field_size_limit(MAX_LINE)
    file, (lines, ahead) = piece.file, itertools.tee(_piece_lines(piece, encoding))
    first = next((line for line in ahead if line.strip(' ",;\t\n')), "")
    del ahead  # or tee would keep every line for it
    mark = _delimiter(first, column, "\t" if _format_of(file) == "tsv" else ",")
    reader = csv.reader(lines, delimiter=mark, strict=True)
    try:
        rows = (row for row in reader if any(cell.strip() for cell in row))
        header = [name.strip() for name in next(rows, [column])]
        position = column_position(file, column, header)
        for row in rows:
            if len(row) != len(header):
                raise csv.Error(f"{len(row)} fields, but the header has {len(header)}")
            yield row[position] or None
    except csv.Error as error:
        raise WordgaussError(f"{file}, line {reader.line_num}: {error}") from None


def _row_groups(parquet: pq.ParquetFile) -> list[int]:
    return [parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)]


def _parquet_rows(piece: Piece, encoding: str, column: str) -> Rows:
    """A piece holds the row groups that start in its share of the rows."""
    with piece.open() as source:
        parquet = pq.ParquetFile(source, pre_buffer=not piece.file.is_local)
        column_position(piece.file, column, parquet.schema_arrow.names)
        *firsts, rows = itertools.accumulate(_row_groups(parquet), initial=0)
        low, high = piece.start * rows, piece.stop * rows
        if own := [n for n, first in enumerate(firsts) if low <= first * piece.size < high]:
            for batch in parquet.iter_batches(1024, own, [column], use_threads=False):
                yield from (as_text(value, piece.file) for value in batch[0].to_pylist())


_ROW_READERS = {
    "jsonl": _json_rows,
    "ndjson": _json_rows,
    "json": _json_rows,
    "csv": _delimited_rows,
    "tsv": _delimited_rows,
    "parquet": _parquet_rows,
}


def _rows(piece: Piece, settings: PrepareSettings, as_lines: bool) -> Rows:
    format = "" if as_lines else _format_of(piece.file)
    if format in _ROW_READERS:
        return _ROW_READERS[format](piece, settings.encoding, settings.text_column or "text")
    return _piece_lines(piece, settings.encoding)


def read_units(
    piece: Piece, settings: PrepareSettings, tally: Counter[str], as_lines: bool = False
) -> Rows:
    try:
        for text in _rows(piece, settings, as_lines):
            if text is None or text.isascii() or not _SURROGATE.search(text):
                yield text
            elif settings.skip_undecodable:
                tally["undecodable_lines"] += 1
            else:
                skip = "" if as_lines else ", or pass --skip-undecodable to leave such lines out"
                raise WordgaussError(
                    f"{piece.file} has bytes that are not {settings.encoding} text; "
                    f"name its --encoding{skip}"
                )
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise WordgaussError(f"cannot read {piece.file}: {error}") from None


def read_lines(file: Location, encoding: str) -> list[str]:
    """A small file's lines, whatever its suffix."""
    settings = PrepareSettings(encoding=encoding)
    return [
        line or "" for line in read_units(Piece.whole(file), settings, Counter(), as_lines=True)
    ]
