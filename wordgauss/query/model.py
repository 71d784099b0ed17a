"""A model, and what its distributions can tell that vectors cannot."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wordgauss.energies import Density
from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import NO_WORD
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
from wordgauss.query import many
from wordgauss.query.distributions import top, unit
from wordgauss.query.keyed_vectors import KeyedVectors, Ranking
from wordgauss.query.language import LINE_END, UNKNOWN, LanguageModel
from wordgauss.text.readers.columns import cells_of

RELATED_WORDS = 100  # broader and narrower words are sought among this many neighbours
_COMMON_SHARE = 1e-4  # words more common than this say less about a sentence's sense


class Sense(NamedTuple):
    component: int
    weight: float
    breadth: float
    neighbors: Ranking


class Model(KeyedVectors):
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

    def density(self, word: str) -> Density:
        """The word's means, covariances and weights, in float64."""
        return self.distributions.density(self.vocabulary.row(word))

    def energy(self, first: str, second: str, energy: str | None = None) -> float:
        """E(first, second), by default the model's own energy. kl is -KL(first ‖ second)."""
        a, b = self._rows(first, second)
        return float(self.distributions.scores(a, b, energy or self.metadata["energy"] or "el")[0])

    def neighbors(
        self,
        words: str | Iterable[str],
        topn: int = 10,
        restrict_vocab: int | None = None,
        metric: str = "cosine",
    ) -> pa.Table:
        """`most_similar` for each of many words: a table of word, neighbor and score."""
        typed = list(cells_of([words] if isinstance(words, str) else words))
        rows = np.array(list(map(self.vocabulary.row, typed)), np.int64)
        limit = len(self) if restrict_vocab is None else min(max(restrict_vocab, 0), len(self))
        blocks = [(rows[:0], rows[:0], np.empty(0))]
        if metric == "cosine":
            blocks += many.nearest_by_cosine(self.distributions, rows, max(topn, 0), limit)
        for row in rows if metric != "cosine" else ():
            others, scores = self.distributions.nearest(row, metric, topn + 1, limit)
            kept = np.flatnonzero(others != row)[: max(topn, 0)]
            blocks.append((np.full(len(kept), row), others[kept], scores[kept]))
        own, others, scores = map(np.concatenate, zip(*blocks, strict=True))
        column = self._table["word"]
        return pa.table(
            {"word": column.take(own), "neighbor": column.take(others), "score": scores}
        )

    def embed(self, texts: Iterable[many.Text]) -> np.ndarray:
        """One row a text: the mean direction of its known words, or zeros if it has none."""
        cells = cells_of([texts] if isinstance(texts, str) else texts)
        return many.mean_directions(self.distributions, self.vocabulary, cells)

    def breadth(self, word: str) -> float:
        """The geometric mean of the word's variances. Compare it only within one model."""
        return float(self.distributions.breadths(self.vocabulary.row(word)))

    def entailment(self, narrow: str, broad: str) -> float:
        """-KL(narrow ‖ broad): the nearer to 0, the better `broad` covers `narrow`."""
        return float(self.distributions.entailments(*self._rows(narrow, broad))[0])

    def broader(self, word: str, topn: int = 10) -> Ranking:
        """Related words with wider distributions, by how strongly the word entails them."""
        return self._related(word, topn, wider=True)

    def narrower(self, word: str, topn: int = 10) -> Ranking:
        """Related words with tighter distributions, by how strongly they entail the word."""
        return self._related(word, topn, wider=False)

    def _related(self, word: str, topn: int, wider: bool) -> Ranking:
        table, own = self.distributions, self.vocabulary.row(word)
        near = self.most_similar(word, topn=max(RELATED_WORDS, 3 * topn))
        rows = np.array([self.key_to_index[other] for other, _ in near], np.int64)
        difference = table.breadths(rows) - table.breadths(own)
        rows = rows[difference > 0 if wider else difference < 0]
        same = np.full(len(rows), own)
        scores = table.entailments(same, rows) if wider else table.entailments(rows, same)
        best = top(scores, topn)
        return self._ranking(rows[best], scores[best], [own], topn)

    def senses(self, word: str, topn: int = 10) -> list[Sense]:
        """Each component of the word, the heaviest first."""
        table, row = self.distributions, self.vocabulary.row(word)
        breadths, senses = table.component_breadths(row), []
        for component, scores in enumerate(table.cosines(table.means[row], len(self))):
            rows = top(scores, topn + 1)
            neighbors = self._ranking(rows, scores[rows], [row], topn)
            weight, breadth = float(table.weights[row, component]), float(breadths[component])
            senses.append(Sense(component, weight, breadth, neighbors))
        return sorted(senses, key=lambda sense: -sense.weight)

    def sense_fits(self, row: int, context: np.ndarray) -> np.ndarray:
        """Each component's cosine with the words at the rows `context`; rare ones count most."""
        table, counts = self.distributions, self.vocabulary.counts
        context = context[(context != NO_WORD) & (context != row)]
        importance = 1 / (1 + counts[context] / (_COMMON_SHARE * self._tokens))
        return unit(table.means[row]) @ unit(importance @ unit(table.centres(context)))

    @cached_property
    def _tokens(self) -> int:
        return int(self.vocabulary.counts.sum())

    def sense_in(self, word: str, sentence: str, topn: int = 10) -> Sense:
        """The sense of `word` that `sentence` uses."""
        fits = self.sense_fits(self.vocabulary.row(word), self.vocabulary.encode([sentence])[0])
        if not fits.any():
            raise WordgaussError("the sentence has no other word that the model knows")
        return next(sense for sense in self.senses(word, topn) if sense.component == fits.argmax())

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

        export(self, "word2vec-binary" if binary else "word2vec", fname, overwrite=True)
        if fvocab is not None:
            counted = zip(self, self.vocabulary.counts, strict=True)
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
