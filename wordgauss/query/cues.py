"""What the words around an occurrence say about its sense. Training and queries read them alike.

A window's topic is a smooth inverse frequency (SIF) average (Arora et al. 2017) of centred
directions, in which near words also count more.
"""

import numpy as np

from wordgauss.formats.dataset import NO_WORD
from wordgauss.query.distributions import unit

# Stored classifiers take these cues, and a model records their version. To change `windows` or
# `Cues`, or the three constants below, raise it, and keep the old way for the models that ask.
CUES_VERSION = 1
# Tuned on merged pairs of Wikipedia's words. Each trades more words against more telling ones.
REACH = 10  # words on each side
_SIF_SHARE = 1e-4  # a word with this share of the corpus counts half
_DISTANCE_POWER = -0.5
_PLACES = np.r_[-REACH:0, 1 : REACH + 1]
# Higher limits would also take common nouns for function words. Chosen on Wikipedia's vocabulary.
_FUNCTION_SHARE, _FUNCTION_WORDS = 6e-4, 130


def are_function_words(counts: np.ndarray) -> np.ndarray:
    """Words such as "the" and "of", going by their counts alone."""
    ranks = np.arange(len(counts))
    return (counts > _FUNCTION_SHARE * counts.sum()) & (
        ranks < min(_FUNCTION_WORDS, len(counts) // 50)
    )


def importance_of(counts: np.ndarray, total: int) -> np.ndarray:
    return 1 / (1 + counts / (_SIF_SHARE * total))


def windows(ids: np.ndarray, at: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[n, 2 REACH]: the words around the places `at`, within their lines."""
    places = at[:, None] + _PLACES
    around = ids.take(places, mode="clip")
    is_outside = (places < starts[:, None]) | (places >= ends[:, None])
    return np.where(is_outside | (around == ids[at, None]), NO_WORD, around)


class Cues:
    def __init__(self, directions: np.ndarray, counts: np.ndarray) -> None:
        # The last row serves NO_WORD.
        self.vectors = np.zeros((len(directions) + 1, directions.shape[1]), np.float32)
        np.subtract(directions, directions.mean(0, dtype=float), out=self.vectors[:-1])
        self.vectors /= np.sqrt(np.einsum("nd,nd->n", self.vectors, self.vectors)).clip(1e-30)[
            :, None
        ]
        self._importance = np.append(importance_of(counts, counts.sum()), 0).astype(np.float32)

    def importance(self, around: np.ndarray) -> np.ndarray:
        return self._importance[around]

    def topics(self, around: np.ndarray) -> np.ndarray:
        """The direction of each window's words. Near and rare ones count most."""
        from scipy.sparse import csr_array

        weights = self._importance[around] * np.abs(_PLACES, dtype=np.float32) ** _DISTANCE_POWER
        bounds, size = np.arange(len(around) + 1) * len(_PLACES), len(self.vectors)
        summing = csr_array((weights.ravel(), around.ravel() % size, bounds), (len(around), size))
        return unit(summing @ self.vectors)

    def of(self, around: np.ndarray) -> np.ndarray:
        """[n, 3 dim]: the topic, the word before and the word after."""
        adjacent = self.vectors[around[:, REACH - 1 : REACH + 1]].reshape(len(around), -1)
        return np.concatenate([self.topics(around), adjacent], axis=1)
