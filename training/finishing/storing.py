"""The last stage: join what the others found with the trained table, and write the model."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from wordgauss.embeddings.alignment import rotated, rotation_to
from wordgauss.energies import Density
from wordgauss.formats import findings
from wordgauss.formats.model_files import (
    CONTEXT_EMBEDDINGS,
    EMBEDDINGS,
    embedding_table,
    link_model,
    metadata_of,
    nested_column,
    write_model,
)
from wordgauss.numerics import component_breadths, unit
from wordgauss.query.model import load
from wordgauss.senses.cues import CUES_VERSION
from wordgauss.storage.locations import Location
from wordgauss.subwords.ngrams import NGRAMS_VERSION
from wordgauss.training.finishing.breadth import generality_found, mean_length
from wordgauss.training.finishing.directions import centre_of
from wordgauss.training.finishing.job import Job, blocks
from wordgauss.training.finishing.marks import marks_found
from wordgauss.training.finishing.mixtures import SenseLayout, placed_senses
from wordgauss.training.finishing.senses import ambiguities_found
from wordgauss.training.finishing.shapes import ShapeSource, TrainedShapes
from wordgauss.training.finishing.steps import Steps
from wordgauss.training.finishing.trained import Words, rows_of, trained_table
from wordgauss.training.finishing.updating.context_table import updated_contexts
from wordgauss.training.finishing.updating.report import update_record
from wordgauss.training.finishing.updating.senses import updated_ambiguities, updated_senses
from wordgauss.training.finishing.updating.shapes import UpdatedShapes
from wordgauss.training.plan import TRAINED


class _Assembly:
    """Puts the model's table together. `columns` gains those that follow the distributions."""

    def __init__(self, job: Job, words: Words, order: np.ndarray) -> None:
        self._job = job
        self._words = words
        self._order = order  # the row, in every stage's arrays, of each stored word
        self.columns: dict[str, pa.Array] = {}
        self._directions, errors, evidence = job.read("means", "directions", "errors", "evidence")
        self._shapes: ShapeSource = (
            UpdatedShapes(job, words) if words.earlier else TrainedShapes(job)
        )
        self._breadths: np.ndarray | None = None
        self._senses: SenseLayout | None = None
        if job.settings.breadth == "information":
            self._add_generality()
            self._lengths = np.full(len(words), mean_length(job.settings.dim), np.float32)
        else:
            self._lengths = self._shapes.lengths
        if job.settings.finds_senses:
            self._add_senses()
        self.columns[findings.MEAN_ERROR] = pa.array(errors[order])
        self.columns[findings.EVIDENCE] = pa.array(evidence[order])

    def _add_generality(self) -> None:
        self._breadths, hyponyms, word_classes = generality_found(self._job, self._words)
        examples = findings.examples_column(hyponyms[self._order], self._words.spellings)
        self.columns[findings.EXAMPLES] = examples
        for name, values in word_classes.items():
            self.columns[name] = pa.array(values[self._order], pa.float32())

    def _add_senses(self) -> None:
        job = self._job
        if self._words.earlier:
            senses = updated_senses(job, self._words, self._directions)
            ambiguities = updated_ambiguities(job, self._words, senses)
        else:
            senses = placed_senses(job, self._directions, centre_of(self._directions))
            ambiguities = ambiguities_found(job, len(self._words))
        self._senses = SenseLayout(senses, self._order, job.settings.components)
        self.columns[findings.AMBIGUITY] = pa.array(ambiguities[self._order])
        self.columns[findings.CUES] = self._senses.cues_column()
        if (job.settings.max_senses or 1) > job.settings.components:
            self.columns[findings.SENSES] = self._senses.senses_column(self._lengths)

    def _density(self, stored: slice) -> Density:
        rows = self._order[stored]
        offsets, covariances, weights = self._shapes.at(rows)
        if self._senses:
            directions, weights = self._senses.first_senses(stored, self._directions[rows])
        else:
            directions = self._directions[rows, None] + offsets
        if self._breadths is not None:
            directions = unit(directions)
            own = component_breadths(covariances, covariances.ndim == 4)  # [n, K]
            covariances = (covariances.T * (self._breadths[rows, None] / own).T).T
        return Density(self._lengths[rows, None, None] * directions, covariances, weights)

    def _keep_absent_words(self, stored: slice, table: Density) -> None:
        """A word that the new text lacks stays as it was, if it was finished in the same way."""
        earlier = self._words.earlier
        if earlier is None or earlier.distributions.is_point:
            return
        telling = findings.EXAMPLES, findings.CUES
        if any(earlier.has(name) != (name in self.columns) for name in telling):
            return
        rows = self._order[stored]
        is_absent = rows >= self._job.words
        before = rows_of(earlier.table, self._words.old_rows[rows[is_absent]])
        for part, old in zip(table, before, strict=True):
            part[stored][is_absent] = old

    def distributions(self) -> Density:
        size = len(self._order)
        one = self._density(slice(1))
        table = Density(*(np.empty((size, *part.shape[1:]), np.float32) for part in one))
        if self._job.settings.components == 1 and not self._words.earlier:
            # Each block's means take the place of its directions, which saves a copy of them.
            table = table._replace(means=self._directions[:, None])
        for stored in blocks(size, sum(part.size for part in one)):
            for part, found in zip(table, self._density(stored), strict=True):
                part[stored] = found
            self._keep_absent_words(stored, table)
        return table


def _finished_tables(job: Job, words: Words) -> dict[str, pa.Table]:
    """The model's tables, by the names of their files."""
    settings = job.settings
    order = words.stored_order()
    vocabulary = pa.table({"word": words.spellings, "count": words.counts}).take(order)
    metadata = metadata_of(trained_table(job))
    tables = {}
    if settings.separate_contexts and words.earlier:
        contexts = Density(*(part[order] for part in updated_contexts(job, words)))
        tables[CONTEXT_EMBEDDINGS] = embedding_table(vocabulary, contexts._asdict(), metadata)
    elif settings.separate_contexts:
        tables[CONTEXT_EMBEDDINGS] = trained_table(job, CONTEXT_EMBEDDINGS)

    if settings.finds_senses:
        metadata["cues_version"] = CUES_VERSION
    if settings.subwords:
        metadata["ngrams_version"] = NGRAMS_VERSION
    assembly = _Assembly(job, words, order)
    table = embedding_table(vocabulary, assembly.distributions()._asdict(), metadata)
    columns = assembly.columns
    del assembly  # and its arrays, before the spelling is read

    if settings.subwords:
        [spelling] = job.read("axes", "spelling")
        columns[findings.SPELLING] = nested_column(spelling[order] if words.earlier else spelling)
    for name in findings.COLUMNS:
        if name in columns:
            table = table.append_column(name, columns[name])
    return {EMBEDDINGS: table, **tables}


def _store(job: Job, draft: Location, record: dict[str, Any]) -> None:
    settings = job.settings
    if settings.is_finished:
        words = Words(job)
        record = record | {"marks": marks_found(job)}
        if words.earlier:
            record = record | {"update": update_record(job, words)}
        tables = _finished_tables(job, words)
    elif settings.align_to:
        tables = {EMBEDDINGS: trained_table(job)}
        if settings.separate_contexts:
            tables[CONTEXT_EMBEDDINGS] = trained_table(job, CONTEXT_EMBEDDINGS)
    else:
        link_model(job.out / TRAINED, draft, record)
        return
    if settings.align_to:
        rotation = rotation_to(tables[EMBEDDINGS], load(settings.align_to).to_arrow())
        tables = {name: rotated(table, rotation) for name, table in tables.items()}
    write_model(draft, tables, record)


def run(steps: Steps) -> None:
    steps.last(partial(_store, steps.job, steps.draft, steps.record))
