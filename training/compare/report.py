"""A comparison's results as one HTML page that loads nothing else."""

import base64
import io
from collections.abc import Callable
from html import escape
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wordgauss.training.compare import findings
from wordgauss.training.compare.markdown import coverage, figures_of, scores_by_variant, table_rows

Results = dict[str, Any]
_STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 80em; margin: 2em auto; padding: 0 1em }
div { overflow-x: auto }
img { max-width: 100% }
table { border-collapse: collapse; font-size: 13px }
td, th { padding: .3em .6em; border-bottom: 1px solid #ddd; text-align: right }
td { white-space: nowrap }
"""


def _lead_column(results: Results) -> str:
    return table_rows(results)[0][1]


def _colour(results: Results, name: str) -> str:
    return f"C{list(results['variants']).index(name) % 10}"


def _spread(axes: Axes, results: Results) -> None:
    column = _lead_column(results)
    for name, figures in scores_by_variant(results).items():
        values = figures.get(column, [])
        axes.plot(values, [name] * len(values), "o", color=_colour(results, name))
    axes.set_xlabel(column)
    axes.invert_yaxis()


def _time_to_quality(axes: Axes, results: Results) -> None:
    column, seed = _lead_column(results), results["runs"][0]["seed"]
    for name in results["variants"]:
        runs = [run for run in results["runs"] if (run["variant"], run["seed"]) == (name, seed)]
        runs.sort(key=lambda run: run["epochs"])
        points = [(run["train_seconds"], figures_of(run).get(column, np.nan)) for run in runs]
        colour = _colour(results, name)
        axes.plot(*zip(*points, strict=True), "o-", label=name, color=colour, markersize=12)
        for run, point in zip(runs, points, strict=True):
            axes.annotate(run["epochs"] or "", point, ha="center", va="center", color="w", size=7)
    axes.set(xlabel="seconds of training", ylabel=column, xscale="log")


def _breadth(axes: Axes, results: Results) -> None:
    for name, facts in results["variants"].items():
        if breadth := facts.get("breadth"):
            low, middle, high = np.transpose(breadth["quartiles"])
            colour, rho = _colour(results, name), breadth["correlation"]
            axes.plot(breadth["counts"], middle, color=colour, label=f"{name} (ρ {rho or 0:+.2f})")
            axes.fill_between(breadth["counts"], low, high, color=colour, alpha=0.15)
    axes.set(xlabel="count", ylabel="variance / starting variance", xscale="log")


def _agreement(axes: Axes, results: Results) -> None:
    names, shares = list(results["variants"]), np.array(results["agreement"], float)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=150)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(np.isfinite(shares)):
        axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center")


def _mixtures(axes: Axes, results: Results) -> None:
    for name, facts in results["variants"].items():
        if use := facts.get("mixture"):
            label = f"{name}: {use['collapsed']:.0f}% collapsed, {use['unused']:.0f}% unused"
            edges = np.linspace(-1, 1, len(use["cosine_histogram"]) + 1)
            axes.stairs(use["cosine_histogram"], edges, label=label, color=_colour(results, name))
    axes.set(xlabel="cosine between a word's closest components", ylabel="words")


_SECTIONS = [
    ("Spread over seeds", "One point a seed.", _spread, None),
    (
        "Time to quality",
        "Each point is a whole run, and its number is the epochs: the passes over the samples.",
        _time_to_quality,
        None,
    ),
    ("Variance against frequency", "Medians and quartiles; ρ is Spearman's.", _breadth, "breadth"),
    (
        "Agreement of neighbour lists",
        f"The percentage of {findings.NEIGHBORS} cosine neighbours that two models share, for "
        "frequent words. Rows and columns have different seeds, so the diagonal is what the seed "
        "alone changes.",
        _agreement,
        None,
    ),
    (
        "Use of mixture components",
        f"The {findings.FREQUENT_WORDS:,} most frequent words. Collapsed: a cosine above "
        f"{findings.COLLAPSED_COSINE}. Unused: a weight below {findings.UNUSED_WEIGHT}.",
        _mixtures,
        "mixture",
    ),
]


def _image(draw: Callable[[Axes, Results], None], results: Results, title: str) -> str:
    with rc_context({"text.parse_math": False}):
        axes = Figure(figsize=(7, 4)).subplots()
        draw(axes, results)
    if axes.get_xscale() == "log":
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("{x:g}" if np.ptp(np.log10(axes.get_xlim())) < 1 else "")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    image = io.BytesIO()
    axes.figure.figure.savefig(image, format="png", dpi=100, bbox_inches="tight")
    encoded = base64.b64encode(image.getvalue()).decode()
    return f'<img alt="{title}" src="data:image/png;base64,{encoded}">'


def html_report(results: Results) -> str:
    header, *rows = table_rows(results)
    lines = ["".join(f"<th>{escape(cell)}" for cell in header)]
    lines += ["".join(f"<td>{escape(cell)}" for cell in row) for row in rows]
    parts = [
        '<!doctype html><meta charset="utf-8"><title>wordgauss compare</title>',
        f"<style>{_STYLE}</style>",
        "<h1>Models compared</h1><p>Mean ± standard deviation over seeds.</p>",
        f"<div><table><tr>{'<tr>'.join(lines)}</table></div>",
        f"<p>{escape(coverage(results))}</p>",
    ]
    for title, explanation, draw, needed in _SECTIONS:
        if needed is None or any(needed in facts for facts in results["variants"].values()):
            parts.append(f"<h2>{title}</h2><p>{explanation}</p>{_image(draw, results, title)}")
    return "\n".join(parts)
