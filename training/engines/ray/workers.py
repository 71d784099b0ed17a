"""Run the workers with Ray Train."""

import math
import os
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import ray
import ray.train
import ray.train.torch
import torch
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from wordgauss.errors import WordgaussError
from wordgauss.system.progress import Reporter
from wordgauss.training.capacity import check_memory
from wordgauss.training.devices import gpu_fault
from wordgauss.training.engines.ray.gloo import NodeNetworkConfig
from wordgauss.training.engines.ray.nodes import check_nodes, find_room, why_not_running
from wordgauss.training.engines.ray.placement import Placement
from wordgauss.training.loop import Metrics, run_worker
from wordgauss.training.plan import Plan, Worker

MAX_FAILURES = 10
START_SECONDS = 300  # for workers to start or be replaced, unless --wait-seconds is longer
_SECONDS_BETWEEN_SIGNS = 2


def this_worker(threads: int) -> Worker:
    context = ray.train.get_context()
    worker = Worker(ray.train.torch.get_device(), threads, context.get_world_rank())
    if context.get_world_size() == 1:
        return worker
    return worker._replace(peers=context.get_world_size(), all_reduce=torch.distributed.all_reduce)


def _send_signs_of_life(post: Callable[[str, Any], object], done: threading.Event) -> None:
    while not done.wait(_SECONDS_BETWEEN_SIGNS):
        post("alive", None)


def _work(config: dict[str, Any]) -> None:
    plan, mailbox, worker = config["plan"], config["mailbox"], this_worker(config["threads"])
    torch.set_num_threads(worker.threads)
    node, done = ray.get_runtime_context().get_node_id(), threading.Event()
    mailbox.put(("started", {"rank": worker.rank, "node": node, "pid": os.getpid()}))

    def post(kind: str, content: Any) -> None:
        mailbox.actor.put.remote((kind, content))

    if worker.rank == 0:
        threading.Thread(target=_send_signs_of_life, args=(post, done), daemon=True).start()
    try:
        if config["use_gpu"] and (
            fault := gpu_fault(ray.train.torch.get_device().index)
        ):  # on a later node
            raise WordgaussError(f"on the Ray node {ray.util.get_node_ip_address()}, {fault}")
        check_memory(plan, ray.train.get_context().get_local_world_size(), worker.device)
        worker = worker._replace(say=partial(post, "message"))
        run_worker(plan, worker, partial(post, "metrics"), ray.train.report)
    except WordgaussError as error:  # a retry would meet it again, so the driver ends the run
        mailbox.put(("refusal", str(error)))
        raise
    finally:
        done.set()


def _patience(plan: Plan) -> float:
    return max(plan.runtime.wait_seconds, START_SECONDS)


def trainer_for(
    plan: Plan, placement: Placement, mailbox: Any, notes: str
) -> ray.train.torch.TorchTrainer:
    """`notes` is a folder for Ray's own. Checkpoints are the workers' business."""
    config = {"threads": placement.threads, "use_gpu": placement.use_gpu}
    # Ray tries for a minute at a time. The driver gives up first; this ends an abandoned run.
    tries = (1 + MAX_FAILURES) * math.ceil(min(_patience(plan), 1e9) / 60)
    return ray.train.torch.TorchTrainer(
        _work,
        train_loop_config={"plan": plan, "mailbox": mailbox, **config},
        scaling_config=ray.train.ScalingConfig(  # type: ignore[call-arg]
            num_workers=placement.workers,
            use_gpu=placement.use_gpu,
            resources_per_worker=placement.bundle,
            label_selector=placement.labels or None,
        ),
        torch_config=NodeNetworkConfig(backend=placement.backend),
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


def _follow(
    letters: Iterator[tuple[str, Any]], update: Callable[[Metrics], None], reporter: Reporter
) -> None:
    starts, said = 0, set()
    for kind, content in letters:
        if kind == "refusal":
            raise WordgaussError(content)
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


def run_on_ray(plan: Plan, update: Callable[[Metrics], None], reporter: Reporter) -> None:
    placement = find_room(plan.runtime, reporter.say)
    check_nodes(plan)
    if plan.own_energy and plan.own_energy.__module__ in sys.modules:  # workers may not have it
        ray.cloudpickle.register_pickle_by_value(sys.modules[plan.own_energy.__module__])
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    mailbox = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
    # Ray Train's controller runs on this node. On a bucket, it would need rights that we do not.
    with TemporaryDirectory(prefix="wordgauss-", ignore_cleanup_errors=True) as notes:
        try:
            fitting = _in_background(trainer_for(plan, placement, mailbox, notes).fit)
            _follow(_letters(mailbox, fitting, placement, _patience(plan)), update, reporter)
        finally:
            mailbox.shutdown(force=True)  # workers that start after we gave up then fail at once
    if error := fitting.exception():
        reporter.log(error)
        cause = str(error).strip().splitlines()[-1]
        raise WordgaussError(
            f"training failed on Ray: {cause[:300]}; see {reporter.log_path}"
        ) from error
