"""Prefixes and suffixes, learned from the vocabulary of any language.

A rule, such as "y becomes ies", is trusted as far as the pairs of words that it links have similar
means. It moves a mean by those pairs' average difference. The idea is Soricut and Och's (2015).
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress, count

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from wordgauss.query.distributions import paired_cosines

# These were tuned on Wikipedia's similarity lists and analogies. They trade rules that are missed
# against rules that link strangers.
LONGEST_AFFIX, SHORTEST_STEM = 7, 3
SHRINKAGE = 5  # every rule is judged as if it also linked this many unrelated pairs
LEAST_PAIRS, LEAST_COSINE, SURE_COSINE = 3, 0.1, 0.4
# These were tuned on 1.5 and 17 million words of Wikipedia, and on film reviews.
STRETCH = 4.0  # averaging with relatives would otherwise blur what tells their forms apart
# A link counts half if its cosine is so many deviations of strangers' cosines: "wars" against
# "wary". A word that was seen HALF_KNOWN times is half noise, so less is asked of it.
LINKED_DEVIATIONS, LINK_SOFTNESS, HALF_KNOWN = 2.0, 0.4, 30
# What relatives count for beside a well known word's 1, and a word's that is all noise. More helps
# inflections and rare words, and blurs names with their adjectives.
KNOWN_PULL, UNKNOWN_PULL = 0.3, 0.8
TO_A_STEM = 0.4  # what a derived word counts for with its stem, and not the other way round
_BLOCK_WORDS = 2**14  # temporary memory against the number of calls

Rule = tuple[str, str, str]  # a prefix, or a stem's last letter and the suffix in its place


def _summing(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, *shape: int) -> csr_array:
    return csr_array((weights.astype(np.float32), (rows, columns)), shape)


class Readings:
    """What spelling alone suggests. It needs no vectors."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._vocabulary, self._rows = (
            vocabulary,
            {word: row for row, word in enumerate(vocabulary)},
        )
        self._shortened = {word[:-1]: word for word in reversed(vocabulary)}  # the commonest wins

    def _readings(self, word: str) -> Iterator[tuple[str, Rule]]:
        """Every way in which a string is a known word with an affix."""
        for n in range(1, min(LONGEST_AFFIX, len(word) - SHORTEST_STEM) + 1):
            stem = word[:-n]
            if stem in self._rows:
                yield stem, ("", "", word[-n:])
            if n > 1 and (whole := self._shortened.get(stem)) and whole[-1] != word[-n]:
                yield whole, ("", whole[-1], word[-n:])
            if word[n:] in self._rows:
                yield word[n:], (word[:n], "", "")

    def linked(self, words: Sequence[str], number: Callable[[Rule], int]) -> np.ndarray:
        """Three rows: each reading's word, stem and rule."""
        links = (
            (at, self._rows[stem], number(rule))
            for at, word in enumerate(words)
            for stem, rule in self._readings(word)
        )
        return np.fromiter(chain.from_iterable(links), np.int32).reshape(-1, 3).T

    def among_known(self) -> tuple[np.ndarray, dict[Rule, int]]:
        """The vocabulary's own links, and their rules' numbers."""
        numbers: dict[Rule, int] = defaultdict(count().__next__)
        return self.linked(self._vocabulary, numbers.__getitem__), numbers


class AffixRules:
    """The rules that the means bear out."""

    def __init__(self, links: np.ndarray, directions: np.ndarray) -> None:
        """`directions` have length 1, and are centred."""
        (words, stems, rules), self._directions = links, directions
        pairs, cosines = np.bincount(rules), paired_cosines(directions, words, stems)
        agreement = np.bincount(rules, cosines) / (pairs + SHRINKAGE)
        self.is_trusted = trusted = (agreement > LEAST_COSINE) & (pairs >= LEAST_PAIRS)
        self._trust, kept = agreement[trusted] / SURE_COSINE, trusted[rules]
        words, stems, rules = words[kept], stems[kept], (trusted.cumsum() - 1)[rules[kept]]
        self._links, self._cosines = (words, stems, rules), cosines[kept]
        shares, shape = 1 / (pairs[trusted] + SHRINKAGE)[rules], (len(self._trust), len(directions))
        differencing = _summing(rules, words, shares, *shape) - _summing(
            rules, stems, shares, *shape
        )
        self._offsets = differencing @ directions

    def expected(
        self,
        words: np.ndarray,
        others: np.ndarray,
        rules: np.ndarray,
        signs: np.ndarray,
        size: int,
        beliefs: np.ndarray | float = 1,
    ) -> np.ndarray:
        """Each word's average over its links. Links of little trust give a short vector."""
        trust = self._trust[rules] * beliefs
        shares = trust / np.bincount(words, trust, size).clip(1)[words]
        expected = _summing(words, others, shares, size, len(self._directions)) @ self._directions
        moves = _summing(words, rules, shares * signs, size, len(self._trust))
        return expected + moves @ self._offsets

    def pulled(self, counts: np.ndarray) -> np.ndarray:
        """Each known word, moved towards its stems and the words made from it."""
        (words, stems, rules), known = self._links, counts / (counts + HALF_KNOWN)
        chance = np.linalg.norm(self._directions.T @ self._directions) / len(known) + 1e-9
        wanted = LINKED_DEVIATIONS * np.sqrt(known[words] * known[stems])
        beliefs = expit((self._cosines / chance - wanted) / LINK_SOFTNESS).astype(np.float32)
        pulls, moved = UNKNOWN_PULL + known * (KNOWN_PULL - UNKNOWN_PULL), self._directions.copy()
        owners, others = np.append(words, stems), np.append(stems, words)
        order = np.argsort(owners, kind="stable")
        starts = np.arange(0, len(moved), _BLOCK_WORDS)
        blocks = np.split(order, owners[order].searchsorted(starts[1:]))
        for start, at in zip(starts, blocks, strict=True):
            block, link = moved[start : start + _BLOCK_WORDS], at % max(len(rules), 1)
            signs = np.where(at < len(rules), STRETCH, -STRETCH)
            links = owners[at] - start, others[at], rules[link], signs
            weights = beliefs[link] * np.where(signs > 0, 1, TO_A_STEM)
            expected = self.expected(*links, len(block), weights)
            block += pulls[start : start + _BLOCK_WORDS, None] * expected
        return moved


class Affixes:
    """Both together, for strings outside the vocabulary."""

    def __init__(self, vocabulary: Sequence[str], directions: np.ndarray) -> None:
        self._readings = Readings(vocabulary)
        links, numbers = self._readings.among_known()
        self._rules = AffixRules(links, directions)
        self._numbers = {
            rule: at for at, rule in enumerate(compress(numbers, self._rules.is_trusted))
        }

    def from_stems(self, strings: Sequence[str]) -> np.ndarray:
        """Where any strings should lie, going by their known stems."""
        links = self._readings.linked(strings, lambda rule: self._numbers.get(rule, -1))
        words, stems, rules = links[:, links[2] >= 0]
        return self._rules.expected(words, stems, rules, np.ones(1), len(strings))
