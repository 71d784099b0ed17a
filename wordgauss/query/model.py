"""A loaded model and the questions it answers. The names follow gensim's where it has one."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wordgauss.energies import Density
from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.model_files import (
    EMBEDDINGS,
    NETWORK,
    finished_model,
    metadata_of,
    read_embeddings,
    read_record,
)
from wordgauss.formats.storage import Location, PathLike
from wordgauss.query.distributions import Distributions, top, unit
from wordgauss.query.language import LINE_END, UNKNOWN, LanguageModel
from wordgauss.query.lookup import Vocabulary

Key = str | np.ndarray
Keys = Key | Sequence[Key | tuple[Key, float]] | None
Ranking = list[tuple[str, float]]

RELATED_WORDS = 100  # broader and narrower words are sought among this many neighbours
_COMMON_SHARE = 1e-4  # words more common than this say less about a sentence's sense


class Sense(NamedTuple):
    component: int
    weight: float
    breadth: float
    neighbors: Ranking


def _weighted(keys: Keys, weight: float) -> list[tuple[Key, float]]:
    if keys is None:
        return []
    if isinstance(keys, str) or (isinstance(keys, np.ndarray) and keys.ndim == 1):
        keys = [keys]
    return [(key[0], weight * key[1]) if isinstance(key, tuple) else (key, weight) for key in keys]


class Model:
    def __init__(
        self, table: pa.Table, record: dict[str, Any] | None = None, folder: Location | None = None
    ) -> None:
        self.metadata = metadata_of(table)
        self.record = record or {}  # model.json
        self.folder = folder
        self.vocabulary = Vocabulary(table, self.metadata["tokenizer"])
        self.distributions = Distributions(table)
        self._table = table

    def __repr__(self) -> str:
        return f"<wordgauss {self.metadata['model']}: {len(self):,} x {self.vector_size}>"

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[str]:
        return iter(self.index_to_key)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.vocabulary.find(word) is not None

    def __getitem__(self, key: str | int | Sequence[str | int]) -> np.ndarray:
        """A word's mean, or one row for each of several words."""
        if isinstance(key, str | int | np.integer):
            return self.distributions.centres(
                self.vocabulary.row(key) if isinstance(key, str) else key
            )
        return np.array([self[one] for one in key]).reshape(-1, self.vector_size)

    @property
    def index_to_key(self) -> list[str]:
        return self.vocabulary.words

    @property
    def key_to_index(self) -> dict[str, int]:
        return self.vocabulary.rows

    @property
    def vector_size(self) -> int:
        return self.distributions.dim

    @property
    def vectors(self) -> np.ndarray:
        return self.distributions.centres(slice(None))

    def to_arrow(self) -> pa.Table:
        return self._table

    def density(self, word: str) -> Density:
        """The word's means, covariances and weights, in float64."""
        return self.distributions.density(self.vocabulary.row(word))

    def _rows(self, *words: str) -> list[np.ndarray]:
        return [np.array([self.vocabulary.row(word)]) for word in words]

    def _ranking(
        self, rows: np.ndarray, scores: np.ndarray, without: list[int], topn: int
    ) -> Ranking:
        kept = np.flatnonzero(~np.isin(rows, without))[: max(topn, 0)]
        return list(zip(self.vocabulary.at(rows[kept]), scores[kept].tolist(), strict=True))

    def similarity(self, first: str, second: str) -> float:
        """The cosine of the means; for mixtures, of the best pair of components."""
        return self.energy(first, second, "cosine")

    def energy(self, first: str, second: str, energy: str | None = None) -> float:
        """E(first, second), by default the model's own energy. kl is -KL(first ‖ second)."""
        a, b = self._rows(first, second)
        return float(self.distributions.scores(a, b, energy or self.metadata["energy"] or "el")[0])

    def most_similar(
        self,
        positive: Keys = None,
        negative: Keys = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
        metric: str = "cosine",
    ) -> Any:
        """The `topn` nearest (word, score) among the `restrict_vocab` most frequent words.

        With `topn=None`, an array of every word's score.
        """
        keys, table = _weighted(positive, 1) + _weighted(negative, -1), self.distributions
        if not keys:
            raise ValueError("most_similar needs at least one word")
        asked = [self.vocabulary.row(key) for key, _ in keys if isinstance(key, str)]
        limit = len(self) if restrict_vocab is None else min(max(restrict_vocab, 0), len(self))
        is_one_word = len(keys) == len(asked) == 1 and keys[0][1] > 0
        if metric != "cosine":
            if not is_one_word:
                raise WordgaussError(f"neighbours by {metric} take one word; sums need cosine")
            if topn is None:
                return table.scores(np.full(limit, asked[0]), np.arange(limit), metric)
            return self._ranking(*table.nearest(asked[0], metric, topn + 1, limit), asked, topn)
        if is_one_word:
            cosines = table.cosines(table.means[asked[0]], limit)
        else:
            vectors = [w * (unit(self[key]) if isinstance(key, str) else key) for key, w in keys]
            cosines = table.cosines(np.sum(vectors, axis=0)[None], limit)
        scores = cosines[0] if len(cosines) == 1 else cosines.max(0)
        if topn is None:
            return scores
        rows = top(scores, topn + len(asked))
        return self._ranking(rows, scores[rows], asked, topn)

    def doesnt_match(self, words: Sequence[str]) -> str:
        """The word that is furthest from the others' centre."""
        if not words:
            raise ValueError("doesnt_match needs at least one word")
        directions = unit(self[words])
        return words[int(np.argmin(directions @ directions.mean(0)))]

    def breadth(self, word: str) -> float:
        """The geometric mean of the word's variances. Compare it only within one model."""
        return float(self.distributions.breadths(self.vocabulary.row(word)))

    def entailment(self, narrow: str, broad: str) -> float:
        """-KL(narrow ‖ broad): the nearer to 0, the better `broad` covers `narrow`."""
        return float(self.distributions.entailments(*self._rows(narrow, broad))[0])

    def broader(self, word: str, topn: int = 10) -> Ranking:
        """Related words with wider distributions, by how strongly the word entails them."""
        return self._related(word, topn, wider=True)

    def narrower(self, word: str, topn: int = 10) -> Ranking:
        """Related words with tighter distributions, by how strongly they entail the word."""
        return self._related(word, topn, wider=False)

    def _related(self, word: str, topn: int, wider: bool) -> Ranking:
        table, own = self.distributions, self.vocabulary.row(word)
        near = self.most_similar(word, topn=max(RELATED_WORDS, 3 * topn))
        rows = np.array([self.key_to_index[other] for other, _ in near], np.int64)
        difference = table.breadths(rows) - table.breadths(own)
        rows = rows[difference > 0 if wider else difference < 0]
        same = np.full(len(rows), own)
        scores = table.entailments(same, rows) if wider else table.entailments(rows, same)
        best = top(scores, topn)
        return self._ranking(rows[best], scores[best], [own], topn)

    def senses(self, word: str, topn: int = 10) -> list[Sense]:
        """Each component of the word, the heaviest first."""
        table, row = self.distributions, self.vocabulary.row(word)
        breadths, senses = table.component_breadths(row), []
        for component, scores in enumerate(table.cosines(table.means[row], len(self))):
            rows = top(scores, topn + 1)
            neighbors = self._ranking(rows, scores[rows], [row], topn)
            weight, breadth = float(table.weights[row, component]), float(breadths[component])
            senses.append(Sense(component, weight, breadth, neighbors))
        return sorted(senses, key=lambda sense: -sense.weight)

    def sense_fits(self, row: int, context: np.ndarray) -> np.ndarray:
        """Each component's cosine with the words at the rows `context`; rare ones count most."""
        table, counts = self.distributions, self.vocabulary.counts
        context = context[(context != NO_WORD) & (context != row)]
        importance = 1 / (1 + counts[context] / (_COMMON_SHARE * self._tokens))
        return unit(table.means[row]) @ unit(importance @ unit(table.centres(context)))

    @cached_property
    def _tokens(self) -> int:
        return int(self.vocabulary.counts.sum())

    def sense_in(self, word: str, sentence: str, topn: int = 10) -> Sense:
        """The sense of `word` that `sentence` uses."""
        fits = self.sense_fits(self.vocabulary.row(word), self.vocabulary.encode([sentence])[0])
        if not fits.any():
            raise WordgaussError("the sentence has no other word that the model knows")
        return next(sense for sense in self.senses(word, topn) if sense.component == fits.argmax())

    @property
    def predicts(self) -> bool:
        """Whether it has a network that predicts text."""
        return self.folder is not None and (self.folder / NETWORK).exists()

    @cached_property
    def language_model(self) -> LanguageModel:
        if self.folder is None or not self.predicts:
            raise WordgaussError("only the folder of a --model nnlm can predict and score text")
        return LanguageModel.read(self.folder / NETWORK)

    def predict_next(self, text: str, topn: int = 10) -> Ranking:
        """NNLM's likeliest words after a line that starts with `text`, with their probabilities."""
        chances = self.language_model.next_probabilities(self.vocabulary.encode([text])[0])
        classes = [*self.index_to_key, UNKNOWN, LINE_END]
        return [(classes[row], float(chances[row])) for row in top(chances, topn)]

    def log_probability(self, line: str) -> float:
        """NNLM's natural log probability of a line's words and its end."""
        batches = self.language_model.log_probabilities(*self.vocabulary.encode([line]))
        return float(sum(batch.sum() for batch in batches))


def load(where: PathLike | Location) -> Model:
    """Open a model's folder, or an Arrow file by itself. Local files are memory-mapped."""
    location = Location.of(where)
    if location.exists() and not location.is_folder():
        return Model(read_embeddings(location))
    folder = finished_model(location)
    record = read_record(folder)
    return Model(read_embeddings(folder / EMBEDDINGS), record, folder)
