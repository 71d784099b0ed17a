"""A Parquet column of strings, or of lists of tokens."""

import itertools

import pyarrow.parquet as pq

from wordgauss.text.pieces import (
    Piece,
)
from wordgauss.text.readers.columns import as_text, column_position
from wordgauss.text.readers.lines import Rows


def row_groups(parquet: pq.ParquetFile) -> list[int]:
    return [parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)]


def rows(piece: Piece, encoding: str, column: str) -> Rows:
    """A piece holds the row groups that start in its share of the rows."""
    with piece.open() as source:
        parquet = pq.ParquetFile(source, pre_buffer=not piece.file.is_local)
        column_position(piece.file, column, parquet.schema_arrow.names)
        *firsts, rows = itertools.accumulate(row_groups(parquet), initial=0)
        low, high = piece.start * rows, piece.stop * rows
        if own := [n for n, first in enumerate(firsts) if low <= first * piece.size < high]:
            for batch in parquet.iter_batches(1024, own, [column], use_threads=False):
                yield from (as_text(value, piece.file) for value in batch[0].to_pylist())
