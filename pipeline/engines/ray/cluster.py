"""Run the stages' tasks as Ray tasks. A shuffle lies in Ray's object store, which spills."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ray

from wordgauss.errors import WordgaussError
from wordgauss.pipeline.stages.contract import Relays
from wordgauss.system.progress import Reporter, Stage

_POLL_SECONDS = 0.5  # fresh progress against calls to Ray; not tuned


def _values(pieces: list[ray.ObjectRef]) -> Iterator[Any]:
    return (value for piece in pieces for value in ray.get(piece))


def _dealt(sent: Iterable[tuple[int, Any]], receivers: int) -> Any:
    """Each receiver's values are an object of their own, so that it fetches no others."""
    held = defaultdict(list)
    for receiver, value in sent:
        held[receiver].append(value)
    return [held[receiver] for receiver in range(receivers)]


def results_of(tasks: list[ray.ObjectRef], reporter: Reporter) -> list[Any]:
    try:
        return ray.get(tasks)
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), WordgaussError):
            raise cause from None
        reporter.log(error)
        last = str(error).strip().splitlines()[-1][:300]
        raise WordgaussError(f"a Ray task failed: {last}") from error


class RayCluster:
    def __init__(self, stage: Stage, reporter: Reporter) -> None:
        self._stage, self._reporter = stage, reporter

    @property
    def cores(self) -> int:
        return max(int(ray.cluster_resources().get("CPU", 1)), 1)

    def say(self, message: str) -> None:
        self._reporter.say(message)

    def _awaited(
        self, tasks: list[ray.ObjectRef], before: float = 0, share: float = 1
    ) -> list[Any]:
        waiting = tasks
        try:
            while waiting:
                ended, waiting = ray.wait(waiting, num_returns=len(waiting), timeout=_POLL_SECONDS)
                results_of(ended, self._reporter)
                self._stage.update(before + share * (1 - len(waiting) / len(tasks)))
        finally:
            for task in waiting:
                ray.cancel(task)
        return results_of(tasks, self._reporter)

    def map(self, tasks: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
        remote: Any = ray.remote(lambda task: work(task))
        return self._awaited(list(map(remote.remote, tasks)))

    def _pieces(
        self, senders: Sequence[Any], send: Callable, receivers: int, before: float
    ) -> list:
        """Each receiver's. A further empty object shows a sender's end, or its failure."""
        dealing: Any = lambda sender: _dealt(send(sender), receivers + 1)  # noqa: E731
        remote: Any = ray.remote(num_returns=receivers + 1)(dealing)
        *pieces, ends = map(list, zip(*map(remote.remote, senders), strict=True))
        self._awaited(ends, before, 1 / 3)
        return pieces

    def shuffle(
        self,
        tasks: Sequence[Any],
        scatter: Callable[[Any], Iterable[tuple[int, Any]]],
        buckets: int,
        gather: Callable[[int, Iterator[Any]], Any],
        relays: Relays | None = None,
    ) -> list[Any]:
        pieces = self._pieces(tasks, scatter, relays.tasks if relays else buckets, 0)
        if relays:
            senders, forward = list(enumerate(pieces)), relays.forward
            pieces = self._pieces(senders, lambda s: forward(s[0], _values(s[1])), buckets, 1 / 3)
        remote: Any = ray.remote(lambda bucket, own: gather(bucket, _values(own)))
        return self._awaited(list(map(remote.remote, range(buckets), pieces)), 2 / 3, 1 / 3)


@contextmanager
def on_ray(reporter: Reporter) -> Iterator[Callable[[Stage], RayCluster]]:
    reporter.say("preparing on Ray, where the dataset is")
    yield lambda stage: RayCluster(stage, reporter)
