"""Project distributions onto the plane in which their means differ most, by PCA."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordgauss.errors import UnknownWordError, WordgaussError
from wordgauss.query.distributions import Distributions
from wordgauss.query.lookup import Word
from wordgauss.query.model import Model

MAX_WORDS = 500  # placing labels takes time by the square of their number; not tuned
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b8860b", "#56a0d3", "#7b52ab", "#666666")
_SUGGESTED_FOR = 5  # unknown words; finding a likely spelling takes a while. Not tuned


def outlines(covariances: np.ndarray) -> np.ndarray:
    """[..., 3]: the long and the short deviation, and the long one's angle in degrees."""
    variances, axes = np.linalg.eigh(covariances)
    angles = np.degrees(np.arctan2(axes[..., 1, 1:], axes[..., 0, 1:]))
    return np.concatenate([np.sqrt(variances[..., ::-1].clip(min=0)), angles], axis=-1)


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
        long, short, angle = outlines(self.covariance)
        return deviations * long, deviations * short, angle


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

    def joins(self) -> list[tuple[Shape, Shape]]:
        """From each word's heaviest sense to each of its others."""
        heaviest = {shape.word: shape for shape in reversed(self.shapes)}
        return [(heaviest[s.word], s) for s in self.shapes if s is not heaviest[s.word]]


def _plane(means: np.ndarray) -> np.ndarray:
    """The first two principal axes, as rows. With one dimension, the second is zero."""
    centred = np.vstack([means - means.mean(0), np.zeros_like(means[:1])])
    axes = np.linalg.svd(centred, full_matrices=False).Vh[:2]
    return axes if len(axes) == 2 else np.vstack([axes, [0]])


def flatten(
    table: Distributions, rows: Sequence[int], components: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The centres [n, 2] and covariances [n, 2, 2] of one component of each row."""
    at = np.arange(len(rows)), components
    means = table.means_at(np.asarray(rows))[at].astype(np.float64)
    plane = _plane(means)
    if table.is_point:
        return means @ plane.T, np.zeros((len(means), 2, 2))
    spreads = table.density(np.asarray(rows)).covariances[at]
    halves = plane @ spreads if spreads.ndim == 3 else plane * spreads[:, None]
    return means @ plane.T, halves @ plane.T


def deviations_apart(centres: np.ndarray, radii: np.ndarray) -> float:
    """Whole deviations overlap so much that they hide the layout, so outlines lie closer in."""
    room = 0.4 * np.ptp(centres, axis=0).max() / math.sqrt(len(centres))
    typical = np.median(radii)
    return float(f"{room / typical:.1g}") if 0 < room < typical else 1


def _known_rows(model: Model, words: Sequence[Word]) -> list[int]:
    found = {word: model.vocabulary.find(word) for word in map(model.vocabulary.word, words)}
    unknown = [word for word, row in found.items() if row is None]
    for word in unknown:
        try:
            if len(unknown) > _SUGGESTED_FOR:
                raise UnknownWordError(word)
            model.vocabulary.row(word)
        except UnknownWordError as error:
            if len(unknown) == len(found):
                raise
            warnings.warn(f"left out of the plot: {error}", stacklevel=4)
    return list(dict.fromkeys(row for row in found.values() if row is not None))


def project(model: Model, words: Sequence[Word], deviations: float | None = None) -> Scene:
    if not 1 <= len(words) <= MAX_WORDS:
        raise WordgaussError(f"a plot takes 1 to {MAX_WORDS} words, not {len(words)}")
    if deviations is not None and not 0 < deviations < math.inf:
        raise WordgaussError(f"--deviations must be above 0, not {deviations}")
    table, parts = model.distributions, []
    for number, row in enumerate(_known_rows(model, words)):
        word = model.index_to_key[row]
        if table.is_point:
            parts.append((row, 0, word, word, number, 1.0))
            continue
        senses = model.senses(word, topn=5)
        for sense in senses:
            near = [other for other, _ in sense.neighbors]
            label = f"{word} ({sense.label})" if len(senses) > 1 else word
            details = f"{word}: weight {sense.weight:.2f}, breadth {sense.breadth:.3g}"
            details += f", near {', '.join(near)}"
            parts.append((row, sense.component, label, details, number, sense.weight))
    rows, components, labels, texts, numbers, weights = zip(*parts, strict=True)
    centres, covariances = flatten(table, rows, components)
    shapes = list(map(Shape, labels, texts, numbers, centres, covariances, weights))

    caption = f"{model.metadata['model']}, on the two principal axes of these means."
    if table.is_point:
        return Scene(shapes, 1, caption)
    deviations = deviations or deviations_apart(centres, outlines(covariances)[:, 0])
    caption += f" Outlines at {deviations:g}σ."
    if len(set(numbers)) < len(numbers):
        caption += " Dashes join a word's senses."
    return Scene(shapes, deviations, caption)
