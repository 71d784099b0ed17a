"""The commands that show a model as a picture or a page."""

from wordgauss import plots
from wordgauss.cli.queries import ModelPath, Word
from wordgauss.cli.reports import Overwrite
from wordgauss.query.model import load


def plot(
    model: ModelPath,
    /,
    *words: Word,
    out: str,
    deviations: float | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw words as ellipses.

    Args:
        out: An .html, .png, .svg or .pdf file.
        deviations: How far outlines lie from their means. Default: what keeps them apart.
    """
    plots.plot(load(model), words, out, deviations, overwrite=overwrite)


def explore(
    model: ModelPath,
    /,
    *,
    out: str,
    max_words: int = plots.USUAL_WORDS,
    overwrite: Overwrite = False,
) -> None:
    """Write one page for browsing a model: neighbours, kinds, senses and ellipses.

    Args:
        out: An .html file. It works offline.
        max_words: How many of the most frequent words the page holds.
    """
    plots.explore(load(model), out, max_words=max_words, overwrite=overwrite)


COMMANDS = [plot, explore]
