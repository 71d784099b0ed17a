"""Answers for many words or texts at once, a block at a time, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from wordgauss.formats.dataset import NO_WORD
from wordgauss.query.distributions import Distributions, unit
from wordgauss.query.lookup import Vocabulary

QUERY_BLOCK, WORD_BLOCK = 256, 2048  # a block of scores stays in the cache
GROUP = 32  # words whose best score is kept
_HELD_SCORES = 2**24
_TEXT_CHARACTERS = 2**20

Text = str | Sequence[str] | None


def _group_peaks(table: Distributions, queries: np.ndarray, limit: int) -> np.ndarray:
    """[queries, groups]: each query's best cosine within each group of words."""
    count, components, dim = queries.shape
    peaks = np.empty((-(-limit // GROUP), count), np.float32)
    for start in range(0, limit, WORD_BLOCK):
        words = unit(table.means[start : min(start + WORD_BLOCK, limit)])
        padded = np.pad(words, ((0, -len(words) % GROUP), (0, 0), (0, 0)), "edge").reshape(-1, dim)
        groups = slice(start // GROUP, start // GROUP + len(padded) // (GROUP * components))
        for first in range(0, count, QUERY_BLOCK):
            block = queries[first : first + QUERY_BLOCK]
            cosines = padded @ block.transpose(2, 1, 0).reshape(dim, -1)
            by_group = cosines.reshape(-1, GROUP * components**2, len(block))
            by_group.max(1, out=peaks[groups, first : first + QUERY_BLOCK])
    return np.ascontiguousarray(peaks.T)


def nearest_by_cosine(
    table: Distributions, rows: np.ndarray, topn: int, limit: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Blocks of (row, neighbour, cosine), in the order of `rows` and then best first.

    A word's n best neighbours lie in the n groups with the best peaks, so only those are ranked.
    """
    groups = -(-limit // GROUP)
    wanted = min(topn + 1, groups)  # one more, for the word itself
    step = max(_HELD_SCORES // 2 // max(groups, 1), 1)
    ranked = max(2**19 // (wanted * GROUP * table.components * table.dim or 1), 1)
    for start in range(0, len(rows) if wanted else 0, step):
        own = rows[start : start + step]
        queries = unit(table.means[own])
        peaks = _group_peaks(table, queries, limit)
        for block in (slice(first, first + ranked) for first in range(0, len(own), ranked)):
            best = np.sort(np.argpartition(peaks[block], -wanted, axis=1)[:, -wanted:])
            others = (best[..., None] * GROUP + np.arange(GROUP)).reshape(len(best), -1)
            cosines = table.cosines_with(queries[block], others.clip(max=limit - 1))
            cosines[(others >= limit) | (others == own[block, None])] = -np.inf
            order = np.argsort(-cosines, axis=1, kind="stable")[:, :topn]
            others, cosines = (np.take_along_axis(part, order, 1) for part in (others, cosines))
            found = cosines > -np.inf
            yield np.repeat(own[block], found.sum(1)), others[found], cosines[found]


def _blocks(texts: Iterable[Text]) -> Iterator[list[Text]]:
    block: list[Text] = []
    size = 0
    for text in texts:
        block.append(text)
        size += 64 + (len(text) if isinstance(text, str | list) else 0)
        if size >= _TEXT_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block


def mean_directions(
    table: Distributions, vocabulary: Vocabulary, texts: Iterable[Text]
) -> np.ndarray:
    from scipy.sparse import csr_array

    means = [np.empty((0, table.dim), np.float32)]
    for block in _blocks(texts):
        ids, lengths = vocabulary.encode(block)
        text = np.repeat(np.arange(len(block)), lengths)[ids != NO_WORD]
        rows, column = np.unique(ids[ids != NO_WORD], return_inverse=True)
        shares = (1 / np.bincount(text, minlength=1)[text]).astype(np.float32)
        averaging = csr_array((shares, (text, column)), (len(block), len(rows)))
        means.append(averaging @ unit(table.centres(rows)))
    return np.concatenate(means)
