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
        out: An .html or a .png file.
        deviations: How far outlines lie from their means. Default: what keeps them apart.
    """
    plots.plot(load(model), words, out, deviations, overwrite=overwrite)


COMMANDS = [plot]
