"""Run the stages' tasks on Spark, with progress and readable failures."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from py4j.protocol import Py4JError
from pyspark import RDD, SparkContext

from wordgauss.pipeline.engines.spark.failures import named_failures
from wordgauss.pipeline.engines.spark.session import spark_context
from wordgauss.pipeline.engines.spark.shipping import ship_code
from wordgauss.pipeline.stages.contract import Relays
from wordgauss.system.progress import Reporter, Stage

_POLL_SECONDS = 0.5  # fresh progress against calls to Java; not tuned


def _received(sent: RDD, receivers: int, receive: Callable[[int, Iterator[Any]], Iterable]) -> RDD:
    """Deliver pairs of a receiver and a value, and run `receive` on each receiver's values."""
    delivered = sent.partitionBy(receivers, partitionFunc=int)  # the key is the partition
    return delivered.mapPartitionsWithIndex(
        lambda receiver, pairs: receive(receiver, (value for _, value in pairs))
    )


class SparkCluster:
    """A Cluster on RDDs. Tasks pass whole arrays, and Spark schedules, shuffles and retries."""

    def __init__(self, context: SparkContext, stage: Stage, reporter: Reporter) -> None:
        self._context = context
        self._stage = stage
        self._reporter = reporter

    @property
    def cores(self) -> int:
        return self._context.defaultParallelism

    def say(self, message: str) -> None:
        self._reporter.say(message)

    def map(self, tasks: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
        return self.collect(self._context.parallelize(tasks, len(tasks)).map(work))

    def shuffle(
        self,
        tasks: Sequence[Any],
        scatter: Callable[[Any], Iterable[tuple[int, Any]]],
        buckets: int,
        gather: Callable[[int, Iterator[Any]], Any],
        relays: Relays | None = None,
    ) -> list[Any]:
        sent = self._context.parallelize(tasks, len(tasks)).flatMap(scatter)
        if relays:
            sent = _received(sent, relays.tasks, relays.forward)
        gathered = _received(sent, buckets, lambda bucket, values: [gather(bucket, values)])
        results = self.collect(gathered)
        gathered.cleanShuffleDependencies()  # or the files stay until Java collects garbage
        return results

    def collect(self, rdd: RDD) -> list[Any]:
        with self.watched():
            return rdd.collect()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Show the progress of the Spark jobs run inside, and name the cause if one fails."""
        done = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(done,), daemon=True)
        watcher.start()
        try:
            with named_failures(self._reporter):
                yield
        finally:
            done.set()
            watcher.join()

    def _watch(self, done: threading.Event) -> None:
        """Until `done`, show the mean share of finished tasks in the running jobs' steps."""
        tracker = self._context.statusTracker()
        with suppress(Py4JError, OSError):  # if Java is gone, the job itself says so
            while not done.wait(_POLL_SECONDS):
                jobs = [tracker.getJobInfo(number) for number in tracker.getActiveJobsIds()]
                steps = [tracker.getStageInfo(step) for job in jobs if job for step in job.stageIds]
                shares = [
                    step.numCompletedTasks / step.numTasks
                    for step in steps
                    if step and step.numTasks
                ]
                if shares:
                    self._stage.update(sum(shares) / len(shares))


@contextmanager
def on_context(
    context: SparkContext, reporter: Reporter
) -> Iterator[Callable[[Stage], SparkCluster]]:
    """The Engine for a Spark that the caller runs."""
    ship_code(context)
    yield lambda stage: SparkCluster(context, stage, reporter)


@contextmanager
def on_spark(master: str | None, reporter: Reporter) -> Iterator[Callable[[Stage], SparkCluster]]:
    """The Engine that starts Spark on `master`, unless one is running."""
    with ExitStack() as stack:
        with reporter.stage("starting Spark"):
            context = stack.enter_context(spark_context(master, reporter.log_path))
            ship_code(context)
        yield lambda stage: SparkCluster(context, stage, reporter)
