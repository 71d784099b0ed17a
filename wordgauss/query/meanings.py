"""A word's senses: what they are, how unlike they are, and which one a sentence uses."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.formats.dataset import NO_WORD
from wordgauss.formats.findings import AMBIGUITY
from wordgauss.query.cues import importance_of
from wordgauss.query.distributions import Distributions, top, unit
from wordgauss.query.lookup import Vocabulary
from wordgauss.query.ranking import Ranking, best_words, ranking
from wordgauss.query.senses import SenseChooser

# Of the corpus. A rarer word's senses are too uncertain to top a list; no tuning is recorded.
_SELDOM_SHARE = 1e-5


class Sense(NamedTuple):
    component: int
    weight: float
    breadth: float
    neighbors: Ranking


def _components(table: Distributions, chooser: SenseChooser, row: int) -> np.ndarray:
    """Those that are senses, the heaviest first."""
    order = np.argsort(-table.weights[row], kind="stable")
    return order[chooser.are_senses(row)[order]]


def senses(
    table: Distributions, vocabulary: Vocabulary, chooser: SenseChooser, row: int, topn: int
) -> list[Sense]:
    breadths, cosines = table.component_breadths(row), table.cosines(table.means[row], table.size)
    return [
        Sense(
            int(component),
            float(table.weights[row, component]),
            float(breadths[component]),
            best_words(vocabulary, cosines[component], [row], topn),
        )
        for component in _components(table, chooser, row)
    ]


def ambiguities(arrow: pa.Table, table: Distributions, rows: slice) -> np.ndarray:
    """As stored, or else the largest cosine distance between a word's components."""
    if AMBIGUITY in arrow.column_names:
        return arrow[AMBIGUITY].to_numpy()[rows]

    def gaps(block: slice) -> np.ndarray:
        directions = unit(table.means[block])
        return (1 - (directions @ directions.mT).min((1, 2))).clip(0)

    return table.by_blocks(gaps, rows) * (table.components > 1)


def most_ambiguous(
    arrow: pa.Table,
    table: Distributions,
    vocabulary: Vocabulary,
    chooser: SenseChooser,
    topn: int,
    limit: int,
) -> Ranking:
    rows = chooser.ambiguous_rows()
    is_frequent = vocabulary.counts[rows] > _SELDOM_SHARE * vocabulary.total_count
    rows = rows[(rows < limit) & is_frequent]
    scores = ambiguities(arrow, table, slice(limit))[rows]
    best = top(scores, topn)
    return ranking(vocabulary, rows[best], scores[best], [], topn)


def posteriors(
    table: Distributions, chooser: SenseChooser, row: int, ids: np.ndarray
) -> np.ndarray:
    """The chance of each of `senses` in the sentence `ids`, averaged over its occurrences."""
    around = chooser.windows_in(row, ids)
    return chooser.probabilities(row, around).mean(0)[_components(table, chooser, row)]


def context_cosines(
    table: Distributions, vocabulary: Vocabulary, row: int, context: np.ndarray
) -> np.ndarray:
    """With the context's SIF average (Arora et al. 2017), less its removal of a common part."""
    context = context[(context != NO_WORD) & (context != row)]
    importance = importance_of(vocabulary.counts[context], vocabulary.total_count)
    return unit(table.means[row]) @ unit(importance @ unit(table.centres(context)))


def disambiguate(
    table: Distributions,
    vocabulary: Vocabulary,
    chooser: SenseChooser,
    row: int,
    ids: np.ndarray,
    topn: int,
) -> Sense:
    """By the word's classifier, or by cosine in a model that has none."""
    fits = context_cosines(table, vocabulary, row, ids)
    if not fits.any():
        raise WordgaussError("the sentence has no other word that the model knows")
    found = senses(table, vocabulary, chooser, row, topn)
    if chooser.is_counted:
        return found[np.argmax(posteriors(table, chooser, row, ids))]
    return next(sense for sense in found if sense.component == fits.argmax())
