"""Find the head of an English noun phrase from its words: "town" in "small town founded in"."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.formats.dataset import NO_WORD
from wordgauss.text.english import FUNCTION_WORDS, QUANTIFIERS
from wordgauss.training.finishing.verbs import MOST_WORDS

LONGEST_PHRASE = 4  # words; not tuned
_CONNECTIVES = """
about after among because before between during if including into like may often over so through
under usually when where while will within without
"""
_JOINING = ("and", "or")  # they follow adjectives too
_PRIOR_ENDS = 3  # so that a rare word passes for a noun; not tuned
_NO_NOUNS = [*FUNCTION_WORDS, *QUANTIFIERS, *_CONNECTIVES.split()]


class Roles:
    """What a vocabulary's words can be in a phrase. The methods take arrays of rows."""

    def __init__(self, words: pa.ChunkedArray) -> None:
        words = words[:MOST_WORDS]
        self._no_nouns = np.flatnonzero(pc.is_in(words, pa.array(_NO_NOUNS, words.type)))
        closing = [word for word in FUNCTION_WORDS if word not in _JOINING]
        self._closing = np.flatnonzero(pc.is_in(words, pa.array(closing, words.type)))
        self._size = len(words)
        self._participles = np.flatnonzero(pc.match_substring_regex(words, "...ed$"))
        self._plurals = np.flatnonzero(pc.match_substring_regex(words, "[^isu]s$"))

    def may_be_nouns(self, rows: np.ndarray) -> np.ndarray:
        return (rows != NO_WORD) & ~np.isin(rows, self._no_nouns)

    def look_plural(self, rows: np.ndarray) -> np.ndarray:
        return np.isin(rows, self._plurals)

    def ends(self, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """[words]: how often each ends a phrase in some lines."""
        closes = np.zeros(self._size + 2, bool)  # the first serves NO_WORD, and the last rare words
        closes[self._closing + 1] = True
        is_end = np.roll(closes.take(ids + 1, mode="clip"), -1)
        is_end[offsets[1:] - 1] = True
        return np.bincount(ids[is_end] + 1, minlength=self._size + 1)[1 : self._size + 1]

    def head_rates(self, ends: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """How often each word ends a phrase, where 1 is as often as the text's words do.

        An adjective seldom does: "northern" is followed by a noun, and "north" by "of" or "the".
        """
        tallied = np.array([ends, counts[: self._size]], float)
        tallied[:, self._closing] = 0
        ends, uses = tallied
        expected = uses * ends.sum() / max(uses.sum(), 1)
        rates = (ends + _PRIOR_ENDS) / (expected + _PRIOR_ENDS)
        return np.pad(rates.astype(np.float32), (0, len(counts) - self._size), constant_values=1)

    def heads(self, phrases: np.ndarray) -> np.ndarray:
        """The head of the phrase that starts each of `phrases` [n, words], or else NO_WORD.

        It is the last word. A phrase ends with a plural, or before a participle or function word.
        """
        phrases = phrases[:, :LONGEST_PHRASE]
        goes_on = self.may_be_nouns(phrases)
        goes_on[:, 1:] &= ~np.isin(phrases[:, 1:], self._participles)
        goes_on[:, 1:] &= ~self.look_plural(phrases[:, :-1])
        lengths = goes_on.cumprod(1).sum(1)
        return np.where(lengths > 0, phrases[np.arange(len(phrases)), lengths - 1], NO_WORD)
