"""Draw negative samples: word2vec's noise distribution, with rejection of a record's own words."""

import numpy as np

from wordgauss.formats.dataset import NO_WORD

# Up to here one multinomial draw, which visits every word, beats a search for each negative. The
# two give different negatives, so moving this changes the datasets on the other side.
MAX_MULTINOMIAL_WORDS = 2**20
_REDRAWS = 20  # rounds of rejection before the slow, exact way; not tuned


class Noise:
    """A distribution over the words."""

    def __init__(self, chances: np.ndarray) -> None:
        self.chances = chances
        self._cumulative = chances.cumsum()
        self._cumulative /= self._cumulative[-1]

    def words_at(self, uniform: np.ndarray) -> np.ndarray:
        """Inverse transform sampling: `Generator.choice`, less its pass over all the words."""
        return self._cumulative.searchsorted(uniform, side="right").astype(np.int32)

    def draws(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Independent ones. They are made in order, which is faster, and then shuffled."""
        if len(self.chances) > MAX_MULTINOMIAL_WORDS:
            drawn = self.words_at(np.sort(random.random(count))).astype(np.intp)
        else:
            drawn = np.repeat(np.arange(len(self.chances)), random.multinomial(count, self.chances))
        random.shuffle(drawn)  # twice as fast on integers of a pointer's size
        return drawn.astype(np.int32)


def draw_negatives(
    records: np.ndarray, noise: Noise, count: int, random: np.random.Generator
) -> np.ndarray:
    """`count` words for each record, drawn from the words that it does not hold.

    A record that holds the whole vocabulary gets none.
    """
    negatives = noise.draws(count * len(records), random).reshape(count, len(records))
    clashes = np.zeros(negatives.shape, bool)
    for column in np.ascontiguousarray(records.T):
        clashes |= negatives == column
    slots, rows = np.nonzero(clashes)

    for _ in range(_REDRAWS):
        if not len(rows):
            break
        negatives[slots, rows] = noise.words_at(random.random(len(rows)))
        again = (records[rows] == negatives[slots, rows, None]).any(1)
        slots, rows = slots[again], rows[again]

    for slot, row in zip(slots, rows, strict=True):  # the record holds nearly all the chance
        allowed = noise.chances.copy()
        allowed[records[row][records[row] != NO_WORD]] = 0
        total = allowed.sum()
        negatives[slot, row] = random.choice(len(allowed), p=allowed / total) if total else NO_WORD
    return np.ascontiguousarray(negatives.T)
