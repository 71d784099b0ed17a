"""A word's hypernyms (what it is a kind of) and its hyponyms (the kinds of it).

Hearst patterns (1992) list examples of some words: "birds such as crows". Their counts are smoothed
by a kernel over cosines, so a word is probably a kind of whatever its neighbours are examples of.
Where the text lists none, nearness and breadth decide.
"""

import warnings
from collections.abc import Iterator
from os.path import commonprefix

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.formats.findings import VERB_FROM, VERB_SHARE, examples_in
from wordgauss.formats.model_files import word_column
from wordgauss.query.distributions import Distributions, paired_cosines, top
from wordgauss.query.lookup import Vocabulary, Word
from wordgauss.spelling.plurals import singulars
from wordgauss.text.english import FUNCTION_WORDS

# The benchmark suite `entailment` measures the next ones. It tunes only on the pairs of Baroni et
# al. (2012) whose first word has an even CRC-32.
SAME_COSINE, FALLING = 0.9, 0.08  # an example counts in full from that cosine; below, ever less
NEARNESS = 4.0  # the change in the score for a cosine of 1: nearness against evidence
UNLISTED = 0.01  # what a near and far broader word's evidence counts as, with no examples
# With no examples, the logarithm of the evidence is guessed from these three, by these slopes.
BY_COSINE, BY_LOG_BREADTH, BY_LOG_COUNT = 6, 2.7, 0.2
WIDEST_GAP = 1  # in log breadth; beyond it, a vaguer word is no likelier a hypernym
SHARING = 0.3  # the power by which a hyponym of many words counts for less with each
NEVER_LISTED, HALF_TYPICAL = 0.1, 3  # pseudo-counts: rare hyponyms against words that are no nouns

# With less evidence, an answer is called a guess. On Wikipedia, the first five hold a listed kind
# for 15% of the words below it, and for 42% of those above.
LITTLE_EVIDENCE = 0.3

# Not tuned.
CANDIDATES = 200  # of the nearest words, and as many of the best attested: recall against time
_QUANTIFIERS = "all any both each many more most much other some something nothing what whose"
_LONGEST_ENDING = 3  # letters by which forms of one word differ
_NO_KINDS = [*FUNCTION_WORDS, *_QUANTIFIERS.split()]
_HELD_COSINES = 2**23  # memory against the size of a matrix product


def _best(scores: np.ndarray) -> np.ndarray:
    return np.argpartition(-scores, min(CANDIDATES, len(scores) - 1))[:CANDIDATES]


def _are_forms(one: str, other: str) -> bool:
    """Whether two words differ only in a short ending."""
    shared = len(commonprefix([one, other]))
    return shared >= max(len(one), len(other), 2 * _LONGEST_ENDING + 1) - _LONGEST_ENDING


class Kinds:
    def __init__(
        self, table: pa.Table, distributions: Distributions, vocabulary: Vocabulary
    ) -> None:
        self._vocabulary, words, counts = vocabulary, word_column(table["word"]), vocabulary.counts
        self._directions = distributions.directions()
        self._singulars = singulars(words, counts, self._directions)
        self._log_breadths = np.log(distributions.by_blocks(distributions.breadths))
        self._familiarity = BY_LOG_COUNT * np.log(counts.clip(1) / counts.max())
        has_verbs = VERB_SHARE in table.column_names
        shares = table[VERB_SHARE].to_numpy() if has_verbs else np.zeros(len(table))
        self._is_kind = (shares < VERB_FROM) & (self._singulars == np.arange(len(table)))
        self._is_kind &= ~np.asarray(pc.is_in(words, pa.array(_NO_KINDS, words.type)))
        examples = examples_in(table, words)
        # A word that is never an example of anything is seldom a noun.
        listings = examples.sum(0)
        self._typicality = np.log((NEVER_LISTED + listings) / (HALF_TYPICAL + listings))
        self._examples = (examples * (1 + listings) ** -SHARING).tocsr()

    def _scores(
        self, hyponyms: np.ndarray, hypernyms: np.ndarray, evidence: np.ndarray, cosines: np.ndarray
    ) -> np.ndarray:
        gaps = (self._log_breadths[hypernyms] - self._log_breadths[hyponyms]).clip(max=WIDEST_GAP)
        guess = BY_COSINE * (cosines - 1) + BY_LOG_BREADTH * gaps + self._familiarity[hypernyms]
        return np.log(evidence + UNLISTED * np.exp(guess)) + NEARNESS * (cosines - 1)

    def _support(self, cosines: np.ndarray) -> np.ndarray:
        return np.exp((cosines.clip(max=SAME_COSINE) - SAME_COSINE) / FALLING)

    def evidence(self, hyponyms: np.ndarray, hypernyms: np.ndarray) -> np.ndarray:
        """For each pair: how often the text gave the first, or its like, as an example."""
        listed = self._examples[self._singulars[hypernyms]].tocoo()
        cosines = paired_cosines(
            self._directions, self._singulars[hyponyms][listed.row], listed.col
        )
        return np.bincount(listed.row, listed.data * self._support(cosines), len(hypernyms))

    def warn_if_guessed(self, word: Word, found: list[str], broader: bool) -> None:
        others = self._vocabulary.rows_of(found)
        own = np.full(len(others), self._vocabulary.row(word))
        evidence = self.evidence(own, others) if broader else self.evidence(others, own)
        if evidence.max(initial=0) < LITTLE_EVIDENCE:
            warnings.warn(
                f"the text gives too little evidence about {word!r}, so these are guesses from "
                'nearness and breadth; evidence comes from English patterns: "birds such as crows"',
                stacklevel=4,
            )

    def ranked(
        self, rows: np.ndarray, broader: bool, topn: int, limit: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each word, its best hypernyms or hyponyms below `limit`, and their scores."""
        for block in np.array_split(rows, 1 + len(rows) * len(self._directions) // _HELD_COSINES):
            all_cosines = self._directions[self._singulars[block]] @ self._directions.T
            for row, cosines in zip(block, all_cosines, strict=True):
                yield self._ranked(row, cosines, broader, topn, limit)

    def _ranked(
        self, row: int, cosines: np.ndarray, broader: bool, topn: int, limit: int
    ) -> tuple[np.ndarray, np.ndarray]:
        single = self._singulars[row]
        if broader:
            evidence = self._examples @ self._support(cosines)
            rows = np.union1d(
                _best(cosines[:limit]), _best(evidence[:limit] + 1e-9 * cosines[:limit])
            )
            scores = self._scores(np.array(single), rows, evidence[rows], cosines[rows])
        else:
            span = slice(*self._examples.indptr[single : single + 2])
            listed, weights = self._examples.indices[span], self._examples.data[span]
            rows = np.union1d(_best(cosines[:limit]), listed[listed < limit])
            evidence = self._support(self._directions[rows] @ self._directions[listed].T) @ weights
            scores = self._scores(rows, np.array(single), evidence, cosines[rows])
            scores += self._typicality[rows]
        scores[~self._is_kind[rows] | (rows == single)] = -np.inf
        gaps = self._log_breadths[rows] - self._log_breadths[row]
        scores[gaps <= 0 if broader else gaps >= 0] = -np.inf
        words, kept = self._vocabulary.words, list[int]()
        for at in top(scores, len(scores)):
            if len(kept) >= topn or scores[at] == -np.inf:
                break
            if not _are_forms(words[rows[at]], words[row]):
                kept.append(at)
        return rows[kept], scores[kept]
