"""Sum how often, and how closely, each word occurs with each other word.

Weights stay whole numbers (W - k + 1) until they are written, so the order of sums cannot matter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import Shard, flat_ids, read_shard
from wordgauss.pipeline.stages.contract import (
    Cluster,
    Counted,
    Encoded,
    Job,
    Paired,
)
from wordgauss.pipeline.stages.pairs import Packing
from wordgauss.pipeline.stages.shards import write_shard

BATCH_PAIRS = 2**23
BUCKET_PAIRS = 6 * 2**20
TASK_TOKENS = 2**22
_MAX_TASKS_PER_SHARD = 16  # each reads the whole shard, which is large only for a huge line
TINY_CORPUS = 1000  # words
_LEAST_THRESHOLD = 0.1  # below this, even a word seen once would mostly be dropped
_SUBSAMPLING = 1


class Task(NamedTuple):
    shard: Shard
    position: int  # of the shard's first token in the corpus
    share: int
    shares: int


def keep_chances(counts: np.ndarray, subsample: float) -> np.ndarray:
    """word2vec's chance of keeping each word."""
    if subsample == 0:
        return np.ones(len(counts))
    ratio = subsample * counts.sum() / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1)


def bucket_starts(kept_counts: np.ndarray, window: int) -> np.ndarray:
    """The first word of each bucket. No word has more distinct contexts than there are words."""
    most_pairs = np.minimum(2 * window * kept_counts, len(kept_counts))
    return np.unique((most_pairs.cumsum() - most_pairs) // BUCKET_PAIRS, return_index=True)[1]


def _kept_words(job: Job, task: Task, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ids that survive subsampling, and each one's line."""
    ids, offsets = flat_ids(read_shard(job.folder, task.shard)["ids"])
    # One draw per position in the corpus, so how the text is cut into files changes nothing.
    random = job.random(_SUBSAMPLING)
    random.bit_generator.advance(task.position)  # type: ignore[attr-defined]
    chances = np.append(chances, 0)  # where the id -1 lands
    blocks = np.split(ids, range(TASK_TOKENS, len(ids), TASK_TOKENS))
    kept = np.concatenate([random.random(len(block)) < chances[block] for block in blocks])
    return ids[kept], np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))[kept]


def window_pairs(
    ids: np.ndarray, lines: np.ndarray, count: int, window: int, packing: Packing
) -> np.ndarray:
    """Both directions of every pair whose earlier word is among the first `count`."""
    words, contexts = packing.as_word(ids), packing.as_context(ids)
    pairs = [np.empty(0, np.uint64)]
    for distance in range(1, min(window, len(ids) - 1) + 1):
        size = min(count, len(ids) - distance)
        earlier, later = slice(size), slice(distance, distance + size)
        same_line, weight = lines[earlier] == lines[later], window - distance + 1
        pairs.append((words[earlier] | contexts[later] | weight)[same_line])
        pairs.append((words[later] | contexts[earlier] | weight)[same_line])
    return np.concatenate(pairs)


def run(cluster: Cluster, job: Job, vocabulary: Counted, tokens: Encoded) -> Paired:
    window, subsample = job.settings.window, job.settings.subsample
    counts = job.vocabulary_column(vocabulary, "count").to_numpy()
    if counts.sum() < TINY_CORPUS and 0 < subsample * counts.sum() < _LEAST_THRESHOLD:
        cluster.say("--subsample would leave almost nothing of so few words, so all are kept")
        subsample = 0
    packing = Packing(len(counts))
    starts = packing.as_word(bucket_starts(counts * keep_chances(counts, subsample), window))

    def scatter(task: Task) -> Iterator[tuple[int, np.ndarray]]:
        chances = keep_chances(job.vocabulary_column(vocabulary, "count").to_numpy(), subsample)
        ids, lines = _kept_words(job, task, chances)
        first, stop = (len(ids) * share // task.shares for share in (task.share, task.share + 1))
        step = max(BATCH_PAIRS // (2 * window), 1)
        for start in range(first, stop, step):
            count = min(step, stop - start)
            reach = slice(start, start + count + window)
            pairs = packing.summed(window_pairs(ids[reach], lines[reach], count, window, packing))
            for bucket, piece in enumerate(np.split(pairs, pairs.searchsorted(starts[1:]))):
                if len(piece):
                    yield bucket, piece

    def gather(bucket: int, pieces: Iterator[np.ndarray]) -> tuple[Shard, float]:
        keys, totals = packing.totals(packing.collected(pieces))
        columns = [*packing.ids(keys), totals / window]
        return write_shard(job.folder, "cooccurrence", bucket, columns), int(totals.sum()) / window

    tasks, position = [], 0
    for shard, length in zip(tokens["shards"], tokens["lengths"], strict=True):
        shares = min(-(-length // TASK_TOKENS), _MAX_TASKS_PER_SHARD)
        tasks += [Task(Shard(**shard), position, share, shares) for share in range(shares)]
        position += length
    shards, weights = zip(*cluster.shuffle(tasks, scatter, len(starts), gather), strict=True)
    if sum(weights) < 1:
        hint = "pass --subsample 0, or " if subsample else ""
        raise WordgaussError(f"no two vocabulary words share a window; {hint}add text")
    return {"shards": [shard._asdict() for shard in shards], "weights": list(weights)}
