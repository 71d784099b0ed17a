"""The model, or the file of vectors, that --init-from names."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from wordgauss.embeddings.alignment import evidence_of
from wordgauss.embeddings.distributions import Distributions
from wordgauss.embeddings.respelling import respelled
from wordgauss.formats import findings
from wordgauss.formats.model_files import (
    CONTEXT_EMBEDDINGS,
    EMBEDDINGS,
    metadata_of,
    read_embeddings,
    read_record,
    with_columns,
)
from wordgauss.query.model import Model, load
from wordgauss.senses.cues import CUES_VERSION
from wordgauss.storage.locations import Location
from wordgauss.text.tokenizers import Rules


@lru_cache(maxsize=1)
def _read_vectors(file: Location, modified: object) -> Model:
    return load(file)


def vectors_in(file: Location) -> Model:
    """Load a file of vectors once: several steps of a run ask, and a large one is slow to read."""
    return _read_vectors(file, file.info().mtime_ns)


def _as_text_has_them(vectors: pa.Table, rules: Rules) -> pa.Table:
    """With the words spelled by `rules`. Of those that become one, the commonest stays."""
    counts = pa.array(evidence_of(vectors).round().astype(np.int64))
    rows, words = respelled(vectors["word"], rules)
    table = with_columns(vectors, {"count": counts})
    if len(rows) < len(table):
        table = table.take(rows)
    return with_columns(table, {"word": words})


class Earlier:
    """What an update starts from. It is only read.

    Args:
        path: A model's folder, or a file of vectors.
        metadata: That of the new text's table, which has its rules for making words.
    """

    def __init__(self, path: str, metadata: dict[str, Any]) -> None:
        self._place = Location.of(path)
        if self._place.is_folder():
            self.table = read_embeddings(self._place / EMBEDDINGS)
        else:
            self.table = vectors_in(self._place).to_arrow()
        size = len(self.table)
        if metadata_of(self.table)["model"] == "vectors":
            self.table = _as_text_has_them(self.table, Rules.of(metadata))
        self.merged_spellings = size - len(self.table)  # such as Paris and paris
        self.counts = self.table["count"].to_numpy()
        self.distributions = Distributions(self.table)

    def has(self, column: str) -> bool:
        return column in self.table.column_names

    @property
    def has_present_cues(self) -> bool:
        """Whether its classifiers of senses read the cues that the new model's will."""
        return metadata_of(self.table).get("cues_version", 1) == CUES_VERSION

    @cached_property
    def evidence(self) -> np.ndarray:
        """The passages behind each word. A model that does not store them has its counts."""
        if self.has(findings.EVIDENCE):
            return self.table[findings.EVIDENCE].to_numpy()
        return self.counts.clip(1).astype(np.float32)

    def marks(self) -> list[str]:
        """Of the texts that it has counted. Older models and other tools' vectors have none."""
        return read_record(self._place).get("marks", []) if self._place.is_folder() else []

    def contexts(self) -> Distributions | None:
        """Its table of contexts, if it has one apart."""
        file = self._place / CONTEXT_EMBEDDINGS
        if self._place.is_folder() and file.exists():
            return Distributions(read_embeddings(file))
        return None
