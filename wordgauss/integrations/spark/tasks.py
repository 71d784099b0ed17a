"""What executors do with a model. They need NumPy, SciPy, pandas and pyarrow."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wordgauss.formats.dataset import NO_WORD
from wordgauss.query.model import Model, load
from wordgauss.query.texts import Weighting

SEPARATOR = "\0"  # a row's tokens come as one string, which pandas takes far faster than a list
BLOCK_WORDS = 4096  # of a task's answers at once: memory against the number of batches; not tuned

_DENSE = 1  # the type of a Spark vector that lists every value

# The schemas of the functions below that have these names.
VECTORS = "word string, values array<float>"
DISTRIBUTIONS = (
    "word string, count long, values array<float>, breadth double, ambiguity double, "
    "senses array<struct<weight: float, breadth: float, mean: array<float>>>"
)
SYNONYMS = "word string, synonym string, similarity double"

Columns = dict[str, Any]
Answer = Callable[[Model, np.ndarray], Columns]  # about the words at some adjacent rows


@lru_cache(maxsize=4)
def shipped(name: str) -> Model:
    """The model in a file that the driver sent. A machine's processes share it by memory map."""
    from pyspark import SparkFiles

    return load(SparkFiles.get(name))


def _tokens(model: Model, texts: pa.Array, are_joined: bool) -> tuple[Any, np.ndarray, np.ndarray]:
    """The distinct words, each token's place among them, and the number in each text.

    With `are_joined`, each text is a list of tokens that SEPARATOR joins.
    """
    if not are_joined:
        return model.vocabulary.tokens(texts.to_pylist())
    token_lists = pc.split_pattern(texts.fill_null(""), SEPARATOR)
    rules = model.vocabulary.rules
    if rules.tokenizer != "none" or rules.phrases:
        return model.vocabulary.tokens(token_lists.to_pylist())
    # The model keeps tokens as they are given, so none need become a Python object.
    tokens = token_lists.flatten().dictionary_encode()
    return tokens.dictionary, tokens.indices.to_numpy(), token_lists.value_lengths().to_numpy()


def averages(model: Model, texts: pa.Array, are_joined: bool, weights: Weighting) -> np.ndarray:
    """[texts, dim]: the mean of each text's vectors. As in Word2Vec, an unknown word's is zeros.

    With `weights`, which Word2Vec lacks, it is what `Model.embed` gives.
    """
    if weights is not None:
        cells = pc.split_pattern(texts, SEPARATOR) if are_joined else texts
        return model.embed(cells, weights=weights)
    words, word_of_token, lengths = _tokens(model, texts, are_joined)
    rows = model.vocabulary.exactly(words)
    word_vectors = model.distributions.centres(rows)
    word_vectors[rows == NO_WORD] = 0

    token_shares = np.repeat((1 / lengths.clip(1)).astype(np.float32), lengths)
    text_starts = np.append(0, lengths.cumsum())
    shares = csr_array((token_shares, word_of_token, text_starts), (len(lengths), len(rows)))
    return shares @ word_vectors


def lists(values: np.ndarray) -> pa.Array:
    """A matrix as one list for each row, since Spark has no lists of a fixed size."""
    offsets = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
    return pa.ListArray.from_arrays(offsets, values.ravel())


def dense_vectors(values: np.ndarray) -> pa.Array:
    """A matrix as the structs in which Spark stores its `VectorUDT`."""
    count = len(values)
    fields = {
        "type": pa.array(np.full(count, _DENSE, np.int8)),
        "size": pa.nulls(count, pa.int32()),
        "indices": pa.nulls(count, pa.list_(pa.int32())),
        "values": lists(values.astype(np.float64)),
    }
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


def vectors(model: Model, rows: np.ndarray) -> Columns:
    return {
        "word": pa.array(model.vocabulary.at(rows), pa.string()),
        "values": lists(model.distributions.centres(rows)),
    }


def _sense_lists(model: Model, rows: np.ndarray) -> pa.Array:
    """For each word, its senses' weights, breadths and means, the commonest first."""
    table = model.distributions
    weights = table.weights_at(rows)  # [words, components]
    by_weight = np.argsort(-weights, kind="stable")
    is_sense = np.take_along_axis(table.are_senses(rows), by_weight, axis=1)
    places, _ = np.nonzero(is_sense)
    components = by_weight[is_sense]

    fields = {
        "weight": weights[places, components],
        "breadth": table.component_breadths(rows)[places, components].astype(np.float32),
        "mean": lists(table.means_at(rows)[places, components]),
    }
    senses = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    offsets = np.append(0, is_sense.sum(1).cumsum()).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, senses)


def distributions(model: Model, rows: np.ndarray) -> Columns:
    named_vectors = vectors(model, rows)
    return {
        "word": named_vectors["word"],
        "count": model.vocabulary.counts[rows],
        "values": named_vectors["values"],
        "breadth": model.distributions.breadths(rows),
        "ambiguity": model.ambiguities(slice(rows[0], rows[-1] + 1)).astype(float),
        "senses": _sense_lists(model, rows),
    }


def synonyms(count: int, model: Model, rows: np.ndarray) -> Columns:
    found = model.neighbors(model.vocabulary.at(rows), count)
    return {
        "word": found["word"].combine_chunks().cast(pa.string()),
        "synonym": found["neighbor"].combine_chunks().cast(pa.string()),
        "similarity": found["score"].combine_chunks().cast(pa.float64()),
    }


def by_blocks(
    name: str, answer: Answer, starts: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Answer for each block of the shipped model's words. `starts` holds the blocks' first rows."""
    model = shipped(name)
    for batch in starts:
        for start in batch[0].to_pylist():
            rows = np.arange(start, min(start + BLOCK_WORDS, len(model)))
            yield pa.record_batch(answer(model, rows))
