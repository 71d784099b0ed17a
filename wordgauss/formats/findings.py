"""The columns that a model may have beside its distributions: what else the text told of a word."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pyarrow as pa

from wordgauss.formats.model_files import MAX_OFFSET, nested_column, word_column

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SPELLING = "spelling"
EXAMPLES = "examples"
VERB_SHARE = "verb_share"
HEAD_RATE = "head_rate"
AMBIGUITY = "ambiguity"
CUES = "cues"
SENSES = "senses"
MEAN_ERROR = "mean_error"
EVIDENCE = "evidence"
# In the order in which they are stored.
COLUMNS = (SPELLING, AMBIGUITY, CUES, EXAMPLES, VERB_SHARE, SENSES, MEAN_ERROR, EVIDENCE, HEAD_RATE)

VERB_FROM = 0.4  # that share makes a word no kind: verbs against nouns that are verbs too
# A word with a lower rate, taken with its plural's, is no kind either: adjectives against nouns
# that mostly stand before others. Chosen on Wikipedia's common words.
HEAD_FROM = 0.22
NO_SENSE = 1e-7  # the weight of a component that only repeats another; a logarithm is taken of it


def stored_weights(shares: np.ndarray) -> np.ndarray:
    """The shares, with NO_SENSE in place of 0."""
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


def _flat(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Where each row's values start, and where the last row's end; and the values."""
    lists = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    offsets = lists.offsets.to_numpy()
    if offsets[0]:  # the column is a slice of a longer one
        offsets = offsets - offsets[0]
    return offsets, lists.flatten()


class ListedSenses(NamedTuple):
    """All the senses of the words that have several, word by word, the commonest first."""

    starts: np.ndarray  # [words + 1]
    weights: np.ndarray
    means: np.ndarray

    @classmethod
    def of(cls, table: pa.Table) -> Self:
        starts, listed = _flat(table[SENSES])
        weights, means = listed.flatten()
        flat = means.flatten().to_numpy()
        return cls(starts, weights.to_numpy(), flat.reshape(-1, means.type.list_size))

    def column(self) -> pa.Array:
        fields = pa.array(self.weights, pa.float32()), nested_column(self.means)
        listed = pa.StructArray.from_arrays(fields, ["weight", "mean"])
        return pa.LargeListArray.from_arrays(self.starts, listed)


def cues_column(starts: np.ndarray, classifiers: np.ndarray) -> pa.Array:
    """`classifiers` has a row for each sense, and `starts` says where each word's start."""
    values = classifiers.astype(np.float32, copy=False).ravel()
    return pa.LargeListArray.from_arrays(starts.astype(np.int64) * classifiers.shape[1], values)


def _cue_count(table: pa.Table) -> int:
    return 3 * table["means"].type.value_type.list_size + 1


def classifiers_in(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Where each word's classifiers start, and a row for each sense, as `cues_column` took them."""
    offsets, values = _flat(table[CUES])
    width = _cue_count(table)
    return offsets // width, values.to_numpy().reshape(-1, width)


def classifier_of(table: pa.Table, row: int) -> np.ndarray:
    """[senses, 3 dim + 1]: each one's slopes for the cues, and its bias. Empty for one sense."""
    return table[CUES][row].values.to_numpy().reshape(-1, _cue_count(table))
