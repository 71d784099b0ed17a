"""A comparison's results as one HTML page that loads nothing else."""

import base64
import io
import re
from collections.abc import Callable
from html import escape

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from wordgauss.plots.page import asset
from wordgauss.training.compare import findings
from wordgauss.training.compare.markdown import coverage, figures_of, scores_by_variant, table_rows
from wordgauss.training.compare.verdict import LEVEL, Results, lead_column, seeds_of, verdict

_STYLE = """
body { max-width: 70rem; padding-block: 1rem }
h2 { margin-top: 1.6rem; font-size: 1.2rem }
p, li, figure, .table { margin-top: .5rem }
figure { max-width: 42rem }
.key li { margin: 0 }
.table { overflow-x: auto }
table { border-collapse: collapse; font-size: .85rem }
td, th { padding: .3em .6em; border-bottom: 1px solid var(--rule); text-align: right }
td { white-space: nowrap }
tr > :first-child { text-align: left }
.frame { overflow: hidden }
img { display: block; width: 100%; transform-origin: 0 0 }
"""
_SCRIPT = """
for (const frame of document.querySelectorAll(".frame")) zoomable(frame, ({x, y, scale}) => {
  frame.querySelector("img").style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
});
"""
_INKS = {"light": "#1d2329", "dark": "#e8eaed"}
_MEANINGS = {
    "similarity": "A similarity list's score is how well the model ranks pairs of words as people "
    "did: Spearman's correlation times 100, where 0 is chance and 100 is perfect.",
    "context": "A list with sentences is scored as a similarity list, with and without them.",
    "analogy": "An analogy list's score is the percentage of right answers. Chance is near 0.",
    "entailment": "AP is how well the model finds pairs in which one word is a kind of the other: "
    "average precision in percent, where chance is the share of such pairs. Direction is how "
    "often it tells which is the broader, where 50 is chance.",
}


def _colour(results: Results, name: str) -> str:
    return to_hex(f"C{list(results['variants']).index(name) % 10}")


def _spread(axes: Axes, results: Results) -> None:
    column = lead_column(results)
    for name, figures in scores_by_variant(results).items():
        values = figures.get(column, [])
        axes.plot(values, [name] * len(values), "o", color=_colour(results, name))
    axes.set_xlabel(column)
    axes.margins(0.1)
    axes.invert_yaxis()


def _time_to_quality(axes: Axes, results: Results) -> None:
    column, seed = lead_column(results), results["runs"][0]["seed"]
    for name in results["variants"]:
        runs = [run for run in results["runs"] if (run["variant"], run["seed"]) == (name, seed)]
        runs.sort(key=lambda run: run["epochs"])
        points = [(run["train_seconds"], figures_of(run).get(column, np.nan)) for run in runs]
        colour = _colour(results, name)
        axes.plot(*zip(*points, strict=True), "o-", label=name, color=colour, markersize=12)
        for run, point in zip(runs, points, strict=True):
            axes.annotate(run["epochs"] or "", point, ha="center", va="center", color="w", size=7)
    axes.margins(0.08)
    axes.set(xlabel="seconds of training", ylabel=column, xlim=(0, None))


def _breadth(axes: Axes, results: Results) -> None:
    for name, facts in results["variants"].items():
        if breadth := facts.get("breadth"):
            low, middle, high = np.transpose(breadth["quartiles"])
            colour, rho = _colour(results, name), breadth["correlation"]
            axes.plot(breadth["counts"], middle, color=colour, label=f"{name} (ρ {rho or 0:+.2f})")
            axes.fill_between(breadth["counts"], low, high, color=colour, alpha=0.15)
    axes.set(
        xlabel="times that a word was seen", ylabel="variance / starting variance", xscale="log"
    )


def _agreement(axes: Axes, results: Results) -> None:
    names, shares = list(results["variants"]), np.array(results["agreement"], float)
    axes.imshow(np.nan_to_num(shares), cmap="Blues", vmin=0, vmax=150)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(np.isfinite(shares)):
        axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center", color="k")


def _mixtures(axes: Axes, results: Results) -> None:
    for name, facts in results["variants"].items():
        if use := facts.get("mixture"):
            label = f"{name}: {use['collapsed']:.0f}% collapsed, {use['unused']:.0f}% unused"
            edges = np.linspace(-1, 1, len(use["cosine_histogram"]) + 1)
            axes.stairs(use["cosine_histogram"], edges, label=label, color=_colour(results, name))
    axes.set(xlabel="cosine between a word's closest components", ylabel="words")


_SECTIONS = [
    ("Scores", "Each point is the model of one seed.", _spread, None),
    (
        "Time to quality",
        "Each point is a whole run, and its number is the epochs: the passes over the text. "
        "Higher and further left is better.",
        _time_to_quality,
        None,
    ),
    (
        "Variance against frequency",
        "A word's variance is how wide its distribution is. Lines are medians and bands quartiles; "
        "ρ is the rank correlation of variance with count.",
        _breadth,
        "breadth",
    ),
    (
        "Agreement of neighbour lists",
        f"The percentage of {findings.NEIGHBORS} cosine neighbours that two models share, for "
        "frequent words; darker is more. {diagonal}",
        _agreement,
        None,
    ),
    (
        "Use of mixture components",
        f"A mixture gives a word several components, which are meant to be its senses. Of the "
        f"{findings.FREQUENT_WORDS:,} most frequent words, collapsed ones have two that are nearly "
        f"the same (a cosine above {findings.COLLAPSED_COSINE}). Unused ones have one with a "
        f"weight below {findings.UNUSED_WEIGHT}.",
        _mixtures,
        "mixture",
    ),
]


def _chart(draw: Callable[[Axes, Results], None], results: Results, ink: str) -> tuple[str, str]:
    """The address of an SVG that is small enough for a phone, and the key to its colours."""
    inked = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")
    style: dict = dict.fromkeys(inked, ink) | {"text.parse_math": False, "svg.hashsalt": ""}
    with rc_context(style):
        axes, image = Figure(figsize=(4.6, 3.2), layout="tight").subplots(), io.BytesIO()
        draw(axes, results)
        if axes.get_xscale() == "log":
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.xaxis.set_minor_formatter("{x:g}" if np.ptp(np.log10(axes.get_xlim())) < 1 else "")
        axes.figure.figure.savefig(image, format="svg", transparent=True, metadata={"Date": None})
    key = (
        f'<li style="--tone: {_colour(results, re.split("[ :]", label)[0])}"><i></i>{escape(label)}'
        for label in axes.get_legend_handles_labels()[1]
    )
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}", "".join(key)


def _figure(draw: Callable[[Axes, Results], None], results: Results, title: str) -> str:
    (light, key), (dark, _) = (_chart(draw, results, ink) for ink in _INKS.values())
    caption = f'<figcaption><ul class="key">{key}</ul></figcaption>' * bool(key)
    return (
        f'<figure><div class="frame"><picture><source media="(prefers-color-scheme: dark)" '
        f'srcset="{dark}"><img alt="{title}" src="{light}"></picture></div>{caption}</figure>'
    )


def _notes(results: Results, has_seeds: bool) -> list[str]:
    tasks = dict.fromkeys(scores["task"] for scores in results["runs"][0]["scores"].values())
    spread = (
        "A cell is the mean ± the standard deviation over the seeds. The noise in a gap is half "
        f"its {LEVEL:.0%} confidence interval, by Student's t."
    )
    return [
        "A setting is named by its model, the energy that it trains by, and its covariance.",
        *(_MEANINGS[task] for task in tasks),
        "Higher scores are better. Seconds are those of training alone.",
        *[spread] * has_seeds,
        coverage(results),
    ]


def html_report(results: Results) -> str:
    (header, *rows), has_seeds = table_rows(results), len(seeds_of(results)) > 1
    lines = ["".join(f"<th>{escape(cell)}" for cell in header)]
    lines += ["".join(f"<td>{escape(cell)}" for cell in row) for row in rows]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>wordgauss compare</title>',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<style>{asset('theme.css')}{_STYLE}</style><h1>Models compared</h1>",
        "<p>Each setting below was trained on the same text, and scored against word lists.</p>",
        f'<p id="verdict"><strong>{escape(" ".join(verdict(results)))}</strong></p>',
        f'<div class="table"><table><tr>{"<tr>".join(lines)}</table></div>',
        *(f'<p class="note">{escape(note)}</p>' for note in _notes(results, has_seeds)),
    ]
    diagonal = (
        "Rows and columns have different seeds, so the diagonal is what a seed alone changes."
    )
    for title, explanation, draw, needed in _SECTIONS:
        if needed is None or any(needed in facts for facts in results["variants"].values()):
            told = explanation.format(diagonal=diagonal * has_seeds)
            parts.append(f"<h2>{title}</h2><p>{told}</p>{_figure(draw, results, title)}")
    return "\n".join([*parts, f"<script>{asset('zoom.js')}{_SCRIPT}</script>"])
