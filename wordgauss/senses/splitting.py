"""Senses on request: sort a user's own sentences into as many groups as they ask for.

A sentence's point is its cues, from whitened directions. The points are clustered several times,
and the result that agrees most with the others is kept.
"""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wordgauss.embeddings.alignment import evidence_of
from wordgauss.embeddings.distributions import Distributions
from wordgauss.embeddings.ranking import Ranking, best_words
from wordgauss.embeddings.vocabulary import Vocabulary, is_integer
from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import NO_WORD
from wordgauss.numerics import top, unit
from wordgauss.senses.clustering import CANDIDATES, cluster_count, dendrogram
from wordgauss.senses.cues import CUES_VERSION, Cues, Windows, importance_of, reach_of
from wordgauss.senses.labels import Labeller
from wordgauss.senses.von_mises_fisher import Mixture, refine
from wordgauss.text.blocks import Text, blocks_of
from wordgauss.text.readers.columns import cells_of

# Tuned on merged words of Wikipedia.
ADJACENT_PART = 0.4  # beside the topic: senses of grammar against senses of topic
CONCENTRATION = 15.0  # of the von Mises-Fisher mixture: surer groups against overfit
EM_ROUNDS = 3  # the same
SHRINKAGE = 3.0  # occurrences: groups of strays against rare senses; set on the senses suite
RESTARTS = 16  # a steadier result against time
_FLOOR = 0.1  # of the average variance, added before whitening: detail against noise
# Not tuned.
MOST_GROUPS = 32
NEIGHBORS = 10  # that describe a group
EXAMPLES = 3  # sentences, the same
_OWN_PART = 0.3  # of the word's own direction in a group's: its substitutes against its topic
# These bound time and memory.
_WHITENED_WORDS = 20_000
_CLUSTERED_SENTENCES = 3000
_BLOCK_OCCURRENCES = 2**12

NO_GROUP = -1


class SenseGroup(NamedTuple):
    """One of the groups of sentences in a `SenseSplit`."""

    label: str  # words that set it apart from the other groups
    share: float  # of the sentences that have the word
    neighbors: Ranking
    examples: list[Text]  # its most typical sentences


SenseGroup.__module__ = "wordgauss"  # a pickle then holds the public name


class _Reader:
    """Turns the occurrences of one word into points."""

    def __init__(
        self, table: pa.Table, distributions: Distributions, vocabulary: Vocabulary, row: int
    ) -> None:
        self.table = table
        self.row = row
        self._distributions = distributions
        self._vocabulary = vocabulary
        counts = evidence_of(table)
        self._importance = importance_of(counts, counts.sum())

        directions = unit(distributions.centres(slice(_WHITENED_WORDS)))
        self._centre = directions.mean(0)
        centred = unit(directions - self._centre)
        variances, axes = np.linalg.eigh(centred.T @ centred)
        deviations = np.sqrt(variances.clip(0) + _FLOOR * variances.mean() + 1e-9)
        self._whitening = axes / deviations
        self.to_directions = (axes * deviations).T  # undoes the whitening

    def points(self, around: np.ndarray) -> np.ndarray:
        """[windows, 3 dim]. Only the words that the windows hold are whitened."""
        # With NO_WORD always first among the distinct rows, its place less 1 is NO_WORD again.
        distinct, places = np.unique(np.append(around, NO_WORD), return_inverse=True)
        rows = distinct[1:]
        renumbered = places[:-1].reshape(around.shape) - 1
        centred = unit(self._distributions.centres(rows)) - self._centre
        points = Cues(centred @ self._whitening, self._importance[rows]).of(renumbered)
        points[:, self._distributions.dim :] *= ADJACENT_PART
        return unit(points)

    def sentences(self, sentences: Sequence[Text]) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the sentences that have the word, and its average point in each."""
        width = 3 * self._distributions.dim
        all_lines = [np.arange(0)]
        all_sums = [np.empty((0, width), np.float32)]
        first_line = 0
        for block in blocks_of(sentences):
            ids, lengths = self._vocabulary.encode(block)
            ends = lengths.cumsum()
            windows = Windows(ids, ends, reach_of(CUES_VERSION))
            positions = np.flatnonzero(ids == self.row)
            lines, owners = np.unique(ends.searchsorted(positions, "right"), return_inverse=True)
            sums = np.zeros((len(lines), width), np.float32)
            for start in range(0, len(positions), _BLOCK_OCCURRENCES):
                some = slice(start, start + _BLOCK_OCCURRENCES)
                np.add.at(sums, owners[some], self.points(windows.around(positions[some])))
            all_lines.append(first_line + lines)
            all_sums.append(sums)
            first_line += len(block)
        return np.concatenate(all_lines), unit(np.concatenate(all_sums))


def _clusterings(points: np.ndarray, n: int) -> np.ndarray | None:
    """[restarts, n, points]: the members of n groups, or None if too few points differ."""
    _, distinct = np.unique(points.round(4), axis=0, return_index=True)
    distinct.sort()
    clusters = min(max(cluster_count(len(points)), n + 2), len(distinct))
    if clusters < n:
        return None
    random = np.random.default_rng(0)
    candidates = [random.permutation(distinct)[: CANDIDATES * clusters] for _ in range(RESTARTS)]
    weights = np.ones((RESTARTS, len(points)), np.float32)
    tree = dendrogram(points[None], weights, np.array(candidates), clusters, SHRINKAGE)
    members = tree.cut(np.full(RESTARTS, n - 1))
    largest = np.argsort(-members.sum(2), axis=1, kind="stable")[:, :n]
    return np.take_along_axis(members, largest[..., None], 1)


def _most_agreed(members: np.ndarray) -> int:
    """Which of `members` [restarts, groups, points] is nearest to the rest, by Rand distance.

    That counts the pairs of points which only one of two results puts together.
    """
    overlaps = members[:, None] @ members.mT  # [restarts, restarts, groups, groups]
    together_in_both = (overlaps**2).sum((2, 3))
    distances = len(members) * together_in_both.diagonal() - 2 * together_in_both.sum(1)
    return int(distances.argmin())


def _classifier(points: np.ndarray, n: int) -> Mixture | None:
    """A mixture that leaves none of n groups empty, if there is one."""
    members = _clusterings(points, n)
    if members is None:
        return None
    softened = refine(points, members, CONCENTRATION, EM_ROUNDS)
    refined = Mixture.fitted(points, softened, CONCENTRATION)
    # If EM empties a group in every restart, the groups stay as they were clustered.
    clustered = Mixture.fitted(points, members, CONCENTRATION)
    clustered = clustered._replace(log_sizes=np.zeros_like(clustered.log_sizes))
    for mixtures in (refined, clustered):
        labels = mixtures.chances(points).argmax(1)  # [restarts, points]
        is_in = labels[:, None] == np.arange(n)[:, None]  # [restarts, n, points]
        whole = np.flatnonzero(is_in.any(2).all(1))
        if len(whole):
            best = whole[_most_agreed(is_in[whole].astype(float))]
            return Mixture(mixtures.centroids[best], mixtures.log_sizes[best], CONCENTRATION)
    return None


@dataclass(frozen=True, eq=False)
class SenseSplit:
    """What `Model.split_senses` found."""

    __module__ = "wordgauss"  # a pickle then holds the public name

    word: str
    senses: list[SenseGroup]  # the largest first
    labels: list[int] = field(repr=False)  # each sentence's place in `senses`; -1 without the word
    _reader: _Reader = field(repr=False)
    _classifier: Mixture = field(repr=False)

    @property
    def missing(self) -> int:
        """The number of sentences that lack the word."""
        return self.labels.count(NO_GROUP)

    def predict(self, sentences: Text | Iterable[Text]) -> list[int]:
        """Sort new sentences into the same groups.

        Args:
            sentences: One string, or several strings or lists of tokens.

        Returns:
            Each sentence's place in `senses`, or -1 if it lacks the word.

        Raises:
            WordgaussError: A sentence is neither text nor a list of tokens.
        """
        listed = [sentences] if isinstance(sentences, str) else list(cells_of(sentences))
        lines, points = self._reader.sentences(listed)
        return _labels(len(listed), lines, points, self._classifier).tolist()

    def chances_in(self, around: np.ndarray) -> np.ndarray:
        """[windows, groups]: the chance of each group, for the words `around` some occurrences."""
        return self._classifier.chances(self._reader.points(around)).T

    def __getstate__(self) -> dict[str, Any]:
        """Plain data alone, so that a later release opens the pickle."""
        return {
            "word": self.word,
            "senses": self.senses,
            "labels": self.labels,
            "table": self._reader.table,
            "row": self._reader.row,
            "classifier": self._classifier._asdict(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        table = state["table"]
        reader = _Reader(table, Distributions(table), Vocabulary(table), state["row"])
        classifier = Mixture(**state["classifier"])
        SenseSplit.__init__(
            self, state["word"], state["senses"], state["labels"], reader, classifier
        )


def _labels(count: int, lines: np.ndarray, points: np.ndarray, classifier: Mixture) -> np.ndarray:
    """The group of each of `count` sentences, of which `lines` have the word."""
    labels = np.full(count, NO_GROUP)
    labels[lines] = classifier.chances(points).argmax(0)
    return labels


def check_group_count(n: int) -> None:
    if not (is_integer(n) and 1 <= n <= MOST_GROUPS):
        raise WordgaussError(f"the number of senses must be from 1 to {MOST_GROUPS}, not {n!r}")


def split_senses(
    table: pa.Table,
    distributions: Distributions,
    vocabulary: Vocabulary,
    labeller: Labeller,
    row: int,
    sentences: Sequence[Text],
    n: int,
) -> SenseSplit:
    """Sort `sentences` into `n` groups by their use of the word at `row`."""
    check_group_count(n)
    [word] = vocabulary.at(np.array([row]))
    reader = _Reader(table, distributions, vocabulary, row)
    lines, points = reader.sentences(sentences)
    tally = f"{len(lines):,} of the {len(sentences):,} sentences have {word!r}"
    if len(lines) < n:
        raise WordgaussError(f"{tally}, which is too few for {n} senses")
    sample = np.sort(np.random.default_rng(0).permutation(len(points))[:_CLUSTERED_SENTENCES])
    classifier = _classifier(points[sample], n)
    if classifier is None:
        raise WordgaussError(
            f"the words around {word!r} are too alike, or unknown to the model, to make {n} senses"
        )
    if len(lines) < len(sentences):
        warnings.warn(f"only {tally}; the others get the label {NO_GROUP}", stacklevel=3)

    # Number the groups from the largest.
    sizes = np.bincount(classifier.chances(points).argmax(0), minlength=n)
    order = np.argsort(-sizes, kind="stable")
    classifier = Mixture(classifier.centroids[order], classifier.log_sizes[order], CONCENTRATION)
    shares = sizes[order] / len(lines)
    labels = _labels(len(sentences), lines, points, classifier)

    # Describe each by the words near its topic, and by the sentences nearest to its centroid.
    topics = unit(classifier.centroids[:, : distributions.dim] @ reader.to_directions)
    directions = topics + _OWN_PART * unit(distributions.centres(row))
    cosines = distributions.cosines(directions, distributions.size)  # [n, words]
    fits = classifier.centroids @ points.T  # [n, lines]
    groups = []
    for group, label in enumerate(labeller.of_directions(word, directions)):
        members = np.flatnonzero(labels[lines] == group)
        typical = lines[members[top(fits[group, members], EXAMPLES)]]
        neighbors = best_words(vocabulary, cosines[group], [row], NEIGHBORS)
        examples = [sentences[line] for line in typical]
        groups.append(SenseGroup(label, float(shares[group]), neighbors, examples))
    return SenseSplit(word, groups, labels.tolist(), reader, classifier)
