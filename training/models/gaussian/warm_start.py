"""Go on from an existing model on new text."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordgauss.energies import Array, Density
from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.findings import NO_SENSE
from wordgauss.formats.model_files import (
    CONTEXT_EMBEDDINGS,
    EMBEDDINGS,
    column_array,
    embedding_table,
    read_embeddings,
    read_record,
)
from wordgauss.formats.storage import Location
from wordgauss.query.distributions import Distributions, unit
from wordgauss.query.model import Model, load
from wordgauss.training.kernels.table import as_tensor, set_density
from wordgauss.training.models.gaussian.defaults import GaussianSettings
from wordgauss.training.plan import Plan

_MEAN_LENGTH, _SPLIT = 2.5, 0.3  # in starting deviations, and as a share of that
_VECTOR_EVIDENCE = 300  # a file of vectors does not say how often each word was seen


@lru_cache(maxsize=1)
def _read_vectors(file: Location, modified: object) -> Model:
    return load(file)


def vectors_in(file: Location) -> Model:
    """Several steps of a run ask, and a large file takes long to read."""
    return _read_vectors(file, file.info().mtime_ns)


def _restarted(earlier: pa.Table, settings: GaussianSettings, is_learned: bool) -> pa.Table:
    """As training can go on from. Unless `is_learned`, only the means' directions are kept."""
    size, dim, components = len(earlier), settings.dim, settings.components
    table = Distributions(earlier)
    arrays = {
        "means": np.broadcast_to(table.means, (size, components, dim)),
        "weights": np.broadcast_to(
            table.weights / (components / table.components), (size, components)
        ),
    }
    if is_learned:
        arrays["covariances"] = table.covariances
    else:
        variances = {"spherical": np.ones(1), "diagonal": np.ones(dim), "full": np.eye(dim)}
        variance = settings.initial_variance * variances[settings.covariance].astype(np.float32)
        arrays["covariances"] = np.broadcast_to(variance, (size, components, *variance.shape))
        arrays["means"] = unit(arrays["means"]) * (
            _MEAN_LENGTH * math.sqrt(settings.initial_variance)
        )
    return embedding_table(earlier, arrays, {"covariance": settings.covariance})


def _parted(density: Density, seed: int) -> Density:
    """Equal components would never part."""
    means, covariances, weights = density
    is_single = (means == means[:, :1]).all((1, 2))
    noise = np.random.default_rng(seed).standard_normal(means[is_single].shape, np.float32)
    lengths = np.linalg.norm(means[is_single], axis=2, keepdims=True) / math.sqrt(means.shape[2])
    means[is_single] += (noise - noise.mean(1, keepdims=True)) * (_SPLIT * lengths)
    weights[(weights <= 2 * NO_SENSE).any(1)] = 1 / weights.shape[1]
    return Density(means, covariances, weights)


class Heritage(NamedTuple):
    table: pa.Table  # the earlier model's
    old_rows: np.ndarray  # each word's row there, or NO_WORD
    old_shares: np.ndarray  # how much of each word's count is from there


class WarmStart:
    def __init__(self, plan: Plan[GaussianSettings]) -> None:
        self._settings = settings = plan.settings
        self._layout, start = settings.objective.layout, Location.of(str(settings.init_from))
        self._is_vectors = not start.is_folder()
        if self._is_vectors:
            self._earlier = (
                vectors_in(start)
                .to_arrow()
                .set_column(1, "count", [np.ones(len(vectors_in(start)), np.int64)])
            )
            self._tables = [_restarted(self._earlier, settings, False)] * self._layout.tables
        else:
            self._earlier = read_embeddings(start / EMBEDDINGS)
            is_learned = read_record(start)["settings"]["breadth"] == "learned"
            self._tables = [_restarted(self._earlier, settings, is_learned)]
            if settings.separate_contexts:
                self._tables.append(read_embeddings(start / CONTEXT_EMBEDDINGS))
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
            density = _parted(Density(*columns), self._settings.seed)
            set_density(layout, table, rows, Density(*map(as_tensor, density)))
            table[rows, :, layout.mean_squares : layout.shear_squares + 1] *= evidence[
                :, None, None
            ]

    def with_absent_words(
        self, role: int, vocabulary: pa.Table, arrays: dict[str, np.ndarray]
    ) -> tuple[pa.Table, dict[str, np.ndarray]]:
        """Add the earlier words that the new text lacks. Counts are of both texts."""
        earlier = self._tables[role]
        absent = np.setdiff1d(np.arange(len(earlier)), self._old_rows)
        counts = np.concatenate([vocabulary["count"].to_numpy(), self._counts[absent]])
        counts[self._new_rows] += 0 if self._is_vectors else self._counts[self._old_rows]
        words = pa.chunked_array([*vocabulary["word"].chunks, *earlier["word"].take(absent).chunks])
        return pa.table({"word": words, "count": counts}), {
            name: np.concatenate([values, column_array(earlier, name)[absent]])
            for name, values in arrays.items()
        }

    def heritage(self, joined: pa.Table) -> Heritage:
        found = pc.index_in(joined["word"], value_set=self._earlier["word"])
        rows = found.fill_null(NO_WORD).to_numpy()
        shares = np.where(rows == NO_WORD, 0, self._counts[rows] / joined["count"].to_numpy())
        return Heritage(self._earlier, rows, shares)

    def by_count(self, joined: pa.Table) -> pa.Table:
        ties = [] if self._is_vectors else [("word", "ascending")]  # a file's order tells frequency
        return joined.take(pc.sort_indices(joined, [("count", "descending"), *ties]))
