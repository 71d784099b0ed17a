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
    """[2, rows]: how much each word says that the next is a verb, and that it is a noun.

    The rows end one after the last word that says anything. That one serves all rarer words.
    """
    says_verb = dict.fromkeys(_BEFORE_VERBS.split(), 1.0) | {"to": _TO}
    says_noun = dict.fromkeys(_BEFORE_NOUNS.split(), 1.0)
    rows = {word: pc.index(words[:MOST_WORDS], word).as_py() for word in says_verb | says_noun}
    table = np.zeros((2, max(rows.values()) + 2), np.float32)
    for kind, weights in enumerate((says_verb, says_noun)):
        for word, weight in weights.items():
            if rows[word] != NO_WORD:
                table[kind, rows[word]] = weight
    return table


def tallies(ids: np.ndarray, offsets: np.ndarray, leading: np.ndarray, size: int) -> np.ndarray:
    """[2, words]: each word's uses as a verb, and as a noun, in some lines."""
    size = min(size, MOST_WORDS)
    says_something = np.append(False, leading.sum(0) > 0)  # the first serves NO_WORD
    leads = says_something.take(ids + 1, mode="clip")
    leads[offsets[1:] - 1] = False  # a line's last word leads nothing
    places = np.flatnonzero(leads)
    followers = ids[places + 1]
    is_counted = (followers != NO_WORD) & (followers < size)
    leaders = ids[places[is_counted]]
    followers = followers[is_counted]
    return np.array([np.bincount(followers, weights[leaders], size) for weights in leading])


def verb_shares(tallied: np.ndarray, size: int) -> np.ndarray:
    """The share of each word's uses that are as a verb. Each counts as a noun once more."""
    shares = tallied[0] / (1 + tallied.sum(0))
    return np.pad(shares.astype(np.float32), (0, size - len(shares)))
