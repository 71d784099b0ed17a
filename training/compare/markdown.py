"""A comparison's results as one table."""

import re
from pathlib import PurePosixPath
from typing import Any

import numpy as np

_SHOWN = {
    "similarity": {"spearman": ""},
    "context": {"spearman": "", "spearman_in_context": " in context"},
    "analogy": {"accuracy": ""},
    "entailment": {"average_precision": " AP", "direction": " direction"},
}
MEAN_SIMILARITY = "mean similarity"


def figures_of(run: dict[str, Any]) -> dict[str, float]:
    """A run's scores by column name."""
    stems = [PurePosixPath(file).stem for file in run["scores"]]
    figures, similarities = {}, []
    for stem, (file, scores) in zip(stems, run["scores"].items(), strict=True):
        for key, suffix in _SHOWN[scores["task"]].items():
            if scores.get(key) is not None:
                figures[(stem if stems.count(stem) == 1 else file) + suffix] = scores[key]
                similarities += [scores[key]] * (scores["task"] == "similarity")
    return ({MEAN_SIMILARITY: float(np.mean(similarities))} if similarities else {}) | figures


def scores_by_variant(results: dict[str, Any]) -> dict[str, dict[str, list[float]]]:
    """Each column's values over the seeds."""
    table: dict[str, dict[str, list[float]]] = {}
    for run in results["runs"]:
        if run["is_whole"]:
            for column, value in (figures_of(run) | {"seconds": run["train_seconds"]}).items():
                table.setdefault(run["variant"], {}).setdefault(column, []).append(value)
    return table


def _cell(values: list[float]) -> str:
    spread = f" ± {np.std(values, ddof=1):.1f}" if len(values) > 1 else ""
    return f"{np.mean(values):.1f}{spread}" if values else ""


def table_rows(results: dict[str, Any]) -> list[list[str]]:
    scores = scores_by_variant(results)
    columns = list(dict.fromkeys(column for figures in scores.values() for column in figures))
    rows = [
        [name, *(_cell(figures.get(c, [])) for c in columns)] for name, figures in scores.items()
    ]
    return [["model", *columns], *rows]


def markdown_table(results: dict[str, Any]) -> str:
    header, *rows = table_rows(results)
    header = [re.sub(r"([\\|<>*`\[\]&_])", r"\\\1", name) for name in header]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])
