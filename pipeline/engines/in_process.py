"""Run the stages' tasks on threads of this process. NumPy and Arrow let them run side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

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
    ) -> list[Any]:
        held: list[deque[Any]] = [deque() for _ in range(buckets)]

        def deal(task: Any) -> None:
            for bucket, value in scatter(task):
                held[bucket].append(value)

        def drain(bucket: int) -> Any:
            return gather(bucket, (held[bucket].popleft() for _ in range(len(held[bucket]))))

        self._each(tasks, deal, 0, 0.5)
        return self._each(range(buckets), drain, 0.5, 0.5)


@contextmanager
def in_process(cores: int, reporter: Reporter) -> Iterator[Callable[[Stage], ThreadCluster]]:
    yield lambda stage: ThreadCluster(cores, stage, reporter)
