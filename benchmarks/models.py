"""Every model's quality and speed with its defaults."""

from harness import Bench, header, row

import wordgauss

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
