"""Join runs of words into phrases: the same way in a corpus and in a typed sentence."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.text.tokenizers import Tokens

_NONE = -1
_FILTER_SIZE = 2**21  # small enough for the cache
_SCATTER = np.uint32(0x9E3779B1)


def positions_in(words: pa.Array, table: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Each of some distinct words' row in a table, or -1. Only the words are hashed."""
    found = pc.index_in(table, value_set=words)
    rows = np.full(len(words), _NONE, np.int32)
    rows[found.drop_null().to_numpy()] = np.flatnonzero(found.is_valid())
    return rows


def _slots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    slots = first.view(np.uint32) * _SCATTER
    slots += second.view(np.uint32)
    slots &= _FILTER_SIZE - 1
    return slots


def _leftmost(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Which matches a reader takes who goes from the left and never back."""
    is_taken = starts >= np.maximum.accumulate(np.append(0, stops))[:-1]
    contested, reached = np.flatnonzero(~is_taken), 0
    free_until = np.maximum.accumulate(stops * is_taken)[contested]
    for match, start, stop, free in zip(
        *(column.tolist() for column in (contested, starts[contested], stops[contested])),
        free_until.tolist(),
        strict=True,
    ):
        if start >= free and start >= reached:
            is_taken[match], reached = True, stop
    return is_taken


class Phrases:
    """A tree of phrases, each named by its words with spaces between.

    A node's key is its parent's number and its word. Each depth has its keys in order, and the
    phrase that ends at each.
    """

    def __init__(self, names: pa.Array) -> None:
        self._names = names
        split = pc.split_pattern(names, " ")
        words = split.flatten().dictionary_encode()
        self._words, ids = words.dictionary, words.indices.to_numpy()
        starts, sizes = split.offsets.to_numpy()[:-1], np.diff(split.offsets.to_numpy())
        self._may_start = np.zeros(_FILTER_SIZE, bool)
        self._may_start[_slots(ids[starts], ids[starts + 1])] = True
        self._depths: list[tuple[np.ndarray, np.ndarray]] = []
        phrases, nodes = np.arange(len(names)), ids[starts]
        while len(phrases):
            depth = len(self._depths) + 1
            keys, nodes = np.unique(
                self._keys(nodes, ids[starts[phrases] + depth]), return_inverse=True
            )
            goes_on, ending = sizes[phrases] > depth + 1, np.full(len(keys), _NONE)
            ending[nodes[~goes_on]] = phrases[~goes_on]
            self._depths.append((keys, ending))
            phrases, nodes = phrases[goes_on], nodes[goes_on]

    def _keys(self, nodes: np.ndarray, ids: np.ndarray) -> np.ndarray:
        return nodes.astype(np.int64) * (len(self._words) + 1) + ids + 1

    def _longest(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The start, the stop and the number of the longest phrase at each place that has one."""
        ids = positions_in(tokens.words, self._words).take(tokens.indices)
        is_start = self._may_start.take(_slots(ids[:-1], ids[1:]))
        starts = np.flatnonzero(is_start & (ids[:-1] != _NONE))
        is_past_line = np.zeros(len(ids) + 1, bool)
        is_past_line[tokens.line_lengths.cumsum()] = True
        stops, phrases = starts.copy(), np.full(len(starts), _NONE)
        live, nodes = np.arange(len(starts)), ids[starts]
        for depth, (keys, ending) in enumerate(self._depths, 1):
            places = starts[live] + depth
            wanted = self._keys(nodes, ids.take(places, mode="clip"))
            nodes = keys.searchsorted(wanted).clip(max=len(keys) - 1)
            matches = (keys[nodes] == wanted) & ~is_past_line[places]
            live, nodes = live[matches], nodes[matches]
            ends = ending[nodes] != _NONE
            phrases[live[ends]] = ending[nodes[ends]]
            stops[live[ends]] = starts[live[ends]] + depth + 1
        found = phrases != _NONE
        return starts[found], stops[found], phrases[found]

    def joined(self, tokens: Tokens) -> Tokens:
        """From the left of each line, the longest phrase that fits becomes one word."""
        if not self._depths:
            return tokens
        starts, stops, phrases = self._longest(tokens)
        is_taken = _leftmost(starts, stops)
        starts, swallowed = starts[is_taken], (stops - starts - 1)[is_taken]
        used = pa.array(phrases[is_taken]).dictionary_encode()
        # A list's item may already have a phrase's name, so the two share one dictionary.
        names = self._names.take(used.dictionary)
        words = pa.concat_arrays([tokens.words, names]).dictionary_encode()
        indices = tokens.indices.copy()
        indices[starts] = words.indices.to_numpy()[len(tokens.words) + used.indices.to_numpy()]
        before = np.append(0, swallowed.cumsum())
        gone = np.repeat(starts + 1 - before[:-1], swallowed) + np.arange(before[-1])
        ends = tokens.line_lengths.cumsum()
        lengths = np.diff(ends - gone.searchsorted(ends), prepend=0)
        return Tokens(words.dictionary, np.delete(indices, gone), lengths)


def phrases_among(words: pa.ChunkedArray) -> pa.Array:
    return words.filter(pc.match_substring(words, " ")).combine_chunks()
