"""Go on from an existing model on new text."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from wordgauss.energies import Density
from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import Dataset
from wordgauss.formats.model_files import (
    CONTEXT_EMBEDDINGS,
    EMBEDDINGS,
    column_array,
    finished_model,
    read_embeddings,
    read_record,
    refuse_damage,
)
from wordgauss.settings import TrainSettings, flag
from wordgauss.training.kernels.table import set_density
from wordgauss.training.models import MODELS
from wordgauss.training.models.gaussian.defaults import GaussianSettings
from wordgauss.training.plan import Plan

_SHAPE = ("model", "energy", "covariance", "dim", "components", "separate_contexts")
_SCALE = ("initial_variance", "variance_range", "margin", "rate", "variance_rate", "weight_rate")


def inherited(settings: TrainSettings, dataset: Dataset | None) -> TrainSettings:
    """The earlier model's shape, which must stay, and its other settings as defaults."""
    folder = finished_model(str(settings.init_from))
    record = read_record(folder)
    refuse_damage(folder)
    before: dict[str, Any] = record["settings"]
    if "init_from" not in MODELS[before["model"]].options:
        raise WordgaussError(
            f"--init-from takes a distribution model; {folder} is {before['model']}"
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
        folder = finished_model(str(plan.settings.init_from))
        names = [EMBEDDINGS, CONTEXT_EMBEDDINGS][: self._layout.tables]
        self._tables = [read_embeddings(folder / name) for name in names]
        self._counts = self._tables[0]["count"].to_numpy()
        earlier = pc.index_in(plan.dataset.vocabulary()["word"], value_set=self._tables[0]["word"])
        self._new_rows = np.flatnonzero(earlier.is_valid())
        self._old_rows = earlier.drop_null().to_numpy()
        self._epochs = read_record(folder)["settings"]["epochs"]

    def fill(self, table: torch.Tensor) -> None:
        layout = self._layout
        # A model stores no optimiser state. Sums of squares grow with a word's updates, so a
        # word that was seen often moves little, and stays comparable with the words left alone.
        evidence = torch.from_numpy(
            1 + self._epochs * self._counts[self._old_rows].clip(max=10_000)
        )
        for role, earlier in enumerate(self._tables):
            columns = (column_array(earlier, name)[self._old_rows] for name in Density._fields)
            rows = torch.from_numpy(self._new_rows * layout.tables + role)
            set_density(layout, table, rows, Density(*map(torch.from_numpy, columns)))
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
        counts[self._new_rows] += self._counts[self._old_rows]
        words = pa.chunked_array([*vocabulary["word"].chunks, *earlier["word"].take(absent).chunks])
        joined = pa.table({"word": words, "count": counts})
        order = pc.sort_indices(joined, [("count", "descending"), ("word", "ascending")]).to_numpy()
        return joined.take(order), {
            name: np.concatenate([values, column_array(earlier, name)[absent]])[order]
            for name, values in arrays.items()
        }
