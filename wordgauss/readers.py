"""Read a file's units of text: its lines, or the text column of its rows.

Spark's own readers are not used: they skip some names, misread .xz and pass bad bytes through.
"""

import bz2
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
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from wordgauss.errors import WordgaussError
from wordgauss.settings import PrepareSettings
from wordgauss.storage import Location

MAX_LINE = 2**30  # characters
_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "gz": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}
_SURROGATE = re.compile("[\ud800-\udfff]")  # never in real text, so one marks bytes that failed
codecs.register_error("wordgauss-mark", lambda error: ("\udcff", error.end))

Rows = Iterator[str | None]  # None is a row without text


class Piece(NamedTuple):
    """The lines of `file` that start in a range of its bytes."""

    file: Location
    start: int
    stop: int

    @classmethod
    def whole(cls, file: Location) -> "Piece":
        if not file.exists():
            raise WordgaussError(f"no such file: {file}")
        return cls(file, 0, file.info().size)


def compression_of(file: Location) -> str | None:
    suffix = file.name.lower().rpartition(".")[2]
    return suffix if suffix in _DECOMPRESSORS and "." in file.name else None


def _format_of(file: Location) -> str:
    suffixes = file.name.lower().split(".")[1 : -1 if compression_of(file) else None]
    return suffixes[-1] if suffixes else ""


def is_splittable(file: Location, encoding: str) -> bool:
    is_plain = _format_of(file) not in (*_ROW_READERS, "parquet") and not compression_of(file)
    return is_plain and encoding == "utf-8"


def _own_bytes(source: pa.NativeFile, piece: Piece) -> IO[bytes]:
    def line_start(position: int, limit: int) -> int:
        """The first line start from `position` on, looking no further than `limit`."""
        if position == 0:
            return 0
        for block in range(position - 1, limit, 2**16):
            newline = source.read_at(2**16, block).find(b"\n")
            if newline >= 0:
                return block + newline + 1
        return limit

    start = line_start(piece.start, piece.stop)
    stop = line_start(piece.stop, source.size()) if start < piece.stop else start
    return source.get_stream(start, stop - start)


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


def as_text(value: object, where: object) -> str | None:
    """A cell holds text, or tokens."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(token, str | None) for token in value):
        return " ".join(filter(None, value))
    raise WordgaussError(f"{where}: the text column holds {type(value).__name__}, not text")


def column_position(where: object, column: str, columns: list[str]) -> int:
    if columns.count(column) != 1:
        raise WordgaussError(
            f"{where} has {'more than one' if column in columns else 'no'} column {column!r}; "
            f"pass --text-column with one of: {', '.join(repr(name[:40]) for name in columns[:20])}"
        )
    return columns.index(column)


def _json_rows(file: Location, lines: Iterator[str], column: str) -> Rows:
    keys: dict[str, None] = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                row = json.loads(line)
            except ValueError:
                row = None
            if not isinstance(row, dict):
                raise WordgaussError(f"{file}, line {number}: not one JSON object on one line")
            if column in row or len(keys) < 20:
                keys |= dict.fromkeys([column] if column in row else row)
            yield as_text(row.get(column), f"{file}, line {number}")
    if keys:
        column_position(file, column, list(keys))


def _delimiter(header: str, column: str, usual: str) -> str:
    """Spreadsheets in many countries write semicolons. The header tells which mark is in use."""

    def fit(mark: str) -> tuple[bool, int]:
        names = [name.strip() for name in next(csv.reader([header], delimiter=mark), [])]
        return column in names, len(names)

    return max(usual + ",;\t", key=fit)


def _delimited_rows(file: Location, lines: Iterator[str], column: str) -> Rows:
    csv.field_size_limit(MAX_LINE)
    lines, ahead = itertools.tee(lines)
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


def _parquet_rows(file: Location, source: pa.NativeFile, column: str) -> Rows:
    parquet = pq.ParquetFile(source)
    column_position(file, column, parquet.schema_arrow.names)
    for batch in parquet.iter_batches(1024, columns=[column], use_threads=False):
        yield from (as_text(value, file) for value in batch[0].to_pylist())


_ROW_READERS = {
    "jsonl": _json_rows,
    "ndjson": _json_rows,
    "json": _json_rows,
    "csv": _delimited_rows,
    "tsv": _delimited_rows,
}


def _rows(piece: Piece, settings: PrepareSettings, as_lines: bool) -> Rows:
    file, column = piece.file, settings.text_column or "text"
    format = "" if as_lines else _format_of(file)
    with file.open() as source:
        if format == "parquet":
            yield from _parquet_rows(file, source, column)
            return
        if compression := compression_of(file):
            stream = _DECOMPRESSORS[compression](source)
        else:
            stream = _own_bytes(source, piece)
        lines = _lines(file, stream, settings.encoding)
        yield from _ROW_READERS[format](file, lines, column) if format in _ROW_READERS else lines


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
