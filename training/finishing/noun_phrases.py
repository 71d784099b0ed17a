"""Find the head of an English noun phrase from its words: "town" in "small town founded in"."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.formats.dataset import NO_WORD
from wordgauss.text.english import FUNCTION_WORDS, QUANTIFIERS

LONGEST_PHRASE = 4  # words; not tuned
_MOST_WORDS = 200_000  # rarer ones pass for singular nouns; it bounds what a task is sent
_CONNECTIVES = """
about after among because before between during if including into like may often over so through
under usually when where while will within without
"""
_NO_NOUNS = [*FUNCTION_WORDS, *QUANTIFIERS, *_CONNECTIVES.split()]


class Roles:
    """What a vocabulary's words can be in a phrase. The methods take arrays of rows."""

    def __init__(self, words: pa.ChunkedArray) -> None:
        words = words[:_MOST_WORDS]
        self._no_nouns = np.flatnonzero(pc.is_in(words, pa.array(_NO_NOUNS, words.type)))
        self._participles = np.flatnonzero(pc.match_substring_regex(words, "...ed$"))
        self._plurals = np.flatnonzero(pc.match_substring_regex(words, "[^isu]s$"))

    def may_be_nouns(self, rows: np.ndarray) -> np.ndarray:
        return (rows != NO_WORD) & ~np.isin(rows, self._no_nouns)

    def look_plural(self, rows: np.ndarray) -> np.ndarray:
        return np.isin(rows, self._plurals)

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
