"""Count every word of the tokenized parts."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.formats.storage import Location
from wordgauss.pipeline.stages.contract import Cluster, Job, Part
from wordgauss.pipeline.stages.shards import read_scratch, write_scratch
from wordgauss.pipeline.stages.tokenize import read_part

PARTS_PER_BUCKET = 8
_EMPTY = pa.table({"word": pa.array([], pa.string()), "count": pa.array([], pa.int64())})


def total(table: pa.Table) -> int:
    return pc.sum(table["count"], min_count=0).as_py()


def bucket_count(parts: list[Part]) -> int:
    return -(-len(parts) // PARTS_PER_BUCKET)


def by_bucket(table: pa.Table, homes: np.ndarray) -> Iterator[tuple[int, pa.Table]]:
    order = np.argsort(homes, kind="stable")
    present, starts = np.unique(homes[order], return_index=True)
    for bucket, rows in zip(present, np.split(order, starts[1:]), strict=False):
        yield int(bucket), table.take(rows)


def summed(tables: list[pa.Table], key: str) -> pa.Table:
    grouped = pa.concat_tables(tables).group_by(key, use_threads=False)
    return grouped.aggregate([("count", "sum")]).rename_columns({"count_sum": "count"})


class Counts(NamedTuple):
    files: list[Location]  # tables of word and count
    tally: Counter[str]

    def most_frequent(self, limit: int) -> tuple[pa.Table, int]:
        """The words in order, and the number of tokens past the limit."""
        kept, left_out = _EMPTY, 0
        for file in self.files:
            kept = pa.concat_tables([kept, read_scratch(file)])
            if len(kept) > 2 * limit or file == self.files[-1]:
                order = pc.sort_indices(kept, [("count", "descending"), ("word", "ascending")])
                best = kept.take(order[:limit])
                kept, left_out = best, left_out + total(kept) - total(best)
        return kept.combine_chunks(), left_out


def count_words(
    cluster: Cluster,
    job: Job,
    parts: list[Part],
    sift: Callable[[pa.Table], tuple[pa.Table, dict[str, int]]],
) -> Counts:
    """`sift` is given a share of the words with their counts. It keeps some, and tallies."""
    files = [job.work / f"counts/{bucket}.arrow" for bucket in range(bucket_count(parts))]

    def scatter(part: Part) -> Iterator[tuple[int, pa.Table]]:
        words, indices, _ = read_part(job.work / part["path"])
        table = pa.table({"word": words, "count": np.bincount(indices, minlength=len(words))})
        table = table.filter(pc.greater(table["count"], 0))  # a phrase may have taken them all
        if len(files) == 1:
            return iter([(0, table)])
        spellings = table["word"].cast(pa.binary()).to_pylist()
        return by_bucket(table, np.fromiter(map(zlib.crc32, spellings), int) % len(files))

    def gather(bucket: int, tables: Iterator[pa.Table]) -> dict[str, int]:
        kept, tally = sift(summed([_EMPTY, *tables], "word"))
        write_scratch(files[bucket], kept)
        return tally

    tallies = cluster.shuffle(parts, scatter, len(files), gather)
    return Counts(files, sum(map(Counter, tallies), Counter()))
