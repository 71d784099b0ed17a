"""Go on from an existing model on new text."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.energies import Array, Density
from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import Dataset
from wordgauss.formats.model_files import (
    CONTEXT_EMBEDDINGS,
    EMBEDDINGS,
    column_array,
    embedding_table,
    finished_model,
    read_embeddings,
    read_record,
    refuse_damage,
)
from wordgauss.formats.storage import Location
from wordgauss.query.model import Model, load
from wordgauss.settings import TrainSettings, flag
from wordgauss.training.kernels.table import as_tensor, set_density
from wordgauss.training.models import MODELS
from wordgauss.training.models.gaussian.defaults import GaussianSettings
from wordgauss.training.plan import Plan

_SHAPE = ("model", "energy", "covariance", "dim", "components", "separate_contexts")
_SCALE = ("initial_variance", "variance_range", "margin", "rate", "variance_rate", "weight_rate")
_MEAN_LENGTH, _SPLIT = 2.5, 0.3  # in starting deviations, and as a share of that
_VECTOR_EVIDENCE = 300  # a file of vectors does not say how often each word was seen


@lru_cache(maxsize=1)
def _read_vectors(file: Location, modified: object) -> Model:
    return load(file)


def _vectors(file: Location) -> Model:
    """Several steps of a run ask, and a large file takes long to read."""
    return _read_vectors(file, file.info().mtime_ns)


def _for_vectors(settings: TrainSettings, file: Location) -> TrainSettings:
    vectors = _vectors(file)
    if not vectors.distributions.is_point:
        raise WordgaussError(f"--init-from takes the folder of a distribution model, not {file}")
    if settings.dim not in (None, vectors.vector_size):
        raise WordgaussError(f"{file} has --dim {vectors.vector_size}, which cannot change")
    if settings.model and "init_from" not in MODELS[settings.model].options:
        raise WordgaussError(f"--init-from does not apply to --model {settings.model}")
    return replace(settings, dim=vectors.vector_size, init_from=str(file))


def _as_distributions(vectors: Model, settings: GaussianSettings) -> pa.Table:
    """The vectors' directions, at a trained mean's length, with the starting variance."""
    size, dim, components = len(vectors), settings.dim, settings.components
    directions = np.repeat(vectors.get_normed_vectors()[:, None], components, axis=1)
    if components > 1:  # equal components would never part
        noise = np.random.default_rng(settings.seed).standard_normal(directions.shape, np.float32)
        directions += (noise - noise.mean(1, keepdims=True)) * (_SPLIT / math.sqrt(dim))
    variances = {"spherical": np.ones(1), "diagonal": np.ones(dim), "full": np.eye(dim)}
    variance = settings.initial_variance * variances[settings.covariance].astype(np.float32)
    arrays = {
        "means": directions * (_MEAN_LENGTH * math.sqrt(settings.initial_variance)),
        "covariances": np.broadcast_to(variance, (size, components, *variance.shape)),
        "weights": np.full((size, components), 1 / components),
    }
    words = pa.table({"word": vectors.to_arrow()["word"], "count": np.ones(size, np.int64)})
    return embedding_table(words, arrays, {"covariance": settings.covariance})


def inherited(settings: TrainSettings, dataset: Dataset | None) -> TrainSettings:
    """The earlier model's shape, which must stay, and its other settings as defaults."""
    start = Location.of(str(settings.init_from))
    if start.exists() and not start.is_folder():
        return _for_vectors(settings, start)
    folder = finished_model(start)
    record = read_record(folder)
    refuse_damage(folder)
    before: dict[str, Any] = record["settings"]
    if not before:  # vectors that were loaded and saved
        return _for_vectors(settings, folder / EMBEDDINGS)
    if "init_from" not in MODELS[before["model"]].options:
        raise WordgaussError(
            f"--init-from takes a distribution model or a file of vectors; "
            f"{folder} is {before['model']}"
        )
    if before["breadth"] != "learned":
        raise WordgaussError(
            f"{folder} has --breadth {before['breadth']}, from which training cannot go on"
        )
    for name in _SHAPE:
        if getattr(settings, name) not in (None, before[name]):
            raise WordgaussError(f"{folder} has {flag(name)} {before[name]}, which cannot change")
    tokenizer = record["dataset"]["settings"]["tokenizer"]
    if dataset and dataset.settings["tokenizer"] != tokenizer:
        raise WordgaussError(f"{folder} has --tokenizer {tokenizer}; prepare the new text with it")
    unset = {name: before[name] for name in _SHAPE + _SCALE if getattr(settings, name) is None}
    return replace(settings, **unset, init_from=str(folder))


class WarmStart:
    def __init__(self, plan: Plan[GaussianSettings]) -> None:
        self._layout = plan.settings.objective.layout
        start = Location.of(str(plan.settings.init_from))
        self._is_vectors = not start.is_folder()
        if self._is_vectors:
            self._tables = [_as_distributions(_vectors(start), plan.settings)] * self._layout.tables
        else:
            names = [EMBEDDINGS, CONTEXT_EMBEDDINGS][: self._layout.tables]
            self._tables = [read_embeddings(start / name) for name in names]
        self._counts = self._tables[0]["count"].to_numpy()
        earlier = pc.index_in(plan.dataset.vocabulary()["word"], value_set=self._tables[0]["word"])
        self._new_rows = np.flatnonzero(earlier.is_valid())
        self._old_rows = earlier.drop_null().to_numpy()
        self._passes = (
            _VECTOR_EVIDENCE if self._is_vectors else read_record(start)["settings"]["epochs"]
        )

    def fill(self, table: Array) -> None:
        layout = self._layout
        # A model stores no optimiser state. Sums of squares grow with a word's updates, so a
        # word that was seen often moves little, and stays comparable with the words left alone.
        evidence = as_tensor(1 + self._passes * self._counts[self._old_rows].clip(max=10_000))
        for role, earlier in enumerate(self._tables):
            columns = (column_array(earlier, name)[self._old_rows] for name in Density._fields)
            rows = as_tensor(self._new_rows * layout.tables + role)
            set_density(layout, table, rows, Density(*map(as_tensor, columns)))
            table[rows, :, layout.mean_squares : layout.shear_squares + 1] *= evidence[
                :, None, None
            ]

    def with_absent_words(
        self, role: int, vocabulary: pa.Table, arrays: dict[str, np.ndarray]
    ) -> tuple[pa.Table, dict[str, np.ndarray]]:
        """Add the earlier words that the new text lacks, and order all by their total counts."""
        earlier = self._tables[role]
        absent = np.setdiff1d(np.arange(len(earlier)), self._old_rows)
        counts = np.concatenate([vocabulary["count"].to_numpy(), self._counts[absent]])
        counts[self._new_rows] += 0 if self._is_vectors else self._counts[self._old_rows]
        words = pa.chunked_array([*vocabulary["word"].chunks, *earlier["word"].take(absent).chunks])
        joined = pa.table({"word": words, "count": counts})
        ties = [] if self._is_vectors else [("word", "ascending")]  # a file's order tells frequency
        order = pc.sort_indices(joined, [("count", "descending"), *ties]).to_numpy()
        return joined.take(order), {
            name: np.concatenate([values, column_array(earlier, name)[absent]])[order]
            for name, values in arrays.items()
        }
