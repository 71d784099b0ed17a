"""Quality and speed with several workers."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from harness import AS_TRAINED, WORDGAUSS, Bench, command, header, row

import wordgauss
from wordgauss.training.loop import run_worker
from wordgauss.training.plan import Worker

OTHERS = [("word2gauss", "kl"), ("word2gauss", "l2"), ("word2gm", "el"), ("word2gm", "l2")]


def replayed(bench: Bench, count: int, **options: Any) -> wordgauss.Model:
    """The real loop and merges, with threads for workers and a sum for the all-reduce."""
    plan = bench.plan("replay", **options)
    offered: list[Any] = [None] * count

    def add_up() -> None:
        for tensor in offered[1:]:
            offered[0] += tensor
        for tensor in offered[1:]:
            tensor.copy_(offered[0])

    barrier = threading.Barrier(count, add_up)

    def work(rank: int) -> None:
        def all_reduce(tensor: torch.Tensor) -> None:
            offered[rank] = tensor
            barrier.wait()

        run_worker(
            plan, Worker(torch.device("cpu"), 1, rank, count, all_reduce), lambda metrics: None
        )

    torch.set_num_threads(1)
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(work, range(count)))
    return wordgauss.load(plan.out)


def losses(bench: Bench) -> None:
    """Needs no word lists, so it checks the merge on a corpus in any language."""
    header("model", "last epoch's loss on 8 workers", "on one", "difference")
    for model, energy in [("word2gauss", "el"), *OTHERS]:
        options = {"model": model, "energy": energy, "epochs": 5}
        runs = replayed(bench, 8, **options), bench.trained(threads=1, **options)
        eight, one = (run.record["losses"][-1] for run in runs)
        row(f"{model} {energy}", f"{eight:.4f}", f"{one:.4f}", f"{eight / one - 1:+.1%}")


def quality(bench: Bench) -> None:
    header("model", "workers", "mean score", "on one worker")
    alone = float(np.mean([bench.score(bench.trained(seed=seed)) for seed in range(3)]))
    two = np.mean([bench.score(bench.trained(2, 1, seed=seed)) for seed in range(3)])
    row("el, three seeds", 2, f"{two:.2f}", f"{alone:.2f}")
    row("el", 8, bench.score(bench.trained(8, 1)), alone)
    row("el", "32, replayed", bench.score(replayed(bench, 32)), alone)
    for model, energy in OTHERS:
        on_eight, on_one = (bench.trained(*on, model=model, energy=energy) for on in ((8, 1), ()))
        row(f"{model} {energy}", 8, bench.score(on_eight), bench.score(on_one))


def speed(bench: Bench, epochs: int = 20, runs: int = 3) -> None:
    """The lone worker is held to one core, or it would decode on the other."""

    def seconds(seed: int, *shape: Any, program: Sequence[str] = WORDGAUSS) -> float:
        out, options = bench.fresh("a"), (*AS_TRAINED, "--epochs", epochs, "--seed", seed)
        options += "--threads", 1, "--device", "cpu"
        command("train", bench.dataset, "--out", out, *shape, *options, program=program)
        return wordgauss.load(out).record["train_seconds"]

    held = "taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *WORDGAUSS
    times = [(seconds(n, program=held), seconds(n, "--workers", 2)) for n in range(runs)]
    one, two = np.median(times, axis=0)
    header("epochs", "one worker on one core, s", "two Ray workers, s", "gain", "each run's")
    row(epochs, one, two, f"{one / two:.2f}", " ".join(f"{a / b:.2f}" for a, b in times))
