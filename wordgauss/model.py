"""A loaded model and the questions it answers."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from wordgauss.embeddings import EMBEDDINGS, MODEL_RECORD, column_array, metadata_of, read_embeddings
from wordgauss.energies import ENERGIES, Density
from wordgauss.errors import UnknownWordError, WordgaussError
from wordgauss.storage import Location, PathLike


class Model:
    def __init__(self, table: pa.Table, record: dict[str, Any] | None = None) -> None:
        self._table = table
        self.record = record or {}
        self.metadata = metadata_of(table)
        self.means = column_array(table, "means")

    @cached_property
    def index_to_key(self) -> list[str]:
        return self._table["word"].to_pylist()

    @cached_property
    def key_to_index(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.index_to_key)}

    def __len__(self) -> int:
        return len(self._table)

    def to_arrow(self) -> pa.Table:
        return self._table

    def _index(self, word: str) -> int:
        if word not in self.key_to_index:
            raise UnknownWordError(word)
        return self.key_to_index[word]

    def energy(self, first: str, second: str, energy: str) -> float:
        names = ("means", "covariances", "weights")
        f, g = (
            Density(*(column_array(self._table, n)[self._index(word)].astype(float) for n in names))
            for word in (first, second)
        )
        return float(ENERGIES[energy](f, g))

    def most_similar(self, word: str, topn: int = 10) -> list[tuple[str, float]]:
        index = self._index(word)
        unit = self.means / np.linalg.norm(self.means, axis=2, keepdims=True)
        scores = (unit @ unit[index].T).max(axis=(1, 2))
        best = [i for i in np.argsort(-scores)[: topn + 1] if i != index][:topn]
        return [(self.index_to_key[i], float(scores[i])) for i in best]


def load(where: PathLike | Location) -> Model:
    folder = Location.of(where)
    if not (folder / MODEL_RECORD).exists():
        raise WordgaussError(f"{folder} is not a finished model: it has no {MODEL_RECORD}")
    return Model(read_embeddings(folder / EMBEDDINGS), (folder / MODEL_RECORD).read_json())
