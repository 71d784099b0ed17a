"""English plurals, in which text names kinds: "animals such as otters"."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.query.distributions import paired_cosines

_ENDINGS = {"es": "", "s": "", "ies": "y", "men": "man"}  # a later one wins
# Chosen on Wikipedia and film reviews. Each trades missed plurals against false ones.
_LEAST_COSINE = 0.4  # "news" is no plural of "new"
_MOST_TIMES_COMMONER = 20


def singulars(words: pa.Array, counts: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Each word's singular's row, or its own."""
    found = np.arange(len(words))
    for plural, singular in _ENDINGS.items():
        rows = np.flatnonzero(pc.ends_with(words, plural))
        others = pc.index_in(
            pc.utf8_replace_slice(words.take(rows), -len(plural), 2**20, singular), words
        )
        rows, others = rows[np.asarray(others.is_valid())], others.drop_null().to_numpy()
        is_alike = paired_cosines(directions, rows, others) > _LEAST_COSINE
        is_alike &= counts[others] * _MOST_TIMES_COMMONER > counts[rows]
        found[rows[is_alike]] = others[is_alike]
    return found
