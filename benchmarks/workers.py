"""Quality and speed with several workers."""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from harness import AS_TRAINED, Bench, command, header, row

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


def speed(bench: Bench, epochs: int = 5, runs: int = 3) -> None:
    """Two one-worker runs side by side never merge, so they show what the cores allow."""

    def seconds(workers: int, epochs: int, seed: int, engine: str = "ray", name: str = "a") -> Any:
        out = bench.fresh(name)
        shape = "--workers", workers, "--threads", 1, "--engine", engine, "--device", "cpu"
        options = *shape, *AS_TRAINED, "--epochs", epochs, "--seed", seed
        command("train", bench.dataset, "--out", out, *options)
        return wordgauss.load(out).record["train_seconds"]

    def side_by_side(epochs: int, seed: int) -> Any:
        with ThreadPoolExecutor(2) as pool:
            return max(pool.map(lambda name: seconds(1, epochs, seed, "local", name), "ab"))

    header("epochs", "runs", "one worker, s", "two workers, s", "ratio", "ratio with no merging")
    times = [
        (seconds(1, epochs, seed), seconds(2, epochs, seed), side_by_side(epochs, seed))
        for seed in range(runs)
    ]
    one, two, apart = np.median(times, axis=0)
    row(epochs, runs, one, two, f"{one / two:.2f}", f"{2 * one / apart:.2f}")
