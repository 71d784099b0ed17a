"""Train with Ray Train, and then share finishing out as Ray tasks, which hold no GPU."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import ray

from wordgauss.errors import WordgaussError
from wordgauss.system.progress import Reporter
from wordgauss.training.capacity import check_finishing
from wordgauss.training.engines import Task, run_on_threads
from wordgauss.training.engines.ray.nodes import Node, check_nodes, find_room, live_nodes
from wordgauss.training.engines.ray.placement import Placement
from wordgauss.training.engines.ray.workers import MAX_FAILURES, failure, patience_for, run_on_ray
from wordgauss.training.finishing.job import release
from wordgauss.training.finishing.memory import Needs, finishing_bytes
from wordgauss.training.loop import Metrics
from wordgauss.training.plan import Plan

_POLL_SECONDS = 1  # news of a lost node against load on Ray's head; not tuned
_IDLE_SECONDS = 10  # after which a process lets go of what it loaded; Ray may keep it for the job
_releases: list[threading.Timer] = []


def _run_together(tasks: Sequence[Task]) -> WordgaussError | None:
    """Threads share what the tasks load. A refusal is returned, so that it is not retried."""
    while _releases:
        _releases.pop().cancel()
    try:
        list(run_on_threads(tasks, len(tasks)))
    except WordgaussError as error:
        return error
    finally:
        _releases.append(timer := threading.Timer(_IDLE_SECONDS, release))
        timer.daemon = True
        timer.start()
    return None


def _memory_of(node: Node) -> float:
    """Ray counts what was free as the node started, and sets a part aside that we do not use."""
    return sum(node["Resources"].get(kind, 0) for kind in ("memory", "object_store_memory"))


class RayEngine:
    def __init__(self, plan: Plan, reporter: Reporter) -> None:
        self._plan, self._reporter = plan, reporter
        # The lambda makes Ray send the function's name, not its globals.
        self._remote: Any = ray.remote(lambda tasks: _run_together(tasks))
        self._placement: Placement | None = None
        self._nodes: set[str] = set()

    def _place(self, device: str) -> Placement:
        plan = self._plan
        self._placement = find_room(replace(plan.runtime, device=device), self._reporter.say)  # type: ignore[arg-type]
        check_nodes(plan)
        memories = [_memory_of(node) for node in live_nodes() if self._workers_on(node)]
        check_finishing(plan, 1, self._placement.threads, max(memories, default=None))
        return self._placement

    def train(self, plan: Plan, update: Callable[[Metrics], bool]) -> None:
        run_on_ray(plan, self._place(plan.runtime.device), update, self._reporter)

    @property
    def _threads(self) -> int:
        return (self._placement or self._place("cpu")).threads

    @cached_property
    def _needs(self) -> Needs:
        return finishing_bytes(self._plan, self._threads)

    def _workers_on(self, node: Node) -> int:
        return min(
            int(node["Resources"].get("CPU", 0) // self._threads), self._plan.runtime.workers
        )

    def _too_small(self, is_lone: bool) -> tuple[str, ...]:
        """Only a node that does a lone step needs the memory for it."""
        needs, nodes = self._needs, list(filter(self._workers_on, live_nodes()))
        small = [
            node["NodeID"]
            for node in nodes
            if _memory_of(node)
            < (needs.alone if is_lone else needs.shared * self._workers_on(node))
        ]
        return tuple(small) if len(small) < len(nodes) else ()

    def _has_room(self, avoided: tuple[str, ...]) -> bool:
        nodes = {node["NodeID"] for node in live_nodes() if self._workers_on(node)}
        if self._nodes - nodes:
            self._reporter.say("a node was lost; its share of finishing is done again elsewhere")
        self._nodes = nodes
        return bool(nodes.difference(avoided))

    def _refusal(self, ended: ray.ObjectRef) -> WordgaussError | None:
        try:
            return ray.get(ended)
        except ray.exceptions.RayError as error:
            raise failure("finishing", str(error), self._reporter) from error

    def run(self, tasks: Sequence[Task], at_once: int | None) -> Iterator[int]:
        workers, threads = self._plan.runtime.workers, self._threads
        size = min(threads, at_once or 1, -(-len(tasks) // workers))
        waiting = deque(tasks[at : at + size] for at in range(0, len(tasks), size))
        placement = Placement(workers, threads, False, self._too_small(at_once is None))
        remote = self._remote.options(
            name="finishing",
            num_cpus=threads,
            label_selector=placement.labels or None,
            max_retries=MAX_FAILURES,
            retry_exceptions=[OSError],
        )
        running, done, patience = Counter[ray.ObjectRef](), 0, patience_for(self._plan)
        had_room = polled = time.monotonic()
        self._has_room(placement.avoided)
        try:
            while waiting or running:
                while waiting and len(running) < workers:
                    batch = waiting.popleft()
                    running[remote.remote(batch)] = len(batch)
                for ended in ray.wait(list(running), timeout=_POLL_SECONDS)[0]:
                    if refusal := self._refusal(ended):
                        raise refusal
                    done += running.pop(ended)
                if time.monotonic() - polled >= _POLL_SECONDS:
                    polled = time.monotonic()
                    had_room = polled if self._has_room(placement.avoided) else had_room
                if polled - had_room > patience:  # Ray itself would wait for ever
                    raise WordgaussError(
                        f"no Ray node has had room for finishing for {patience:g} s; "
                        "the same command resumes"
                    )
                yield done
        finally:
            for task in running:
                ray.cancel(task, force=True)
