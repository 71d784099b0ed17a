"""Draw training records from the co-occurrence table, and shuffle them into shards."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wordgauss.formats.dataset import CONTEXTS, NO_WORD, Shard, read_shard
from wordgauss.pipeline.stages.contract import (
    Cluster,
    Counted,
    Job,
    Paired,
    Sharded,
)
from wordgauss.pipeline.stages.negatives import draw_negatives
from wordgauss.pipeline.stages.shards import unpadded, write_shard

TASK_DRAWS = 2**23
BUCKET_RECORDS = 2**20
SHARDS_PER_BUCKET = 8
_MIN_BUCKETS, _MIN_BUCKET_RECORDS = 8, 1024  # so that a small corpus still has many shards
_UPLOADS = 4
_OFFSET, _CONTEXT_ORDER, _RECORD_ORDER = 2, 3, 4


class Task(NamedTuple):
    number: int
    bucket: int
    shard: Shard
    first_draw: int


def draw_pairs(table: pa.Table, offset: float, first_draw: int) -> tuple[np.ndarray, np.ndarray]:
    """Systematic sampling: each pair is drawn its weight's number of times, rounded up or down.

    A task makes only TASK_DRAWS of a shard's draws, however frequent its words are.
    """
    reached = np.floor(table["weight"].to_numpy().cumsum() + offset).astype(np.int64)
    times = np.diff(reached.clip(first_draw, first_draw + TASK_DRAWS), prepend=first_draw)
    pairs = np.repeat(np.arange(len(times), dtype=np.int32), times)
    return table["word"].to_numpy()[pairs], table["context"].to_numpy()[pairs]


def group_records(
    words: np.ndarray, contexts: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Deal each word's contexts at random into rows: the word, then its contexts or padding."""
    starts = np.flatnonzero(np.diff(words, prepend=NO_WORD))
    sizes = np.diff(starts, append=len(words))
    # One sort shuffles within every word: its rank, then random bits, then the context.
    keys = np.repeat(np.arange(len(starts), dtype=np.uint64) << 40, sizes)
    context_bits = int(contexts.max(initial=0)).bit_length()
    keys |= (
        random.integers(2 ** (40 - context_bits), size=len(keys), dtype=np.uint64) << context_bits
    )
    keys |= contexts.astype(np.uint64)
    keys.sort()

    rows = -(-sizes // CONTEXTS)
    slots = np.full(rows.sum() * CONTEXTS, NO_WORD, np.int32)
    padding_before = (rows.cumsum() - rows) * CONTEXTS - starts
    slots[np.arange(len(keys)) + np.repeat(padding_before, sizes)] = keys & (2**context_bits - 1)
    return np.column_stack([np.repeat(words[starts], rows), slots.reshape(-1, CONTEXTS)])


def run(cluster: Cluster, job: Job, vocabulary: Counted, cooccurrence: Paired) -> Sharded:
    expected = sum(cooccurrence["weights"]) / CONTEXTS
    few = min(_MIN_BUCKETS, math.ceil(expected / _MIN_BUCKET_RECORDS))
    buckets = max(math.ceil(expected / BUCKET_RECORDS), few)

    def scatter(task: Task) -> Iterator[tuple[int, tuple[int, np.ndarray]]]:
        offset = job.random(_OFFSET, task.bucket).random()
        pairs = draw_pairs(read_shard(job.folder, task.shard), offset, task.first_draw)
        random = job.random(_CONTEXT_ORDER, task.number)
        records = group_records(*pairs, random)
        hands = np.array_split(random.permutation(len(records)), buckets)
        for bucket, hand in zip(random.permutation(buckets), hands, strict=True):
            if len(hand):
                yield int(bucket), (task.number, records.take(hand, axis=0))

    def gather(bucket: int, hands: Iterator[tuple[int, np.ndarray]]) -> list[Shard]:
        in_order = [hand for _, hand in sorted(hands, key=lambda numbered: numbered[0])]
        records = np.concatenate([np.empty((0, 1 + CONTEXTS), np.int32), *in_order])
        chances = (
            job.vocabulary_column(vocabulary, "count").to_numpy() ** job.settings.negative_power
        )
        chances = chances / chances.sum()
        random, shards = job.random(_RECORD_ORDER, bucket), []
        orders = np.array_split(random.permutation(len(records)), SHARDS_PER_BUCKET)
        with ThreadPoolExecutor(1 if job.folder.is_local else _UPLOADS) as writers:
            for number, order in enumerate(filter(len, orders), bucket * SHARDS_PER_BUCKET):
                rows = records.take(order, axis=0)
                negatives = draw_negatives(rows, chances, job.settings.negatives, random)
                columns = [rows[:, 0], unpadded(rows[:, 1:]), unpadded(negatives)]
                shards.append(writers.submit(write_shard, job.folder, "samples", number, columns))
        return [shard.result() for shard in shards]

    tasks: list[Task] = []
    for bucket, shard in enumerate(cooccurrence["shards"]):
        for first_draw in range(0, math.ceil(cooccurrence["weights"][bucket]), TASK_DRAWS):
            tasks.append(Task(len(tasks), bucket, Shard(**shard), first_draw))
    written = cluster.shuffle(tasks, scatter, buckets, gather)
    return {"shards": [shard._asdict() for shards in written for shard in shards]}
