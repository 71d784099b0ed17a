"""Every model's quality and speed with its defaults."""

import zlib
from typing import Any

from harness import Bench, command, header, row

import wordgauss
from wordgauss.evaluation import evaluate_list, read_list
from wordgauss.training.compare.findings import mixture_use

MODELS = [
    *(
        ("word2gauss", energy, shape)
        for energy in ("el", "kl", "l2")
        for shape in ("spherical", "diagonal")
    ),
    ("elliptical", "w2", "diagonal"),
    ("word2gm", "el", "spherical"),
    ("word2gm", "l2", "spherical"),
    ("lsa", None, None),
    ("nnlm", None, None),
]
AMBIGUOUS = ("rock", "bank", "star", "bass", "cell", "plant")


def report(bench: Bench, name: str, model: wordgauss.Model, seconds: float) -> None:
    [scws], [baroni] = bench.figures(model, "context"), bench.figures(model, "entailment")
    speed = bench.gensim.train_seconds / seconds
    row(name, bench.score(model), scws["spearman"], baroni["average_precision"], seconds, speed)


def report_header() -> None:
    header("model", "mean score", "SCWS", "Baroni AP", "training, s", "gensim's time / ours")


def every_model(bench: Bench) -> None:
    report_header()
    report(bench, "gensim skip-gram", bench.gensim.model, bench.gensim.train_seconds)
    for kind, energy, covariance in MODELS:
        model = bench.trained(model=kind, energy=energy, covariance=covariance, dim=50)
        name = " ".join(filter(None, (kind, energy, covariance)))
        report(bench, name, model, model.record["train_seconds"])


def senses(bench: Bench) -> None:
    models = {"word2gauss el": bench.trained()} | {
        f"word2gm {energy}, K = {k}": bench.trained(model="word2gm", energy=energy, components=k)
        for energy, k in (("el", 2), ("el", 3), ("l2", 2))
    }
    header("model", "mean score", "SCWS", "SCWS in context", "collapsed, %", "unused, %")
    mixtures = {name: m for name, m in models.items() if m.distributions.components > 1}
    for name, model in models.items():
        [scws] = bench.figures(model, "context")
        use = mixture_use(model) if name in mixtures else {}
        scores = bench.score(model), scws["spearman"], scws["spearman_in_context"]
        row(name, *scores, use.get("collapsed", ""), use.get("unused", ""))
    print()
    header("word", *mixtures)
    for word in AMBIGUOUS:
        row(word, *(_components(model, word) for model in mixtures.values()))


def _components(model: wordgauss.Model, word: str) -> str:
    return "<br>".join(
        ", ".join(neighbor for neighbor, _ in sense.neighbors) for sense in model.senses(word, 4)
    )


def dimensions(bench: Bench) -> None:
    header("dimensions", "el score", "el, s", "l2 score", "l2, s")
    for dim in (10, 100, 300):
        pair = [bench.trained(dim=dim, energy=energy) for energy in ("el", "l2")]
        row(
            dim,
            *(
                figure
                for model in pair
                for figure in (bench.score(model), model.record["train_seconds"])
            ),
        )


def entailment_preset(bench: Bench) -> None:
    """The preset was tuned on the pairs whose first word has an even CRC-32, and on no others."""
    out = bench.fresh("entailment")
    command("run", bench.corpus, "--out", out, "--preset", "entailment", "--engine", "local")
    model, whole = (
        wordgauss.load(out / "model"),
        read_list(next((bench.lists / "entailment").glob("*.tsv"))),
    )
    header("pairs", "average precision", "best F1", "direction", "direction by frequency")
    for name, remainders in (("tuning half", {0}), ("held-out half", {1}), ("all", {0, 1})):
        kept = [
            i
            for i, (first, _) in enumerate(whole.words)
            if zlib.crc32(first.lower().encode()) % 2 in remainders
        ]
        part = whole._replace(
            words=[whole.words[i] for i in kept], gold=[whole.gold[i] for i in kept]
        )
        figures: dict[str, Any] = evaluate_list(model, part)
        row(
            name,
            *map(
                figures.get, ("average_precision", "best_f1", "direction", "direction_by_frequency")
            ),
        )
    print(f"\nmean score {bench.score(model):.1f}")
