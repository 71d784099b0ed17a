"""What the explorer says of each word. A word is its row in the vocabulary."""

from collections import defaultdict
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wordgauss.query.many import nearest_to
from wordgauss.query.model import Model

# The lengths of a word's lists: how much a page shows, against its size and time. Not tuned.
NEIGHBORS = 10
KINDS = 6
SENSE_NEIGHBORS = 8  # at most NEIGHBORS

Scored = dict[int, float]  # words with their scores, the best first


class Meaning(NamedTuple):
    component: int
    weight: float
    label: str
    neighbors: list[int]


class Entry(NamedTuple):
    row: int
    neighbors: Scored
    broader: Scored
    narrower: Scored
    senses: list[Meaning]  # the commonest first


# It needs no label, and its neighbours are the word's.
_ONLY_MEANING = Meaning(component=0, weight=1, label="", neighbors=[])


def _by_row(answers: pa.Table, shown: Model) -> defaultdict[int, Scored]:
    """Each word's answers, from a table of word, neighbor and score."""
    rows = shown.key_to_index
    found: defaultdict[int, Scored] = defaultdict(dict)
    # Through NumPy, a column becomes a list many times as fast as by `to_pylist`.
    columns = (answers[name].to_numpy().tolist() for name in ("word", "neighbor", "score"))
    for word, other, score in zip(*columns, strict=True):
        found[rows[word]][rows[other]] = round(score, 2)
    return found


def _neighbors_of_senses(shown: Model, owners: np.ndarray, means: np.ndarray) -> list[Scored]:
    """Each sense asks for its own neighbours, as if it were a word. `owners` holds their rows."""
    senses = np.arange(len(means))
    candidates = shown.distributions.sense_means(slice(None))
    askers, others, cosines = nearest_to(candidates, owners, (senses, means), NEIGHBORS)
    pairs = zip(others.tolist(), cosines.tolist(), strict=True)
    lengths = np.bincount(askers, minlength=len(means))
    return [dict(islice(pairs, length)) for length in lengths.tolist()]


def _neighbors_of_word(of_senses: list[Scored]) -> Scored:
    """Two words are as near as their nearest senses, so the senses' lists hold the word's."""
    pairs = chain.from_iterable(own.items() for own in of_senses)
    best: Scored = {}
    for row, cosine in sorted(pairs, key=lambda pair: (-pair[1], pair[0])):
        if len(best) == NEIGHBORS:
            break
        best.setdefault(row, round(cosine, 2))
    return best


def _meanings(
    components: np.ndarray, weights: np.ndarray, labels: list[str], neighbors: list[Scored]
) -> list[Meaning]:
    """One word's senses, the commonest first. Each argument has an item for each sense."""
    return [
        Meaning(
            component=int(components[sense]),
            weight=round(float(weights[sense]), 2),
            label=labels[sense],
            neighbors=list(neighbors[sense])[:SENSE_NEIGHBORS],
        )
        for sense in np.argsort(-weights, kind="stable")
    ]


def kinds_of(model: Model, shown: Model, rows: np.ndarray, broader: bool) -> list[Scored]:
    """The whole model is asked, since the words beyond the page are evidence too."""
    if model.distributions.is_point:
        return [{} for _ in rows]
    # A model with no probabilities gives its guesses, which the page calls so.
    least = None if model.has_kind_probabilities else 0
    words = shown.vocabulary.at(rows)
    found = _by_row(model.kinds(words, broader, KINDS, len(shown), min_probability=least), shown)
    return [found[row] for row in rows.tolist()]


def entries_of(model: Model, shown: Model, rows: np.ndarray, broader: list[Scored]) -> list[Entry]:
    """`shown` is the model's first words, which the page holds. Every answer is among them.

    `broader` is what `kinds_of` gave for the `rows`.
    """
    narrower = kinds_of(model, shown, rows, broader=False)

    table = shown.distributions
    are_senses = table.are_senses(rows)  # [rows, components]
    weights = table.weights_at(rows)  # [rows, components]
    sense_counts = are_senses.sum(1)
    # These two are used up word by word. Only a word with several senses has labels.
    places, means = table.sense_means(rows)
    neighbors = iter(_neighbors_of_senses(shown, rows[places], means))
    labels = model.labeller.of_rows(rows[sense_counts > 1])

    entries = []
    for place, row in enumerate(rows.tolist()):
        of_senses = list(islice(neighbors, sense_counts[place]))
        senses = [_ONLY_MEANING]
        if len(of_senses) > 1:
            components = np.flatnonzero(are_senses[place])
            senses = _meanings(components, weights[place, components], next(labels), of_senses)
        entries.append(
            Entry(row, _neighbors_of_word(of_senses), broader[place], narrower[place], senses)
        )
    return entries
