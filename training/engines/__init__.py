"""Where training's workers and finishing's tasks run."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from wordgauss.training.finishing.steps import Task, TaskRunner
from wordgauss.training.loop import Metrics
from wordgauss.training.plan import Plan


class Engine(TaskRunner, Protocol):
    def train(self, plan: Plan, update: Callable[[Metrics], bool]) -> None:
        """Store the trained table in the plan's draft, and give the GPUs back."""


def run_on_threads(tasks: Sequence[Task], threads: int) -> Iterator[int]:
    """Run the tasks in this process, and yield how many are done."""
    from threadpoolctl import threadpool_limits  # a bare GPU host trains without it

    # BLAS's own threads would fight these, and their number would change the last bits.
    with threadpool_limits(1, "blas"):
        if len(tasks) == 1:  # on this thread, Ctrl-C need not wait for it
            tasks[0]()
            yield 1
            return
        pool = ThreadPoolExecutor(threads)
        try:
            for done, _ in enumerate(pool.map(lambda task: task(), tasks), 1):
                yield done
        finally:
            pool.shutdown(cancel_futures=True)
