"""A file's lines, decompressed and decoded. Most other formats are read from these."""

import bz2
import codecs
import gzip
import io
import lzma
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.formats.storage import Location
from wordgauss.text.pieces import (
    Piece,
    bzip2_chunks,
    own_lines,
    plain_chunks,
)

MAX_LINE = 2**30  # characters
DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "gz": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zst": lambda file: pa.CompressedInputStream(file, "zstd"),
}
UNDECODED = re.compile("[\ud800-\udfff]")  # never in real text, so one marks bytes that failed
codecs.register_error("wordgauss-mark", lambda error: ("\udcff", error.end))

Rows = Iterator[str | list[str] | None]  # text, tokens, or a row without either


def compression_of(file: Location) -> str | None:
    suffix = file.name.lower().rpartition(".")[2]
    return suffix if suffix in DECOMPRESSORS and "." in file.name else None


def format_of(file: Location) -> str:
    suffixes = file.name.lower().split(".")[1 : -1 if compression_of(file) else None]
    return suffixes[-1] if suffixes else ""


def _text_bytes(source: pa.NativeFile, piece: Piece) -> IO[bytes]:
    compression = compression_of(piece.file)
    if compression == "bz2":
        return own_lines(bzip2_chunks(source, piece), piece)
    stream = own_lines(plain_chunks(source, piece), piece)
    return DECOMPRESSORS[compression](stream) if compression else stream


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


def piece_lines(piece: Piece, encoding: str) -> Iterator[str]:
    with piece.open() as source:
        yield from _lines(piece.file, _text_bytes(source, piece), encoding)
