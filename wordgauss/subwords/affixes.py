"""Prefixes and suffixes, learned from the vocabulary of any language.

A rule, such as "y becomes ies", is trusted as far as the pairs of words that it links have similar
means. It moves a mean by those pairs' average difference. The idea is Soricut and Och's (2015).
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array
from scipy.special import expit

from wordgauss.numerics import paired_cosines, run_starts

# These were tuned on Wikipedia's similarity lists and analogies. They trade rules that are missed
# against rules that link strangers.
LONGEST_AFFIX = 7  # letters
SHORTEST_STEM = 3
SHRINKAGE = 5  # every rule is judged as if it also linked this many unrelated pairs
LEAST_PAIRS = 3  # that a trusted rule links
LEAST_COSINE = 0.1  # of those pairs, on average
SURE_COSINE = 0.4  # at which a rule is trusted in full

# These were tuned on 1.5 and 17 million words of Wikipedia, and on film reviews.
STRETCH = 4.0  # averaging with relatives would otherwise blur what tells their forms apart
# A link counts half if its cosine is so many deviations of strangers' cosines: "wars" against
# "wary".
LINKED_DEVIATIONS = 2.0
LINK_SOFTNESS = 0.4  # in the same deviations
HALF_KNOWN = 30  # a word that was seen so often is half noise, so less is asked of its links
# What relatives count for beside a word's own 1. More helps inflections and rare words, and blurs
# names with their adjectives.
KNOWN_PULL = 0.3  # for a well known word
UNKNOWN_PULL = 0.8  # for one that is all noise
TO_A_STEM = 0.4  # what a derived word counts for with its stem, and not the other way round

_SCANNED_RULES = 500  # about as slow together as finding all rules at once
_BLOCK_WORDS = 2**14  # temporary memory against the number of calls

Rule = tuple[str, str, str]  # a prefix, or a stem's last letter and the suffix in its place


class Move(NamedTuple):
    trust: float
    offset: np.ndarray  # what the rule adds to a stem's direction


def _summing(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, *shape: int) -> csr_array:
    """The matrix whose product adds each weighted column to its row."""
    return csr_array((weights.astype(np.float32), (rows, columns)), shape)


class Readings:
    """The ways to read a string as a known stem with an affix. It needs no vectors."""

    def __init__(self, vocabulary: Sequence[str], rows: dict[str, int] | None = None) -> None:
        self._vocabulary = vocabulary
        self._rows = rows or {word: row for row, word in enumerate(vocabulary)}
        # The commonest word that each string is with one more letter: "pon" gives "pony".
        self._completions = {word[:-1]: word for word in reversed(vocabulary)}

    def _readings(self, word: str) -> Iterator[tuple[str, Rule]]:
        """Each stem and rule that would make `word`."""
        for size in range(1, min(LONGEST_AFFIX, len(word) - SHORTEST_STEM) + 1):
            start = word[:-size]
            suffix = word[-size:]
            if start in self._rows:
                yield start, ("", "", suffix)
            if size > 1:
                stem = self._completions.get(start)
                if stem and stem[-1] != suffix[0]:
                    yield stem, ("", stem[-1], suffix)
            if word[size:] in self._rows:
                yield word[size:], (word[:size], "", "")

    def linked(self, words: Sequence[str], numbers: dict[Rule, int]) -> np.ndarray:
        """[3, readings]: each one's place in `words`, its stem's row and its rule's number."""
        links = (
            (place, self._rows[stem], numbers[rule])
            for place, word in enumerate(words)
            for stem, rule in self._readings(word)
        )
        return np.fromiter(chain.from_iterable(links), np.int32).reshape(-1, 3).T

    def by_rule(self, rule: Rule, words: pa.Array) -> np.ndarray:
        """[2, links]: the known words that one rule links to known stems, and those stems."""
        prefix, letter, suffix = rule
        has_affix = pc.starts_with(words, prefix) if prefix else pc.ends_with(words, suffix)
        links = []
        for row in np.flatnonzero(has_affix).tolist():
            rest = self._vocabulary[row].removeprefix(prefix).removesuffix(suffix)
            stem = rest + letter
            if len(rest) < SHORTEST_STEM or stem not in self._rows:
                continue
            if not letter or self._completions[rest] == stem:
                links.append((row, self._rows[stem]))
        return np.array(links, np.int32).reshape(-1, 2).T


def _stems_by_kind(
    words: pa.Array, longer: pa.Array, size: int
) -> Iterator[tuple[np.ndarray, np.ndarray, list[pa.Array]]]:
    """Read the `longer` words with affixes of `size` letters: suffixes, prefixes, and replacements.

    Each kind gives places in `longer`, their stems' rows, and the three parts of their rules.
    """
    starts = pc.utf8_slice_codeunits(longer, 0, -size)
    suffixes = pc.utf8_slice_codeunits(longer, -size)

    def found(strings: pa.Array, among: pa.Array) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        rows = pc.index_in(strings, among)  # the first of equal ones, so the commonest
        places = np.flatnonzero(rows.is_valid())
        return (
            places,
            rows.drop_null().to_numpy(),
            pa.repeat(pa.scalar("", among.type), len(places)),
        )

    places, stems, nothing = found(starts, words)
    yield places, stems, [nothing, nothing, suffixes.take(places)]

    places, stems, nothing = found(pc.utf8_slice_codeunits(longer, size), words)
    yield places, stems, [pc.utf8_slice_codeunits(longer.take(places), 0, size), nothing, nothing]

    if size > 1:
        places, stems, nothing = found(starts, pc.utf8_slice_codeunits(words, 0, -1))
        letters = pc.utf8_slice_codeunits(words.take(stems), -1)
        suffixes = suffixes.take(places)
        kept = np.flatnonzero(pc.not_equal(letters, pc.utf8_slice_codeunits(suffixes, 0, 1)))
        yield places[kept], stems[kept], [part.take(kept) for part in (nothing, letters, suffixes)]


def links_among(words: pa.Array) -> tuple[np.ndarray, pa.Table]:
    """What `Readings.linked` finds for a whole vocabulary, in Arrow's loops and in another order.

    The table has each rule's three parts, at its number.
    """
    lengths = pc.utf8_length(words).to_numpy()
    links = []
    tables: list[pa.Table] = []
    for size in range(1, LONGEST_AFFIX + 1):
        rows = np.flatnonzero(lengths >= size + SHORTEST_STEM)
        for places, stems, parts in _stems_by_kind(words, words.take(rows), size):
            spelled = pc.binary_join_element_wise(*parts, pa.scalar("", words.type))
            numbers = spelled.dictionary_encode().indices.to_numpy()  # in the order that they come
            firsts = run_starts(np.maximum.accumulate(numbers))
            numbers = numbers + sum(map(len, tables))
            links.append(np.array([rows[places], stems, numbers], np.int32))
            tables.append(pa.table(parts, ["prefix", "letter", "suffix"]).take(firsts))
    return np.hstack(links), pa.concat_tables(tables)


class AffixRules:
    """The rules that the means bear out."""

    def __init__(self, links: np.ndarray, directions: np.ndarray) -> None:
        """`links` are as `Readings.linked` gives. `directions` are centred, and have length 1."""
        words, stems, rules = links
        cosines = paired_cosines(directions, words, stems)
        pairs = np.bincount(rules)
        agreement = np.bincount(rules, cosines) / (pairs + SHRINKAGE)
        self._is_trusted = (agreement > LEAST_COSINE) & (pairs >= LEAST_PAIRS)
        self._trust = agreement[self._is_trusted] / SURE_COSINE
        self._directions = directions

        # Keep the trusted rules' links, and number those rules afresh.
        is_kept = self._is_trusted[rules]
        self._words = words[is_kept]
        self._stems = stems[is_kept]
        self._rules = (self._is_trusted.cumsum() - 1)[rules[is_kept]]
        self._cosines = cosines[is_kept]

        shares = 1 / (pairs[self._is_trusted] + SHRINKAGE)[self._rules]
        shape = len(self._trust), len(directions)
        averaging_words = _summing(self._rules, self._words, shares, *shape)
        averaging_stems = _summing(self._rules, self._stems, shares, *shape)
        self._offsets = (averaging_words - averaging_stems) @ directions  # [rules, dim]

    def moves(self) -> Iterator[Move | None]:
        """Each rule's move, or None if it is not trusted."""
        trusted = map(Move, self._trust.tolist(), self._offsets)
        for is_trusted in self._is_trusted:
            yield next(trusted) if is_trusted else None

    def _beliefs(self, known: np.ndarray) -> np.ndarray:
        """For each link, from 0 to 1: whether its two words are nearer than strangers are."""
        directions = self._directions
        deviation = np.linalg.norm(directions.T @ directions) / len(directions) + 1e-9
        wanted = LINKED_DEVIATIONS * np.sqrt(known[self._words] * known[self._stems])
        return expit((self._cosines / deviation - wanted) / LINK_SOFTNESS).astype(np.float32)

    def pulled(self, counts: np.ndarray) -> np.ndarray:
        """Each known word, moved towards its stems and the words made from it."""
        known = counts / (counts + HALF_KNOWN)
        beliefs = self._beliefs(known)
        pulls = UNKNOWN_PULL + known * (KNOWN_PULL - UNKNOWN_PULL)

        # Each link has two ends. First come those that pull a word, then those that pull a stem.
        link_count = len(self._rules)
        owners = np.append(self._words, self._stems)
        relatives = np.append(self._stems, self._words)
        order = np.argsort(owners, kind="stable")
        starts = np.arange(0, len(counts), _BLOCK_WORDS)
        ends_by_block = np.split(order, owners[order].searchsorted(starts[1:]))

        moved = self._directions.copy()
        for start, ends in zip(starts, ends_by_block, strict=True):
            block = slice(start, start + _BLOCK_WORDS)
            size = len(moved[block])
            rows = owners[ends] - start
            links = ends % max(link_count, 1)
            rules = self._rules[links]
            pulls_a_word = ends < link_count

            # A word's links are averaged. With little trust in all, the average is short.
            trust = self._trust[rules] * (beliefs[links] * np.where(pulls_a_word, 1, TO_A_STEM))
            shares = trust / np.bincount(rows, trust, size).clip(1)[rows]
            stretches = np.where(pulls_a_word, STRETCH, -STRETCH)
            averaging = _summing(rows, relatives[ends], shares, size, len(moved))
            moving = _summing(rows, rules, shares * stretches, size, len(self._trust))
            expected = averaging @ self._directions + moving @ self._offsets
            moved[block] += pulls[block, None] * expected
        return moved


class Affixes:
    """Places strings outside the vocabulary by their stems. A rule is judged when first met."""

    def __init__(
        self, words: pa.Array, readings: Readings, directions: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """`directions` gives the centred directions at some rows."""
        self._words = words
        self._readings = readings
        self._directions = directions
        self._moves: dict[Rule, Move | None] = {}
        self._has_all = False

    def _learn(self, rules: Sequence[Rule]) -> None:
        if self._has_all or not rules:
            return
        if len(self._moves) + len(rules) > _SCANNED_RULES:
            links, table = links_among(self._words)
            rules = list(zip(*table.to_pydict().values(), strict=True))
            self._has_all = True
        else:
            pairs = [self._readings.by_rule(rule, self._words) for rule in rules]
            links = np.hstack([np.insert(own, 2, n, axis=0) for n, own in enumerate(pairs)])

        # Only the linked words' directions are worked out.
        rows, places = np.unique(links[:2], return_inverse=True)
        judged = AffixRules(np.vstack([places.reshape(2, -1), links[2]]), self._directions(rows))
        self._moves.update(dict.fromkeys(rules))  # the last rules may have no link at all
        self._moves.update(zip(rules, judged.moves(), strict=False))

    def from_stems(self, strings: Sequence[str]) -> np.ndarray:
        """[strings, dim]: where each should lie. Little trust gives a short vector."""
        numbers: dict[Rule, int] = defaultdict(count().__next__)  # each new rule gets the next
        owners, stems, rules = self._readings.linked(strings, numbers)
        self._learn([rule for rule in numbers if rule not in self._moves])
        moves = [self._moves.get(rule) for rule in numbers]

        guesses = self._directions(stems)  # [links, dim]
        trust = np.zeros(len(owners))
        for link, rule in enumerate(rules):
            move = moves[rule]
            if move:
                trust[link] = move.trust
                guesses[link] += move.offset
        shares = trust / np.bincount(owners, trust, len(strings)).clip(1)[owners]
        links = np.arange(len(owners))
        return _summing(owners, links, shares, len(strings), len(links)) @ guesses
