"""NNLM: perplexity on 10,000 words, and embeddings of the whole vocabulary."""

from harness import THREADS, Bench, command, header, row

import wordgauss


def perplexity(bench: Bench) -> None:
    if bench.heldout is None:
        raise SystemExit("the nnlm suite needs --heldout")
    out = bench.fresh("nnlm")
    options = "--model", "nnlm", "--max-vocab", 10_000, "--threads", THREADS, "--device", "cpu"
    cost = command("run", bench.corpus, "--out", out, *options)
    model = wordgauss.load(out / "model")
    figures = wordgauss.evaluate(model, bench.heldout, task="perplexity")
    header("predictions", "perplexity", "training, s", "whole job, s")
    row(figures["predictions"], figures["perplexity"], model.record["train_seconds"], cost.seconds)
