"""Draw training records from the co-occurrence table, and shuffle them into shards.

The order is an external shuffle, as Rao's and Sandelius's: deal records into buckets at random,
then permute each bucket. Ours deals even hands, so that shards come out even.
"""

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
from wordgauss.pipeline.stages.negatives import Noise, draw_negatives
from wordgauss.pipeline.stages.shards import unpadded, write_shard
from wordgauss.pipeline.stages.shuffle import Dealt, ranges, shuffle

# Only sizes: no score was tuned on them, but all except the last decide a dataset's bytes.
TASK_DRAWS = 2**23  # more makes larger pieces, for a task's memory; a word's rank has 24 bits
BUCKET_RECORDS = 2**20  # permuted in memory at once
SHARDS_PER_BUCKET = 8  # more shares better among training's workers, in more files
_MIN_BUCKETS, _MIN_BUCKET_RECORDS = 8, 1024  # so that a small corpus still has many shards
_UPLOADS = 4  # hides a store's delay, for that many shards in memory
_OFFSET, _CONTEXT_ORDER, _RECORD_ORDER = 2, 3, 4  # name random streams


class Task(NamedTuple):
    number: int
    bucket: int
    shard: Shard
    first_draw: int


class Drawn(NamedTuple):
    words: np.ndarray
    sizes: np.ndarray  # each one's number of draws
    contexts: np.ndarray  # word by word


def draw_pairs(table: pa.Table, offset: float, first_draw: int) -> Drawn:
    """Systematic sampling: each pair is drawn its weight's number of times, rounded up or down.

    A task makes only TASK_DRAWS of a shard's draws, however frequent its words are.
    """
    reached = table["weight"].to_numpy().cumsum()
    reached += offset
    np.floor(reached, out=reached)
    reached -= first_draw
    reached = reached.clip(0, TASK_DRAWS, out=reached).astype(np.int32)
    words = table["word"].to_numpy()
    last = np.append(np.flatnonzero(words[1:] != words[:-1]), len(words) - 1)
    sizes = np.diff(reached[last], prepend=0)
    # Each draw's pair is the number of pairs that end before it.
    pairs = np.bincount(reached)[:-1].cumsum()
    return Drawn(words[last][sizes > 0], sizes[sizes > 0], table["context"].to_numpy().take(pairs))


def group_records(drawn: Drawn, random: np.random.Generator) -> np.ndarray:
    """Deal each word's contexts at random into rows: the word, then its contexts or padding."""
    words, sizes, contexts = drawn
    # One sort shuffles within every word: its rank, then random bits, then the context.
    context_bits = int(contexts.max(initial=0)).bit_length()
    keys = random.integers(2 ** (40 - context_bits), size=len(contexts), dtype=np.uint64)
    keys <<= context_bits
    keys |= contexts.view(np.uint32)
    keys |= np.repeat(np.arange(len(words), dtype=np.uint64) << 40, sizes)
    keys.sort()
    keys &= 2**context_bits - 1

    rows = -(-sizes // CONTEXTS)
    records = np.full((rows.sum(), 1 + CONTEXTS), NO_WORD, np.int32)
    is_context = np.ones(records.shape, bool)
    is_context[rows.cumsum() - 1] = np.arange(1 + CONTEXTS) <= (sizes - 1)[:, None] % CONTEXTS + 1
    is_context[:, 0], records[:, 0] = False, np.repeat(words, rows)
    records[is_context] = keys
    return records


def deal(records: np.ndarray, buckets: int, random: np.random.Generator) -> Dealt:
    """Even hands of records in a random order. Which buckets get the larger ones is random too."""
    order, hand_of_bucket = random.permutation(len(records)), random.permutation(buckets).argsort()
    least, larger = divmod(len(records), buckets)
    starts = hand_of_bucket * least + np.minimum(hand_of_bucket, larger)
    sizes = least + (hand_of_bucket < larger)
    return Dealt(records.take(order[ranges(starts, sizes)], axis=0), sizes)


def noise_for(counts: np.ndarray, power: float) -> Noise:
    chances = counts**power
    return Noise(chances / chances.sum())


def bucket_count(cooccurrence: Paired) -> int:
    expected = sum(cooccurrence["weights"]) / CONTEXTS
    few = min(_MIN_BUCKETS, math.ceil(expected / _MIN_BUCKET_RECORDS))
    return max(math.ceil(expected / BUCKET_RECORDS), few)


def plan_tasks(cooccurrence: Paired) -> list[Task]:
    tasks: list[Task] = []
    for bucket, shard in enumerate(cooccurrence["shards"]):
        for first_draw in range(0, math.ceil(cooccurrence["weights"][bucket]), TASK_DRAWS):
            tasks.append(Task(len(tasks), bucket, Shard(**shard), first_draw))
    return tasks


def run(cluster: Cluster, job: Job, vocabulary: Counted, cooccurrence: Paired) -> Sharded:
    buckets = bucket_count(cooccurrence)

    def scatter(task: Task) -> Iterator[Dealt]:
        offset = job.random(_OFFSET, task.bucket).random()
        pairs = draw_pairs(read_shard(job.folder, task.shard), offset, task.first_draw)
        random = job.random(_CONTEXT_ORDER, task.number)
        yield deal(group_records(pairs, random), buckets, random)

    def gather(bucket: int, hands: Iterator[np.ndarray]) -> list[Shard]:
        records = np.concatenate([np.empty((0, 1 + CONTEXTS), np.int32), *hands])
        counts = job.vocabulary_column(vocabulary, "count").to_numpy()
        noise = noise_for(counts, job.settings.negative_power)
        random, shards = job.random(_RECORD_ORDER, bucket), []
        orders = np.array_split(random.permutation(len(records)), SHARDS_PER_BUCKET)
        with ThreadPoolExecutor(1 if job.folder.is_local else _UPLOADS) as writers:
            for number, order in enumerate(filter(len, orders), bucket * SHARDS_PER_BUCKET):
                rows = records.take(order, axis=0)
                negatives = draw_negatives(rows, noise, job.settings.negatives, random)
                columns = [rows[:, 0], unpadded(rows[:, 1:]), unpadded(negatives)]
                shards.append(writers.submit(write_shard, job.folder, "samples", number, columns))
        return [shard.result() for shard in shards]

    written = shuffle(cluster, plan_tasks(cooccurrence), scatter, buckets, gather, in_order=True)
    return {"shards": [shard._asdict() for shards in written for shard in shards]}
