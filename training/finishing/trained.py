"""The trained table, read some rows at a time, with the words that only an earlier model has."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wordgauss.energies import Density
from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.model_files import (
    CONTEXT_EMBEDDINGS,
    EMBEDDINGS,
    column_array,
    metadata_of,
    read_embeddings,
    word_column,
)
from wordgauss.training.finishing.job import Job
from wordgauss.training.models.gaussian.warm_start import WarmStart
from wordgauss.training.plan import TRAINED

FILES = (EMBEDDINGS, CONTEXT_EMBEDDINGS)  # by role


class Polar(NamedTuple):
    """Each mean is length * (the word's direction + the component's offset)."""

    lengths: np.ndarray  # [n, 1, 1]
    directions: np.ndarray  # [n, d]
    offsets: np.ndarray  # [n, K, d]


def polar(density: Density) -> Polar:
    centres = (density.means * density.weights[..., None]).sum(1, keepdims=True)
    lengths = np.linalg.norm(centres, axis=2, keepdims=True).clip(1e-30)
    return Polar(lengths, (centres / lengths)[:, 0], (density.means - centres) / lengths)


def rows_of(table: pa.Table, rows: np.ndarray) -> Density:
    return Density(*(column_array(table, name)[rows] for name in Density._fields))


class Trained:
    def __init__(self, job: Job, role: int = 0) -> None:
        self._table, self._role = read_embeddings(job.out / TRAINED / FILES[role]), role
        self.metadata, self.present = metadata_of(self._table), job.words
        self.counts = self._table["count"].to_numpy()
        self.start = start = (
            WarmStart(job.settings, self._table) if job.settings.init_from else None
        )
        self.old_rows = np.full(job.words, NO_WORD)  # each word's row in the earlier model
        if start:
            self.old_rows[start.new_rows] = start.old_rows
            is_absent = np.ones(len(start.counts), bool)
            is_absent[start.old_rows] = False
            self.old_rows = np.append(self.old_rows, np.flatnonzero(is_absent))
            self.counts = np.append(self.counts, start.counts[is_absent])
            self.counts[start.new_rows] += 0 if start.is_vectors else start.counts[start.old_rows]

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def words(self) -> pa.Array:
        absent = self.old_rows[self.present :]
        more = [self.start.earlier["word"].take(absent)] if self.start else []
        return word_column(self._table["word"], *more)

    @cached_property
    def old_shares(self) -> np.ndarray:
        """How much of each word's count is from the earlier text."""
        before = self.start.counts[self.old_rows] if self.start else 0
        return np.where(self.old_rows == NO_WORD, 0, before / self.counts)

    def earlier_with(self, column: str) -> pa.Table | None:
        """The earlier model's table, if it has that column."""
        has_it = self.start and column in self.start.earlier.column_names
        return self.start.earlier if self.start and has_it else None

    def density(self, rows: np.ndarray | slice) -> Density:
        """A copy."""
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        found, is_absent = (
            rows_of(self._table, rows.clip(max=self.present - 1)),
            rows >= self.present,
        )
        if self.start and is_absent.any():
            absent = self.start.density(self._role, self.old_rows[rows[is_absent]])
            for part, earlier in zip(found, absent, strict=True):
                part[is_absent] = earlier
        return found
