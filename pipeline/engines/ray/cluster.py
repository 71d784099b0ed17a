"""Run the stages' tasks as Ray tasks. A shuffle lies in Ray's object store, which spills."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ray

from wordgauss.errors import WordgaussError
from wordgauss.pipeline.stages.contract import Relays
from wordgauss.system.progress import Reporter, Stage

_POLL_SECONDS = 0.5  # fresh progress against calls to Ray; not tuned
_CAUSE_CHARACTERS = 300  # of a failure's one line; the log has the rest
_PHASES = 3  # of a shuffle, as its progress shows them: scatter, relay and gather
# A worker hands any result under 100 kB to the driver, whose heap would then hold a whole shuffle
# of small pieces. With this limit, in bytes, all but nearly empty ones go to the object store.
_SENDERS_ENVIRONMENT = {"env_vars": {"RAY_max_direct_call_object_size": "512"}}

Pieces = list[ray.ObjectRef]  # each is a list of the values that one sender has for one receiver


def _values(pieces: Pieces) -> Iterator[Any]:
    for piece in pieces:
        yield from ray.get(piece)


def results_of(tasks: list[ray.ObjectRef], reporter: Reporter) -> list[Any]:
    """Wait for tasks. A failure becomes one line, and its trace goes to the log."""
    try:
        return ray.get(tasks)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None)
        if isinstance(cause, WordgaussError):
            raise cause from None
        reporter.log(error)
        last_line = str(error).strip().splitlines()[-1]
        raise WordgaussError(f"a Ray task failed: {last_line[:_CAUSE_CHARACTERS]}") from error


class RayCluster:
    """A Cluster on the Ray that this process has joined."""

    def __init__(self, stage: Stage, reporter: Reporter) -> None:
        self._stage = stage
        self._reporter = reporter

    @property
    def cores(self) -> int:
        return max(int(ray.cluster_resources().get("CPU", 1)), 1)

    def say(self, message: str) -> None:
        self._reporter.say(message)

    def _awaited(self, tasks: list[ray.ObjectRef], phase: int, phases: int) -> list[Any]:
        """The tasks' results, shown as one of the stage's equal `phases`, counted from 0."""
        waiting = tasks
        try:
            while waiting:
                ended, waiting = ray.wait(waiting, num_returns=len(waiting), timeout=_POLL_SECONDS)
                results_of(ended, self._reporter)  # a failure stops the others at once
                self._stage.update((phase + 1 - len(waiting) / len(tasks)) / phases)
        finally:
            for task in waiting:
                ray.cancel(task)
        return results_of(tasks, self._reporter)

    def map(self, tasks: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
        remote: Any = ray.remote(lambda task: work(task))  # Ray takes only plain functions
        return self._awaited([remote.remote(task) for task in tasks], phase=0, phases=1)

    def _sent(
        self, senders: Sequence[Any], send: Callable, receivers: int, phase: int
    ) -> list[Pieces]:
        """Run `send` on each sender, and return each receiver's pieces."""

        def deal(sender: Any) -> Any:
            """A piece is an object of its own, so that its receiver fetches no others."""
            pieces: list[list[Any]] = [[] for _ in range(receivers)]
            for receiver, value in send(sender):
                pieces[receiver].append(value)
            return *pieces, None  # the driver waits for the last, which shows a failure too

        remote: Any = ray.remote(num_returns=receivers + 1, runtime_env=_SENDERS_ENVIRONMENT)(deal)
        by_sender = [remote.remote(sender) for sender in senders]
        *by_receiver, ends = map(list, zip(*by_sender, strict=True))
        self._awaited(ends, phase, _PHASES)
        return by_receiver

    def shuffle(
        self,
        tasks: Sequence[Any],
        scatter: Callable[[Any], Iterable[tuple[int, Any]]],
        buckets: int,
        gather: Callable[[int, Iterator[Any]], Any],
        relays: Relays | None = None,
    ) -> list[Any]:
        pieces = self._sent(tasks, scatter, relays.tasks if relays else buckets, phase=0)
        if relays:

            def forward(numbered: tuple[int, Pieces]) -> Iterable[tuple[int, Any]]:
                relay, own = numbered
                return relays.forward(relay, _values(own))

            pieces = self._sent(list(enumerate(pieces)), forward, buckets, phase=1)
        remote: Any = ray.remote(lambda bucket, own: gather(bucket, _values(own)))
        gathering = [remote.remote(bucket, own) for bucket, own in enumerate(pieces)]
        return self._awaited(gathering, phase=2, phases=_PHASES)


@contextmanager
def on_ray(reporter: Reporter) -> Iterator[Callable[[Stage], RayCluster]]:
    """The Engine for a Ray dataset."""
    reporter.say("preparing on Ray, where the dataset is")
    yield lambda stage: RayCluster(stage, reporter)
