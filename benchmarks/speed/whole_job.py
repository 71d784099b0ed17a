"""`wordgauss run` beside gensim: at the usual sizes on both engines, and on the demo's small text.

Everything takes turns in each round, so that a slow spell of the machine falls on all.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from harness import (
    ANALOGY_WORDS,
    AS_TRAINED,
    ON_CPUS,
    PREPARE,
    WORDGAUSS,
    Bench,
    command,
    header,
    ratios,
    row,
)

import wordgauss
from wordgauss.cli.demo import write_corpus
from wordgauss.storage.locations import Location
from wordgauss.system.environment import variables
from wordgauss.text.tokenizers import words_of

EPOCHS = 5
SMALL_EPOCHS = 30
JOBS = {  # each has its flags and its engine
    "word2gauss, 50 dimensions, in process": (("--dim", 50), "local"),
    "word2gauss, 300 dimensions, in process": (("--dim", 300), "local"),
    "word2gm, 50 dimensions, in process": (("--dim", 50, "--model", "word2gm"), "local"),
    "word2gauss, 50 dimensions, through Spark and Ray": (("--dim", 50), "ray"),
}
PEERS: dict[str, dict[str, Any]] = {
    "gensim's skip-gram, 50 dimensions": {"skip_gram": True, "dim": 50},
    "gensim's CBOW, 50 dimensions": {"skip_gram": False, "dim": 50},
    "gensim's skip-gram, 300 dimensions": {"skip_gram": True, "dim": 300},
    "gensim's CBOW, 300 dimensions": {"skip_gram": False, "dim": 300},
}


class Figures(NamedTuple):
    """Of one run. What was not measured is NaN."""

    train_seconds: float
    seconds: float
    peak_gb: float = np.nan
    score: float = np.nan
    analogies: float = np.nan
    prepare_seconds: float = np.nan
    finishing_seconds: float = np.nan
    cpu_seconds: float = np.nan


def _scored(bench: Bench, figures: Figures, model: wordgauss.Model) -> Figures:
    frequent = wordgauss.Model(model.to_arrow().slice(0, ANALOGY_WORDS))
    analogies = wordgauss.evaluate(frequent, bench.analogies)["accuracy"]
    return figures._replace(score=bench.score(model), analogies=analogies)


def _summary(runs: list[Figures]) -> Figures:
    """The medians of the costs, and the means of the scores."""
    medians = Figures(*np.median(runs, axis=0))
    means = Figures(*np.mean(runs, axis=0))
    return medians._replace(score=means.score, analogies=means.analogies)


def _job(bench: Bench, corpus: Path, program: Sequence[str], *flags: Any) -> Figures:
    out = bench.fresh("run")
    cost = command("run", corpus, "--out", out, *PREPARE, *ON_CPUS, *flags, program=program)
    model = wordgauss.load(out)
    stages = list(cost.stage_seconds.values())
    training = next(n for n, name in enumerate(cost.stage_seconds) if name.startswith("training"))
    figures = Figures(
        train_seconds=model.record["train_seconds"],
        seconds=cost.seconds,
        peak_gb=cost.peak_gb,
        prepare_seconds=sum(stages[:training]),
        finishing_seconds=sum(stages[training + 1 :]),
        cpu_seconds=cost.cpu_seconds,
    )
    return _scored(bench, figures, model)


def _peer(bench: Bench, options: dict[str, Any]) -> Figures:
    """gensim's epochs all take the same time, so one may be timed for all. That gives no scores."""
    peer = bench.word2vec(bench.text, epochs=bench.peer_epochs, **options)
    training = peer.train_seconds * EPOCHS / bench.peer_epochs
    figures = Figures(training, peer.vocabulary_seconds + training)
    return _scored(bench, figures, peer.model) if bench.peer_epochs == EPOCHS else figures


def compile_kernels(bench: Bench, *flags: Any) -> None:
    """So that no timed run does. A kernel's layout follows the size of its table."""
    for program in bench.releases.values():
        options = ("--out", bench.fresh("run"), "--epochs", 1, *ON_CPUS, *AS_TRAINED, *flags)
        command("train", bench.dataset, *options, program=program)


def _print_table(runs: dict[tuple[str, str], list[Figures]]) -> None:
    """`runs` are by job and release. A peer has no release."""

    def costs(figures: Figures) -> tuple[float, ...]:
        steps = figures.prepare_seconds, figures.train_seconds, figures.finishing_seconds
        return *steps, figures.seconds, figures.cpu_seconds, figures.peak_gb

    seconds = "prepare, s", "training, s", "finishing, s", "whole job, s", "CPU s"
    header("", "", *seconds, "peak GB", "the whole job's range", "mean score", "analogies")
    for (name, release), own in runs.items():
        summary = _summary(own)
        times = [run.seconds for run in own]
        spread = f"{min(times):.0f} to {max(times):.0f}"
        *all_seconds, peak_gb = costs(summary)
        row(name, release, *all_seconds, f"{peak_gb:.2f}", spread, summary.score, summary.analogies)
        if release == "baseline":
            ours = _summary(runs[name, "ours"])
            row(name, "ours / baseline", *ratios(costs(ours), costs(summary)), "", "", "")


def beside_gensim(bench: Bench) -> None:
    jobs = {name: flags for name, flags in JOBS.items() if re.search(bench.only, name)}
    peers = {name: options for name, options in PEERS.items() if re.search(bench.only, name)}
    for flags in {flags for flags, _ in jobs.values()}:
        compile_kernels(bench, *flags)
    runs: dict[tuple[str, str], list[Figures]] = defaultdict(list)

    def keep(name: str, release: str, figures: Figures) -> None:
        runs[name, release].append(figures)
        print("measured", name, release, figures, file=sys.stderr, flush=True)

    for seed in range(bench.rounds):
        for name, (flags, engine) in jobs.items():
            for release, program in bench.releases.items():
                options = ("--epochs", EPOCHS, "--seed", seed, "--engine", engine, *flags)
                keep(name, release, _job(bench, bench.corpus, program, *options))
        for name, settings in peers.items():
            keep(name, "", _peer(bench, settings))
    _print_table(runs)


def small_job(bench: Bench) -> None:
    """The demo's text, which gensim is given already tokenized."""
    corpus = Path(write_corpus(Location.of(bench.fresh("demo"))).path)
    lines = [words_of(line, "unicode") for line in corpus.read_text("utf-8").splitlines()]
    tokenized = "\n".join(" ".join(line) for line in lines)
    peer = bench.word2vec(tokenized.encode(), epochs=SMALL_EPOCHS)
    peer_seconds = peer.vocabulary_seconds + peer.train_seconds

    ways: dict[str, tuple[Sequence[str], tuple]] = {  # each has a program and its flags
        "the default": (WORDGAUSS, ()),
        "--no-subwords": (WORDGAUSS, ("--no-subwords",)),
    }
    if bench.baseline:
        ways["baseline"] = (bench.baseline, ())
    size = ("--dim", 50, "--epochs", SMALL_EPOCHS)
    runs: dict[str, list[Figures]] = defaultdict(list)
    with variables({"WORDGAUSS_CACHE": str(bench.fresh("kernels"))}):
        runs["first run, which compiles"].append(_job(bench, corpus, WORDGAUSS, *size, "--seed", 0))
        for seed in range(bench.rounds):
            for name, (program, flags) in ways.items():
                runs[name].append(_job(bench, corpus, program, *size, *flags, "--seed", seed))

    header(
        "",
        "training, s",
        "gensim's / ours",
        "whole job, s",
        "ours / gensim's",
        "peak GB",
        "mean score",
    )
    row("gensim", peer.train_seconds, "", peer_seconds, "", "", bench.score(peer.model))
    for name, own in runs.items():
        training, seconds, peak_gb, score, *_ = _summary(own)
        speedup = peer.train_seconds / training
        row(name, training, speedup, seconds, f"{seconds / peer_seconds:.2f}", peak_gb, score)
