"""Count the phrases in which English text says what a thing is a kind of (Hearst 1992)."""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csr_array

from wordgauss.formats.dataset import NO_WORD, Dataset, Shard, flat_ids, read_shard
from wordgauss.query.cues import are_function_words
from wordgauss.query.distributions import paired_cosines


class Pattern(NamedTuple):
    text: str
    before: tuple[float, ...]  # what a word counts at each distance from the text
    after: tuple[float, ...]
    is_kind_first: bool


_LIST = (1, 0.8, 0.6, 0.4)
PATTERNS = (
    Pattern("such as", (1,), _LIST, True),
    Pattern("including", (1,), _LIST, True),
    Pattern("include", (1,), _LIST, True),
    Pattern("like", (1,), _LIST[:3], True),
    Pattern("especially", (1,), _LIST[:2], True),
    Pattern("and other", _LIST, (1, 0.7), False),
    Pattern("or other", _LIST, (1, 0.7), False),
    Pattern("other", (0, 0.5), (1,), False),
    Pattern("is a", (1, 0.5), (1, 1, 0.7), False),
    Pattern("is an", (1, 0.5), (1, 1, 0.7), False),
    Pattern("type of", (0.5, 0, 1, 1), (1, 0.5), False),
)
SURE_COSINE = 0.55  # a less related pair is probably an accident of the sentence
SINGULAR_KIND = 0.4  # a word that is no plural is often an adjective before the kind


def _matches(shard: pa.Table, spelled: list[tuple[Pattern, list[int]]], size: int) -> coo_array:
    ids, offsets = flat_ids(shard["ids"])
    is_start = np.zeros(size + 1, bool)
    is_start[[text[0] for _, text in spelled]] = True
    candidates = np.flatnonzero(is_start[ids])
    line = np.searchsorted(offsets, candidates, "right")
    found = []
    for pattern, text in spelled:
        hits = np.flatnonzero(ids[candidates] == text[0])
        for shift, word in enumerate(text):
            hits = hits[ids.take(candidates[hits] + shift, mode="clip") == word]
        at, first, end = (
            candidates[hits, None],
            offsets[line[hits] - 1, None],
            offsets[line[hits], None],
        )
        left, right = (
            at - 1 - np.arange(len(pattern.before)),
            at + len(text) + np.arange(len(pattern.after)),
        )
        before = np.where(left >= first, ids.take(left, mode="clip"), NO_WORD)[:, :, None]
        after = np.where(right < end, ids.take(right, mode="clip"), NO_WORD)[:, None]
        kinds, examples = (before, after) if pattern.is_kind_first else (after, before)
        columns = np.broadcast_arrays(np.outer(pattern.before, pattern.after), kinds, examples)
        is_pair = (columns[0] > 0) & (before != NO_WORD) & (after != NO_WORD)
        found.append([column[is_pair] for column in columns])
    weights, kinds, examples = map(np.concatenate, zip(*found, strict=True))
    return coo_array((weights, (kinds, examples)), (size, size))


def count_patterns(dataset: Dataset, words: pa.Array, pool: Executor) -> csr_array:
    """[kinds, examples]: how often the text puts two words so."""
    size, spelled = len(words), []
    for pattern in PATTERNS:
        for text in dict.fromkeys(
            [tuple(pattern.text.split()), (pattern.text,)]
        ):  # it may be a phrase
            ids = [pc.index(words, word).as_py() for word in text]
            if NO_WORD not in ids:
                spelled.append((pattern, ids))

    def count(shard: Shard) -> csr_array:
        return _matches(read_shard(dataset.folder, shard), spelled, size).tocsr()

    return sum(
        pool.map(count, dataset.shards("tokens") if spelled else ()), csr_array((size, size))
    )


def believable(
    counted: csr_array, counts: np.ndarray, directions: np.ndarray, singulars: np.ndarray
) -> csr_array:
    """The counts, less the accidents, and with each plural's given to its singular."""
    pairs = counted.tocoo()
    kinds, examples = pairs.coords
    is_noun = ~are_function_words(counts)
    cosines = paired_cosines(directions, kinds, examples)
    weights = pairs.data * (cosines / SURE_COSINE).clip(0, 1) ** 2
    weights *= np.where(singulars[kinds] == kinds, SINGULAR_KIND, 1)
    kept = (
        is_noun[kinds]
        & is_noun[examples]
        & (singulars[kinds] != singulars[examples])
        & (weights > 0.02)
    )
    return csr_array(
        (weights[kept], (singulars[kinds[kept]], singulars[examples[kept]])), counted.shape
    )
