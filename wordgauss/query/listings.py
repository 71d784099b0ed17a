"""What a text said about kinds, and the facts of its words that bear on that.

Hearst patterns (1992) list examples of some words: "birds such as crows". Their counts are smoothed
by a kernel over cosines, so a word is probably a kind of whatever its neighbours are examples of.
"""

from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.embeddings.distributions import Distributions, Entry
from wordgauss.embeddings.vocabulary import Vocabulary
from wordgauss.formats.findings import HEAD_FROM, HEAD_RATE, VERB_FROM, VERB_SHARE, examples_in
from wordgauss.formats.model_files import word_column
from wordgauss.numerics import paired_cosines, unit
from wordgauss.subwords.plurals import singulars
from wordgauss.text.english import FUNCTION_WORDS, QUANTIFIERS

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# These were tuned on half of the pairs of Baroni et al. (2012). They trade words that the text
# never lists against the kinds of their neighbours.
SAME_COSINE = 0.9  # an example counts in full for a word that is this near
FALLING = 0.08  # and by a factor of e less for each such step below
SHARING = 0.3  # the power by which an example of many words counts for less with each

_NO_KINDS = [*FUNCTION_WORDS, *QUANTIFIERS]
_HELD_COSINES = 2**21  # staying in the cache, against the size of a matrix product


def _support(cosines: np.ndarray) -> np.ndarray:
    """What an example counts for with a word at each cosine. It overwrites them."""
    cosines -= SAME_COSINE
    cosines /= FALLING
    return np.exp(np.minimum(cosines, 0, out=cosines), out=cosines)


class Listings:
    """Each array has a value for each word. A plural's listings are its singular's."""

    def __init__(
        self, table: pa.Table, distributions: Distributions, vocabulary: Vocabulary
    ) -> None:
        words = word_column(table["word"])
        self.vocabulary = vocabulary
        self.directions = distributions.directions()
        self.singulars = singulars(words, vocabulary.counts, self.directions)
        self.log_breadths = np.log(distributions.by_blocks(distributions.breadths))
        self.verb_shares = np.zeros(len(table))
        if VERB_SHARE in table.column_names:
            self.verb_shares = table[VERB_SHARE].to_numpy()
        is_function_word = np.asarray(pc.is_in(words, pa.array(_NO_KINDS, words.type)))
        is_singular = self.singulars == np.arange(len(table))
        self.may_be_kind = is_singular & (self.verb_shares < VERB_FROM) & ~is_function_word
        if HEAD_RATE in table.column_names:
            excesses = vocabulary.counts * (table[HEAD_RATE].to_numpy() - HEAD_FROM)
            self.may_be_kind &= np.bincount(self.singulars, excesses, len(table)) >= 0

        self._set_counts(examples_in(table, words))

    def _set_counts(self, counts: "csr_array") -> None:
        self.counts = counts  # [hypernyms, hyponyms]
        self.as_example = self.counts.sum(0)
        self.examples = (self.counts * (1 + self.as_example) ** -SHARING).tocsr()

        # The same matrix without its empty rows and columns, which are most of them.
        self.hypernyms = np.flatnonzero(np.diff(self.examples.indptr))
        listed = np.unique(self.examples.indices)
        self._packed = self.examples[self.hypernyms][:, listed]
        self._listed_directions = self.directions[listed]
        self._listed_weights = self._packed.sum(0)
        self._totals = np.full(len(self.directions), np.nan)

    def of_senses(self, distributions: Distributions, senses: Sequence[Entry]) -> Self:
        """A copy in which each of these senses stands in for its word.

        The text's listings name words, not senses. A sense keeps those whose other word is nearer
        to it than to the word's other senses: "islands such as java" goes to one, and "languages
        such as java" to another.
        """
        narrowed = copy(self)
        narrowed.directions = self.directions.copy()
        narrowed.log_breadths = self.log_breadths.copy()
        counts = self.counts.tocoo(copy=True)
        for sense in senses:
            row = self.singulars[sense.row]
            narrowed.directions[row] = unit(distributions.centre_of(sense))
            narrowed.log_breadths[row] = np.log(distributions.breadth_of(sense))

            own = np.flatnonzero((counts.row == row) | (counts.col == row))
            others = np.where(counts.row[own] == row, counts.col[own], counts.row[own])
            cosines = self.directions[others] @ unit(distributions.means_at(sense.row)).T
            cosines[:, ~distributions.are_senses(sense.row)] = -np.inf
            counts.data[own[cosines.argmax(1) != sense.sense]] = 0
        counts.eliminate_zeros()
        narrowed._set_counts(counts.tocsr())
        return narrowed

    def blocks(self, rows: np.ndarray, width: int = 0) -> list[np.ndarray]:
        """Cut `rows` so that a block's cosines with the examples, or `width` words, are few."""
        width = max(width, len(self._listed_directions))
        return np.array_split(rows, max(min(1 + len(rows) * width // _HELD_COSINES, len(rows)), 1))

    def evidence(self, hyponyms: np.ndarray, hypernyms: np.ndarray) -> np.ndarray:
        """For each pair: how often the text gave the first, or its like, as an example."""
        listed = self.examples[hypernyms].tocoo()
        cosines = paired_cosines(self.directions, hyponyms[listed.row], listed.col)
        return np.bincount(listed.row, listed.data * _support(cosines), len(hypernyms))

    def _supports(self, hyponyms: np.ndarray) -> np.ndarray:
        """[listed words, hyponyms]. On the way, it works out the hyponyms' total evidence."""
        supports = _support(self._listed_directions @ self.directions[hyponyms].T)
        self._totals[hyponyms] = self._listed_weights @ supports
        return supports

    def evidence_above(self, hyponyms: np.ndarray, count: int) -> np.ndarray:
        """[hyponyms, count]: the same, for the first of the words that have examples."""
        return (self._packed[:count] @ self._supports(hyponyms)).T

    def evidence_below(self, hypernym: int, hyponyms: np.ndarray) -> np.ndarray:
        """The same, for one hypernym."""
        span = slice(*self.examples.indptr[hypernym : hypernym + 2])
        cosines = self.directions[hyponyms] @ self.directions[self.examples.indices[span]].T
        return _support(cosines) @ self.examples.data[span]

    def total_evidence(self, hyponyms: np.ndarray) -> np.ndarray:
        """Each word's evidence, summed over all hypernyms. It is worked out once."""
        for block in self.blocks(np.unique(hyponyms[np.isnan(self._totals[hyponyms])])):
            self._supports(block)
        return self._totals[hyponyms]

    def examples_of(self, hypernym: int) -> np.ndarray:
        return self.examples.indices[slice(*self.examples.indptr[hypernym : hypernym + 2])]
