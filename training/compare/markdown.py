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
MEAN_SIMILARITY, SECONDS = "mean similarity", "seconds"


def _short_names(files: list[str]) -> list[str]:
    """Each file's stem, or as much of the end of its path as tells it from the others."""
    paths, names = [PurePosixPath(file) for file in files], []
    for path in paths:
        rivals = [other.parts for other in paths if other.stem == path.stem and other != path]
        depth = 1
        while any(parts[-depth:] == path.parts[-depth:] for parts in rivals):
            depth += 1
        names.append("/".join(path.parts[-depth:]).lstrip("/") if rivals else path.stem)
    return names


def coverage(results: dict[str, Any]) -> str:
    """All the models have one vocabulary, so the first run speaks for them."""
    lists = results["runs"][0]["scores"]
    shares = [
        f"{name} {scores['covered']:,} of {scores['items']:,} ({scores['coverage']:.0f}%)"
        for name, scores in zip(_short_names(list(lists)), lists.values(), strict=True)
    ]
    return f"Coverage, the items whose words are all known: {'; '.join(shares) or 'no lists'}."


def figures_of(run: dict[str, Any]) -> dict[str, float]:
    """A run's scores by column name."""
    figures, similarities = {}, []
    for name, scores in zip(_short_names(list(run["scores"])), run["scores"].values(), strict=True):
        for key, suffix in _SHOWN[scores["task"]].items():
            if scores.get(key) is not None:
                figures[name + suffix] = scores[key]
                similarities += [scores[key]] * (scores["task"] == "similarity")
    return ({MEAN_SIMILARITY: float(np.mean(similarities))} if similarities else {}) | figures


def scores_by_variant(results: dict[str, Any]) -> dict[str, dict[str, list[float]]]:
    """Each column's values over the seeds."""
    table: dict[str, dict[str, list[float]]] = {}
    for run in results["runs"]:
        if run["is_whole"]:
            for column, value in (figures_of(run) | {SECONDS: run["train_seconds"]}).items():
                table.setdefault(run["variant"], {}).setdefault(column, []).append(value)
    return table


def _cell(values: list[float]) -> str:
    spread = f" ± {np.std(values, ddof=1):.1f}" if len(values) > 1 else ""
    return f"{np.mean(values):.1f}{spread}" if values else ""


def table_rows(results: dict[str, Any]) -> list[list[str]]:
    scores = scores_by_variant(results)
    columns = list(dict.fromkeys(column for figures in scores.values() for column in figures))
    epochs = {run["variant"]: run["epochs"] for run in results["runs"] if run["is_whole"]}
    rows = [
        [name, *(_cell(figures.get(c, [])) for c in columns), str(epochs[name] or "")]
        for name, figures in scores.items()
    ]
    return [["model", *columns, "epochs"], *rows]


def _literal(text: str) -> str:
    return re.sub(r"([\\|<>*`\[\]&_])", r"\\\1", text)


def markdown_table(results: dict[str, Any]) -> str:
    header, *rows = table_rows(results)
    lines = [list(map(_literal, header)), ["---"] * len(header), *rows]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"{table}\n{_literal(coverage(results))}\n"
