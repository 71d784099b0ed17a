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


def _tokens(model: Model, texts: pa.Array, are_joined: bool) -> tuple[np.ndarray, np.ndarray]:
    """Rows or NO_WORD, and the number in each text."""
    rules = model.vocabulary.rules
    if not are_joined:
        return model.vocabulary.encode(texts.to_pylist())
    lists = pc.split_pattern(texts.fill_null(""), SEPARATOR)
    if rules.tokenizer != "none" or rules.phrases:
        return model.vocabulary.encode(lists.to_pylist())
    tokens = lists.flatten().dictionary_encode()
    rows = model.vocabulary.exactly(tokens.dictionary)[tokens.indices.to_numpy()]
    return rows, lists.value_lengths().to_numpy()


def averages(model: Model, texts: pa.Array, are_joined: bool) -> np.ndarray:
    """As in Spark's Word2Vec, an unknown word counts as a vector of zeros."""
    rows, lengths = _tokens(model, texts, are_joined)
    is_known = rows != NO_WORD
    distinct, places = np.unique(rows[is_known], return_inverse=True)
    bounds = np.append(0, is_known.cumsum())[np.append(0, lengths.cumsum())]
    shares = np.repeat(1 / lengths.clip(1), np.diff(bounds)).astype(np.float32)
    summing = csr_array((shares, places, bounds), (len(lengths), len(distinct)))
    return summing @ model.distributions.centres(distinct)


def _lists(values: np.ndarray) -> pa.Array:
    offsets = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
    return pa.ListArray.from_arrays(offsets, values.ravel())


def vectors(model: Model, rows: np.ndarray) -> dict[str, Any]:
    words = pa.array(model.vocabulary.at(rows), pa.string())
    return {"word": words, "values": _lists(model.distributions.centres(rows))}


def distributions(model: Model, rows: np.ndarray) -> dict[str, Any]:
    table, found = model.distributions, vectors(model, rows)
    weights, order = table.weights[rows], np.argsort(-table.weights[rows], kind="stable")
    are_senses = np.take_along_axis(model.sense_chooser.are_senses(rows), order, 1)
    at = np.nonzero(are_senses)[0], order[are_senses]
    parts = {
        "weight": weights[at],
        "breadth": table.component_breadths(rows)[at].astype(np.float32),
        "mean": _lists(table.means[rows][at]),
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
