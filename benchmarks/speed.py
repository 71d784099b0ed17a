"""The whole job: beside gensim, on ten times the corpus, and on one long line."""

import gzip
from collections import Counter

import numpy as np
from harness import PREPARE, TRAIN, Bench, command, header, row

import wordgauss

RARE_COUNT = 10  # words seen less often than this get new names in each copy of the corpus


def main_job(bench: Bench) -> None:
    peer = bench.gensim
    whole = peer.vocabulary_seconds + peer.train_seconds
    header(
        "",
        "training, s",
        "gensim's / ours",
        "whole job, s",
        "ours / gensim's",
        "peak GB",
        "mean score",
    )
    row("gensim", peer.train_seconds, "", whole, "", "", bench.score(peer.model))
    scores = []
    for covariance, seed in [("spherical", 0), ("spherical", 1), ("spherical", 2), ("diagonal", 0)]:
        out = bench.fresh("run")
        cost = command(
            "run",
            bench.corpus,
            "--out",
            out,
            *PREPARE,
            *TRAIN,
            "--covariance",
            covariance,
            "--seed",
            seed,
        )
        model = wordgauss.load(out / "model")
        seconds = model.record["train_seconds"]
        scores.append(bench.score(model))
        ratios = peer.train_seconds / seconds, cost.seconds, f"{cost.seconds / whole:.2f}"
        row(f"{covariance}, seed {seed}", seconds, *ratios, cost.peak_gb, scores[-1])
    print(f"\nspherical, mean of three seeds: {np.mean(scores[:3]):.2f}")


def ten_times_the_corpus(bench: Bench) -> None:
    lines, large = [line.split() for line in bench.text.splitlines()], bench.fresh("corpus-x10")
    counts = Counter(word for line in lines for word in line)
    marked = b"\n".join(
        b" ".join([w + b"\0" if counts[w] < RARE_COUNT else w for w in line]) for line in lines
    )
    del lines
    for copy in range(10):
        (large / f"{copy}.txt.gz").write_bytes(
            gzip.compress(marked.replace(b"\0", b"%d" % copy), 1)
        )
    header("corpus", "vocabulary", "whole job, s", "training, s", "peak GB")
    for name, corpus in (("once", bench.corpus), ("ten times", large)):
        out = bench.fresh("run")
        cost = command("run", corpus, "--out", out, *PREPARE, *TRAIN)
        model = wordgauss.load(out / "model")
        row(name, len(model), cost.seconds, model.record["train_seconds"], cost.peak_gb)
    bench.fresh("run")


def one_long_line(bench: Bench) -> None:
    header(f"{len(bench.text) / 1e6:.0f} MB of text", "prepare, s", "peak GB")
    for name, text in (("in lines", bench.text), ("on one line", bench.text.replace(b"\n", b" "))):
        folder = bench.fresh("line")
        (folder / "corpus.txt").write_bytes(text)
        row(name, *command("prepare", folder / "corpus.txt", "--out", folder / "dataset", *PREPARE))
