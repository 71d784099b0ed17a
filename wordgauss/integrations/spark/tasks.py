"""What executors do with a model. They need NumPy, SciPy, pandas and pyarrow."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from wordgauss.formats.dataset import NO_WORD
from wordgauss.query.model import Model, load

SEPARATOR = "\0"  # a row's tokens come as one string, which pandas takes far faster than a list
BLOCK_WORDS = 4096  # of a task's answers at once: memory against the number of batches; not tuned
VECTORS = "word string, values array<float>"
DISTRIBUTIONS = (
    "word string, count long, values array<float>, breadth double, ambiguity double, "
    "senses array<struct<weight: float, breadth: float, mean: array<float>>>"
)
SYNONYMS = "word string, synonym string, similarity double"


@lru_cache(maxsize=4)
def shipped(name: str) -> Model:
    """Once a process, by memory map, so a machine's processes share it."""
    from pyspark import SparkFiles

    return load(SparkFiles.get(name))


def _tokens(model: Model, texts: pa.Array, are_joined: bool) -> tuple[Any, np.ndarray, np.ndarray]:
    """The distinct words, each token's place among them, and the number in each text."""
    if not are_joined:
        return model.vocabulary.tokens(texts.to_pylist())
    split, rules = pc.split_pattern(texts.fill_null(""), SEPARATOR), model.vocabulary.rules
    if rules.tokenizer != "none" or rules.phrases:
        return model.vocabulary.tokens(split.to_pylist())
    tokens = split.flatten().dictionary_encode()
    return tokens.dictionary, tokens.indices.to_numpy(), split.value_lengths().to_numpy()


def averages(model: Model, texts: pa.Array, are_joined: bool) -> np.ndarray:
    """As in Spark's Word2Vec, an unknown word counts as a vector of zeros."""
    words, places, lengths = _tokens(model, texts, are_joined)
    rows = model.vocabulary.exactly(words)
    means = model.distributions.centres(rows)
    means[rows == NO_WORD] = 0
    shares = np.repeat((1 / lengths.clip(1)).astype(np.float32), lengths)
    bounds = np.append(0, lengths.cumsum())
    return csr_array((shares, places, bounds), (len(lengths), len(rows))) @ means


def lists(values: np.ndarray) -> pa.Array:
    offsets = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
    return pa.ListArray.from_arrays(offsets, values.ravel())


def vectors(model: Model, rows: np.ndarray) -> dict[str, Any]:
    words = pa.array(model.vocabulary.at(rows), pa.string())
    return {"word": words, "values": lists(model.distributions.centres(rows))}


def distributions(model: Model, rows: np.ndarray) -> dict[str, Any]:
    table, found = model.distributions, vectors(model, rows)
    order = np.argsort(-(weights := table.weights_at(rows)), kind="stable")
    are_senses = np.take_along_axis(model.sense_chooser.are_senses(rows), order, 1)
    at = np.nonzero(are_senses)[0], order[are_senses]
    parts = {
        "weight": weights[at],
        "breadth": table.component_breadths(rows)[at].astype(np.float32),
        "mean": lists(table.means_at(rows)[at]),
    }
    senses = pa.StructArray.from_arrays(list(parts.values()), list(parts))
    offsets = np.append(0, are_senses.sum(1).cumsum()).astype(np.int32)
    return {
        "word": found["word"],
        "count": model.vocabulary.counts[rows],
        "values": found["values"],
        "breadth": table.breadths(rows),
        "ambiguity": model.ambiguities(slice(rows[0], rows[-1] + 1)).astype(float),
        "senses": pa.ListArray.from_arrays(offsets, senses),
    }


def synonyms(count: int, model: Model, rows: np.ndarray) -> dict[str, Any]:
    found = model.neighbors(model.vocabulary.at(rows), count)
    kinds = {"word": pa.string(), "synonym": pa.string(), "similarity": pa.float64()}
    columns = zip(kinds.items(), found.columns, strict=True)
    return {name: column.combine_chunks().cast(kind) for (name, kind), column in columns}


def by_blocks(name: str, answer: Any, starts: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    model = shipped(name)
    for start in (start for batch in starts for start in batch[0].to_pylist()):
        yield pa.record_batch(answer(model, np.arange(start, min(start + BLOCK_WORDS, len(model)))))
