"""Evaluation results, for people."""

from collections.abc import Iterator
from typing import Any


def _column(column: dict[str, Any]) -> str:
    return f"{column['number']} ({column['name']})" if column["name"] else str(column["number"])


def _how_read(reading: dict[str, Any]) -> Iterator[str]:
    score = reading["score_column"]
    words = ", ".join(map(_column, reading["word_columns"]))
    yield f"words from columns {words}" + (f"; score from column {_column(score)}" if score else "")
    if lines := reading["title_lines"]:
        yield f"passed over as titles: line {', '.join(map(str, lines))}"
    if "positive_labels" in reading:
        positive, negative = (reading[f"{kind}_labels"] for kind in ("positive", "negative"))
        others = ", ".join(negative[:12]) + ", ..." * (len(negative) > 12)
        yield f"positive labels: {', '.join(positive)}; negative: {others or 'none'}"
    if "negative_pairs" in reading:
        yield f"negative pairs from {reading['negative_pairs']}"
    if reading["suffixes_removed"]:
        yield "part-of-speech suffixes removed"


def evaluation_summary(results: list[dict[str, Any]]) -> str:
    lines = []
    for result in results:
        by = f" by {result['metric']}" if "metric" in result else ""
        covered = f"{result['covered']:,} of {result['items']:,} ({result['coverage']:.1f}%)"
        lines.append(f"{result['file']}: {result['task']}{by}, coverage {covered}")
        lines += [
            f"  {name.replace('_', ' '):28}{'undefined' if value is None else f'{value:.1f}'}"
            for name, value in result.items()
            if name != "coverage" and (value is None or isinstance(value, float))
        ]
        if "reading" in result:
            lines += [f"  {line}" for line in _how_read(result["reading"])]
    return "\n".join(lines)
