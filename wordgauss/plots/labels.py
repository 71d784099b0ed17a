"""Place labels near their points, clear of one another. labels.js does the same in a page."""

import numpy as np

DOT = 3  # a point's radius, in pixels
_TURNS = np.radians([90, 270, 0, 180, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250])
_DIRECTIONS = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])  # in order of preference


def label_centres(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The first free place for each label, on ever wider rings around its point."""
    count, sides = len(points), _DIRECTIONS / np.abs(_DIRECTIONS).max(1, keepdims=True)
    centres = np.vstack([points, points])  # the points, and then the labels
    halves = np.vstack([np.full_like(points, DOT), sizes / 2])
    for own in range(count, 2 * count):
        gap, is_free = DOT + 1.0, np.zeros(1, bool)
        while not is_free.any():
            places = centres[own] + sides * (halves[own] + gap)
            is_apart = np.abs(places[:, None] - centres[:own]) >= halves[own] + halves[:own]
            is_free = (is_apart[..., 0] | is_apart[..., 1]).all(1)
            gap = 1.1 * gap + halves[own, 1]
        centres[own] = places[is_free.argmax()]
    return centres[count:]
