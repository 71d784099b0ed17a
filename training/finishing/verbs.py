"""Tell English verbs from nouns by the word before them: "they look", but "their look"."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.formats.dataset import NO_WORD

_BEFORE_VERBS = "i you he she it we they who will would can could may might must should t"
_BEFORE_NOUNS = "the a an his its their our my your these those of other many some"
_TO = 0.3  # what "to" counts for, since it also leads to places. Not tuned
MOST_WORDS = 200_000  # rarer ones pass for nouns; it bounds a task's result


def leading_words(words: pa.ChunkedArray) -> np.ndarray:
    """[2, the last one's row + 2]: how much each word says verb, and noun, of the next."""
    weights = (
        dict.fromkeys(_BEFORE_VERBS.split(), 1.0) | {"to": _TO},
        dict.fromkeys(_BEFORE_NOUNS.split(), 1.0),
    )
    rows = {word: pc.index(words[:MOST_WORDS], word).as_py() for own in weights for word in own}
    table = np.zeros((2, max(rows.values()) + 2), np.float32)
    for kind, own in enumerate(weights):
        table[kind, [rows[word] for word in own]] = list(own.values())
    table[:, NO_WORD] = 0
    return table


def tallies(ids: np.ndarray, offsets: np.ndarray, leading: np.ndarray, size: int) -> np.ndarray:
    """[2, words]: each word's uses as a verb, and as a noun."""
    size, before = min(size, MOST_WORDS), ids[:-1].clip(max=leading.shape[1] - 1)
    is_led = (leading.sum(0) > 0)[before] & (ids[1:] != NO_WORD) & (ids[1:] < size)
    is_led[offsets[1:-1] - 1] = False
    return np.array([np.bincount(ids[1:][is_led], own[before[is_led]], size) for own in leading])


def verb_shares(tallied: np.ndarray, size: int) -> np.ndarray:
    """Each word counts as having been a noun once more."""
    shares = tallied[0] / (1 + tallied.sum(0))
    return np.pad(shares.astype(np.float32), (0, size - len(shares)))
