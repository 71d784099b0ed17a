"""The trained table, and the words of the model that is being made from it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.energies import Density
from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.model_files import (
    EMBEDDINGS,
    column_array,
    metadata_of,
    read_embeddings,
    word_column,
)
from wordgauss.training.earlier import Earlier
from wordgauss.training.finishing.job import Arrays, Job
from wordgauss.training.plan import TRAINED


class Polar(NamedTuple):
    """Each mean is length * (the word's direction + the component's offset)."""

    lengths: np.ndarray  # [n, 1, 1]
    directions: np.ndarray  # [n, dim]
    offsets: np.ndarray  # [n, components, dim]


def polar(density: Density) -> Polar:
    """Take some words' means apart. A word's direction is that of its whole distribution's mean."""
    centres = (density.means * density.weights[..., None]).sum(1, keepdims=True)
    lengths = np.linalg.norm(centres, axis=2, keepdims=True).clip(1e-30)
    return Polar(lengths, (centres / lengths)[:, 0], (density.means - centres) / lengths)


def rows_of(table: pa.Table, rows: np.ndarray | slice) -> Density:
    """The distributions in a table's columns of fixed shapes."""
    return Density(*(column_array(table, name)[rows] for name in Density._fields))


def trained_table(job: Job, name: str = EMBEDDINGS) -> pa.Table:
    """A row for each of the dataset's words."""
    return read_embeddings(job.out / TRAINED / name)


def earlier_model(job: Job) -> Earlier:
    assert job.settings.init_from
    return Earlier(job.settings.init_from, metadata_of(trained_table(job)))


def letters_of(words: pa.ChunkedArray) -> Arrays:
    """Some words as a task's result, from which `Words` reads them."""
    _, offsets, letters = words.cast(pa.large_string()).combine_chunks().buffers()
    yield "offsets", np.frombuffer(offsets, np.int64, len(words) + 1)
    yield "letters", np.frombuffer(letters, np.uint8)


class Words:
    """The model's words, in the order of every stage's arrays.

    The dataset's come first. In an update, those that only the earlier model has follow.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._is_update = job.settings.init_from is not None
        self._trained = trained_table(job)
        self.counts = self._trained["count"].to_numpy()  # in both texts
        self.old_rows = np.full(job.words, NO_WORD)  # each word's row in the earlier model
        if self._is_update:
            self.counts, self.old_rows = job.read("matched", "counts", "old_rows")

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def earlier(self) -> Earlier | None:
        """Few stages need it, and it may be large and remote."""
        return earlier_model(self._job) if self._is_update else None

    @cached_property
    def spellings(self) -> pa.Array:
        if not self._is_update:
            return word_column(self._trained["word"])
        offsets, letters = self._job.read("matched", "offsets", "letters")
        buffers = pa.py_buffer(offsets), pa.py_buffer(letters)
        absent = pa.LargeStringArray.from_buffers(len(offsets) - 1, *buffers)
        return word_column(self._trained["word"], pa.chunked_array([absent]))

    def stored_order(self) -> np.ndarray:
        """The row of each word of the stored model: the commonest first, and ties by spelling."""
        if not self._is_update:
            return np.arange(len(self))
        vocabulary = pa.table({"word": self.spellings, "count": self.counts})
        order = pc.sort_indices(vocabulary, [("count", "descending"), ("word", "ascending")])
        return order.to_numpy().astype(np.int64)

    def from_earlier(self, values: np.ndarray, otherwise: float = 0) -> np.ndarray:
        """Put values of the earlier model's words in this order. A new word gets `otherwise`."""
        found = values[self.old_rows]
        found[self.old_rows == NO_WORD] = otherwise
        return found
