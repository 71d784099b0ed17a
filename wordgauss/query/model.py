"""A stored model: its words, its files, and an NNLM's predictions."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.formats.model_files import (
    EMBEDDINGS,
    MODEL_FILES,
    NETWORK,
    finished_model,
    is_arrow_file,
    model_output,
    read_embeddings,
    read_record,
    refuse_damage,
    write_model,
)
from wordgauss.formats.storage import Location, PathLike, locked
from wordgauss.query.distributions import top
from wordgauss.query.keyed_vectors import Ranking
from wordgauss.query.language import LINE_END, UNKNOWN, LanguageModel
from wordgauss.query.meanings import Meanings, Sense

__all__ = ["Model", "Sense", "load"]


class Model(Meanings):
    def __init__(
        self,
        table: pa.Table,
        record: dict[str, Any] | None = None,
        folder: Location | None = None,
        files: Mapping[str, pa.Buffer] | None = None,
    ) -> None:
        """`files` holds the other files of a model that has no folder."""
        super().__init__(table)
        self.record = record or {}  # model.json
        self.folder = folder
        self._files = files or {}

    def __repr__(self) -> str:
        return f"<wordgauss {self.metadata['model']}: {len(self):,} x {self.vector_size}>"

    def to_arrow(self) -> pa.Table:
        return self._table

    def _file(self, name: str) -> pa.Buffer | None:
        if self.folder is None:
            return self._files.get(name)
        return (self.folder / name).read() if (self.folder / name).exists() else None

    def other_files(self) -> dict[str, pa.Buffer]:
        found = {name: self._file(name) for name in MODEL_FILES if name != EMBEDDINGS}
        return {name: content for name, content in found.items() if content is not None}

    @property
    def predicts(self) -> bool:
        """Whether it has a network that predicts text."""
        return (self.folder / NETWORK).exists() if self.folder else NETWORK in self._files

    @cached_property
    def language_model(self) -> LanguageModel:
        if (network := self._file(NETWORK)) is None:
            raise WordgaussError("only the folder of a --model nnlm can predict and score text")
        return LanguageModel.read(network, self.folder and self.folder / NETWORK)

    def predict_next(self, text: str, topn: int = 10) -> Ranking:
        """NNLM's likeliest words after a line that starts with `text`, with their probabilities."""
        chances = self.language_model.next_probabilities(self.vocabulary.encode([text])[0])
        classes = [*self.index_to_key, UNKNOWN, LINE_END]
        return [(classes[row], float(chances[row])) for row in top(chances, topn)]

    def log_probability(self, line: str) -> float:
        """NNLM's natural log probability of a line's words and its end."""
        batches = self.language_model.log_probabilities(*self.vocabulary.encode([line]))
        return float(sum(batch.sum() for batch in batches))

    def save(self, folder: PathLike) -> None:
        """Store the model for `load`. It replaces another model there, and never other files."""
        output, files = model_output(Location.of(folder)), self.other_files()
        refuse_damage(self.folder)
        output.refuse_foreign()
        unknown: dict[str, Any] = {
            "settings": {},
            "dataset": {"id": None, "settings": {}},
            "sources": {},
        }
        with locked(output.folder):
            output.settle()
            draft = output.fresh_draft()
            write_model(draft, {EMBEDDINGS: self._table, **files}, unknown | self.record)
            output.publish(draft)

    def save_word2vec_format(
        self, fname: PathLike, fvocab: PathLike | None = None, binary: bool = False
    ) -> None:
        """As in gensim, it replaces whatever is there. `fvocab` gets each word's count."""
        from wordgauss.exports import export
        from wordgauss.exports.rows import keys_of

        export(self, "word2vec-binary" if binary else "word2vec", fname, overwrite=True)
        if fvocab is not None:
            counted = zip(keys_of(self), self.vocabulary.counts, strict=True)
            Location.of(fvocab).write("".join(f"{w} {count}\n" for w, count in counted).encode())


def load(where: PathLike | Location, encoding: str = "utf-8") -> Model:
    """Open a model's folder or its Arrow file, which is memory-mapped if it is local.

    Or read another tool's vectors: word2vec's text or binary, GloVe's, or fastText's .vec.
    """
    location = Location.of(where)
    if location.exists() and not location.is_folder():
        if is_arrow_file(location):
            return Model(read_embeddings(location))
        from wordgauss.formats.vectors import read_vectors

        return Model(read_vectors(location, encoding))
    folder = finished_model(location)
    record = read_record(folder)
    return Model(read_embeddings(folder / EMBEDDINGS), record, folder)
