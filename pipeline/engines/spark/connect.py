"""Run the stages' tasks through DataFrames alone, since Spark Connect has no RDDs."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from wordgauss.pipeline.engines.spark.failures import named_failures
from wordgauss.pipeline.engines.spark.shipping import ship
from wordgauss.pipeline.stages.contract import Relays

_ROW_BYTES = 2**20  # Java sorts whole rows in its heap: its memory against their number; not tuned
_ORDER = "receiver", "sender", "piece", "part"
_SCHEMA = pa.schema([*((name, pa.int64()) for name in _ORDER), ("content", pa.binary())])
_DDL = f"{', '.join(f'{name} long' for name in _ORDER)}, content binary"

Send = Callable[[int, Iterator[Any]], Iterable[tuple[int, Any]]]


def _rows(sender: int, sent: Iterable[tuple[int, Any]], receivers: int) -> Iterator[pa.RecordBatch]:
    """The first sender calls on every receiver, so that one that gets nothing still runs."""
    rows: list[tuple] = [(receiver, -1, 0, 0, b"") for receiver in range(receivers * (sender == 0))]
    size = 0
    for piece, (receiver, value) in enumerate(sent):
        content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        for part in range(0, len(content), _ROW_BYTES):
            rows.append((receiver, sender, piece, part, content[part : part + _ROW_BYTES]))
            if (size := size + len(rows[-1][-1])) >= _ROW_BYTES:
                yield pa.record_batch(list(map(list, zip(*rows, strict=True))), _SCHEMA)
                rows, size = [], 0
    if rows:
        yield pa.record_batch(list(map(list, zip(*rows, strict=True))), _SCHEMA)


def _values(rows: Iterable[tuple]) -> Iterator[Any]:
    """Of one receiver's rows, in order."""
    for (sender, _), parts in groupby(rows, itemgetter(1, 2)):
        if sender >= 0:
            yield pickle.loads(b"".join(part[-1] for part in parts))


class ConnectCluster:
    """It shows no progress within a stage, and takes itself for one core: a client sees neither."""

    cores = 1

    def __init__(self, session: Any, reporter: Any) -> None:
        self._session, self._reporter = session, reporter

    def say(self, message: str) -> None:
        self._reporter.say(message)

    def watched(self) -> AbstractContextManager[None]:
        return named_failures(self._reporter)

    def _sent(self, tasks: Sequence[Any], scatter: Callable, receivers: int) -> Any:
        def send(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for number in chain.from_iterable(batch[0].to_pylist() for batch in batches):
                yield from _rows(number, scatter(tasks[number]), receivers)

        return self._session.range(0, len(tasks), 1, len(tasks)).mapInArrow(send, _DDL)

    def _passed_on(self, sent: Any, count: int, send: Send, receivers: int) -> Any:
        """Hashing may put several of the `count` receivers in a partition; they take turns."""

        def receive(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            rows = (tuple(c[n].as_py() for c in b.columns) for b in batches for n in range(len(b)))
            for receiver, own in groupby(rows, itemgetter(0)):
                yield from _rows(receiver, send(receiver, _values(own)), receivers)

        return (
            sent.repartition(count, "receiver")
            .sortWithinPartitions(*_ORDER)
            .mapInArrow(receive, _DDL)
        )

    def _collected(self, results: Any) -> list[Any]:
        with self.watched():
            return list(_values(sorted(map(tuple, results.collect()))))

    def map(self, tasks: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
        return (
            self._collected(self._sent(tasks, lambda task: [(0, work(task))], 0)) if tasks else []
        )

    def shuffle(
        self,
        tasks: Sequence[Any],
        scatter: Callable[[Any], Iterable[tuple[int, Any]]],
        buckets: int,
        gather: Callable[[int, Iterator[Any]], Any],
        relays: Relays | None = None,
    ) -> list[Any]:
        sent = self._sent(tasks, scatter, relays.tasks if relays else buckets)
        if relays:
            sent = self._passed_on(sent, relays.tasks, relays.forward, buckets)
        results = self._passed_on(sent, buckets, lambda at, values: [(0, gather(at, values))], 0)
        return self._collected(results)


@contextmanager
def on_connect(session: Any, reporter: Any) -> Iterator[Callable[[Any], ConnectCluster]]:
    ship(session)
    yield lambda stage: ConnectCluster(session, reporter)
