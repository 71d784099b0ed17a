"""Prefixes and suffixes, learned from the vocabulary of any language.

A rule, such as "y becomes ies", is trusted as far as the pairs of words that it links have similar
means. It moves a mean by those pairs' average difference. The idea is Soricut and Och's (2015).
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress, count

import numpy as np
from scipy.sparse import csr_array

from wordgauss.query.distributions import paired_cosines

# These were tuned on Wikipedia's similarity lists and analogies. All but the last trade rules that
# are missed against rules that link strangers.
LONGEST_AFFIX, SHORTEST_STEM = 7, 3
SHRINKAGE = 5  # every rule is judged as if it also linked this many unrelated pairs
LEAST_PAIRS, LEAST_COSINE, SURE_COSINE = 3, 0.1, 0.4
STRETCH = 2.0  # averaging with relatives would otherwise blur what tells their forms apart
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
        pairs = np.bincount(rules)
        agreement = np.bincount(rules, paired_cosines(directions, words, stems)) / (
            pairs + SHRINKAGE
        )
        self.is_trusted = trusted = (agreement > LEAST_COSINE) & (pairs >= LEAST_PAIRS)
        self._trust, kept = agreement[trusted] / SURE_COSINE, trusted[rules]
        words, stems, rules = words[kept], stems[kept], (trusted.cumsum() - 1)[rules[kept]]
        self._links = words, stems, rules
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
    ) -> np.ndarray:
        """Each word's average over its links. Links of little trust give a short vector."""
        trust = self._trust[rules]
        shares = trust / np.bincount(words, trust, size).clip(1)[words]
        expected = _summing(words, others, shares, size, len(self._directions)) @ self._directions
        moves = _summing(words, rules, shares * signs, size, len(self._trust))
        for start in range(0, size, _BLOCK_WORDS):
            expected[start : start + _BLOCK_WORDS] += (
                moves[start : start + _BLOCK_WORDS] @ self._offsets
            )
        return expected

    def from_relatives(self) -> np.ndarray:
        """Where each known word should lie, going by its stems and by the words made from it."""
        words, stems, rules = self._links
        both = np.append(words, stems), np.append(stems, words)
        signs = np.repeat([STRETCH, -STRETCH], len(rules))
        return self.expected(*both, np.tile(rules, 2), signs, len(self._directions))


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
