"""Run the stages' tasks on threads of this process. NumPy and Arrow let them run side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from wordgauss.pipeline.stages.contract import Relays
from wordgauss.system.progress import Reporter, Stage


class ThreadCluster:
    """A shuffle is held in memory."""

    def __init__(self, cores: int, stage: Stage, reporter: Reporter) -> None:
        self.cores, self._stage, self._reporter = cores, stage, reporter

    def say(self, message: str) -> None:
        self._reporter.say(message)

    def _each(
        self, tasks: Sequence[Any], work: Callable[[Any], Any], before: float, share: float
    ) -> list[Any]:
        pool, results = ThreadPoolExecutor(self.cores), []
        try:
            for result in pool.map(work, tasks):
                results.append(result)
                self._stage.update(before + share * len(results) / len(tasks))
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def map(self, tasks: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
        return self._each(tasks, work, 0, 1)

    def shuffle(
        self,
        tasks: Sequence[Any],
        scatter: Callable[[Any], Iterable[tuple[int, Any]]],
        buckets: int,
        gather: Callable[[int, Iterator[Any]], Any],
        relays: Relays | None = None,
    ) -> list[Any]:
        share = 1 / (3 if relays else 2)

        def dealt(senders: Sequence[Any], send: Callable, count: int, before: float) -> Callable:
            """Gives a function that hands a receiver's values over, freeing each."""
            held: list[deque[Any]] = [deque() for _ in range(count)]

            def deal(sender: Any) -> None:
                for receiver, value in send(sender):
                    held[receiver].append(value)

            self._each(senders, deal, before, share)
            return lambda at: (held[at].popleft() for _ in range(len(held[at])))

        values = dealt(tasks, scatter, relays.tasks if relays else buckets, 0)
        if relays:
            (count, forward), sent = relays, values
            values = dealt(range(count), lambda at: forward(at, sent(at)), buckets, share)
        return self._each(range(buckets), lambda at: gather(at, values(at)), 1 - share, share)


@contextmanager
def in_process(cores: int, reporter: Reporter) -> Iterator[Callable[[Stage], ThreadCluster]]:
    yield lambda stage: ThreadCluster(cores, stage, reporter)
