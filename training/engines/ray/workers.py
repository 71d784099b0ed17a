"""Run the workers with Ray Train."""

import math
import os
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, cast

import ray
import ray.train
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from wordgauss.errors import WordgaussError
from wordgauss.system.progress import Reporter
from wordgauss.training.capacity import check_training
from wordgauss.training.devices import Cpu, gpu_fault
from wordgauss.training.engines.ray.nodes import why_not_running
from wordgauss.training.engines.ray.placement import Placement
from wordgauss.training.loop import Metrics, run_worker
from wordgauss.training.plan import Plan, Worker

MAX_FAILURES = 10  # enough for a long run on spot machines; not tuned
START_SECONDS = 300  # for workers to start or be replaced, unless --wait-seconds is longer
_SECONDS_BETWEEN_SIGNS = 2  # fresh news against load on Ray; not tuned


def this_worker(placement: Placement) -> Worker:
    if not placement.needs_torch:
        return Worker(Cpu(), placement.threads)
    from wordgauss.training.engines.ray.torch_group import member

    return member(placement.threads)


def _send_signs_of_life(post: Callable[[str, Any], object], done: threading.Event) -> None:
    while not done.wait(_SECONDS_BETWEEN_SIGNS):
        post("alive", None)


def _work(config: dict[str, Any]) -> None:
    plan, mailbox, placement = config["plan"], config["mailbox"], config["placement"]
    worker = this_worker(placement)
    node, done = ray.get_runtime_context().get_node_id(), threading.Event()
    try:
        mailbox.put(("started", {"rank": worker.rank, "node": node, "pid": os.getpid()}))
    except ray.exceptions.ActorDiedError:
        return  # the driver gave up, and after an error Ray would hold the room for more tries

    def post(kind: str, content: Any) -> None:
        mailbox.actor.put.remote((kind, content))

    def update(metrics: Metrics) -> bool:
        post("metrics", metrics)
        return plan.is_watched and "ended_epoch" in metrics and config["answers"].get()

    if worker.rank == 0:
        threading.Thread(target=_send_signs_of_life, args=(post, done), daemon=True).start()
    try:
        # The driver checked only the nodes that it saw.
        if placement.use_gpu and (fault := gpu_fault(cast(Any, worker.device).index)):
            raise WordgaussError(f"on the Ray node {ray.util.get_node_ip_address()}, {fault}")
        context = ray.train.get_context()
        has_first = worker.rank == context.get_local_rank()  # Ray numbers them node by node
        check_training(plan, context.get_local_world_size(), worker.device, has_first)
        worker = worker._replace(say=partial(post, "message"))
        run_worker(plan, worker, update, ray.train.report)
    except WordgaussError as error:  # a retry would meet it again, so the driver ends the run
        mailbox.put(("refusal", str(error)))
        raise
    except (OSError, RuntimeError, ray.exceptions.RayError):  # a lost peer or store may come back
        raise
    except Exception:
        mailbox.put(("fault", traceback.format_exc()))
        raise
    finally:
        done.set()


def patience_for(plan: Plan) -> float:
    return max(plan.runtime.wait_seconds, START_SECONDS)


def trainer_for(
    plan: Plan, placement: Placement, mailbox: Any, notes: str, answers: Any = None
) -> DataParallelTrainer:
    """`notes` is a folder for Ray's own. Checkpoints are the workers' business."""
    make: Callable[..., DataParallelTrainer] = DataParallelTrainer
    if placement.needs_torch:
        from wordgauss.training.engines.ray.torch_group import trainer_over

        make = trainer_over(placement.backend)
    # Ray tries for a minute at a time. The driver gives up first; this ends an abandoned run.
    tries = (1 + MAX_FAILURES) * math.ceil(min(patience_for(plan), 1e9) / 60)
    return make(
        _work,
        train_loop_config={
            "plan": plan,
            "mailbox": mailbox,
            "answers": answers,
            "placement": placement,
        },
        scaling_config=ray.train.ScalingConfig(  # type: ignore[call-arg]
            num_workers=placement.workers,
            use_gpu=placement.use_gpu,
            resources_per_worker=placement.bundle,
            label_selector=placement.labels or None,
        ),
        run_config=ray.train.RunConfig(
            name="wordgauss-" + uuid.uuid4().hex[:8],
            storage_path=notes,
            failure_config=ray.train.FailureConfig(MAX_FAILURES, controller_failure_limit=tries),  # type: ignore[call-arg]
        ),
    )


def _in_background(function: Callable[[], Any]) -> Future:
    """Unlike an executor's, this thread does not hold up the exit after Ctrl-C."""
    outcome: Future = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def _letters(
    mailbox: Queue, fitting: Future, placement: Placement, patience: float
) -> Iterator[tuple[str, Any]]:
    """What the workers post, until the run ends. A `get` that times out costs more than asking."""
    is_done, heard = False, time.monotonic()
    while not is_done:
        is_done = bool(wait([fitting], timeout=0.25).done)
        if size := mailbox.size():
            yield from mailbox.get_nowait_batch(size)
            heard = time.monotonic()
        elif not is_done and time.monotonic() - heard > patience:
            raise WordgaussError(
                f"no workers have run for {patience:g} s: {why_not_running(placement)}"
            )


def failure(step: str, trace: str, reporter: Reporter) -> WordgaussError:
    reporter.log(trace)
    cause = trace.strip().splitlines()[-1]
    return WordgaussError(f"{step} failed on Ray: {cause[:300]}; see {reporter.log_path}")


def _follow(
    letters: Iterator[tuple[str, Any]], update: Callable[[Metrics], None], reporter: Reporter
) -> None:
    starts, said = 0, set()
    for kind, content in letters:
        if kind == "refusal":
            raise WordgaussError(content)
        if kind == "fault":
            raise failure("training", content, reporter)
        if kind == "metrics":
            update(content)
        elif kind == "message" and content not in said:
            said.add(content)
            reporter.say(content)
        elif kind == "started":
            reporter.log(f"worker started: {content}")
            starts += content["rank"] == 0
            if content["rank"] == 0 and starts > 1:
                reporter.say("a worker was lost; going on from the last checkpoint")


def run_on_ray(
    plan: Plan, placement: Placement, update: Callable[[Metrics], bool], reporter: Reporter
) -> None:
    if plan.own_energy and plan.own_energy.__module__ in sys.modules:  # workers may not have it
        ray.cloudpickle.register_pickle_by_value(sys.modules[plan.own_energy.__module__])
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    mailbox = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
    answers = (
        Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
        if plan.is_watched
        else None
    )

    def answered(metrics: Metrics) -> None:
        must_stop = update(metrics)
        if answers is not None and "ended_epoch" in metrics:
            answers.put(must_stop)

    # Ray Train's controller runs on this node. On a bucket, it would need rights that we do not.
    with TemporaryDirectory(prefix="wordgauss-", ignore_cleanup_errors=True) as notes:
        try:
            fitting = _in_background(trainer_for(plan, placement, mailbox, notes, answers).fit)
            _follow(_letters(mailbox, fitting, placement, patience_for(plan)), answered, reporter)
        finally:
            mailbox.shutdown(force=True)  # workers that start after we gave up then end at once
            if answers is not None:
                answers.shutdown(force=True)
    if error := fitting.exception():
        raise failure("training", str(error), reporter) from error
