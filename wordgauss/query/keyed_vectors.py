"""The questions that need only the means. Names and results are those of gensim's KeyedVectors."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.formats.findings import SPELLING
from wordgauss.formats.model_files import embedding_table, metadata_of
from wordgauss.query.distributions import Distributions, top, unit
from wordgauss.query.lookup import Vocabulary

if TYPE_CHECKING:
    from wordgauss.query.inference import Inference

Key = str | np.ndarray
Keys = Key | Sequence[Key | tuple[Key, float]] | None
Ranking = list[tuple[str, float]]


def _weighted(keys: Keys, weight: float) -> list[tuple[Key, float]]:
    if keys is None:
        return []
    if isinstance(keys, str) or (isinstance(keys, np.ndarray) and keys.ndim == 1):
        keys = [keys]
    return [(key[0], weight * key[1]) if isinstance(key, tuple) else (key, weight) for key in keys]


class KeyedVectors:
    def __init__(self, table: pa.Table) -> None:
        self.metadata = metadata_of(table)
        self.vocabulary = Vocabulary(table)
        self.distributions = Distributions(table)
        self._table = table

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

    def get_index(self, key: str | int, default: int | None = None) -> int:
        if not isinstance(key, str) and 0 <= key < len(self):
            return int(key)
        if default is not None and key not in self:
            return default
        if not isinstance(key, str):
            raise KeyError(key)
        return self.vocabulary.row(key)

    def get_vector(self, key: str | int, norm: bool = False) -> np.ndarray:
        vector = self[self.get_index(key)]
        return unit(vector) if norm else vector

    def get_normed_vectors(self) -> np.ndarray:
        return unit(self.vectors)

    def get_mean_vector(
        self,
        keys: Sequence[Key | int],
        weights: Sequence[float] | np.ndarray | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        if len(keys) == 0:
            raise ValueError("cannot compute a mean of no words")
        mean, total = np.zeros(self.vector_size, np.float32), 0.0
        for key, weight in zip(
            keys, [1.0] * len(keys) if weights is None else weights, strict=True
        ):
            if isinstance(key, np.ndarray) or not ignore_missing or self.get_index(key, -1) >= 0:
                mean += weight * self._vector(key, pre_normalize)
                total += abs(float(weight))
        mean /= total or 1
        return unit(mean) if post_normalize else mean

    def _vector(self, key: Key | int, norm: bool) -> np.ndarray:
        return key if isinstance(key, np.ndarray) else self.get_vector(key, norm)

    def _rows(self, *words: str) -> list[np.ndarray]:
        return [np.array([self.vocabulary.row(word)]) for word in words]

    def _ranking(
        self, rows: np.ndarray, scores: np.ndarray, without: list[int], topn: int
    ) -> Ranking:
        kept = np.flatnonzero(~np.isin(rows, without))[: max(topn, 0)]
        return list(zip(self.vocabulary.at(rows[kept]), scores[kept].tolist(), strict=True))

    def _limit(self, restrict_vocab: int | None) -> int:
        return len(self) if restrict_vocab is None else min(max(restrict_vocab, 0), len(self))

    @cached_property
    def inference(self) -> "Inference":
        from wordgauss.query.inference import Inference

        self.unknown_among([])
        return Inference(self._table, self.distributions, self.vocabulary)

    @property
    def has_subwords(self) -> bool:
        return SPELLING in self._table.column_names

    def unknown_among(self, words: Iterable[str]) -> list[str]:
        """The words that must be inferred. A model that cannot infer says so."""
        if not self.has_subwords:
            raise WordgaussError(
                "this model has no subwords, so it cannot infer words; "
                "train word2gauss or word2gm with --subwords"
            )
        return [word for word in dict.fromkeys(words) if word not in self]

    def with_inferred(self, unknown: list[str]) -> pa.Table:
        """The distributions, and after them those of the words `unknown`."""
        words = pa.table({"word": unknown, "count": np.zeros(len(unknown), np.int64)})
        added = embedding_table(words, self.inference.densities(unknown)._asdict(), self.metadata)
        return pa.concat_tables([self._table.select(added.column_names), added]).combine_chunks()

    def _components_of(self, word: str, infer: bool) -> np.ndarray:
        if infer and self.unknown_among([word]):
            return self.inference.densities([word]).means[0]
        return self.distributions.means[self.vocabulary.row(word)].astype(np.float64)

    def similarity(self, first: str, second: str, infer: bool = False) -> float:
        """The cosine of the means; for mixtures, of the best pair of components."""
        a, b = (unit(self._components_of(word, infer)) for word in (first, second))
        return float((a @ b.T).max())

    def distance(self, w1: str, w2: str) -> float:
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Key, other_words: Sequence[str] = ()) -> np.ndarray:
        """To `other_words`, or to every word."""
        distances = 1 - self.most_similar([word_or_vector], topn=None)
        return distances[list(map(self.get_index, other_words))] if len(other_words) else distances

    def rank(self, key1: str, key2: str) -> int:
        """1 if `key2` is the nearest word to `key1`, and so on."""
        distances = self.distances(key1)
        is_closer = distances < distances[self.get_index(key2)]
        return 1 + int(is_closer.sum()) - int(is_closer[self.get_index(key1)])

    def n_similarity(self, ws1: Sequence[str], ws2: Sequence[str]) -> float:
        """The cosine between two sets of words' mean vectors."""
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("n_similarity needs at least one word on each side")
        first, second = (self.get_mean_vector(words, None, False, True) for words in (ws1, ws2))
        return float(first @ second)

    def most_similar(
        self,
        positive: Keys = None,
        negative: Keys = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
        metric: str = "cosine",
        infer: bool = False,
    ) -> Any:
        """The `topn` nearest (word, score) among the `restrict_vocab` most frequent words.

        With `topn=None`, an array of every word's score. With `infer`, any string is a word.
        """
        keys, table = _weighted(positive, 1) + _weighted(negative, -1), self.distributions
        if not keys:
            raise ValueError("most_similar needs at least one word")
        limit = self._limit(restrict_vocab)
        if infer and (unknown := self.unknown_among(k for k, _ in keys if isinstance(k, str))):
            if metric != "cosine":
                return KeyedVectors(self.with_inferred(unknown)).most_similar(
                    keys, None, topn, limit, metric
                )
            guessed = dict(
                zip(unknown, unit(self.inference.densities(unknown).means[:, 0]), strict=True)
            )
            keys = [(guessed.get(key, key) if isinstance(key, str) else key, w) for key, w in keys]
        asked = [self.vocabulary.row(key) for key, _ in keys if isinstance(key, str)]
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

    def similar_by_word(
        self, word: str, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.most_similar([word], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_vector(
        self, vector: np.ndarray, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        return self.most_similar([np.asarray(vector)], topn=topn, restrict_vocab=restrict_vocab)

    def most_similar_cosmul(
        self,
        positive: Keys = None,
        negative: Keys = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """3CosMul (Levy and Goldberg 2014): multiply the cosines, shifted to lie in [0, 1]."""
        sides = [[key for key, _ in _weighted(keys, 1)] for keys in (positive, negative)]
        if not sides[0]:
            raise ValueError("most_similar_cosmul needs at least one positive word")

        def shifted(key: Key) -> np.ndarray:
            vector = self._vector(key, norm=True)
            cosines = self.similar_by_vector(vector, None, restrict_vocab)
            return (1 + np.linalg.norm(vector) * cosines) / 2

        above, below = (np.prod(list(map(shifted, side)), axis=0) for side in sides)
        scores = above / (below + 1e-6)
        if topn is None:
            return scores
        asked = [self.get_index(key) for key in sides[0] + sides[1] if isinstance(key, str)]
        rows = top(scores, topn + len(asked))
        return self._ranking(rows, scores[rows], asked, topn)

    def doesnt_match(self, words: Sequence[str]) -> str:
        """The word that is furthest from the others' centre."""
        if not words:
            raise ValueError("doesnt_match needs at least one word")
        directions = unit(self[words])
        return words[int(np.argmin(directions @ directions.mean(0)))]
