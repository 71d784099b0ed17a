"""Read a file's units of text: its lines, its paragraphs, or the text column of its rows.

Spark's own readers are not used: they skip some names, misread .xz and pass bad bytes through.
"""

import csv
import lzma
import struct
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from wordgauss.errors import WordgaussError
from wordgauss.settings import PrepareSettings
from wordgauss.storage.locations import Location
from wordgauss.text.pieces import Piece
from wordgauss.text.readers import (
    archives,
    arrow,
    baskets,
    conllu,
    delimited,
    json_lines,
    layouts,
    parquet,
    plain,
    wikiextractor,
    wikipedia,
    workbooks,
)
from wordgauss.text.readers.columns import cells_of
from wordgauss.text.readers.lines import UNDECODED, Rows, suffixes_of
from wordgauss.text.readers.source import Findings, Source
from wordgauss.text.readers.tables.events import events_of
from wordgauss.text.readers.tables.picking import Batch, is_number
from wordgauss.text.readers.tables.units import units_of

READ_ERRORS = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError)
_FORMAT_ERRORS = (
    csv.Error,
    pa.ArrowException,
    struct.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    # Damaged files also bring these out of the same libraries.
    NotImplementedError,
    OverflowError,
    RecursionError,
)


Content = TypeVar("Content")


class Format(NamedTuple):
    rows: Callable[[Source], Rows]
    suffixes: tuple[str, ...] = ()  # those that need no --format
    why_unsplittable: str | None = None  # None if tasks can share one file of it
    batches: Callable[[Source], Iterator[Batch]] | None = None  # only a table has these


def _table(
    batches: Callable[[Source], Iterator[Batch]],
    suffixes: tuple[str, ...],
    why_unsplittable: str | None = None,
) -> Format:
    """Returns the format of a table, whose lines are its text cells."""

    def rows(source: Source) -> Rows:
        for batch in batches(source):
            yield from units_of(batch[0], source.settings, source.path)

    return Format(rows, suffixes, why_unsplittable, batches)


def _baskets(source: Source) -> Rows:
    """Baskets are a layout, and may lie in a column of any table."""
    name = _BY_SUFFIX.get(source.suffix, "csv")
    if source.settings.text_column:
        source.findings.has_columns = True
        return baskets.in_cells(FORMATS[name].rows(source))
    if name in ("parquet", "arrow") or plain.is_plainly_json(source):
        raise WordgaussError(f"name the column of {source.path}'s baskets with --text-column")
    return baskets.rows(source)


_USE_OTHERS = "cut it into files, or use JSON Lines or Parquet"
_SPANS_LINES = f"a quoted cell may span lines; {_USE_OTHERS}"
_IS_ONE_STREAM = f"it is one stream; {_USE_OTHERS}"
_TAR_IS_SERIAL = "a tar archive is read from its start; unpack it, or use zip"
FORMATS = {  # by the name that --format takes
    "text": Format(plain.rows),
    "jsonl": Format(json_lines.rows, ("jsonl", "ndjson", "json"), batches=json_lines.batches),
    "csv": _table(partial(delimited.batches, usual_mark=","), ("csv",), _SPANS_LINES),
    "tsv": _table(partial(delimited.batches, usual_mark="\t"), ("tsv",), _SPANS_LINES),
    "parquet": _table(parquet.batches, ("parquet",)),
    "arrow": _table(arrow.batches, ("arrow", "feather"), _IS_ONE_STREAM),
    "xlsx": _table(workbooks.batches, workbooks.SUFFIXES, _IS_ONE_STREAM),
    "baskets": Format(_baskets, why_unsplittable=_SPANS_LINES),
    "conllu": Format(conllu.rows, ("conllu",)),
    "wikipedia": Format(wikipedia.rows),
    "wikiextractor": Format(wikiextractor.rows),
}
_BY_SUFFIX = {suffix: name for name, format in FORMATS.items() for suffix in format.suffixes}


def _named_format(file_name: str, settings: PrepareSettings) -> str | None:
    """Returns the format that --format or the file's name tells, if either does."""
    return settings.format or _BY_SUFFIX.get(suffixes_of(file_name).format)


def _asks_for_table(settings: PrepareSettings) -> bool:
    """Tells whether the options make sense only for a table, whatever its name."""
    return bool(settings.group_by) or is_number(settings.text_column or "")


def _format(source: Source) -> str:
    named = _named_format(source.name, source.settings)
    if named:
        return named
    # Wikipedia's files have no suffix of their own, but their first line is unmistakable.
    if wikipedia.is_dump(source):
        return "wikipedia"
    if wikiextractor.is_its_output(source):
        return "wikiextractor"
    if source.settings.group_by:
        return "jsonl" if plain.is_plainly_json(source) else "csv"
    if _asks_for_table(source.settings) and layouts.has_columns(source):
        return "csv"
    return "text"


def why_unsplittable(file: Location, settings: PrepareSettings) -> str | None:
    """Says what about a file's kind keeps it in one task, and what to do. None if nothing does."""
    suffix, compression = suffixes_of(file.name)
    format = _named_format(file.name, settings)
    if format is None:
        format = "csv" if _asks_for_table(settings) else "text"
    if suffix == "tar" or (suffix == "zip" and compression):
        return _TAR_IS_SERIAL
    if suffix == "zip" or format == "parquet":
        return None
    if compression not in (None, "bz2"):
        return f".{compression} is one stream; unpack it, cut it into files, or use bzip2"
    if settings.encoding != "utf-8":
        return "it is not UTF-8; convert it, or cut it into files"
    return FORMATS[format].why_unsplittable


def why_uneven(whole: Piece, settings: PrepareSettings, task_bytes: int) -> str | None:
    """Says what inside a file of a kind that splits leaves more than `task_bytes` to one task."""
    source = Source.of(whole, settings, Findings())
    with suppress(*READ_ERRORS, *_FORMAT_ERRORS):  # its task will name the damage
        if source.suffix == "zip":
            if archives.largest_zip_member(source) > task_bytes:
                return "each member is read by one core; unpack it"
        elif archives.is_archive(source):
            return _TAR_IS_SERIAL
        elif _format(source) == "jsonl" and json_lines.spans_lines(source):
            return f"it is one JSON document; {_USE_OTHERS}"
        elif _format(source) == "parquet":
            with whole.open() as file:
                group_rows = parquet.row_groups(pq.ParquetFile(file))
            # A group's share of the bytes is taken to be its share of the rows.
            if max(group_rows, default=0) * whole.size > task_bytes * sum(group_rows):
                return "its row groups are large; write it with a smaller row_group_size"
    return None


def _is_decoded(cell: object) -> bool:
    if isinstance(cell, list):
        return all(map(_is_decoded, cell))
    return not isinstance(cell, str) or cell.isascii() or not UNDECODED.search(cell)


def _leave_out_undecodable(source: Source, may_skip: bool = True) -> None:
    """Counts a row whose bytes did not all decode, or stops the run."""
    if source.settings.skip_undecodable:
        source.findings.tally["undecodable_lines"] += 1
        return
    remedy = "name its --encoding"
    if may_skip:
        remedy += ", or pass --skip-undecodable to leave such lines out"
    raise WordgaussError(
        f"{source.path} has bytes that are not {source.settings.encoding} text; {remedy}"
    )


def _decodable(source: Source, rows: Rows, may_skip: bool = True) -> Rows:
    for row in rows:
        if _is_decoded("".join(row) if isinstance(row, list) else row):
            yield row
        else:
            _leave_out_undecodable(source, may_skip)


def _decodable_rows(source: Source, batch: Batch) -> Batch:
    rows = []
    for row in zip(*map(cells_of, batch), strict=True):
        if _is_decoded(list(row)):
            rows.append(row)
        else:
            _leave_out_undecodable(source)
    return [[row[n] for row in rows] for n in range(len(batch))]


@contextmanager
def _naming_faults(source: Source) -> Iterator[None]:
    """Turns a library's error into one line that names the file."""
    try:
        yield
    except (*READ_ERRORS, *_FORMAT_ERRORS) as error:
        cause = " ".join(str(error).split()) or "it is damaged"
        raise WordgaussError(f"cannot read {source.path}: {cause}") from None


def _units(source: Source) -> Rows:
    format = FORMATS[_format(source)]
    source.findings.has_columns |= format.batches is not None
    return _decodable(source, format.rows(source))


def _events(source: Source) -> Iterator[pa.Table]:
    name = _format(source)
    batches = FORMATS[name].batches
    if batches is None:
        raise WordgaussError(f"--group-by needs a table, and {source.path} is read as {name}")
    source.findings.has_columns = True
    for batch in batches(source):
        try:
            events = events_of(batch, source.settings, source.path)
        except UnicodeEncodeError:  # Arrow refuses the mark of bytes that did not decode
            events = events_of(_decodable_rows(source, batch), source.settings, source.path)
        yield events


def _contents(
    source: Source,
    read: Callable[[Source], Iterator[Content]],
    allowance: archives.Allowance,
    depth: int = 0,
) -> Iterator[Content]:
    """Applies `read` to a file, or to each file in an archive that lies in `depth` others."""
    with _naming_faults(source):
        if archives.is_archive(source):
            for member in archives.members(source, allowance, depth):
                yield from _contents(member, read, allowance, depth + 1)
        elif source.is_member and not archives.is_picked(source):
            source.findings.tally["unpicked_members"] += 1
        elif arrow.is_bookkeeping(source):
            if source.is_first:
                source.findings.tally["metadata_files"] += 1
        elif depth == 0 or source.head:  # an empty member is passed over, as an empty file is
            yield from read(source)


def read_piece(piece: Piece, settings: PrepareSettings, findings: Findings) -> Rows:
    """Yields the units that belong to a piece of a file, and adds to `findings` on the way."""
    allowance = archives.Allowance(str(piece.file), piece.size)
    return _contents(Source.of(piece, settings, findings), _units, allowance)


def read_events(piece: Piece, settings: PrepareSettings, findings: Findings) -> Iterator[pa.Table]:
    """Does the same for --group-by: yields the piece's rows, as tables of events."""
    allowance = archives.Allowance(str(piece.file), piece.size)
    return _contents(Source.of(piece, settings, findings), _events, allowance)


def read_units(piece: Piece, settings: PrepareSettings, tally: Counter[str]) -> Rows:
    """Does what `read_piece` does, for a caller that shows no warnings."""
    return read_piece(piece, settings, Findings(tally))


def read_lines(file: Location, encoding: str) -> list[str]:
    """Returns a small file's lines, whatever format its suffix tells."""
    source = Source.of(Piece.whole(file), PrepareSettings(encoding=encoding), Findings())
    with _naming_faults(source):
        return list(map(str, _decodable(source, source.lines(), may_skip=False)))
