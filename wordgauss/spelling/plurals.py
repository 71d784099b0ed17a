"""English plurals, in which text names kinds: "animals such as otters"."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_ENDINGS = {"es": "", "s": "", "ies": "y", "men": "man"}  # a later one wins
_LEAST_COSINE = 0.5  # "news" is no plural of "new"
_MOST_TIMES_COMMONER = 20


def singulars(words: pa.Array, counts: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Each word's singular's row, or its own."""
    found = np.arange(len(words))
    for plural, singular in _ENDINGS.items():
        rows = np.flatnonzero(pc.ends_with(words, plural))
        stems = pc.utf8_slice_codeunits(words.take(rows), 0, -len(plural))
        others = pc.index_in(pc.binary_join_element_wise(stems, singular, ""), words)
        rows, others = rows[np.asarray(others.is_valid())], others.drop_null().to_numpy()
        is_alike = np.vecdot(directions[rows], directions[others]) > _LEAST_COSINE
        is_alike &= counts[others] * _MOST_TIMES_COMMONER > counts[rows]
        found[rows[is_alike]] = others[is_alike]
    return found
