"""Draw negative samples."""

import numpy as np

from wordgauss.formats.dataset import NO_WORD

_REDRAWS = 20


def draw_negatives(
    records: np.ndarray, chances: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """`count` words for each record, drawn by `chances` from the words that it does not hold.

    A record that holds the whole vocabulary gets none.
    """
    # The same as independent draws, and several times faster than searching for each.
    drawn = np.repeat(
        np.arange(len(chances), dtype=np.int32), random.multinomial(count * len(records), chances)
    )
    random.shuffle(drawn)
    negatives = drawn.reshape(count, len(records))
    clashes = np.zeros(negatives.shape, bool)
    for column in np.ascontiguousarray(records.T):
        clashes |= negatives == column
    slots, rows = np.nonzero(clashes)

    for _ in range(_REDRAWS):
        if not len(rows):
            break
        negatives[slots, rows] = random.choice(len(chances), len(rows), p=chances)
        again = (records[rows] == negatives[slots, rows, None]).any(1)
        slots, rows = slots[again], rows[again]

    for slot, row in zip(slots, rows, strict=True):  # the record holds nearly all the chance
        allowed = chances.copy()
        allowed[records[row][records[row] != NO_WORD]] = 0
        total = allowed.sum()
        negatives[slot, row] = random.choice(len(chances), p=allowed / total) if total else NO_WORD
    return np.ascontiguousarray(negatives.T)
