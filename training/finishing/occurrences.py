"""Sample the frequent words' occurrences, and shuffle them into buckets of words."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wordgauss.formats.dataset import Shard, flat_ids, read_shard
from wordgauss.query.cues import REACH, windows
from wordgauss.training.finishing.job import Arrays, Job
from wordgauss.training.finishing.steps import Steps, grouped

# A rarer word keeps one sense. More words and occurrences find more senses, in more time. The
# first of each pair was tuned on merged pairs of Wikipedia's words, and the second bounds the work.
LEAST_COUNT, MOST_WORDS = 30, 100_000
MOST_OF_A_WORD, MOST_OCCURRENCES = 600, 6_000_000
MARKERS = 100  # the commonest words, which show the grammatical role of those beside them
ADJACENT = slice(REACH - 1, REACH + 1)
BUCKET_OCCURRENCES = 2**16  # a task's memory against the number of tasks; not tuned


class Sampling(NamedTuple):
    """The sampled words come first in the vocabulary."""

    chances: np.ndarray
    bounds: np.ndarray  # the first word of each bucket, and the end of the last
    expected: int  # occurrences in all


def sampling_for(counts: np.ndarray) -> Sampling:
    counts, most = counts[:MOST_WORDS][counts[:MOST_WORDS] >= LEAST_COUNT], MOST_OF_A_WORD
    while counts.clip(max=most).sum() > MOST_OCCURRENCES:
        most = most * 4 // 5
    sizes = counts.clip(max=most)
    firsts = np.unique((sizes.cumsum() - sizes) // BUCKET_OCCURRENCES, return_index=True)[1]
    return Sampling((most / counts).astype(np.float32), np.append(firsts, len(counts)), sizes.sum())


def _sample(sampling: Sampling, job: Job, shards: Sequence[tuple[int, Shard]]) -> Arrays:
    """For each bucket, rows of a word and its window."""
    chances = np.append(sampling.chances, np.float32(0))  # for all others, and for NO_WORD

    def draw(number: int, shard: Shard) -> np.ndarray:
        ids, offsets = flat_ids(read_shard(job.dataset, shard)["ids"])
        draws = np.random.default_rng([job.settings.seed, number]).random(len(ids), np.float32)
        at = np.flatnonzero(draws < chances[ids.clip(max=len(chances) - 1)])
        line = np.searchsorted(offsets, at, "right")
        found = np.empty((len(at), 1 + 2 * REACH), np.int32)
        for start in range(0, len(at), BUCKET_OCCURRENCES):
            some = slice(start, start + BUCKET_OCCURRENCES)
            found[some, 1:] = windows(ids, at[some], offsets[line[some] - 1], offsets[line[some]])
        found[:, 0] = ids[at]
        return found

    found = np.concatenate([draw(*numbered) for numbered in shards])
    order = np.argsort(found[:, 0], kind="stable")
    for bucket, (first, end) in enumerate(pairwise(found[order, 0].searchsorted(sampling.bounds))):
        yield str(bucket), found[order[first:end]]


def _gather(bounds: np.ndarray, job: Job, bucket: int) -> Arrays:
    """A word's profile is how often each marker stands before and after it, under the root."""
    [found], (first, end) = job.joined("sample", str(bucket), is_piece=True), bounds[bucket:][:2]
    found = found[np.argsort(found[:, 0], kind="stable")]
    owners, around, kinds = found[:, 0] - first, found[:, 1:], MARKERS + 2
    sizes = np.bincount(owners, minlength=end - first)
    tallies = [
        np.bincount(owners * kinds + side, minlength=len(sizes) * kinds).reshape(-1, kinds)[:, :-1]
        for side in around[:, ADJACENT].clip(max=MARKERS).T + 1
    ]
    profiles = np.sqrt(np.hstack(tallies) / sizes[:, None], dtype=np.float32)
    words = np.arange(first, end)
    return {"words": words, "sizes": sizes, "windows": around, "profiles": profiles}.items()


def windows_in(job: Job, bucket: int) -> dict[int, np.ndarray]:
    """By word."""
    words, sizes, around = job.read("occurrences", "words", "sizes", "windows", number=bucket)
    return dict(zip(words.tolist(), np.split(around, sizes.cumsum()[:-1]), strict=True))


def run(steps: Steps, sampling: Sampling) -> None:
    shards = grouped(list(enumerate(steps.dataset.shards("tokens"))))
    steps.shared("sample", partial(_sample, sampling), shards)
    steps.shared("occurrences", partial(_gather, sampling.bounds), range(len(sampling.bounds) - 1))
