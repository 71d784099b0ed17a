"""Prefixes and suffixes, learned from the vocabulary of any language.

A rule, such as "y becomes ies", is trusted as far as the pairs of words that it links have similar
means. It moves a mean by those pairs' average difference. The idea is Soricut and Och's (2015).
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

LONGEST_AFFIX, SHORTEST_STEM = 7, 3
DOUBT = 5  # every rule is judged as if it also linked this many unrelated pairs
LEAST_PAIRS, LEAST_COSINE, SURE_COSINE = 3, 0.1, 0.4
STRETCH = 1.3  # false pairs and doubt shorten a rule's average difference
_BLOCK_PAIRS = 2**14


class Links(NamedTuple):
    words: np.ndarray
    stems: np.ndarray
    rules: pa.ChunkedArray


def _links(words: pa.Array, vocabulary: pa.Array) -> Links:
    """Every way in which one of `words` is a known word with an affix."""
    cut, lengths = pc.utf8_slice_codeunits, pc.utf8_length(words).to_numpy()
    shortened, last = cut(vocabulary, 0, -1), cut(vocabulary, -1)
    sizes = range(1, LONGEST_AFFIX + 1)
    rows = [np.flatnonzero(lengths >= SHORTEST_STEM + n) for n in sizes]
    long_enough, owners = list(zip(sizes, map(words.take, rows), strict=True)), np.concatenate(rows)

    def parts(start: int | None, stop: int | None) -> pa.ChunkedArray:
        """`start` and `stop` are in multiples of the affix's length."""
        return pa.chunked_array(
            cut(some, (start or 0) * n, stop and stop * n) for n, some in long_enough
        )

    found = []
    for stems, affixes, known, kind in (
        (parts(1, None), parts(0, 1), vocabulary, "prefix"),
        (parts(0, -1), parts(-1, None), vocabulary, "suffix"),
        (parts(0, -1), parts(-1, None), shortened, None),  # it replaces the stem's last letter
    ):
        at = pc.index_in(stems, known).fill_null(-1).to_numpy()
        hits = np.flatnonzero(at >= 0)
        if kind is None:
            hits = hits[pc.not_equal(cut(affixes.take(hits), 0, 1), last.take(at[hits])).to_numpy()]
        rules = pc.binary_join_element_wise(kind or last.take(at[hits]), affixes.take(hits), " ")
        found.append((owners[hits], at[hits], rules.combine_chunks()))
    linked, stems, rules = zip(*found, strict=True)
    return Links(
        np.concatenate(linked), np.concatenate(stems), pa.chunked_array(rules, pa.string())
    )


def _summing(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, *shape: int) -> csr_array:
    return csr_array((weights.astype(np.float32), (rows, columns)), shape)


class Affixes:
    def __init__(self, vocabulary: pa.Array, directions: np.ndarray) -> None:
        """`directions` have length 1, and are centred."""
        self._vocabulary, self._directions = vocabulary, directions
        words, stems, named = _links(vocabulary, vocabulary)
        encoded = named.combine_chunks().dictionary_encode()
        rules, cosines = encoded.indices.to_numpy(), np.empty(len(words), np.float32)
        for start in range(0, len(words), _BLOCK_PAIRS):
            block = slice(start, start + _BLOCK_PAIRS)
            cosines[block] = np.vecdot(directions[words[block]], directions[stems[block]])
        pairs = np.bincount(rules)
        agreement = np.bincount(rules, cosines) / (pairs + DOUBT)
        is_trusted = (agreement > LEAST_COSINE) & (pairs >= LEAST_PAIRS)
        self._rules = encoded.dictionary.filter(pa.array(is_trusted, pa.bool_()))
        self._trust = agreement[is_trusted] / SURE_COSINE
        kept = is_trusted[rules]
        self._links = words[kept], stems[kept], (is_trusted.cumsum() - 1)[rules[kept]]
        words, stems, rules = self._links
        shares, shape = 1 / (pairs[is_trusted] + DOUBT)[rules], (len(self._rules), len(directions))
        differencing = _summing(rules, words, shares, *shape) - _summing(
            rules, stems, shares, *shape
        )
        self._offsets = STRETCH * differencing @ directions

    def _expected(
        self,
        words: np.ndarray,
        others: np.ndarray,
        rules: np.ndarray,
        signs: np.ndarray,
        count: int,
    ) -> np.ndarray:
        """Each word's average over its links. Links of little trust give a short vector."""
        trust = self._trust[rules]
        shares = trust / np.bincount(words, trust, count).clip(1)[words]
        expected = _summing(words, others, shares, count, len(self._directions)) @ self._directions
        expected += _summing(words, rules, shares * signs, count, len(self._rules)) @ self._offsets
        return expected

    def from_relatives(self) -> np.ndarray:
        """Where each known word should lie, going by its stems and by the words made from it."""
        words, stems, rules = self._links
        both, signs = (
            (np.append(words, stems), np.append(stems, words)),
            np.repeat([1, -1], len(rules)),
        )
        return self._expected(*both, np.tile(rules, 2), signs, len(self._directions))

    def from_stems(self, strings: pa.Array) -> np.ndarray:
        """Where any strings should lie, going by their known stems."""
        words, stems, named = _links(strings, self._vocabulary)
        rules = pc.index_in(named, self._rules).fill_null(-1).to_numpy()
        kept = rules >= 0
        return self._expected(words[kept], stems[kept], rules[kept], np.ones(1), len(strings))
