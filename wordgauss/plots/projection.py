"""Project distributions onto the plane in which their means differ most."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordgauss.errors import WordgaussError
from wordgauss.query.model import Model

MAX_WORDS = 500
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b8860b", "#56a0d3", "#7b52ab", "#666666")


class Shape(NamedTuple):
    label: str
    details: str
    word: int
    centre: np.ndarray
    covariance: np.ndarray  # 2 x 2; zero for a point
    weight: float

    @property
    def colour(self) -> str:
        return COLOURS[self.word % len(COLOURS)]

    def outline(self, deviations: float) -> tuple[float, float, float]:
        """The long and short radius, and the long one's angle in degrees."""
        variances, axes = np.linalg.eigh(self.covariance)
        short, long = deviations * np.sqrt(variances.clip(min=0))
        return long, short, math.degrees(math.atan2(axes[1, 1], axes[0, 1]))


class Scene(NamedTuple):
    shapes: list[Shape]
    deviations: float
    caption: str

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        centres = np.array([shape.centre for shape in self.shapes])
        reach = self.deviations * np.sqrt([np.diag(shape.covariance) for shape in self.shapes])
        low, high = (centres - reach).min(0), (centres + reach).max(0)
        margin = 0.08 * (high - low).max() or 1.0
        return low - margin, high + margin


def _plane(means: np.ndarray) -> np.ndarray:
    """Two orthonormal rows. With one dimension, the second is zero."""
    centred = np.vstack([means - means.mean(0), np.zeros_like(means[:1])])
    axes = np.linalg.svd(centred, full_matrices=False).Vh[:2]
    return np.pad(axes, ((0, 2 - len(axes)), (0, 0)))


def project(model: Model, words: Sequence[str], deviations: float | None = None) -> Scene:
    if not 1 <= len(words) <= MAX_WORDS:
        raise WordgaussError(f"a plot takes 1 to {MAX_WORDS} words, not {len(words)}")
    if deviations is not None and not 0 < deviations < math.inf:
        raise WordgaussError(f"--deviations must be above 0, not {deviations}")
    table, rows = model.distributions, list(dict.fromkeys(map(model.vocabulary.row, words)))
    plane = _plane(table.means[rows].reshape(-1, table.dim).astype(np.float64))
    shapes = []
    for number, row in enumerate(rows):
        word = model.index_to_key[row]
        if table.is_point:
            shapes.append(
                Shape(word, word, number, plane @ table.means[row, 0], np.zeros((2, 2)), 1)
            )
            continue
        for component, weight, breadth, neighbors in model.senses(word, topn=5):
            spread, near = table.covariances[row, component], [other for other, _ in neighbors]
            projected = (plane @ spread if spread.ndim == 2 else plane * spread) @ plane.T
            label = f"{word} ({near[0]})" if table.components > 1 else word
            details = f"{word}: weight {weight:.2f}, breadth {breadth:.3g}, near {', '.join(near)}"
            centre = plane @ table.means[row, component]
            shapes.append(Shape(label, details, number, centre, projected, weight))

    caption = f"{model.metadata['model']}, on the two principal axes of these means."
    if table.is_point:
        return Scene(shapes, 1, caption)
    if deviations is None:  # whole deviations overlap so much that they hide the layout
        extent = np.ptp([shape.centre for shape in shapes], axis=0).max()
        typical = np.median([shape.outline(1)[0] for shape in shapes])
        deviations = float(f"{min(1, 0.4 * extent / math.sqrt(len(shapes)) / typical):.1g}") or 1
    return Scene(shapes, deviations, f"{caption} Outlines at {deviations:g}σ.")
