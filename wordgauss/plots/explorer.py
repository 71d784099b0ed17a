"""A model's answers for its frequent words, worked out beforehand and packed into one page."""

import base64
import gzip
import json
from collections.abc import Iterator
from itertools import islice
from string import Template
from typing import Any

import numpy as np

from wordgauss.errors import WordgaussError
from wordgauss.plots.drawings import drawings
from wordgauss.plots.entries import entries_of, kinds_of
from wordgauss.plots.page import asset
from wordgauss.plots.suggestions import suggestions
from wordgauss.query.model import Model
from wordgauss.system.progress import Reporter

# How much a page shows, against its size and the time to make it. Not tuned.
USUAL_WORDS = 20_000
MOST_WORDS = 200_000

_BLOCK = 2000  # words that are asked about together: memory against calls; not tuned
_BROADER_SHARE = 0.3  # of the time, roughly; only for showing progress
_PACK = 200  # words that are compressed together: size against time to open one; not tuned
# They are joined into one module, so each can use the names of those before it.
_SCRIPTS = (
    "elements.js",
    "zoom.js",
    "labels.js",
    "map.js",
    "packs.js",
    "matching.js",
    "search.js",
    "views.js",
    "word_view.js",
    "explorer.js",
)


def _about(model: Model, shown: Model) -> dict[str, Any]:
    """What the page knows of the whole model. `shown` is the words that it holds."""
    return {
        "model": model.metadata["model"],
        "dim": model.vector_size,
        "vocabulary": len(model),
        "words": shown.index_to_key,
        "pack": _PACK,
        "isPoint": model.distributions.is_point,
        "hasKindProbabilities": model.has_kind_probabilities,
        **suggestions(model, shown),
    }


def _breadth_percentiles(shown: Model) -> np.ndarray:
    """For each word, the percentage of the page's words that are narrower."""
    if shown.distributions.is_point:
        return np.zeros(len(shown), int)
    breadths = shown.distributions.breadths(slice(None))
    return 100 * np.searchsorted(np.sort(breadths), breadths) // len(shown)


def _word_records(model: Model, shown: Model) -> Iterator[dict[str, Any]]:
    """What the page knows of each word, in the vocabulary's order."""
    count = len(shown)
    percentiles = _breadth_percentiles(shown)
    with Reporter().stage(f"exploring {count:,} of {len(model):,} words") as stage:
        # Every word's broader words come first, since finding narrower ones reuses that work.
        blocks = np.split(np.arange(count), range(_BLOCK, count, _BLOCK))
        broader = []
        for rows in blocks:
            broader.append(kinds_of(model, shown, rows, broader=True))
            stage.update(_BROADER_SHARE * (rows[-1] + 1) / count)

        for rows, own_broader in zip(blocks, broader, strict=True):
            entries = entries_of(model, shown, rows, own_broader)
            for entry, shapes in zip(entries, drawings(shown.distributions, entries), strict=True):
                yield {
                    "neighbors": list(entry.neighbors.items()),
                    "broader": list(entry.broader.items()),
                    "narrower": list(entry.narrower.items()),
                    "senses": [(one.weight, one.label, one.neighbors) for one in entry.senses],
                    "breadth": int(percentiles[entry.row]),
                    "shapes": shapes,
                }
            stage.update(1 - (1 - _BROADER_SHARE) * (count - 1 - rows[-1]) / count)


def _packed(content: object) -> str:
    """An element that the page unpacks only when it needs to. In base64, no word can be markup."""
    text = json.dumps(content, separators=(",", ":"))
    compressed = gzip.compress(text.encode(), compresslevel=6, mtime=0)
    return f'<script type="text/plain">{base64.b64encode(compressed).decode()}</script>'


def explorer_page(model: Model, max_words: int) -> str:
    if not 1 <= max_words <= MOST_WORDS:
        raise WordgaussError(f"--max-words takes 1 to {MOST_WORDS:,}, not {max_words:,}")
    shown = Model(model.to_arrow().slice(0, max_words), model.record)
    packs = [_packed(_about(model, shown))]
    records = _word_records(model, shown)
    while some := list(islice(records, _PACK)):
        packs.append(_packed(some))
    return Template(asset("explorer.html")).substitute(
        style=asset("theme.css", "explorer.css"),
        script=asset(*_SCRIPTS),
        packs="\n".join(packs),
    )
