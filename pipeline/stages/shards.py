"""Write the dataset's Parquet shards, and the scratch tables that only later stages read."""

import zlib
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wordgauss.formats.dataset import NO_WORD, SCHEMAS, Shard
from wordgauss.storage.locations import Location

_PARQUET_OPTIONS: dict[str, Any] = {
    "use_dictionary": False,  # a dictionary of ids is only slower
    "write_statistics": ["word"],  # the one column by which a reader would skip pages
    "write_page_checksum": True,
    "write_batch_size": 2**14,  # values that Arrow encodes at once; it decides where pages end
}
_OPTIONS_BY_PART: dict[str, dict[str, Any]] = {
    "vocab": {"compression": "zstd"},
    "tokens": {"compression": "zstd"},
    "cooccurrence": {  # its ids are sorted, and few of its weights differ
        "compression": "zstd",
        "use_dictionary": ["weight"],
        "column_encoding": {"context": "DELTA_BINARY_PACKED"},  # zstd alone packs runs of words
    },
    "samples": {
        "compression": "none",  # they are read in every epoch, and barely compress
        "data_page_size": 2**16,  # so that a page stays in the cache until it is checksummed
    },
}


def write_shard(dataset: Location, part: str, number: int, columns: list) -> Shard:
    """Write one file of the table `part`.

    A retried task writes the same bytes under the same name, so retries are harmless.
    """
    table = pa.Table.from_arrays(columns, schema=SCHEMAS[part])
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **(_PARQUET_OPTIONS | _OPTIONS_BY_PART[part]))
    content = sink.getvalue()
    path = f"{part}/part-{number:06}.parquet"
    (dataset / path).write(content)
    return Shard(path, len(table), content.size, zlib.crc32(content))


def write_scratch(file: Location, table: pa.Table) -> None:
    with file.create() as sink, pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)


def read_scratch(file: Location) -> pa.Table:
    return pa.ipc.open_stream(file.read()).read_all()


def id_lists(offsets: np.ndarray, ids: np.ndarray) -> pa.Array:
    """A column of lists, given where each starts among `ids` and where the last ends."""
    list_type = SCHEMAS["tokens"].field("ids").type
    return pa.ListArray.from_arrays(
        pa.array(offsets, pa.int32()), pa.array(ids, pa.int32()), list_type
    )


def unpadded(rows: np.ndarray) -> pa.Array:
    """Each row of a matrix of ids as a list, less its NO_WORDs."""
    count, width = rows.shape
    ids = rows.ravel()
    padding = np.flatnonzero(ids == NO_WORD)  # rare, so it is quicker to subtract than to count
    lengths = np.full(count, width, np.int32)
    np.subtract.at(lengths, padding // width, 1)
    offsets = np.zeros(count + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    if len(padding):
        ids = ids[ids != NO_WORD]
    return id_lists(offsets, ids)
