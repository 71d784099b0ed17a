"""A model's answers for its frequent words, worked out beforehand and packed into one page."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from string import Template
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.plots.page import asset
from wordgauss.plots.projection import deviations_apart, flatten, outlines
from wordgauss.query.distributions import Distributions, unit
from wordgauss.query.model import Model
from wordgauss.system.progress import Reporter

# Not tuned: these set how much a page shows, against its size and the time to make it.
USUAL_WORDS, MOST_WORDS = 20_000, 200_000
NEIGHBORS, KINDS, SENSE_NEIGHBORS = 10, 6, 8  # in a word's lists
_DRAWN_NEIGHBORS, _DRAWN_KINDS = 8, 2  # in its drawing
_SUGGESTED, _COMMON_WORDS = 16, 5000  # words to start from, and where ambiguous ones are sought
_BLOCK, _PACK = 1000, 200  # words that are asked about together, and that are compressed together
_UNITS = 500  # across a drawing's centres


class Meaning(NamedTuple):
    component: int
    weight: float
    neighbors: list[int]  # none if it is the word's only one


class Entry(NamedTuple):
    """What the page says of one word. Other words are row numbers."""

    neighbors: dict[int, float]
    broader: list[int]
    narrower: list[int]
    senses: list[Meaning]


def _by_word(answers: pa.Table, held: Model) -> defaultdict[str, dict[int, float]]:
    """Each word's answers in order: their rows, with their scores."""
    found = defaultdict[str, dict[int, float]](dict)
    rows, columns = held.key_to_index, answers.select(["word", "neighbor", "score"]).to_pydict()
    for word, other, score in zip(*columns.values(), strict=True):
        found[word][rows[other]] = round(score, 2)
    return found


def _meanings(held: Model, word: str) -> list[Meaning]:
    rows = held.key_to_index
    components = np.flatnonzero(held.sense_chooser.are_senses(rows[word]))
    if len(components) == 1:
        return [Meaning(int(components[0]), 1, [])]
    return [
        Meaning(component, round(weight, 2), [rows[other] for other, _ in near])
        for component, weight, _, near in held.senses(word, SENSE_NEIGHBORS)
    ]


def _entries(model: Model, held: Model, words: list[str]) -> Iterator[Entry]:
    near = _by_word(held.neighbors(words, NEIGHBORS), held)
    broader = narrower = defaultdict[str, dict[int, float]](dict)
    if not model.distributions.is_point:  # the words beyond the page are evidence too
        broader = _by_word(model.kinds(words, True, KINDS, len(held)), held)
        narrower = _by_word(model.kinds(words, False, KINDS, len(held)), held)
    for word in words:
        yield Entry(near[word], list(broader[word]), list(narrower[word]), _meanings(held, word))


def _drawing(table: Distributions, row: int, entries: list[Entry]) -> dict[str, Any]:
    """The word's senses, and then its relatives, each in its sense that is nearest to the word.

    A shape is a row, the number of the word's sense that it goes with, x, y, two radii, an angle.
    """
    entry = entries[row]
    each = max(_DRAWN_NEIGHBORS // len(entry.senses), 2)
    near = [other for sense in entry.senses for other in sense.neighbors[:each]]
    kinds = entry.broader[:_DRAWN_KINDS] + entry.narrower[:_DRAWN_KINDS]
    others = list(dict.fromkeys((near or list(entry.neighbors)[:each]) + kinds))
    own = [sense.component for sense in entry.senses]
    cosines = unit(table.means_at(np.array(others, int))) @ unit(table.means_at(row)[own]).T
    rows, components, senses = [row] * len(own) + others, own.copy(), list(range(len(own)))
    for other, fits in zip(others, cosines.tolist(), strict=True):
        best = max((sense.component for sense in entries[other].senses), key=lambda c: max(fits[c]))
        components.append(best)
        senses.append(fits[best].index(max(fits[best])))

    centres, covariances = flatten(table, rows, components)
    ellipses = outlines(covariances)
    deviations = deviations_apart(centres, ellipses[:, 0])
    scale = _UNITS / (max(np.ptp(centres, axis=0).max(), deviations * ellipses[:, 0].max()) or 1)
    ellipses[:, :2] *= deviations * scale
    shapes = np.column_stack([rows, senses, scale * (centres - centres[0]), ellipses])
    return {"deviations": deviations, "shapes": shapes.round().astype(int).tolist()}


def _suggestions(model: Model, count: int) -> dict[str, list[int]]:
    """Where to start: words of all frequencies, and common ones with several senses."""
    spread = np.geomspace(count / 40, count / 4, _SUGGESTED).astype(int)
    has_senses, common = model.distributions.components > 1, min(count, _COMMON_WORDS)
    ambiguous = model.most_ambiguous(_SUGGESTED, common) if has_senses else []
    return {
        "examples": np.unique(spread).tolist(),
        "ambiguous": [model.key_to_index[word] for word, _ in ambiguous],
    }


def _records(model: Model, count: int) -> Iterator[dict[str, Any]]:
    """One about the whole model, and then one for each word."""
    held = Model(model.to_arrow().slice(0, count), model.record)
    table, words, entries = held.distributions, held.index_to_key, list[Entry]()
    with Reporter().stage(f"exploring {count:,} of {len(model):,} words") as stage:
        for start in range(0, count, _BLOCK):
            entries += _entries(model, held, words[start : start + _BLOCK])
            stage.update(len(entries) / count / 2)
        about = {"model": model.metadata["model"], "dim": table.dim, "vocabulary": len(model)}
        yield about | {"words": words, "pack": _PACK} | _suggestions(model, count)

        breadths = np.zeros(count) if table.is_point else table.breadths(slice(None))
        percentiles = 100 * np.searchsorted(np.sort(breadths), breadths) // count
        for row, entry in enumerate(entries):
            yield {
                "neighbors": list(entry.neighbors.items()),
                "broader": entry.broader,
                "narrower": entry.narrower,
                "senses": [[sense.weight, sense.neighbors] for sense in entry.senses],
                "breadth": None if table.is_point else int(percentiles[row]),
            } | _drawing(table, row, entries)
            stage.update(0.5 + (row + 1) / count / 2)


def _packed(content: object) -> str:
    """The page unpacks only the part that it shows. In base64, no word can be markup."""
    packed = gzip.compress(json.dumps(content, separators=(",", ":")).encode(), 6, mtime=0)
    return f'<script type="text/plain">{base64.b64encode(packed).decode()}</script>'


def explorer_page(model: Model, max_words: int) -> str:
    if not 1 <= max_words <= MOST_WORDS:
        raise WordgaussError(f"--max-words takes 1 to {MOST_WORDS:,}, not {max_words:,}")
    records = _records(model, min(max_words, len(model)))
    packs = [_packed(next(records))]
    while entries := list(islice(records, _PACK)):
        packs.append(_packed(entries))
    return Template(asset("explorer.html")).substitute(
        style=asset("explorer.css"),
        script=asset("labels.js") + asset("explorer.js"),
        packs="\n".join(packs),
    )
