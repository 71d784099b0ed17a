"""Weighted word pairs packed in 64 bits, so that one plain sort brings equal pairs together."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

_BUFFERED_PAIRS = 2**23  # only a size: more sorts a bucket fewer times, in more memory
_BLOCK_PAIRS = 2**16  # whose temporary arrays stay in the cache


@dataclass(frozen=True)
class Packing:
    """From the highest bits down: the word, the context, and a whole-number weight."""

    vocabulary_size: int

    @property
    def id_bits(self) -> int:
        return self.vocabulary_size.bit_length()

    @property
    def weight_bits(self) -> int:
        return 64 - 2 * self.id_bits

    @property
    def max_weight(self) -> int:
        return 2 ** min(self.weight_bits, 63) - 1

    def as_word(self, ids: np.ndarray) -> np.ndarray:
        return ids.astype(np.uint64) << (self.weight_bits + self.id_bits)

    def as_context(self, ids: np.ndarray) -> np.ndarray:
        return ids.astype(np.uint64) << self.weight_bits

    def ids(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        words, contexts = keys >> self.id_bits, keys & (2**self.id_bits - 1)
        return words.astype(np.int32), contexts.astype(np.int32)

    def totals(self, packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each distinct pair's key, in order, and its total weight. Sorts `packed` in place."""
        packed.sort()
        keys, reached, before = [packed[:0]], [np.zeros(1, np.uint64)], np.uint64(0)
        for start in range(0, len(packed), _BLOCK_PAIRS):
            own = packed[start : start + _BLOCK_PAIRS + 1] >> self.weight_bits
            last = np.flatnonzero(own[1:] != own[:-1])
            if len(own) <= _BLOCK_PAIRS:
                last = np.append(last, len(own) - 1)
            running = packed[start : start + _BLOCK_PAIRS] & self.max_weight
            running[0] += before
            before = np.cumsum(running, out=running)[-1]
            keys.append(own.take(last))
            reached.append(running.take(last))
        return np.concatenate(keys), np.diff(np.concatenate(reached))

    def mirrored(self, packed: np.ndarray) -> np.ndarray:
        """With each entry's word and context swapped, sorted."""
        swapped, context = np.empty_like(packed), (2**self.id_bits - 1) << self.weight_bits
        for start in range(0, len(packed), _BLOCK_PAIRS):
            own = packed[start : start + _BLOCK_PAIRS]
            change = ((own >> self.id_bits) ^ own) & context
            swapped[start : start + _BLOCK_PAIRS] = own ^ change ^ (change << self.id_bits)
        swapped.sort()
        return swapped

    def summed(self, packed: np.ndarray) -> np.ndarray:
        """The same weights in fewer entries, sorted. A total too large for one takes several."""
        keys, totals = self.totals(packed)
        keys <<= self.weight_bits
        if totals.max(initial=0) <= self.max_weight:
            return np.bitwise_or(keys, totals, out=keys)
        full, rest = np.divmod(totals, self.max_weight)
        overflow = np.repeat(keys | self.max_weight, full.astype(np.int64))
        return np.sort(np.concatenate([keys | rest, overflow]))

    def collected(self, pieces: Iterable[np.ndarray]) -> np.ndarray:
        """Join a stream of entries, in memory that follows the distinct pairs, not the stream."""
        held = [np.empty(0, np.uint64)]
        size = 0
        for piece in pieces:
            held.append(piece)
            size += len(piece)
            if size > max(_BUFFERED_PAIRS, len(held[0])):
                held, size = [self.summed(np.concatenate(held))], 0
        return np.concatenate(held)
