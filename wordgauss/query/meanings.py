"""The questions that distributions can answer and vectors cannot."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

import numpy as np
import pyarrow as pa

from wordgauss.energies import Density
from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.findings import AMBIGUITY, EXAMPLES
from wordgauss.query import many
from wordgauss.query.cues import importance_of
from wordgauss.query.distributions import top, unit
from wordgauss.query.keyed_vectors import KeyedVectors, Ranking
from wordgauss.query.senses import SenseChooser
from wordgauss.text.readers.columns import cells_of

if TYPE_CHECKING:
    from wordgauss.query.kinds import Kinds

Relation = Literal["same", "narrower", "broader", "related", "unrelated"]

RELATED_SHARE = 0.1  # two words are related if one is in this nearest share of the other's words
KINDS_BELIEVED = 20  # a word is a kind of this many of its broader words
_SELDOM_SHARE = 1e-5  # a rarer word's senses are too uncertain to top a list


class Sense(NamedTuple):
    component: int
    weight: float
    breadth: float
    neighbors: Ranking


def _listed(words: str | Iterable[str]) -> list[str]:
    return list(cells_of([words] if isinstance(words, str) else words))


class Meanings(KeyedVectors):
    def density(self, word: str) -> Density:
        """The word's means, covariances and weights, in float64."""
        return self.distributions.density(self.vocabulary.row(word))

    def infer(self, word: str) -> Density:
        """A known word's density, or one guessed from any string's spelling, and so broader."""
        if not self.unknown_among([word]):
            return self.density(word)
        return Density(*(part[0] for part in self.inference.densities([word])))

    def energy(self, first: str, second: str, energy: str | None = None) -> float:
        """E(first, second), by default the model's own energy. kl is -KL(first ‖ second)."""
        a, b = self._rows(first, second)
        return float(self.distributions.scores(a, b, energy or self.metadata["energy"] or "el")[0])

    def neighbors(
        self,
        words: str | Iterable[str],
        topn: int = 10,
        restrict_vocab: int | None = None,
        metric: str = "cosine",
        infer: bool = False,
    ) -> pa.Table:
        """`most_similar` for each of many words: a table of word, neighbor and score."""
        typed, limit = _listed(words), self._limit(restrict_vocab)
        if infer and (unknown := self.unknown_among(typed)):
            return Meanings(self.with_inferred(unknown)).neighbors(typed, topn, limit, metric)
        rows = np.array(list(map(self.vocabulary.row, typed)), np.int64)
        if metric == "cosine":
            return self._as_table(
                many.nearest_by_cosine(self.distributions, rows, max(topn, 0), limit)
            )
        blocks = []
        for row in rows:
            others, scores = self.distributions.nearest(row, metric, topn + 1, limit)
            kept = np.flatnonzero(others != row)[: max(topn, 0)]
            blocks.append((np.full(len(kept), row), others[kept], scores[kept]))
        return self._as_table(blocks)

    def _as_table(self, blocks: Iterable[many.Found]) -> pa.Table:
        none = np.arange(0), np.arange(0), np.empty(0)
        own, others, scores = map(np.concatenate, zip(none, *blocks, strict=True))
        column = self._table["word"]
        return pa.table(
            {"word": column.take(own), "neighbor": column.take(others), "score": scores}
        )

    def embed(self, texts: Iterable[many.Text], infer: bool = False) -> np.ndarray:
        """One row a text: the mean direction of its words. Unknown ones count only with `infer`."""
        cells = cells_of([texts] if isinstance(texts, str) else texts)
        guess = self.inference.directions if infer else None
        return many.mean_directions(self.distributions, self.vocabulary, cells, guess)

    def breadth(self, word: str) -> float:
        """The geometric mean of the word's variances. Compare it only within one model."""
        return float(self.distributions.breadths(self.vocabulary.row(word)))

    def entailment(self, narrow: str, broad: str) -> float:
        """-KL(narrow ‖ broad): the nearer to 0, the better `broad` covers `narrow`."""
        return float(self.distributions.entailments(*self._rows(narrow, broad))[0])

    @cached_property
    def _kinds(self) -> "Kinds":
        from wordgauss.query.kinds import Kinds

        return Kinds(self._table, self.distributions, self.vocabulary)

    def _related(
        self, rows: np.ndarray, broader: bool, topn: int, limit: int
    ) -> Iterator[many.Found]:
        if EXAMPLES in self._table.column_names:
            found = self._kinds.ranked(rows, broader, topn, limit)
        else:
            found = (self.distributions.by_entailment(row, broader, topn, limit) for row in rows)
        for row, (others, scores) in zip(rows, found, strict=True):
            yield np.full(len(others), row), others, scores

    def kinds(
        self,
        words: str | Iterable[str],
        broader: bool = True,
        topn: int = 10,
        restrict_vocab: int | None = None,
    ) -> pa.Table:
        """`broader` or `narrower` for each of many words, as a table like that of `neighbors`."""
        rows = np.array(list(map(self.vocabulary.row, _listed(words))), np.int64)
        return self._as_table(self._related(rows, broader, topn, self._limit(restrict_vocab)))

    def _kinds_of(self, word: str, broader: bool, topn: int) -> Ranking:
        [(_, rows, scores)] = self._related(self._rows(word)[0], broader, topn, len(self))
        return self._ranking(rows, scores, [], topn)

    def broader(self, word: str, topn: int = 10) -> Ranking:
        """What the word is a kind of, the likeliest first."""
        return self._kinds_of(word, True, topn)

    def narrower(self, word: str, topn: int = 10) -> Ranking:
        """The kinds of the word, the likeliest first."""
        return self._kinds_of(word, False, topn)

    def relation(self, first: str, second: str) -> Relation:
        """What `first` is to `second`."""
        [a], [b] = self._rows(first, second)
        if a == b:
            return "same"
        ranks = self.rank(first, second), self.rank(second, first)
        if min(ranks) > max(RELATED_SHARE * len(self), 3):
            return "unrelated"
        for verdict, word, other in (("narrower", first, b), ("broader", second, a)):
            if self.index_to_key[other] in dict(self.broader(word, KINDS_BELIEVED)):
                return cast(Relation, verdict)
        return "related"

    @cached_property
    def sense_chooser(self) -> SenseChooser:
        return SenseChooser(self._table, self.distributions, self.vocabulary)

    def _components(self, row: int) -> np.ndarray:
        """Those that are senses, the heaviest first."""
        order = np.argsort(-self.distributions.weights[row], kind="stable")
        return order[self.sense_chooser.are_senses(row)[order]]

    def senses(self, word: str, topn: int = 10) -> list[Sense]:
        """The word's senses, the commonest first."""
        table, row = self.distributions, self.vocabulary.row(word)
        breadths, senses = table.component_breadths(row), []
        components = self._components(row)
        for component, scores in zip(
            components, table.cosines(table.means[row], len(self))[components], strict=True
        ):
            rows = top(scores, topn + 1)
            neighbors = self._ranking(rows, scores[rows], [row], topn)
            weight, breadth = float(table.weights[row, component]), float(breadths[component])
            senses.append(Sense(int(component), weight, breadth, neighbors))
        return senses

    def _ambiguities(self, rows: slice) -> np.ndarray:
        if AMBIGUITY in self._table.column_names:
            return self._table[AMBIGUITY].to_numpy()[rows]
        directions = unit(self.distributions.means[rows])
        gaps = (1 - (directions @ directions.mT).min((1, 2))).clip(0)
        return gaps * (self.distributions.components > 1)

    def ambiguity(self, word: str) -> float:
        """How unlike a word's uses are, from 0 to 2. Only a word2gm model gives more than 0."""
        row = self.vocabulary.row(word)
        return float(self._ambiguities(slice(row, row + 1))[0])

    def most_ambiguous(self, topn: int = 10, restrict_vocab: int | None = None) -> Ranking:
        """The words with the most unlike senses, less function words and those seen too seldom."""
        limit, rows = self._limit(restrict_vocab), self.sense_chooser.ambiguous_rows()
        is_frequent = self.vocabulary.counts[rows] > _SELDOM_SHARE * self.vocabulary.total_count
        rows = rows[(rows < limit) & is_frequent]
        scores = self._ambiguities(slice(limit))[rows]
        best = top(scores, topn)
        return self._ranking(rows[best], scores[best], [], topn)

    def sense_probabilities(self, word: str, sentence: many.Text) -> list[float]:
        """For each of `senses(word)`, the chance that `sentence` uses it."""
        row = self.vocabulary.row(word)
        return self._chances(row, self.vocabulary.encode([sentence])[0]).tolist()

    def _chances(self, row: int, ids: np.ndarray) -> np.ndarray:
        around = self.sense_chooser.windows_in(row, ids)
        return self.sense_chooser.probabilities(row, around).mean(0)[self._components(row)]

    def sense_fits(self, row: int, context: np.ndarray) -> np.ndarray:
        """Each component's cosine with the words at the rows `context`; rare ones count most."""
        table, counts = self.distributions, self.vocabulary.counts
        context = context[(context != NO_WORD) & (context != row)]
        importance = importance_of(counts[context], self.vocabulary.total_count)
        return unit(table.means[row]) @ unit(importance @ unit(table.centres(context)))

    def sense_in(self, word: str, sentence: str, topn: int = 10) -> Sense:
        """The sense of `word` that `sentence` uses."""
        row, ids = self.vocabulary.row(word), self.vocabulary.encode([sentence])[0]
        fits = self.sense_fits(row, ids)
        if not fits.any():
            raise WordgaussError("the sentence has no other word that the model knows")
        senses = self.senses(word, topn)
        if self.sense_chooser.is_counted:
            return senses[np.argmax(self._chances(row, ids))]
        return next(sense for sense in senses if sense.component == fits.argmax())
