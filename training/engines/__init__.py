"""Where training's workers and finishing's tasks run."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from wordgauss.training.loop import Metrics
from wordgauss.training.plan import Plan

Task = Callable[[], object]  # it leaves its result in a file


class Engine(Protocol):
    def train(self, plan: Plan, update: Callable[[Metrics], None]) -> None:
        """Store the trained table in the plan's draft, and give the GPUs back."""

    def run(self, tasks: Sequence[Task], at_once: int) -> Iterator[int]:
        """Now and then, how many are done. One process holds no more than `at_once` of them."""
