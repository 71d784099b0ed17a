"""Draw words as ellipses."""

from collections.abc import Sequence

from wordgauss.errors import WordgaussError, require
from wordgauss.exports.target import refuse_to_replace
from wordgauss.formats.storage import Location, PathLike
from wordgauss.plots.page import html_page
from wordgauss.plots.projection import project
from wordgauss.query.model import Model

_MARKS = {"html": b"on the two principal axes of these means", "png": b"\x89PNG"}


def plot(
    model: Model,
    words: Sequence[str],
    out: PathLike,
    deviations: float | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write an interactive .html page or a .png. Outlines lie `deviations` from their means."""
    file = Location.of(out)
    suffix = file.name.lower().rpartition(".")[2]
    if suffix not in _MARKS:
        raise WordgaussError(f"a plot is an .html or a .png file, not {file.name}")
    mark = _MARKS[suffix]
    refuse_to_replace(file, "a plot", lambda old: mark in old.read(2**16), overwrite)
    scene = project(model, [words] if isinstance(words, str) else words, deviations)
    if suffix == "html":
        content = html_page(scene).encode()
    else:
        require("plot", "a PNG plot")
        from wordgauss.plots.image import png_image

        content = png_image(scene)
    file.write(content)
