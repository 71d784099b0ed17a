"""A model's answers for its frequent words, worked out beforehand and packed into one page."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from string import Template
from typing import Any

import numpy as np
import pyarrow as pa

from wordgauss.errors import WordgaussError
from wordgauss.plots.drawings import Entry, Meaning, drawings
from wordgauss.plots.page import asset
from wordgauss.query.many import nearest_to
from wordgauss.query.model import Model
from wordgauss.system.progress import Reporter
from wordgauss.text.english import SENSITIVE_WORDS

# Not tuned: these set how much a page shows, against its size and the time to make it.
USUAL_WORDS, MOST_WORDS = 20_000, 200_000
NEIGHBORS, KINDS, SENSE_NEIGHBORS = 10, 6, 8  # in a word's lists
_SUGGESTED, _COMMON_WORDS = 16, 5000  # words to start from, and where ambiguous ones are sought
_BLOCK, _PACK = 2000, 200  # words that are asked about together, and that are compressed together


def _by_row(answers: pa.Table, held: Model) -> defaultdict[int, dict[int, float]]:
    """Each word's answers in order: their rows, with their scores."""
    found, rows = defaultdict[int, dict[int, float]](dict), held.key_to_index
    for word, other, score in zip(*answers.to_pydict().values(), strict=True):
        found[rows[word]][rows[other]] = round(score, 2)
    return found


def _meanings(model: Model, held: Model, rows: np.ndarray) -> dict[int, list[Meaning]]:
    """Of those that have several, the commonest first."""
    table, found = held.distributions, defaultdict[int, list[Meaning]](list)
    if not len(rows := rows[table.are_senses(rows).sum(1) > 1]):
        return {}
    (places, means), (_, components) = table.sense_means(rows), table.are_senses(rows).nonzero()
    asked, weights = (np.arange(len(means)), means), table.weights_at(rows)[places, components]
    senses, others, _ = nearest_to(
        table.sense_means(slice(None)), rows[places], asked, SENSE_NEIGHBORS
    )
    lists = np.split(others, senses.searchsorted(np.arange(1, len(means))))
    labels = list(chain.from_iterable(model.labeller.of_rows(rows)))
    for at in np.argsort(-weights, kind="stable"):
        meaning = Meaning(
            int(components[at]), round(float(weights[at]), 2), labels[at], lists[at].tolist()
        )
        found[int(rows[places[at]])].append(meaning)
    return found


def _entries(model: Model, held: Model, rows: np.ndarray) -> Iterator[Entry]:
    words = held.vocabulary.at(rows)
    near, meanings = _by_row(held.neighbors(words, NEIGHBORS), held), _meanings(model, held, rows)
    broader = narrower = defaultdict[int, dict[int, float]](dict)
    if not model.distributions.is_point:  # the words beyond the page are evidence too
        broader = _by_row(model.kinds(words, True, KINDS, len(held)), held)
        narrower = _by_row(model.kinds(words, False, KINDS, len(held)), held)
    for row in rows.tolist():
        senses = meanings.get(row) or [Meaning(0, 1, "", [])]
        yield Entry(row, near[row], list(broader[row]), list(narrower[row]), senses)


def _suggestions(model: Model, count: int) -> dict[str, list[int]]:
    """Where to start: words of all frequencies, and common ones with several senses."""

    def is_fit(word: str) -> bool:
        near = dict(model.most_similar(word, topn=NEIGHBORS, restrict_vocab=count))
        return SENSITIVE_WORDS.isdisjoint(map(str.lower, [word, *near]))

    spread = np.unique(np.geomspace(count / 40, count / 4, _SUGGESTED).astype(int))
    has_senses, common = model.distributions.components > 1, min(count, _COMMON_WORDS)
    ambiguous = dict(model.most_ambiguous(_SUGGESTED, common) if has_senses else [])
    lists = {"examples": model.vocabulary.at(spread), "ambiguous": list(ambiguous)}
    return {name: [model.key_to_index[w] for w in own if is_fit(w)] for name, own in lists.items()}


def _records(model: Model, count: int) -> Iterator[dict[str, Any]]:
    """One about the whole model, and then one for each word."""
    held = Model(model.to_arrow().slice(0, count), model.record)
    table = held.distributions
    about = {"model": model.metadata["model"], "dim": table.dim, "vocabulary": len(model)}
    about |= {"words": held.index_to_key, "pack": _PACK, "isPoint": table.is_point}
    yield about | _suggestions(model, count)
    breadths = np.zeros(count) if table.is_point else table.breadths(slice(None))
    percentiles = 100 * np.searchsorted(np.sort(breadths), breadths) // count
    with Reporter().stage(f"exploring {count:,} of {len(model):,} words") as stage:
        for rows in np.split(np.arange(count), range(_BLOCK, count, _BLOCK)):
            entries = list(_entries(model, held, rows))
            for entry, shapes in zip(entries, drawings(table, entries), strict=True):
                yield {
                    "neighbors": list(entry.neighbors.items()),
                    "broader": entry.broader,
                    "narrower": entry.narrower,
                    "senses": [sense[1:] for sense in entry.senses],
                    "breadth": int(percentiles[entry.row]),
                    "shapes": shapes,
                }
            stage.update((rows[-1] + 1) / count)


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
        style=asset("theme.css", "explorer.css"),
        script=asset("zoom.js", "labels.js", "map.js", "search.js", "explorer.js"),
        packs="\n".join(packs),
    )
