"""Run the stages' tasks on threads of this process. Their array work releases Python's lock."""

import os
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, Any

from wordgauss.errors import WriteError
from wordgauss.pipeline.stages.contract import Relays
from wordgauss.system.progress import Reporter, Stage

# A larger shuffle waits in a temporary file. Not tuned: it is little beside a task's own memory.
HELD_SHUFFLE_BYTES = 2**25


class _Inboxes:
    """The values that were sent to each receiver of a shuffle, by their places in one file."""

    def __init__(self, receivers: int, file: IO[bytes]) -> None:
        self._places: list[list[int]] = [[] for _ in range(receivers)]
        self._file = file
        self._lock = threading.Lock()

    def deliver(self, sent: Iterable[tuple[int, Any]]) -> None:
        for receiver, value in sent:
            self._places[receiver].append(self._written(value))

    def received(self, receiver: int) -> Iterator[Any]:
        return map(self._read, self._places[receiver])

    def _written(self, value: Any) -> int:
        try:
            with self._lock:
                place = self._file.seek(0, os.SEEK_END)
                pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
        except OSError as error:
            raise WriteError("write a shuffle to TMPDIR,", gettempdir(), error) from error
        return place

    def _read(self, place: int) -> Any:
        with self._lock:
            self._file.seek(place)
            return pickle.load(self._file)


@contextmanager
def _inboxes(receivers: int) -> Iterator[_Inboxes]:
    """Their file has no name, so it goes with the process."""
    file = SpooledTemporaryFile(HELD_SHUFFLE_BYTES)  # noqa: SIM115
    try:
        yield _Inboxes(receivers, file)
    finally:
        with suppress(OSError):  # closing tries a failed write again, and would hide its error
            file.close()


class ThreadCluster:
    """A Cluster of threads, whose memory does not grow with a shuffle."""

    def __init__(self, cores: int, stage: Stage, reporter: Reporter) -> None:
        self.cores = cores
        self._stage = stage
        self._reporter = reporter

    def say(self, message: str) -> None:
        self._reporter.say(message)

    def _run_phase(
        self, tasks: Sequence[Any], work: Callable[[Any], Any], phase: int, phases: int
    ) -> list[Any]:
        """Run the tasks, showing them as one of the stage's equal `phases`, counted from 0."""
        pool = ThreadPoolExecutor(self.cores)
        results = []
        try:
            for result in pool.map(work, tasks):
                results.append(result)
                self._stage.update((phase + len(results) / len(tasks)) / phases)
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def map(self, tasks: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
        return self._run_phase(tasks, work, phase=0, phases=1)

    def shuffle(
        self,
        tasks: Sequence[Any],
        scatter: Callable[[Any], Iterable[tuple[int, Any]]],
        buckets: int,
        gather: Callable[[int, Iterator[Any]], Any],
        relays: Relays | None = None,
    ) -> list[Any]:
        phases = 3 if relays else 2
        with _inboxes(buckets) as at_buckets:
            if relays:
                self._relay(tasks, scatter, relays, at_buckets)
            else:
                self._run_phase(tasks, lambda task: at_buckets.deliver(scatter(task)), 0, phases)

            def receive(bucket: int) -> Any:
                return gather(bucket, at_buckets.received(bucket))

            return self._run_phase(range(buckets), receive, phases - 1, phases)

    def _relay(
        self,
        tasks: Sequence[Any],
        scatter: Callable[[Any], Iterable[tuple[int, Any]]],
        relays: Relays,
        at_buckets: _Inboxes,
    ) -> None:
        """The first two of a relayed shuffle's three phases."""
        with _inboxes(relays.tasks) as at_relays:

            def forward(relay: int) -> None:
                at_buckets.deliver(relays.forward(relay, at_relays.received(relay)))

            self._run_phase(tasks, lambda task: at_relays.deliver(scatter(task)), 0, 3)
            self._run_phase(range(relays.tasks), forward, 1, 3)


@contextmanager
def in_process(cores: int, reporter: Reporter) -> Iterator[Callable[[Stage], ThreadCluster]]:
    """The Engine, once given its number of threads."""
    yield lambda stage: ThreadCluster(cores, stage, reporter)
