"""What the words around an occurrence say about its sense. Training and queries read them alike.

A window's topic is a smooth inverse frequency (SIF) average (Arora et al. 2017) of centred
directions, in which near words also count more.
"""

from collections.abc import Callable
from functools import cache
from operator import matmul
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wordgauss.formats.dataset import NO_WORD
from wordgauss.numerics import unit


class _Version(NamedTuple):
    reach: int  # words on each side
    half_share: float  # of the corpus, at which a word counts half


# Stored classifiers take these cues, and a model records their version. To change `Cues`, add one.
# They were tuned on merged words of Wikipedia, and trade more words against more telling ones.
_VERSIONS = {
    1: _Version(reach=10, half_share=1e-4),
    2: _Version(reach=20, half_share=3e-4),
}
CUES_VERSION = max(_VERSIONS)
_DISTANCE_POWER = -0.5  # a word counts by this power of its distance
# Looser limits would also take common nouns for function words. Chosen on Wikipedia's vocabulary.
_FUNCTION_SHARE = 6e-4  # of the corpus, at least
_FUNCTION_WORDS = 130  # at most
_WORDS_PER_FUNCTION_WORD = 50  # at least; in a small vocabulary, every word is frequent


def are_function_words(counts: np.ndarray) -> np.ndarray:
    """Whether each word is one such as "the" or "of", going by the counts alone."""
    is_frequent = counts > _FUNCTION_SHARE * counts.sum()
    most = min(_FUNCTION_WORDS, len(counts) // _WORDS_PER_FUNCTION_WORD)
    return is_frequent & (np.arange(len(counts)) < most)


def importance_of(counts: np.ndarray, total: float, version: int = 1) -> np.ndarray:
    """SIF's weights: near 1 for a rare word, and near 0 for a frequent one."""
    return 1 / (1 + counts / (_VERSIONS[version].half_share * total))


def reach_of(version: int) -> int:
    return _VERSIONS[version].reach


def _places(reach: int) -> np.ndarray:
    """[2 reach]: where each word of a window stands, counted from the occurrence."""
    return np.r_[-reach:0, 1 : reach + 1].astype(np.int8)


@cache
def _outside(reach: int) -> np.ndarray:
    """[before, after, 2 reach]: NO_WORD where a line with so many words on each side has none."""
    room = np.arange(reach + 1)
    is_inside = (_places(reach) >= -room[:, None, None]) & (_places(reach) <= room[:, None])
    return np.where(is_inside, 0, NO_WORD).astype(np.int32)


class Windows:
    """The words around each token of some lines, which end at `ends`."""

    def __init__(self, ids: np.ndarray, ends: np.ndarray, reach: int) -> None:
        self._ids = ids
        self._bounds = np.append(0, ends).astype(int)
        self._reach = reach
        self._lines = np.arange(len(ends), dtype=np.int32).repeat(np.diff(self._bounds))
        # As one value, the words on a side are copied much faster than one by one.
        sides = sliding_window_view(np.pad(ids, reach), reach)
        self._sides = sides.view(f"V{reach * ids.itemsize}")[:, 0]

    def lines(self, positions: np.ndarray) -> np.ndarray:
        """The number of each token's line."""
        return self._lines.take(positions)

    def with_repeats(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The result of `around`, and how often the word itself stood in each window."""
        reach = self._reach
        starts = np.column_stack([positions, positions + reach + 1])
        around = self._sides[starts].view(self._ids.dtype)  # [n, 2 reach]

        lines = self.lines(positions)
        before = np.minimum(positions - self._bounds.take(lines), reach)
        after = np.minimum(self._bounds.take(lines + 1) - 1 - positions, reach)
        masks = _outside(reach).reshape(-1, 2 * reach)
        around |= masks.take(before * (reach + 1) + after, axis=0)  # NO_WORD has every bit set

        repeats = np.flatnonzero(around.ravel() == self._ids.take(positions).repeat(2 * reach))
        around.put(repeats, NO_WORD)
        return around, np.bincount(repeats // (2 * reach), minlength=len(around)).astype(np.int8)

    def around(self, positions: np.ndarray) -> np.ndarray:
        """[n, 2 reach]: the words on each side. The word itself and other lines give NO_WORD."""
        return self.with_repeats(positions)[0]


def adjacent(around: np.ndarray) -> np.ndarray:
    """[n, 2]: the word before and the word after."""
    reach = around.shape[1] // 2
    return around[:, reach - 1 : reach + 1]


class Cues:
    """Turns windows of words into vectors. Its tables end in a row of zeros, for NO_WORD."""

    multiply: Callable[..., np.ndarray] = staticmethod(matmul)  # finishing has a faster one

    def __init__(self, centred: np.ndarray, importance: np.ndarray) -> None:
        self.vectors = np.zeros((len(centred) + 1, centred.shape[1]), np.float32)
        self.vectors[:-1] = centred
        self._importance = np.append(importance, 0).astype(np.float32)
        self._normalise()

    def _normalise(self) -> None:
        self.vectors /= np.sqrt(np.vecdot(self.vectors, self.vectors)).clip(1e-30)[:, None]

    @classmethod
    def for_vocabulary(cls, directions: np.ndarray, counts: np.ndarray, version: int) -> Self:
        """From all of a model's words, which are centred here, in place of a copy."""
        cues = cls(directions, importance_of(counts, counts.sum(), version))
        cues.vectors[:-1] -= directions.mean(0, dtype=float).astype(np.float32)
        cues._normalise()
        return cues

    def importance(self, around: np.ndarray) -> np.ndarray:
        return self._importance[around]

    def topics(self, around: np.ndarray) -> np.ndarray:
        """[n, dim]: the direction of each window's words. Near and rare ones count most."""
        from scipy.sparse import csr_array

        count, width = around.shape
        weights = self._importance.take(around)
        weights *= np.abs(_places(width // 2), dtype=np.float32) ** _DISTANCE_POWER
        rows = around.ravel().clip(0)  # NO_WORD has no weight, so any row will do
        bounds = np.arange(count + 1, dtype=around.dtype) * width
        summing = csr_array((weights.ravel(), rows, bounds), (count, len(self.vectors)))
        return unit(self.multiply(summing, self.vectors))

    def of(self, around: np.ndarray) -> np.ndarray:
        """[n, 3 dim]: the topic, the word before and the word after."""
        sides = self.vectors[adjacent(around)].reshape(len(around), 2 * self.vectors.shape[1])
        return np.concatenate([self.topics(around), sides], axis=1)
