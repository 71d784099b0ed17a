"""Draw words as ellipses: a few in a plot, or a whole model in a page to explore."""

import re
from collections.abc import Sequence
from functools import partial
from typing import IO

from wordgauss.embeddings.vocabulary import Word
from wordgauss.errors import WordgaussError, require
from wordgauss.exports.target import refuse_to_replace
from wordgauss.plots.explorer import USUAL_WORDS, explorer_page
from wordgauss.plots.page import html_page
from wordgauss.plots.scene import project
from wordgauss.query.model import Model, as_model
from wordgauss.storage.locations import Location, PathLike

CREATOR = "wordgauss plot"
# For each format, the pattern that tells a plot, which may be replaced, from another file.
_PLOT_MARKS = {
    "html": rb'on the two principal axes of these means|content="wordgauss plot"',
    "png": b"\x89PNG",
    "svg": f"<dc:title>{CREATOR}<".encode(),
    "pdf": re.escape(f"/Creator ({CREATOR})").encode(),
}
_EXPLORER_MARK = b'<meta name="generator" content="wordgauss explore">'
_HEAD_BYTES = 2**16  # the part of a file in which its mark is sought
_LARGEST_PDF_BYTES = 2**24  # a PDF names its creator at its end


def _is_plot(suffix: str, file: IO[bytes]) -> bool:
    content = file.read(_LARGEST_PDF_BYTES if suffix == "pdf" else _HEAD_BYTES)
    return bool(re.search(_PLOT_MARKS[suffix], content))


def _is_explorer(file: IO[bytes]) -> bool:
    return _EXPLORER_MARK in file.read(_HEAD_BYTES)


def plot(
    model: Model | PathLike,
    words: Word | Sequence[Word],
    out: PathLike,
    deviations: float | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Draw each sense of some words as an ellipse, on the two axes along which they differ most.

    Args:
        model: The model that holds the words, or its path.
        words: From 1 to 500 words. An unknown one is left out, with a warning.
        out: An interactive .html page, or a .png, .svg or .pdf file.
        deviations: How many standard deviations an outline lies from its mean. By default it
            is what keeps the outlines apart.
        overwrite: Whether to replace a file that is not a plot.

    Raises:
        UnknownWordError: The model knows none of the words.
        WordgaussError: An argument is out of range, `out` holds something else, or an image
            needs the extra `plot` or a font that is not installed.
    """
    file = Location.of(out)
    suffix = file.name.lower().rpartition(".")[2]
    if suffix not in _PLOT_MARKS:
        raise WordgaussError(f"a plot is an .html, .png, .svg or .pdf file, not {file.name}")
    refuse_to_replace(file, "a plot", partial(_is_plot, suffix), overwrite)
    scene = project(as_model(model), [words] if isinstance(words, Word) else words, deviations)
    if suffix == "html":
        file.write(html_page(scene).encode())
    else:
        require("plot", f"a plot as {suffix.upper()}")
        from wordgauss.plots.image import image

        file.write(image(scene, suffix, CREATOR))


def explore(
    model: Model | PathLike, out: PathLike, *, max_words: int = USUAL_WORDS, overwrite: bool = False
) -> None:
    """Write one page for browsing a model's neighbours, kinds and senses. It works offline.

    Args:
        model: The model to show, or its path.
        out: An .html file.
        max_words: How many of the most frequent words the page holds, up to 200,000.
        overwrite: Whether to replace a file that is not such a page.

    Raises:
        WordgaussError: `max_words` is out of range, or `out` is misnamed or holds something else.
    """
    file = Location.of(out)
    if not file.name.lower().endswith((".html", ".htm")):
        raise WordgaussError(f"explore writes an .html file, not {file.name}")
    refuse_to_replace(file, "a page that explore wrote", _is_explorer, overwrite)
    file.write(explorer_page(as_model(model), max_words).encode())
