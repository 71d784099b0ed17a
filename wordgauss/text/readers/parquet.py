"""A Parquet column of strings, or of lists of tokens."""

import itertools

import pyarrow.parquet as pq

from wordgauss.text.readers.columns import as_text, column_position
from wordgauss.text.readers.lines import Rows
from wordgauss.text.readers.source import Source


def row_groups(parquet: pq.ParquetFile) -> list[int]:
    return [parquet.metadata.row_group(n).num_rows for n in range(parquet.num_row_groups)]


def rows(source: Source) -> Rows:
    """A piece holds the row groups that start in its share of the rows."""
    is_remote = bool(source.piece and not source.piece.file.is_local)
    with source.seekable(
        as_stored=True
    ) as file:  # in a.parquet.gz, it is the pages that are packed
        parquet = pq.ParquetFile(file, pre_buffer=is_remote)
        names = parquet.schema_arrow.names
        column = names[column_position(source.path, source.column, names)]
        *firsts, rows = itertools.accumulate(row_groups(parquet), initial=0)
        if own := [n for n, first in enumerate(firsts) if source.owns(first, rows)]:
            for batch in parquet.iter_batches(1024, own, [column], use_threads=False):
                yield from (as_text(value, source.path) for value in batch[0].to_pylist())
