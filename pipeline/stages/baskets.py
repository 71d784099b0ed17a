"""Lines that are sets: their order and their repeats must not matter."""

import numpy as np

from wordgauss.formats.dataset import NO_WORD

_ODD = np.uint64(0x9E3779B97F4A7C15)


def _mixed(values: np.ndarray) -> np.ndarray:
    for _ in range(2):
        values = (values ^ (values >> 31)) * _ODD
    return values


def shuffled_sets(ids: np.ndarray, lines: np.ndarray, seed: int) -> np.ndarray:
    """Each line's items in an order that only its content decides, and NO_WORD for a repeat.

    In a line that is longer than the reach, an item then meets a random sample of the others.
    """
    keys = lines.astype(np.uint64) << 32 | (ids + 1).astype(np.uint64)
    keys.sort()
    ids = (keys & (2**32 - 1)).astype(np.int32) - 1
    ids[1:][keys[1:] == keys[:-1]] = NO_WORD
    hashes = _mixed((ids + 1).astype(np.uint64))
    salts = np.full(lines.max(initial=0) + 1, seed, np.uint64)
    np.add.at(salts, lines, hashes)
    return ids[np.argsort(keys >> 32 << 32 | _mixed(hashes ^ salts[lines]) >> 32, kind="stable")]
