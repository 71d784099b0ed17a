"""Answers for many words or texts at once, a block at a time, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from wordgauss.formats.dataset import NO_WORD
from wordgauss.query.distributions import Distributions, unit
from wordgauss.query.lookup import Vocabulary
from wordgauss.query.ranking import Found
from wordgauss.system.environment import core_count

# These set speed and memory, not which words are found. No tuning of them is recorded.
QUERY_BLOCK, WORD_BLOCK = 256, 2048  # a block of scores stays in the cache
GROUP = 32  # words whose best score is kept: fewer scores to hold, against more to work out again
_HELD_SCORES, _RANKED_FLOATS, _TEXT_CHARACTERS = 2**23, 2**20, 2**20  # in memory at once
_MOST_THREADS = 8  # each holds its own _RANKED_FLOATS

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


def _best_in_groups(
    table: Distributions, own: np.ndarray, peaks: np.ndarray, topn: int, limit: int
) -> Found:
    """A word's n best neighbours lie in the n groups with the best peaks. One more holds itself."""
    wanted = min(topn + 1, peaks.shape[1])
    best = np.sort(np.argpartition(peaks, -wanted, axis=1)[:, -wanted:])
    others = (best[..., None] * GROUP + np.arange(GROUP)).reshape(len(best), -1)
    cosines = table.cosines_with(unit(table.means[own]), others.clip(max=limit - 1))
    cosines[(others >= limit) | (others == own[:, None])] = -np.inf
    order = np.argsort(-cosines, axis=1, kind="stable")[:, :topn]
    others, cosines = (np.take_along_axis(part, order, 1) for part in (others, cosines))
    is_found = cosines > -np.inf
    return np.repeat(own, is_found.sum(1)), others[is_found], cosines[is_found]


def _by_cosine(table: Distributions, rows: np.ndarray, topn: int, limit: int) -> Iterator[Found]:
    step = max(_HELD_SCORES * GROUP // max(limit, GROUP), 1)
    ranked = max(_RANKED_FLOATS // ((topn + 1) * GROUP * table.components * table.dim), 1)
    with ThreadPoolExecutor(min(core_count(), _MOST_THREADS)) as pool:
        for start in range(0, len(rows) if limit else 0, step):
            own = rows[start : start + step]
            peaks, cuts = (
                _group_peaks(table, unit(table.means[own]), limit),
                range(ranked, len(own), ranked),
            )
            rank = partial(_best_in_groups, table, topn=topn, limit=limit)
            yield from pool.map(rank, np.split(own, cuts), np.split(peaks, cuts))


def nearest(
    table: Distributions, rows: np.ndarray, metric: str, topn: int, limit: int
) -> Iterator[Found]:
    """Exact k nearest neighbours, in the order of `rows`, and then best first."""
    if metric == "cosine":
        yield from _by_cosine(table, rows, max(topn, 0), limit)
        return
    for row in rows:
        others, scores = table.nearest(row, metric, topn + 1, limit)
        kept = np.flatnonzero(others != row)[: max(topn, 0)]
        yield np.full(len(kept), row), others[kept], scores[kept]


def blocks_of(texts: Iterable[Text]) -> Iterator[list[Text]]:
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
    table: Distributions,
    vocabulary: Vocabulary,
    texts: Iterable[Text],
    guess: Callable[[list[str]], np.ndarray] | None,
) -> np.ndarray:
    from scipy.sparse import csr_array

    means = [np.empty((0, table.dim), np.float32)]
    for block in blocks_of(texts):
        words, indices, lengths = vocabulary.tokens(block)
        rows = vocabulary.exactly(words)
        directions, is_unknown = unit(table.centres(rows)), rows == NO_WORD
        if guess:
            directions[is_unknown] = guess(words.filter(is_unknown).to_pylist())
        is_counted = ~is_unknown[indices] | bool(guess)
        text = np.repeat(np.arange(len(block)), lengths)[is_counted]
        shares = (1 / np.bincount(text, minlength=1)[text]).astype(np.float32)
        means.append(
            csr_array((shares, (text, indices[is_counted])), (len(block), len(rows))) @ directions
        )
    return np.concatenate(means)
