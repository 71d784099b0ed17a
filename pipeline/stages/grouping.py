"""Stage 1 with --group-by: gather events into lines, in the order of their keys.

This is a sample sort, in which no task holds more than a fixed share of the events:

1. The reading tasks store their events in *runs*, and survey and sample the keys.
2. The sample gives the keys at which to cut. A shuffle sends each range of keys to a bucket, which
   sorts its events and stores them as lines.
3. The lines are shared out again as those of a plain text file would be, and tokenized.

So the result depends on the events and their order alone: not on the engine, nor on how they were
cut into files or partitions. One line is always held whole, as it is in any corpus.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.errors import WordgaussError
from wordgauss.pipeline import corpus
from wordgauss.pipeline.stages.contract import Cluster, Job, Tokenized
from wordgauss.pipeline.stages.shards import read_scratch, write_scratch
from wordgauss.pipeline.stages.shuffle import Dealt, by_bucket, shuffle
from wordgauss.pipeline.stages.tokenize import combined, write_parts
from wordgauss.text.readers.columns import WithNumbers
from wordgauss.text.readers.tables.ordering import (
    TEXT,
    Ordering,
    Survey,
    item_ordering,
    key_ordering,
    surveyed,
)

# Only sizes, not tuned on any score.
RUN_BYTES = 2**24  # of events in a run or a bucket: more makes fewer pieces, in more memory
_SAMPLES_PER_BUCKET = 64  # more makes the buckets more even, and gives the driver more to sort
_LINES_AT_ONCE = 2**14  # turned into Python's lists
_SAMPLING = 7  # names a random stream
_FOLDER = "events"  # in the job's work folder
_SENTENCE_WORDS = 8  # an item with so many is more likely a message than a name


class Run(TypedDict):
    """Some stored events, in the order in which they were read."""

    path: str  # in the work folder
    keys: Survey
    order: Survey
    sampled_keys: list[str]
    has_float_ids: bool  # whether every item is like 242.0, as pandas saves ids that have a gap


class _Bucket(NamedTuple):
    """Some stored lines."""

    path: str
    text_bytes: int  # that they would take in a plain file
    tally: dict[str, int]


def _without_nulls(events: pa.Table, column: str, tally: Counter[str], reason: str) -> pa.Table:
    missing = events[column].null_count
    if not missing:
        return events
    tally[reason] += missing
    return events.filter(events[column].is_valid())


def _filled_runs(batches: Iterable[pa.Table], tally: Counter[str]) -> Iterator[pa.Table]:
    held = []
    size = 0
    for events in batches:
        events = _without_nulls(events, "item", tally, "rows_without_text")
        events = _without_nulls(events, "key", tally, "rows_without_key")
        if len(events):
            held.append(events)
            size += events.nbytes
        if size >= RUN_BYTES:
            yield pa.concat_tables(held).combine_chunks()
            held = []
            size = 0
    if held:
        yield pa.concat_tables(held).combine_chunks()


def _are_float_ids(items: pa.ChunkedArray) -> bool:
    if not pc.all(pc.ends_with(items, ".0")).as_py():  # a quick test first
        return False
    return pc.all(pc.match_substring_regex(items, r"^\d+\.0$")).as_py()


def write_runs(job: Job, task: int, batches: Iterable[pa.Table], tally: Counter[str]) -> list[Run]:
    """Stores one task's events. Those without an item or a key are counted and left out."""
    runs = []
    for number, events in enumerate(_filled_runs(batches, tally)):
        path = f"{_FOLDER}/run-{task:06}-{number:06}.arrow"
        write_scratch(job.work / path, events)
        random = job.random(_SAMPLING, task, number)
        sample_size = random.poisson(_SAMPLES_PER_BUCKET * events.nbytes / RUN_BYTES)
        sampled = random.integers(len(events), size=sample_size)
        run = Run(
            path=path,
            keys=surveyed(events["key"], job.settings.date_format),
            order=surveyed(events["order"], job.settings.date_format),
            sampled_keys=events["key"].take(sampled).to_pylist(),
            has_float_ids=_are_float_ids(events["item"]),
        )
        runs.append(run)
    return runs


def _cuts(runs: Sequence[Run], keys: Ordering) -> pa.Array:
    """Returns the first key of each bucket but the first."""
    sample = pa.array([key for run in runs for key in run["sampled_keys"]], pa.string())
    sample = keys.without_gaps(sample).drop_null()
    in_order = sample.take(keys.ranks(sample, are_names=True).argsort(kind="stable"))
    return in_order[_SAMPLES_PER_BUCKET::_SAMPLES_PER_BUCKET].unique()


def _dealt(events: pa.Table, cuts: pa.Array, keys: Ordering) -> Dealt:
    """Sends each event to the bucket of its key, unless that only marks a gap."""
    events = events.filter(keys.without_gaps(events["key"]).is_valid())
    together = pa.concat_arrays([cuts, *events["key"].chunks])
    ranks = keys.ranks(together, are_names=True)
    homes = ranks[: len(cuts)].searchsorted(ranks[len(cuts) :], side="right")  # [events]
    return by_bucket(events, homes, len(cuts) + 1)


def _lines(events: pa.Table, keys: Ordering, order: Ordering, tally: Counter[str]) -> pa.Array:
    """Returns a list of items for each key. Events that tie stay in the order they came in."""
    key_ranks = keys.ranks(events["key"].combine_chunks(), are_names=True)  # [events]
    places = order.without_gaps(events["order"].combine_chunks())
    tally["rows_without_order"] += places.null_count

    in_order = np.lexsort([order.ranks(places), key_ranks])  # stable, and by the last array first
    starts = np.flatnonzero(np.diff(key_ranks[in_order], prepend=-1))  # [lines]
    items = events["item"].cast(pa.large_string()).combine_chunks().take(in_order)
    tally["events"] += len(items)
    is_sentence = pc.greater_equal(pc.count_substring(items, " "), _SENTENCE_WORDS - 1)
    tally["long_items"] += pc.sum(is_sentence, min_count=0).as_py()
    return pa.LargeListArray.from_arrays(np.append(starts, len(items)), items)


def _line_starts(lines: pa.Array) -> np.ndarray:
    """Returns the byte at which each line would start in a plain file, and the last would end."""
    item_bytes = pc.binary_length(lines.values).to_numpy() + 1  # with a space or a line break
    return np.append(0, item_bytes.cumsum())[lines.offsets.to_numpy()]


def _sort(
    cluster: Cluster, job: Job, runs: Sequence[Run], keys: Ordering, order: Ordering
) -> list[_Bucket]:
    cuts = _cuts(runs, keys)
    has_float_ids = all(run["has_float_ids"] for run in runs)

    def scatter(path: str) -> Iterator[Dealt]:
        events = read_scratch(job.work / path)
        if has_float_ids:
            ids = pc.utf8_slice_codeunits(events["item"], 0, -len(".0"))
            events = events.drop_columns("item").append_column("item", ids)
        yield _dealt(events, cuts, keys)

    def gather(bucket: int, pieces: Iterator[pa.Table]) -> _Bucket:
        path = f"{_FOLDER}/lines-{bucket:06}.arrow"
        received = list(pieces)
        if not received:
            return _Bucket(path, 0, {})
        tally = Counter[str]()
        lines = _lines(pa.concat_tables(received), keys, order, tally)
        write_scratch(job.work / path, pa.table({"items": lines}))
        return _Bucket(path, int(_line_starts(lines)[-1]), dict(tally))

    paths = [run["path"] for run in runs]
    return shuffle(cluster, paths, scatter, len(cuts) + 1, gather, in_order=True)


def _as_lists(lines: pa.Array) -> Iterator[list[str]]:
    """A line whose items are all digits counts as whole numbers, as it would in Parquet."""
    for first in range(0, len(lines), _LINES_AT_ONCE):
        some = lines.slice(first, _LINES_AT_ONCE)
        encoded = some.flatten().dictionary_encode()
        indices = encoded.indices.to_numpy()
        # Equal items share one string, so that a long line takes little memory.
        items = np.array(encoded.dictionary.to_pylist(), object)[indices].tolist()
        offsets = some.offsets.to_numpy() - some.offsets[0].as_py()  # [lines + 1]
        is_number = np.asarray(pc.ascii_is_decimal(encoded.dictionary))[indices]
        are_numbers = np.logical_and.reduceat(is_number, offsets[:-1])  # [lines]
        spans = pairwise(offsets.tolist())
        for (start, stop), is_numbered in zip(spans, are_numbers.tolist(), strict=True):
            yield WithNumbers(items[start:stop]) if is_numbered else items[start:stop]


class _Share(NamedTuple):
    """The lines of a bucket that start between two of its bytes."""

    path: str
    start: int
    stop: int


def _plan_tasks(buckets: Sequence[_Bucket]) -> list[list[_Share]]:
    """Cuts the lines where `plan_tasks` would cut a plain file of them."""
    step = corpus.TASK_BYTES
    tasks: dict[int, list[_Share]] = {}
    ends = accumulate(bucket.text_bytes for bucket in buckets)
    for bucket, end in zip(buckets, ends, strict=True):
        if not bucket.text_bytes:
            continue
        begin = end - bucket.text_bytes
        for task in range(begin // step, (end - 1) // step + 1):
            share = _Share(bucket.path, task * step - begin, (task + 1) * step - begin)
            tasks.setdefault(task, []).append(share)
    return list(tasks.values())


def _tokenize(cluster: Cluster, job: Job, buckets: Sequence[_Bucket]) -> Tokenized:
    def lines_of(shares: list[_Share]) -> Iterator[list[str]]:
        for share in shares:
            lines = read_scratch(job.work / share.path)["items"].chunk(0)
            first, stop = _line_starts(lines)[:-1].searchsorted([share.start, share.stop])
            yield from _as_lists(lines[first:stop])

    def work(numbered: tuple[int, list[_Share]]) -> Tokenized:
        task, shares = numbered
        return write_parts(job, task, lines_of(shares), Counter(), counts_line_breaks=True)

    return combined(cluster.map(list(enumerate(_plan_tasks(buckets))), work))


def run(cluster: Cluster, job: Job, runs: Sequence[Run]) -> Tokenized:
    """Groups and tokenizes the events of the runs, which are in the corpus's order."""
    settings = job.settings
    key_surveys = [run["keys"] for run in runs]
    if not any(survey["values"] for survey in key_surveys):
        raise WordgaussError(f"no row has both an item and a key in --group-by {settings.group_by}")
    keys = key_ordering(
        key_surveys, f"--group-by {settings.group_by}", settings.date_format, cluster.say
    )
    order = item_ordering(
        [run["order"] for run in runs], f"--order-by {settings.order_by}", settings.date_format
    )
    buckets = _sort(cluster, job, runs, keys, order)
    tokenized = _tokenize(cluster, job, buckets)
    (job.work / _FOLDER).delete()

    sorting = sum((Counter(bucket.tally) for bucket in buckets), Counter[str]())
    _warn(cluster, job, sorting, tokenized["tally"].get("lines", 0))
    tally = Counter(tokenized["tally"])
    if keys.reading != TEXT:
        tally["rows_without_key"] += sum(survey["gaps"] for survey in key_surveys)
    return {"parts": tokenized["parts"], "tally": dict(tally)}


def _warn(cluster: Cluster, job: Job, sorting: Counter[str], lines: int) -> None:
    settings = job.settings
    if settings.order_by and sorting["rows_without_order"]:
        cluster.say(
            f"warning: {sorting['rows_without_order']:,} item(s) have no value in --order-by "
            f"{settings.order_by}, and come last in their lines"
        )
    if settings.tokenizer == "none" and 4 * sorting["long_items"] > sorting["events"]:
        cluster.say(
            "warning: many cells look like sentences, and each is kept whole as one item; "
            "pass --tokenizer unicode to cut them into words"
        )
    elif settings.tokenizer == "none" and lines == sorting["events"]:
        cluster.say(f"warning: no two rows share a value of --group-by {settings.group_by}")
