"""The calls of `Model` on breadth, and on which word is a kind of which."""

import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa

from wordgauss.embeddings.distributions import Entry
from wordgauss.embeddings.ranking import Ranking, pair_table, ranking
from wordgauss.embeddings.vocabulary import Word
from wordgauss.errors import WordgaussError
from wordgauss.formats.findings import EXAMPLES, MEAN_ERROR
from wordgauss.query.similarity import rank
from wordgauss.query.vector_calls import Restriction, VectorCalls, one_or_many

if TYPE_CHECKING:  # it is slow to import, and `load` does not need it
    from wordgauss.query.kinds import Kinds, Ranked

Relation = Literal["same", "narrower", "broader", "related", "unrelated"]

# These two trade answers against wrong ones, and were chosen on half of WordNet's nouns in 17
# million words of Wikipedia. A list picks its words out of thousands, and so asks for more than a
# verdict on one pair that the user already suspects.
LISTED_PROBABILITY = 0.4
VERDICT_PROBABILITY = 0.13

# These are not tuned.
RELATED_SHARE = 0.1  # two words are related if one is in this nearest share of the other's words
_FEWEST_RELATED = 3  # or a tiny vocabulary would have no related words
HYPERNYMS_BELIEVED = 20  # with no probabilities, a word is a kind of so many of its first hypernyms

_NO_PROBABILITIES = (
    "this model has no probabilities of kinds; to get them, run its train command again with "
    "--overwrite and --breadth information"
)


def _only(answers: "Ranked", rows: list[int], topn: int) -> "Ranked":
    """The first `topn` answers that are among `rows`."""
    others, scores = answers
    kept = np.flatnonzero(np.isin(others, rows))[: max(topn, 0)]
    return others[kept], scores[kept]


class KindCalls(VectorCalls):
    def breadth(self, word: Word) -> float:
        """How general a word is. Compare breadths only within one model.

        Args:
            word: A known word.

        Returns:
            The geometric mean of its variances.

        Raises:
            UnknownWordError: The model lacks the word.
            WordgaussError: The model's words are points.
        """
        return self.distributions.breadth_of(self.vocabulary.entry(word))

    def entailment(self, narrow: Word, broad: Word) -> float:
        """How well one word's distribution covers another's.

        Args:
            narrow: The word that may lie inside.
            broad: The word that may cover it.

        Returns:
            -KL(narrow ‖ broad), for the best pair of senses. The nearer to 0, the better.

        Raises:
            UnknownWordError: The model lacks a word.
            WordgaussError: The model's words are points.
        """
        entry = self.vocabulary.entry
        return self.distributions.entailment_of(entry(narrow), entry(broad))

    def kind_probability(self, narrow: Word, broad: Word) -> float:
        """The chance that one word is a kind of another.

        Its evidence is English phrases such as "birds such as crows", so it is low in a text
        that has none.

        Args:
            narrow: The word that may be a kind, such as "crow".
            broad: The word that it may be a kind of, such as "bird".

        Returns:
            A number from 0 to 1: about the share of such pairs that WordNet bears out.

        Raises:
            UnknownWordError: The model lacks a word.
            WordgaussError: The model has no probabilities. The message says how to get them.
        """
        hyponym = self.vocabulary.entry(narrow)
        hypernym = self.vocabulary.entry(broad)
        if not self.has_kind_probabilities:
            raise WordgaussError(_NO_PROBABILITIES)
        return self._kinds_about(hyponym, hypernym).probability(hyponym.row, hypernym.row)

    def broader(
        self, word: Word, topn: int = 10, *, min_probability: float | None = None
    ) -> Ranking:
        """Find a word's hypernyms: what it is a kind of.

        Args:
            word: A known word.
            topn: The most words to return.
            min_probability: The least `kind_probability` of an answer. The default is 0.4, and
                0 ranks every candidate.

        Returns:
            A list of (word, probability), the likeliest first. It is empty where the text does not
            tell. A model that has no probabilities warns of that, and gives scores that only rank.

        Raises:
            UnknownWordError: The model lacks the word.
            WordgaussError: The model's words are points, or it has no probabilities and
                `min_probability` is above 0.
        """
        asked = [self.vocabulary.entry(word)]
        [answers] = self._ranked(asked, True, topn, len(self), min_probability)
        return ranking(self.vocabulary, *answers, [], topn)

    def narrower(
        self, word: Word, topn: int = 10, *, min_probability: float | None = None
    ) -> Ranking:
        """Find a word's hyponyms: the kinds of it.

        Args:
            word: A known word.
            topn: The most words to return.
            min_probability: As for `broader`.

        Returns:
            A list of (word, probability), as `broader` gives.

        Raises:
            UnknownWordError: The model lacks the word.
            WordgaussError: As for `broader`.
        """
        asked = [self.vocabulary.entry(word)]
        [answers] = self._ranked(asked, False, topn, len(self), min_probability)
        return ranking(self.vocabulary, *answers, [], topn)

    def kinds(
        self,
        words: Word | Iterable[Word],
        broader: bool = True,
        topn: int = 10,
        restrict_vocab: Restriction = None,
        *,
        min_probability: float | None = None,
    ) -> pa.Table:
        """`broader` or `narrower` for each of many words.

        Args:
            words: A word, or any iterable or column of words.
            broader: Whether to find hypernyms, or else hyponyms.
            topn: The most answers for each word.
            restrict_vocab: Look only among this many of the most frequent words, or keep only the
                answers that are in this list of words.
            min_probability: As for `broader`.

        Returns:
            A table of `word`, `neighbor` and `score`, like that of `neighbors`. A word of which
            the text does not tell has no row.

        Raises:
            UnknownWordError: The model lacks a word.
            WordgaussError: As for `broader`.
        """
        asked = [self.vocabulary.entry(word) for word in one_or_many(words)]
        restriction = self._restriction(restrict_vocab)
        if isinstance(restriction, list):
            allowed = [entry.row for entry in restriction]
            everything = self._ranked(asked, broader, len(self), len(self), min_probability)
            answers: Iterator[Ranked] = (_only(found, allowed, topn) for found in everything)
        else:
            answers = self._ranked(asked, broader, topn, restriction, min_probability)
        pairs = (
            (np.full(len(others), place), others, scores)
            for place, (others, scores) in enumerate(answers)
        )
        return pair_table(self.vocabulary.name_column(asked), pairs, self._table["word"])

    def relation(self, first: Word, second: Word) -> Relation:
        """Say what one word is to another.

        One is called a kind of the other from a `kind_probability` of 0.13. A model that has no
        probabilities warns of that, and goes by its ranking.

        Args:
            first: The word that is judged.
            second: The word that it is set against.

        Returns:
            "same", "narrower" (`first` is a kind of `second`), "broader", "unrelated", or
            "related" where the text does not tell that either is a kind of the other.

        Raises:
            UnknownWordError: The model lacks a word.
            WordgaussError: The model's words are points.
        """
        one = self.vocabulary.entry(first)
        other = self.vocabulary.entry(second)
        if one.row == other.row and (one == other or None in (one.sense, other.sense)):
            return "same"
        if self.has_kind_probabilities:
            kinds = self._kinds_about(one, other)
            upward = kinds.probability(one.row, other.row)
            downward = kinds.probability(other.row, one.row)
            if max(upward, downward) >= VERDICT_PROBABILITY:
                return "narrower" if upward > downward else "broader"

        nearness = min(
            rank(self.distributions, self.vocabulary, *pair)
            for pair in ((first, second), (second, first))
        )
        if nearness > max(RELATED_SHARE * len(self), _FEWEST_RELATED):
            return "unrelated"
        if not self.has_kind_probabilities:
            both = [one, other]
            (above, _), (above_other, _) = self._ranked(both, True, HYPERNYMS_BELIEVED, len(self))
            if other.row in above:
                return "narrower"
            if one.row in above_other:
                return "broader"
        return "related"

    @property
    def has_kind_probabilities(self) -> bool:
        """Whether `kind_probability` answers, and the scores of `broader` are such."""
        return {EXAMPLES, MEAN_ERROR} <= set(self._table.column_names)

    @cached_property
    def _kinds(self) -> "Kinds":
        from wordgauss.query.kinds import Kinds
        from wordgauss.query.listings import Listings

        listings = Listings(self._table, self.distributions, self.vocabulary)
        return Kinds(listings, self.has_kind_probabilities)

    def _kinds_about(self, *entries: Entry) -> "Kinds":
        """`_kinds`, in which any senses among `entries` stand in for their words."""
        from wordgauss.query.kinds import Kinds

        senses = [entry for entry in entries if self._narrows_a_word(entry)]
        if not senses:
            return self._kinds
        listings = self._kinds.listings.of_senses(self.distributions, senses)
        return Kinds(listings, self.has_kind_probabilities)

    def _narrows_a_word(self, entry: Entry) -> bool:
        """Whether it names one of a word's several senses."""
        return entry.sense is not None and self.distributions.are_senses(entry.row).sum() > 1

    def _ranked_by_listings(
        self, asked: list[Entry], broader: bool, topn: int, limit: int, least: float
    ) -> Iterator["Ranked"]:
        """Whole words are answered together, and each sense by itself."""
        word_rows = [entry.row for entry in asked if not self._narrows_a_word(entry)]
        of_words = self._kinds.ranked(np.array(word_rows, np.int64), broader, topn, limit, least)
        for entry in asked:
            if self._narrows_a_word(entry):
                kinds = self._kinds_about(entry)
                yield from kinds.ranked(np.array([entry.row]), broader, topn, limit, least)
            else:
                yield next(of_words)

    def _ranked(
        self,
        asked: list[Entry],
        broader: bool,
        topn: int,
        limit: int,
        min_probability: float | None = None,
    ) -> Iterator["Ranked"]:
        """For each of `asked`, its best hypernyms or hyponyms below `limit`, and their scores."""
        least = LISTED_PROBABILITY if min_probability is None else min_probability
        if not 0 <= least <= 1:
            raise WordgaussError(f"--min-probability must be from 0 to 1, not {least}")
        if self.has_kind_probabilities:
            return self._ranked_by_listings(asked, broader, topn, limit, least)
        if min_probability:
            raise WordgaussError(_NO_PROBABILITIES)
        if min_probability is None and not self.distributions.is_point:
            warnings.warn(f"these are guesses in order: {_NO_PROBABILITIES}", stacklevel=3)
        if EXAMPLES in self._table.column_names:
            return self._ranked_by_listings(asked, broader, topn, limit, -np.inf)
        return self.distributions.by_entailment(asked, broader, topn, limit)
