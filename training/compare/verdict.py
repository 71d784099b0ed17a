"""Say in words which setting won, by how much, and whether the seeds that ran can tell."""

from typing import Any

import numpy as np
from scipy.stats import t

from wordgauss.training.compare.markdown import SECONDS, scores_by_variant, table_rows

BASELINE = "word2gauss-el-spherical"  # the default; a grid without it has its first for one
LEVEL = 0.95

Results = dict[str, Any]


def lead_column(results: Results) -> str:
    return table_rows(results)[0][1]


def seeds_of(results: Results) -> list[int]:
    return list(dict.fromkeys(run["seed"] for run in results["runs"] if run["is_whole"]))


def margin_of_noise(first: list[float], second: list[float]) -> float:
    """Half the confidence interval of the gap between two means, as in Student's t-test."""
    freedom = len(first) + len(second) - 2
    pooled = sum(np.var(own) * len(own) for own in (first, second)) / freedom
    return float(
        t.ppf((1 + LEVEL) / 2, freedom) * np.sqrt(pooled * (1 / len(first) + 1 / len(second)))
    )


def _gap(best: list[float], other: list[float], name: str) -> str:
    gap = np.mean(best) - np.mean(other)
    told = f"It leads {name} by {gap:.1f} points"
    if min(len(best), len(other)) < 2:
        return f"{told}."
    noise = margin_of_noise(best, other)
    verdict = "more than" if gap > noise else "which may be chance: it is within"
    return f"{told}, {verdict} the noise between seeds (± {noise:.1f})."


def _by(results: Results, column: str) -> dict[str, list[float]]:
    """Each variant's values, the highest first."""
    scores = {
        name: own[column] for name, own in scores_by_variant(results).items() if column in own
    }
    return dict(sorted(scores.items(), key=lambda pair: -np.mean(pair[1])))


def verdict(results: Results) -> list[str]:
    """Sentences."""
    column, seconds, seeds = lead_column(results), _by(results, SECONDS), seeds_of(results)
    baseline = BASELINE if BASELINE in seconds else results["runs"][0]["variant"]
    role = "the default and baseline" if baseline == BASELINE else "the baseline"
    if column == SECONDS:
        told = ["No word list could be scored, so no setting won."]
    else:
        best, *others = scores = _by(results, column)
        own = f" ({role})" * (best == baseline)
        told = [f"The best by {column} is {best}{own}, with {np.mean(scores[best]):.1f}."]
        for name in dict.fromkeys([*others[:1], *{baseline} & {*others}]):
            told.append(_gap(scores[best], scores[name], name + f" ({role})" * (name == baseline)))
    if len(seeds) == 1:
        told.append(
            "Only one seed ran, so it cannot be told whether any gap is noise; "
            "--seeds 0 1 2 runs three."
        )
    else:
        told.append(f"{len(seeds)} seeds ran, each a training from another random start.")
    fastest, time = list(seconds)[-1], {name: np.mean(own) for name, own in seconds.items()}
    beside = f", against {time[baseline]:,.1f} s for {baseline}" * (fastest != baseline)
    return [*told, f"The fastest is {fastest}, which trained in {time[fastest]:,.1f} s{beside}."]
