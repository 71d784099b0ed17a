"""Run the workers with Ray Train."""

import os
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import ray
import ray.train
import ray.train.torch
import torch
from ray.util.queue import Queue
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from wordgauss.errors import WordgaussError
from wordgauss.progress import Reporter
from wordgauss.training.capacity import check_memory
from wordgauss.training.checkpoint import CHECKPOINTS
from wordgauss.training.loop import Metrics, run_worker
from wordgauss.training.placement import Placement, place
from wordgauss.training.plan import Plan, Worker

MAX_FAILURES = 10


def this_worker(threads: int) -> Worker:
    context = ray.train.get_context()
    worker = Worker(ray.train.torch.get_device(), threads, context.get_world_rank())
    if context.get_world_size() == 1:
        return worker
    return worker._replace(peers=context.get_world_size(), all_reduce=torch.distributed.all_reduce)


def _work(config: dict[str, Any]) -> None:
    plan, mailbox, worker = config["plan"], config["mailbox"], this_worker(config["threads"])
    torch.set_num_threads(worker.threads)
    node = ray.get_runtime_context().get_node_id()
    mailbox.put(("started", {"rank": worker.rank, "node": node, "pid": os.getpid()}))
    try:
        check_memory(plan, ray.train.get_context().get_local_world_size(), worker.device)
        run_worker(
            plan,
            worker,
            lambda metrics: mailbox.actor.put.remote(("metrics", metrics)),
            ray.train.report,
        )
    except WordgaussError as error:  # a retry would meet it again, so the driver ends the run
        mailbox.put(("refusal", str(error)))
        raise


def _nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _placement(plan: Plan, reporter: Reporter) -> Placement:
    """Ray would wait for ever for workers that do not fit."""
    runtime, has_asked = plan.runtime, False
    deadline = time.monotonic() + runtime.wait_seconds
    while True:
        try:
            return place(runtime, [node["Resources"] for node in _nodes()])
        except WordgaussError:
            if time.monotonic() >= deadline:
                raise
        if not has_asked:
            reporter.say(f"waiting up to {runtime.wait_seconds:g} s for more nodes")
            bundle = {"CPU": runtime.threads or 1, "GPU": int(runtime.device == "cuda")}
            demand = ray.util.placement_group([bundle] * runtime.workers)  # autoscalers act on it
            with suppress(ray.exceptions.GetTimeoutError):
                ray.get(demand.ready(), timeout=runtime.wait_seconds)
            ray.util.remove_placement_group(demand)
            has_asked = True
        time.sleep(0.5)


def _check_nodes_share_files(plan: Plan) -> None:
    nodes, token = _nodes(), plan.out / CHECKPOINTS / f"seen-{uuid.uuid4().hex}"
    paths = [folder.path for folder in (token, plan.dataset.folder) if folder.is_local]
    if len(nodes) == 1 or not paths:
        return
    token.write_json(None)
    unseen = ray.remote(num_cpus=0)(lambda: [path for path in paths if not os.path.exists(path)])
    try:
        for node in nodes:
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            if missing := ray.get(unseen.options(scheduling_strategy=there).remote()):
                folder = plan.out if missing[0] == token.path else plan.dataset.folder
                raise WordgaussError(
                    f"the Ray node {node['NodeManagerAddress']} cannot see {folder}; "
                    "use a shared volume, or a URI such as s3://"
                )
    finally:
        token.delete()


def trainer_for(plan: Plan, placement: Placement, mailbox: Any) -> ray.train.torch.TorchTrainer:
    resources = {"CPU": placement.threads} | ({"GPU": 1} if placement.use_gpu else {})
    storage = plan.out / CHECKPOINTS  # Ray's own notes; the checkpoints are the workers' business
    return ray.train.torch.TorchTrainer(
        _work,
        train_loop_config={"plan": plan, "threads": placement.threads, "mailbox": mailbox},
        scaling_config=ray.train.ScalingConfig(
            num_workers=placement.workers, use_gpu=placement.use_gpu, resources_per_worker=resources
        ),
        torch_config=ray.train.torch.TorchConfig(backend=placement.backend),
        run_config=ray.train.RunConfig(
            name=f"wordgauss-{uuid.uuid4().hex[:8]}",
            storage_path=storage.path if storage.is_local else str(storage),
            failure_config=ray.train.FailureConfig(max_failures=MAX_FAILURES),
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


def _letters(mailbox: Queue, fitting: Future) -> Iterator[tuple[str, Any]]:
    """What the workers post, until the run ends. A `get` that times out costs more than asking."""
    is_done = False
    while not is_done:
        is_done = bool(wait([fitting], timeout=0.25).done)
        if size := mailbox.size():
            yield from mailbox.get_nowait_batch(size)


def run_on_ray(plan: Plan, update: Callable[[Metrics], None], reporter: Reporter, log: str) -> None:
    placement = _placement(plan, reporter)
    _check_nodes_share_files(plan)
    if plan.own_energy and plan.own_energy.__module__ in sys.modules:  # workers may not have it
        ray.cloudpickle.register_pickle_by_value(sys.modules[plan.own_energy.__module__])
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    mailbox = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})
    fitting, starts = _in_background(trainer_for(plan, placement, mailbox).fit), 0
    for kind, content in _letters(mailbox, fitting):
        if kind == "refusal":
            raise WordgaussError(content)
        if kind == "metrics":
            update(content)
        else:
            print("worker started:", content, flush=True)
            starts += content["rank"] == 0
            if content["rank"] == 0 and starts > 1:
                reporter.say("a worker was lost; going on from the last checkpoint")
    if error := fitting.exception():
        print(error, file=sys.__stderr__, flush=True)
        cause = str(error).strip().splitlines()[-1]
        raise WordgaussError(f"training failed on Ray: {cause[:300]}; see {log}") from error
