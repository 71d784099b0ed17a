"""Stage 2: count every word, and number the frequent ones."""

import zlib
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.errors import WordgaussError
from wordgauss.pipeline.stages.contract import (
    Cluster,
    Counted,
    Job,
    Part,
    Tokenized,
)
from wordgauss.pipeline.stages.shards import write_shard
from wordgauss.pipeline.stages.tokenize import read_part
from wordgauss.settings import MAX_VOCABULARY

MAX_WORD_LENGTH = 128  # characters
PARTS_PER_BUCKET = 8
_UNSEGMENTED_JAPANESE = r"\p{Hiragana}\p{Han}+\p{Hiragana}+\p{Han}"  # runs through several words
_EMPTY = pa.table({"word": pa.array([], pa.string()), "count": pa.array([], pa.int64())})


def _total(table: pa.Table) -> int:
    return pc.sum(table["count"], min_count=0).as_py()


def _summed(tables: list[pa.Table]) -> pa.Table:
    grouped = pa.concat_tables(tables).group_by("word", use_threads=False)
    return grouped.aggregate([("count", "sum")]).rename_columns({"count_sum": "count"})


def _most_frequent(table: pa.Table, limit: int) -> pa.Table:
    order = pc.sort_indices(table, [("count", "descending"), ("word", "ascending")])
    return table.take(order[:limit])


def run(cluster: Cluster, job: Job, tokenized: Tokenized) -> Counted:
    parts, settings = tokenized["parts"], job.settings
    if not parts:
        raise WordgaussError("the corpus is empty: it has no words")
    buckets = -(-len(parts) // PARTS_PER_BUCKET)
    limit = settings.max_vocab or MAX_VOCABULARY + 1

    def scatter(part: Part) -> Iterator[tuple[int, pa.Table]]:
        words, indices, _ = read_part(job.work / part["path"])
        table = pa.table({"word": words, "count": np.bincount(indices, minlength=len(words))})
        homes = np.fromiter(map(zlib.crc32, words.cast(pa.binary()).to_pylist()), int) % buckets
        order = np.argsort(homes)
        present, starts = np.unique(homes[order], return_index=True)
        for bucket, rows in zip(present, np.split(order, starts[1:]), strict=True):
            yield int(bucket), table.take(rows)

    def gather(bucket: int, tables: Iterator[pa.Table]) -> dict[str, int]:
        table = _summed([_EMPTY, *tables])
        japanese = table.filter(pc.match_substring_regex(table["word"], _UNSEGMENTED_JAPANESE))
        short = table.filter(pc.less_equal(pc.utf8_length(table["word"]), MAX_WORD_LENGTH))
        frequent = short.filter(pc.field("count") >= settings.min_count)
        with (
            (job.work / f"counts/{bucket}.arrow").create() as file,
            pa.ipc.new_stream(file, frequent.schema) as writer,
        ):
            writer.write_table(frequent)
        return {
            "overlong_tokens": _total(table) - _total(short),
            "rare_tokens": _total(short) - _total(frequent),
            "unsegmented_tokens": _total(japanese),
        }

    def number(_: None) -> Counted:
        kept, left_out = _EMPTY, 0
        for bucket in range(buckets):
            counted = pa.ipc.open_stream((job.work / f"counts/{bucket}.arrow").read()).read_all()
            kept = pa.concat_tables([kept, counted])
            if len(kept) > 2 * limit or bucket == buckets - 1:
                best = _most_frequent(kept, limit)
                kept, left_out = best, left_out + _total(kept) - _total(best)
        columns = [np.arange(len(kept), dtype=np.int32), *kept.combine_chunks().columns]
        shard = write_shard(job.work, "vocab", 0, columns)
        tally = {"vocabulary": len(kept), "tokens_past_max_vocab": left_out}
        return {"shards": [shard._asdict()], "tally": tally}

    tallies = cluster.shuffle(parts, scatter, buckets, gather)
    [result] = cluster.map([None], number)
    result["tally"] |= sum(map(Counter, tallies), Counter())
    if result["tally"].pop("unsegmented_tokens", 0) > 0.05 * tokenized["tally"]["tokens"]:
        cluster.say("warning: this looks like unsegmented Japanese; pass --tokenizer japanese")
    _check_size(result["tally"]["vocabulary"], settings.min_count)
    return result


def _check_size(size: int, min_count: int) -> None:
    if size < 2:
        raise WordgaussError(
            f"{'only one word' if size else 'no word'} occurs at least {min_count} times; "
            "lower --min-count or add text"
        )
    if size > MAX_VOCABULARY:
        raise WordgaussError(
            f"more than {MAX_VOCABULARY:,} words occur {min_count} times; "
            "raise --min-count or pass --max-vocab"
        )
