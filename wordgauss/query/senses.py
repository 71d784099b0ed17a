"""Which of a word's senses an occurrence has."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.findings import CUES, NO_SENSE, classifier_of
from wordgauss.formats.model_files import metadata_of
from wordgauss.formats.recipes import check_version
from wordgauss.query.cues import CUES_VERSION, REACH, Cues, are_function_words, windows
from wordgauss.query.distributions import Distributions, unit
from wordgauss.query.lookup import Vocabulary

# More of the first, or less of the next two, trusts a word's weights over its sentence. They were
# tuned on merged pairs of Wikipedia's words.
HALF_TELLING = 0.3  # cues count half when their words' importance adds up to this
SHARPNESS = 5.0  # of the components' cosines with the topic, in a model that has no classifiers
CONFIDENCE = 0.5  # a classifier was fitted to its own labels, and so is too sure
# These trade the word against its sentence, and were tuned on SCWS.
SOFTNESS, EVEN_PART = 0.35, 0.5  # people judge a word in context by its other senses too
TOPIC_PART = 0.25  # how far the topic moves a word's direction in context


class SenseChooser:
    def __init__(
        self, table: pa.Table, distributions: Distributions, vocabulary: Vocabulary
    ) -> None:
        self._arrow, self._table, self._vocabulary = table, distributions, vocabulary
        self.is_counted = CUES in table.column_names

    @cached_property
    def _cues(self) -> Cues:
        check_version(
            "this model's column of cues",
            metadata_of(self._arrow).get("cues_version", 1),
            CUES_VERSION,
        )
        return Cues(unit(self._table.centres(slice(None))), self._vocabulary.counts)

    def are_senses(self, rows: np.ndarray | slice | int) -> np.ndarray:
        """For each component, whether it is more than a copy of another."""
        return self._table.weights[rows] > (2 * NO_SENSE if self.is_counted else -1)

    def require_mixture(self) -> None:
        if self._table.components == 1:
            raise WordgaussError("this model gives each word one sense; train with --model word2gm")

    def ambiguous_rows(self) -> np.ndarray:
        """The words with several senses, less those such as "the", which only have many uses."""
        self.require_mixture()
        is_ambiguous = self.are_senses(slice(None)).sum(1) > 1
        return np.flatnonzero(is_ambiguous & ~are_function_words(self._vocabulary.counts))

    def windows_in(self, row: int, ids: np.ndarray) -> np.ndarray:
        """The word's surroundings in one sentence. If it is absent, the most telling words."""
        at = np.flatnonzero(ids == row)
        if len(at):
            return windows(ids, at, np.zeros_like(at), np.full_like(at, len(ids)))
        telling = ids[np.argsort(-self._cues.importance(ids), kind="stable")[: 2 * REACH - 2]]
        around = np.full((1, 2 * REACH), NO_WORD)
        around[0, np.argsort(np.abs(np.arange(2 * REACH) - REACH + 0.5))[2:][: len(telling)]] = (
            telling
        )
        return around

    def probabilities(self, row: int, around: np.ndarray, trust: float = 1) -> np.ndarray:
        """[windows, K]. Surroundings that say nothing give the weights."""
        if not self.is_counted:
            fits = SHARPNESS * self._cues.topics(around) @ unit(self._table.means[row]).T
        elif (classifier := classifier_of(self._arrow, row)) is not None:
            fits = CONFIDENCE * (self._cues.of(around) @ classifier[:, :-1].T + classifier[:, -1])
        else:
            fits = np.zeros((len(around), self._table.components))
        telling = self._cues.importance(around).sum(1, keepdims=True, dtype=float)
        fits = (fits - fits.max(1, keepdims=True)) * trust * telling / (telling + HALF_TELLING)
        chances = np.exp(fits) * self._table.weights[row] * self.are_senses(row)
        return chances / chances.sum(1, keepdims=True)

    def direction(self, row: int, around: np.ndarray) -> np.ndarray:
        """The word as one window uses it: its expected sense, moved towards the topic."""
        senses, chances = self.are_senses(row), self.probabilities(row, around, SOFTNESS)
        chances += EVEN_PART * (senses / senses.sum() - chances)
        expected = unit(chances @ unit(self._table.means[row]))
        return unit(expected + TOPIC_PART * self._cues.topics(around))[0]
