"""The columns that a model may have beside its distributions: what else the text told of a word."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from wordgauss.formats.model_files import MAX_OFFSET, word_column

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SPELLING, EXAMPLES, AMBIGUITY, CUES = "spelling", "examples", "ambiguity", "cues"
VERB_SHARE = "verb_share"
VERB_FROM = 0.4  # that share makes a word no kind: verbs against nouns that are verbs too
NO_SENSE = 1e-7  # the weight of a component that only repeats another; a logarithm is taken of it


def stored_weights(shares: np.ndarray) -> np.ndarray:
    return shares.clip(NO_SENSE)


def examples_column(examples: "csr_array", words: pa.ChunkedArray) -> pa.Array:
    """Each word's hyponyms, from a matrix [hypernyms, hyponyms]."""
    # A word may be listed many times, so the lists can outgrow a vocabulary that fits `string`.
    hyponyms = word_column(words.cast(pa.large_string()).take(examples.indices))
    fields = hyponyms, pa.array(examples.data, pa.float32())
    listed = pa.StructArray.from_arrays(fields, ["word", "weight"])
    if len(listed) > MAX_OFFSET:
        return pa.LargeListArray.from_arrays(examples.indptr.astype(np.int64), listed)
    return pa.ListArray.from_arrays(examples.indptr.astype(np.int32), listed)


def examples_in(table: pa.Table, words: pa.Array) -> "csr_array":
    """[hypernyms, hyponyms], numbered as in `words`."""
    import pyarrow.compute as pc
    from scipy.sparse import csr_array

    def rows_of(some: pa.Array | pa.ChunkedArray) -> np.ndarray:
        wide = some.cast(pa.large_string()), words.cast(pa.large_string())
        return np.asarray(pc.index_in(*wide).fill_null(-1))

    lists = table[EXAMPLES].combine_chunks()
    listed, weights = lists.flatten().flatten()
    hypernyms = np.repeat(rows_of(table["word"]), lists.value_lengths().fill_null(0))
    hyponyms = rows_of(listed)
    kept = (hypernyms >= 0) & (hyponyms >= 0)
    places = hypernyms[kept], hyponyms[kept]
    return csr_array((weights.to_numpy()[kept], places), (len(words),) * 2)


def cues_column(classifiers: Mapping[int, np.ndarray], size: int) -> pa.Array:
    none = np.empty(0, np.float32)
    rows = [classifiers.get(row, none).ravel() for row in range(size)]
    offsets = np.append(0, np.cumsum(list(map(len, rows))))
    return pa.LargeListArray.from_arrays(offsets, np.concatenate(rows, dtype=np.float32))


def classifier_of(table: pa.Table, row: int) -> np.ndarray | None:
    """[K, 3 dim + 1]: each component's slopes for the cues, and its bias. None for one sense."""
    values = table[CUES][row].values.to_numpy()
    return values.reshape(table["means"].type.list_size, -1) if len(values) else None
