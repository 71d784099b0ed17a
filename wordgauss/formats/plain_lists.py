"""Read a Parquet column of lists of int32 straight from its pages, if they are plain.

Arrow decodes a repetition and a definition level for every number, which takes longer than training
on it. In an uncompressed page with no empty list, the numbers can be used where they lie.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow.parquet as pq

# Of Thrift's compact protocol, and of Parquet's PageHeader.
_TRUE, _FALSE, _I32, _I64, _BINARY, _STRUCT = 1, 2, 5, 6, 8, 12
_SIZE, _PAGE_V1, _PAGE_V2, _PLAIN = 3, 5, 8, 0
_COUNT, _ENCODING_V1, _ENCODING_V2, _DEFINITION_BYTES, _REPETITION_BYTES = 1, 2, 4, 5, 6


class NotPlainError(Exception):
    """Arrow must read it."""


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    """And where it ends."""
    value = shift = 0
    while True:
        value, at, shift = value | (data[at] & 127) << shift, at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def _struct(data: memoryview, at: int) -> tuple[dict[int, Any], int]:
    """Its numbers, none of which is negative if we use it, and its structs; and where it ends."""
    fields, number = dict[int, Any](), 0
    while data[at]:
        (step, kind), at = divmod(data[at], 16), at + 1
        number += step
        if not step or kind not in (_TRUE, _FALSE, _I32, _I64, _BINARY, _STRUCT):
            raise NotPlainError
        if kind == _STRUCT:
            fields[number], at = _struct(data, at)
        elif kind not in (_TRUE, _FALSE):
            value, at = _varint(data, at)
            fields[number], at = value >> 1, at + value * (kind == _BINARY)
    return fields, at + 1


def _pages(data: memoryview) -> Iterator[tuple[memoryview, np.ndarray]]:
    """Each one's repetition levels, and its numbers."""
    while data:
        header, at = _struct(data, 0)
        page, data = data[at : at + header[_SIZE]], data[at + header[_SIZE] :]
        if own := header.get(_PAGE_V2):
            size, encoding = own[_REPETITION_BYTES], own[_ENCODING_V2]
            levels, values = page[:size], page[size + own[_DEFINITION_BYTES] :]
        elif own := header.get(_PAGE_V1):
            size, encoding = int.from_bytes(page[:4], "little"), own[_ENCODING_V1]
            levels, page = page[4 : 4 + size], page[4 + size :]
            values = page[4 + int.from_bytes(page[:4], "little") :]
        if not own or encoding != _PLAIN or len(values) != 4 * own[_COUNT]:
            raise NotPlainError
        yield levels, np.frombuffer(values, "<i4")


def _starts(levels: memoryview, count: int) -> np.ndarray:
    """Where lists start: at the zeros of Parquet's hybrid of run lengths and packed bits."""
    # Mostly there is nothing but runs of 63 bytes, each after a byte that says so.
    runs = np.frombuffer(levels, np.uint8)[: len(levels) // 64 * 64].reshape(-1, 64)
    runs = runs[: np.append(runs[:, 0] == 127, False).argmin()]
    packed: list[Any] = [runs[:, 1:].tobytes()]
    repeats, at, size = [], runs.size, 8 * len(packed[0])
    while at < len(levels):
        run, at = _varint(levels, at)
        if run & 1:
            packed.append(levels[at : at + (run >> 1)])
            at, size = at + (run >> 1), size + 8 * (run >> 1)
        else:
            repeats.append((size, run >> 1, levels[at]))
            at += 1
    bits = np.unpackbits(np.frombuffer(b"".join(packed), np.uint8), bitorder="little")
    if repeats:
        places, lengths, values = np.transpose(repeats)
        bits = np.insert(bits, places.repeat(lengths), values.repeat(lengths))
    return np.flatnonzero(bits[:count] == 0)


def plain_lists(
    content: memoryview, metadata: pq.FileMetaData, name: str, longest: int
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """For each page: its numbers, and where its lists start and the last ends.

    That is None if every list of the column has the `longest` length.
    """
    number = [column.path for column in metadata.schema].index(f"{name}.list.element")
    described = metadata.schema.column(number)
    kind = described.physical_type, described.max_repetition_level, described.max_definition_level
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        chunk = group.column(number)
        if (
            chunk.compression != "UNCOMPRESSED"
            or chunk.has_dictionary_page
            or kind != ("INT32", 1, 1)
        ):
            raise NotPlainError
        is_full = chunk.num_values == longest * group.num_rows
        for levels, values in _pages(
            content[chunk.data_page_offset :][: chunk.total_compressed_size]
        ):
            if is_full and len(values) % longest == 0:
                yield values, None
            elif len(starts := _starts(levels, len(values))) and starts[0] == 0:
                yield values, np.append(starts, len(values))
            else:  # a list runs on from the last page
                raise NotPlainError
