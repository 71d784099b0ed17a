"""Run the stages' tasks through DataFrames alone, since Spark Connect has no RDDs.

What a task sends travels pickled, cut into rows of a bounded size.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from wordgauss.pipeline.engines.spark.failures import named_failures
from wordgauss.pipeline.engines.spark.shipping import ship
from wordgauss.pipeline.stages.contract import Relays

_ROW_BYTES = 2**20  # Java sorts whole rows in its heap: its memory against their number; not tuned
_NOBODY = -1  # the sender of an empty row, whose only purpose is to make its receiver run
_DRIVER = 0  # the one receiver of a job's results


class _Row(NamedTuple):
    receiver: int
    sender: int
    piece: int  # numbers the values that the sender sent
    part: int  # where `content` starts in that value's pickle
    content: bytes


_ORDER = _Row._fields[:-1]
_SCHEMA = pa.schema([*((name, pa.int64()) for name in _ORDER), ("content", pa.binary())])
_SPARK_SCHEMA = "receiver long, sender long, piece long, part long, content binary"

Send = Callable[[int, Iterator[Any]], Iterable[tuple[int, Any]]]


def _batch(rows: list[_Row]) -> pa.RecordBatch:
    return pa.record_batch([list(column) for column in zip(*rows, strict=True)], _SCHEMA)


def _batches(
    sender: int, sent: Iterable[tuple[int, Any]], receivers: int
) -> Iterator[pa.RecordBatch]:
    """The rows that carry one sender's values."""
    rows = []
    if sender == 0:  # it calls on every receiver, so that one that gets nothing still runs
        rows = [_Row(receiver, _NOBODY, 0, 0, b"") for receiver in range(receivers)]
    size = 0
    for piece, (receiver, value) in enumerate(sent):
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        for part in range(0, len(pickled), _ROW_BYTES):
            content = pickled[part : part + _ROW_BYTES]
            rows.append(_Row(receiver, sender, piece, part, content))
            size += len(content)
            if size >= _ROW_BYTES:
                yield _batch(rows)
                rows = []
                size = 0
    if rows:
        yield _batch(rows)


def _rows_of(batches: Iterable[pa.RecordBatch]) -> Iterator[_Row]:
    for batch in batches:
        for number in range(len(batch)):  # one at a time, since each may be large
            yield _Row(*(column[number].as_py() for column in batch.columns))


def _values(rows: Iterable[_Row]) -> Iterator[Any]:
    """The values that one receiver's rows carry. The rows must be sorted."""
    for (sender, _), parts in groupby(rows, attrgetter("sender", "piece")):
        if sender != _NOBODY:
            yield pickle.loads(b"".join(part.content for part in parts))


class ConnectCluster:
    """A Cluster behind a Spark Connect session.

    It shows no progress within a stage, and takes itself for one core: a client sees neither.
    """

    cores = 1

    def __init__(self, session: Any, reporter: Any) -> None:
        self._session = session
        self._reporter = reporter

    def say(self, message: str) -> None:
        self._reporter.say(message)

    def watched(self) -> AbstractContextManager[None]:
        """Name the cause if a Spark job that is run inside fails."""
        return named_failures(self._reporter)

    def _sent(self, tasks: Sequence[Any], scatter: Callable, receivers: int) -> Any:
        """A DataFrame of what `scatter` sends, with a partition for each task."""

        def send(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                for number in batch["id"].to_pylist():
                    yield from _batches(number, scatter(tasks[number]), receivers)

        numbers = self._session.range(0, len(tasks), 1, numPartitions=len(tasks))
        return numbers.mapInArrow(send, _SPARK_SCHEMA)

    def _passed_on(self, sent: Any, count: int, send: Send, receivers: int) -> Any:
        """A DataFrame of what the `count` receivers of `sent` send on to the next `receivers`."""

        def receive(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            # Hashing may put several receivers in a partition; they take turns.
            for receiver, own in groupby(_rows_of(batches), attrgetter("receiver")):
                yield from _batches(receiver, send(receiver, _values(own)), receivers)

        delivered = sent.repartition(count, "receiver").sortWithinPartitions(*_ORDER)
        return delivered.mapInArrow(receive, _SPARK_SCHEMA)

    def _collected(self, results: Any) -> list[Any]:
        with self.watched():
            return list(_values(sorted(_Row(*row) for row in results.collect())))

    def map(self, tasks: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
        if not tasks:
            return []
        return self._collected(self._sent(tasks, lambda task: [(_DRIVER, work(task))], 0))

    def shuffle(
        self,
        tasks: Sequence[Any],
        scatter: Callable[[Any], Iterable[tuple[int, Any]]],
        buckets: int,
        gather: Callable[[int, Iterator[Any]], Any],
        relays: Relays | None = None,
    ) -> list[Any]:
        def report(bucket: int, values: Iterator[Any]) -> list[tuple[int, Any]]:
            return [(_DRIVER, gather(bucket, values))]

        sent = self._sent(tasks, scatter, relays.tasks if relays else buckets)
        if relays:
            sent = self._passed_on(sent, relays.tasks, relays.forward, buckets)
        return self._collected(self._passed_on(sent, buckets, report, 0))


@contextmanager
def on_connect(session: Any, reporter: Any) -> Iterator[Callable[[Any], ConnectCluster]]:
    """The Engine, once given its session."""
    ship(session)
    yield lambda stage: ConnectCluster(session, reporter)
