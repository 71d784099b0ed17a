"""The whole job at the usual sizes and on both engines, beside gensim's skip-gram and CBOW.

Everything takes turns in each of three rounds, so that a slow spell of the machine falls on all.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from harness import AS_TRAINED, ON_CPUS, PREPARE, WORDGAUSS, Bench, command, header, row

import wordgauss

ROUNDS, EPOCHS, ANALOGY_WORDS = 3, 5, 30_000
JOBS = {
    "50 dimensions": ("--dim", 50),
    "300 dimensions": ("--dim", 300),
    "word2gm, 50 dimensions": ("--dim", 50, "--model", "word2gm"),
    "50 dimensions, through Spark and Ray": ("--dim", 50, "--engine", "ray"),
}
PEERS = {
    "gensim's skip-gram, 50 dimensions": (1, 50),
    "gensim's CBOW, 50 dimensions": (0, 50),
    "gensim's skip-gram, 300 dimensions": (1, 300),
    "gensim's CBOW, 300 dimensions": (0, 300),
}


def _scores(bench: Bench, model: wordgauss.Model) -> list[float]:
    common = wordgauss.Model(model.to_arrow().slice(0, ANALOGY_WORDS))
    analogies = wordgauss.evaluate(common, min((bench.lists / "analogy").glob("*.txt")))
    return [bench.score(model), analogies["accuracy"]]


def _job(bench: Bench, program: Sequence[str], flags: tuple, seed: int) -> list[float]:
    out, options = bench.fresh("run"), (*PREPARE, *ON_CPUS, "--epochs", EPOCHS, "--seed", seed)
    cost = command("run", bench.corpus, "--out", out, *options, *flags, program=program)
    model = wordgauss.load(out)
    return [model.record["train_seconds"], *cost, *_scores(bench, model)]


def _peer(bench: Bench, sg: int, dim: int, is_whole: bool) -> list[float]:
    """Its epochs all take the same time, so one may be timed for all. That gives no scores."""
    epochs = EPOCHS if is_whole else 1
    counting, training, model = bench.skip_gram(bench.text, dim, epochs, sg)
    scores, training = (
        _scores(bench, model) if is_whole else [np.nan] * 2,
        training * EPOCHS / epochs,
    )
    return [training, counting + training, np.nan, *scores]


def _compile_kernels(bench: Bench, programs: dict[str, Sequence[str]]) -> None:
    """A kernel is compiled for a table's layout, which follows its size."""
    for program in programs.values():
        for flags in list(JOBS.values())[:3]:
            out = "--out", bench.fresh("run"), "--epochs", 1, *AS_TRAINED
            command("train", bench.dataset, *out, *flags, program=program)


def beside_gensim(bench: Bench) -> None:
    programs = {"": WORDGAUSS} | ({"baseline, ": bench.baseline} if bench.baseline else {})
    _compile_kernels(bench, programs)
    runs = defaultdict[str, list[Any]](list)

    def keep(name: str, figures: list[float]) -> None:
        runs[name].append(figures)
        print("measured", name, np.round(figures, 2), file=sys.stderr, flush=True)

    for seed in range(ROUNDS):
        for name, flags in JOBS.items():
            for release, program in programs.items():
                keep(release + name, _job(bench, program, flags, seed))
        for name, (sg, dim) in PEERS.items():
            keep(name, _peer(bench, sg, dim, is_whole=seed == 0 and dim == 50))
    header("", "training, s", "whole job, s", "its range", "peak GB", "mean score", "analogies")
    for name, own in runs.items():
        (training, whole, peak), times = np.median(own, 0)[:3], np.array(own)[:, 1]
        scores = np.nanmean(np.array(own)[:, 3:], 0)
        row(name, training, whole, f"{times.min():.0f} to {times.max():.0f}", peak, *scores)
