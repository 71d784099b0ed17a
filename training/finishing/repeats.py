"""Find the lines that repeat an earlier one. They are no new evidence of anything.

Each line's hash goes to a bucket, where all but the first of equal hashes are marked. Every stage
that weighs evidence then reads the text through `distinct_lines`.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from wordgauss.formats.dataset import Dataset, Shard, flat_ids, read_shard
from wordgauss.training.finishing import marks
from wordgauss.training.finishing.job import Arrays, Job, concatenated
from wordgauss.training.finishing.steps import MOST_TASKS, Steps, grouped
from wordgauss.training.finishing.trained import trained_table

_BUCKET_LINES = 2**22  # whose hashes one task sorts: its memory against the number of pieces


class Part(NamedTuple):
    """The shards of tokens that one task reads."""

    number: int
    shards: Sequence[Shard]


class Lines(NamedTuple):
    ids: np.ndarray  # every token's word
    offsets: np.ndarray  # [lines + 1]: where each line starts


def parts_of(dataset: Dataset) -> list[Part]:
    return [Part(*numbered) for numbered in enumerate(grouped(dataset.shards("tokens")))]


def _lines_in(job: Job, shard: Shard) -> Lines:
    return Lines(*flat_ids(read_shard(job.dataset, shard)["ids"]))


def _word_keys(job: Job) -> np.ndarray:
    """A hash of each word, which is the same in any text. The last serves NO_WORD."""
    words = trained_table(job)["word"].to_pylist()
    digests = (hashlib.blake2b(word.encode(), digest_size=8).digest() for word in [*words, ""])
    return np.frombuffer(b"".join(digests), "<u8")


def _line_hashes(lines: Lines, keys: np.ndarray) -> np.ndarray:
    """The sum of each line's keys, so the same words in another order are the same line."""
    sums = np.zeros(len(lines.ids) + 1, np.uint64)
    np.cumsum(keys[lines.ids], out=sums[1:])
    return np.diff(sums[lines.offsets])


def _hash(buckets: int, job: Job, part: Part) -> Arrays:
    keys = job.held(_word_keys)
    hashes, tells = concatenated(
        (_line_hashes(lines, keys), marks.lines_that_tell(*lines))
        for lines in (_lines_in(job, shard) for shard in part.shards)
    )
    yield from marks.of_part(job, hashes[tells])
    bucket_of_line = hashes % buckets
    for bucket in range(buckets):
        [numbers] = np.nonzero(bucket_of_line == bucket)
        yield f"hashes-{bucket}", hashes[numbers]
        yield f"lines-{bucket}", numbers


def _mark(job: Job, bucket: int) -> Arrays:
    """For each part, the numbers of its lines in this bucket that are repeats."""
    pieces = list(job.each("hashes", f"hashes-{bucket}", f"lines-{bucket}", is_piece=True))
    hashes = np.concatenate([own for own, _ in pieces])
    is_repeat = np.ones(len(hashes), bool)
    is_repeat[np.unique(hashes, return_index=True)[1]] = False
    start = 0
    for part, (_, numbers) in enumerate(pieces):
        yield str(part), numbers[is_repeat[start : start + len(numbers)]]
        start += len(numbers)


def _lines_where(job: Job, part: Part, are_repeats: bool) -> Iterator[Lines]:
    """A part's lines of one sort, a shard at a time. A shard that has none is not read."""
    [repeats] = job.joined("repeats", str(part.number), is_piece=True)
    first_line = 0
    for shard in part.shards:
        is_wanted = (
            np.isin(first_line + np.arange(shard.rows), repeats, kind="table") == are_repeats
        )
        first_line += shard.rows
        if is_wanted.all():
            yield _lines_in(job, shard)
        elif is_wanted.any():
            lines = _lines_in(job, shard)
            lengths = np.diff(lines.offsets)
            offsets = np.append(0, lengths[is_wanted].cumsum())
            yield Lines(lines.ids[is_wanted.repeat(lengths)], offsets)


def distinct_lines(job: Job, part: Part) -> Iterator[Lines]:
    """A part's lines, a shard at a time, less those that repeat an earlier line."""
    return _lines_where(job, part, are_repeats=False)


def _count_repeated(job: Job, part: Part) -> Arrays:
    counts = np.zeros(job.words + 1, np.int64)  # the first is of NO_WORD
    for lines in _lines_where(job, part, are_repeats=True):
        counts += np.bincount(lines.ids + 1, minlength=job.words + 1)
    rows = np.flatnonzero(counts[1:])
    return [("rows", rows.astype(np.int32)), ("counts", counts[1:][rows])]


def _total(job: Job) -> Arrays:
    total = trained_table(job)["count"].to_numpy().copy()
    for rows, counts in job.each("repeated", "rows", "counts"):
        total[rows] -= counts
    return [("counts", total)]


def distinct_counts(job: Job) -> np.ndarray:
    """The count of each of the dataset's words, in the lines that are no repeats."""
    return job.read("distinct", "counts")[0]


def run(steps: Steps) -> None:
    buckets = min(1 + steps.dataset.counts["lines"] // _BUCKET_LINES, MOST_TASKS)
    steps.shared("hashes", partial(_hash, buckets), parts_of(steps.dataset))
    steps.shared("repeats", _mark, range(buckets))
    steps.shared("repeated", _count_repeated, parts_of(steps.dataset))
    steps.alone("distinct", _total)
