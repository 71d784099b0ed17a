"""What the words around an occurrence say about its sense. Training and queries read them alike."""

import numpy as np

from wordgauss.formats.dataset import NO_WORD
from wordgauss.query.distributions import unit

REACH = 10  # words on each side
_COMMON_SHARE = 1e-4  # words more common than this say less about the topic
_FUNCTION_SHARE, _FUNCTION_WORDS = 6e-4, 130
_PLACES = np.r_[-REACH:0, 1 : REACH + 1]


def are_function_words(counts: np.ndarray) -> np.ndarray:
    """Words such as "the" and "of", going by their counts alone."""
    ranks = np.arange(len(counts))
    return (counts > _FUNCTION_SHARE * counts.sum()) & (
        ranks < min(_FUNCTION_WORDS, len(counts) // 50)
    )


def importance_of(counts: np.ndarray, total: int) -> np.ndarray:
    return 1 / (1 + counts / (_COMMON_SHARE * total))


def windows(ids: np.ndarray, at: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[n, 2 REACH]: the words around the places `at`, within their lines."""
    places = at[:, None] + _PLACES
    around = ids.take(places, mode="clip")
    is_outside = (places < starts[:, None]) | (places >= ends[:, None])
    return np.where(is_outside | (around == ids[at, None]), NO_WORD, around)


class Cues:
    def __init__(self, directions: np.ndarray, counts: np.ndarray) -> None:
        # The last row serves NO_WORD.
        self._vectors = np.pad(unit(directions - directions.mean(0)), ((0, 1), (0, 0)))
        self._importance = np.append(importance_of(counts, counts.sum()), 0).astype(np.float32)

    def importance(self, around: np.ndarray) -> np.ndarray:
        return self._importance[around]

    def topics(self, around: np.ndarray) -> np.ndarray:
        """The direction of each window's words. Near and rare ones count most."""
        from scipy.sparse import csr_array

        weights = self._importance[around] * np.abs(_PLACES, dtype=np.float32) ** -0.5
        bounds, size = np.arange(len(around) + 1) * len(_PLACES), len(self._vectors)
        summing = csr_array((weights.ravel(), around.ravel() % size, bounds), (len(around), size))
        return unit(summing @ self._vectors)

    def of(self, around: np.ndarray) -> np.ndarray:
        """[n, 3 dim]: the topic, the word before and the word after."""
        adjacent = self._vectors[around[:, REACH - 1 : REACH + 1]].reshape(len(around), -1)
        return np.concatenate([self.topics(around), adjacent], axis=1)
