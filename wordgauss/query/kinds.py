"""Find a word's hypernyms (what it is a kind of) and its hyponyms (the kinds of it)."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from wordgauss.query.kind_scores import KindProbabilities, ranking_scores, typicalities
from wordgauss.query.listings import Listings
from wordgauss.subwords.forms import Kinship, kinship
from wordgauss.system.environment import core_count

# These trade recall against time. Not tuned.
CANDIDATES = 200  # of the nearest words, and as many of the best attested
# A pair with less evidence seldom reaches the probability below, so a search for such
# probabilities leaves it out.
_LEAST_EVIDENCE = 0.05
_NEEDS_EVIDENCE_FROM = 0.25
_MOST_THREADS = 4

Ranked = tuple[np.ndarray, np.ndarray]  # rows, and their scores


class Pairs(NamedTuple):
    """Candidates for some words that were asked about, word by word."""

    asked: np.ndarray  # each one's place among those words
    others: np.ndarray  # its row
    evidence: np.ndarray


def _best(scores: np.ndarray) -> np.ndarray:
    """[words, CANDIDATES]: the columns of each row's highest."""
    count = min(CANDIDATES, scores.shape[1])
    return np.argpartition(scores, -count)[:, -count:]


class Kinds:
    """Its scores are probabilities if the model is of the sort that they were fitted to."""

    def __init__(self, listings: Listings, is_calibrated: bool) -> None:
        self.listings = listings
        self.probabilities = KindProbabilities(listings) if is_calibrated else None

    def _are_forms(self, row: int, other: int) -> bool:
        words = self.listings.vocabulary.words
        return kinship(words[row], words[other]) == Kinship.INFLECTION

    def probability(self, hyponym: int, hypernym: int) -> float:
        assert self.probabilities
        pair = self.listings.singulars[[hyponym, hypernym]]
        is_one_word = pair[0] == pair[1] or self._are_forms(*pair)
        if is_one_word or not self.listings.may_be_kind[pair].all():
            return 0.0
        hyponyms, hypernyms = pair[:, None]
        evidence = self.listings.evidence(hyponyms, hypernyms)
        return float(self.probabilities(hyponyms, hypernyms, evidence)[0])

    def _nearest(self, rows: np.ndarray, limit: int) -> np.ndarray:
        directions = self.listings.directions
        return _best(directions[rows] @ directions[:limit].T)

    def hypernym_candidates(self, rows: np.ndarray, limit: int, needs_evidence: bool) -> Pairs:
        hypernyms = self.listings.hypernyms[self.listings.hypernyms < limit]
        evidence = self.listings.evidence_above(rows, len(hypernyms))
        if needs_evidence:
            asked, columns = np.nonzero(evidence >= _LEAST_EVIDENCE)
            return Pairs(asked, hypernyms[columns], evidence[asked, columns])

        of_all = np.zeros((len(rows), limit), evidence.dtype)
        of_all[:, hypernyms] = evidence
        is_candidate = np.zeros(of_all.shape, bool)
        np.put_along_axis(is_candidate, self._nearest(rows, limit), True, 1)
        if len(hypernyms):
            np.put_along_axis(is_candidate, hypernyms[_best(evidence)], True, 1)
        asked, others = np.nonzero(is_candidate)
        return Pairs(asked, others, of_all[asked, others])

    def _hyponym_candidates(self, rows: np.ndarray, limit: int, needs_evidence: bool) -> Pairs:
        places = np.arange(len(rows))
        if needs_evidence:
            places = places[np.isin(rows, self.listings.hypernyms)]
        parts = [Pairs(places[:0], rows[:0], np.empty(0))]
        for place, nearest in zip(places, self._nearest(rows[places], limit), strict=True):
            listed = self.listings.examples_of(rows[place])
            others = np.union1d(nearest, listed[listed < limit])
            others = others[self.listings.may_be_kind[others]]
            evidence = self.listings.evidence_below(rows[place], others)
            kept = evidence >= (_LEAST_EVIDENCE if needs_evidence else 0)
            parts.append(Pairs(np.full(kept.sum(), place), others[kept], evidence[kept]))
        return Pairs(*map(np.concatenate, zip(*parts, strict=True)))

    def _scores(self, rows: np.ndarray, pairs: Pairs, broader: bool) -> np.ndarray:
        """-inf for a pair that cannot be an answer."""
        listings = self.listings
        own = rows[pairs.asked]
        hyponyms, hypernyms = (own, pairs.others) if broader else (pairs.others, own)
        if self.probabilities:
            scores = self.probabilities(hyponyms, hypernyms, pairs.evidence)
            scores[~listings.may_be_kind[own]] = 0
        else:
            scores = ranking_scores(listings, hyponyms, hypernyms, pairs.evidence)
            if not broader:
                scores += typicalities(listings, hyponyms)
        return np.where(listings.may_be_kind[pairs.others] & (pairs.others != own), scores, -np.inf)

    def _of_block(
        self, rows: np.ndarray, broader: bool, topn: int, limit: int, least: float
    ) -> list[Ranked]:
        candidates = self.hypernym_candidates if broader else self._hyponym_candidates
        pairs = candidates(rows, limit, needs_evidence=least >= _NEEDS_EVIDENCE_FROM)
        scores = self._scores(rows, pairs, broader)
        order = np.flatnonzero(np.isfinite(scores) & (scores >= least))
        order = order[np.lexsort((-scores[order], pairs.asked[order]))]
        by_word = np.split(order, pairs.asked[order].searchsorted(np.arange(1, len(rows))))
        answers = []
        for row, best_first in zip(rows, by_word, strict=True):
            fit = (pair for pair in best_first if not self._are_forms(row, pairs.others[pair]))
            kept = list(islice(fit, max(topn, 0)))
            answers.append((pairs.others[kept], scores[kept]))
        return answers

    def ranked(
        self, rows: np.ndarray, broader: bool, topn: int, limit: int, least: float
    ) -> Iterator[Ranked]:
        """For each word, its best hypernyms or hyponyms below `limit`, from a score of `least`."""
        if not (len(rows) and limit):
            return iter([(rows[:0], np.empty(0))] * len(rows))
        blocks = self.listings.blocks(self.listings.singulars[rows], limit)
        answer = partial(self._of_block, broader=broader, topn=topn, limit=limit, least=least)
        if len(blocks) == 1:
            return iter(answer(blocks[0]))
        # BLAS's own threads would fight these.
        threads = min(core_count(), _MOST_THREADS)
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
            found = pool.map(answer, blocks)
            return chain.from_iterable(list(found))
