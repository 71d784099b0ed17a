"""A scene as a PNG."""

import io
from importlib.util import find_spec
from pathlib import Path

from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from matplotlib.transforms import Bbox

from wordgauss.errors import WordgaussError
from wordgauss.plots.projection import Scene

_LABEL_OFFSETS = (5, -14, 17, -26, 29)  # points above the mean, tried in turn


def _families_for(text: str) -> list[str]:
    """Enough fonts to draw every character. Matplotlib's own has no Japanese."""
    paths = [font_manager.findfont("DejaVu Sans"), *sorted(font_manager.findSystemFonts())]
    if (packaged := find_spec("matplotlib_fontja")) and packaged.origin:
        paths[1:1] = map(str, Path(packaged.origin).parent.rglob("*.ttf"))
    missing, families = {ord(c) for c in text if c.isprintable()}, []
    for path in paths:
        try:
            font = font_manager.get_font(path)
            if missing & font.get_charmap().keys():
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= font.get_charmap().keys()
        except (OSError, RuntimeError):  # a font that Matplotlib cannot draw with
            continue
        if not missing:
            return families
    raise WordgaussError(
        f"no installed font has {chr(min(missing))!r}; install one, or plot to .html"
    )


def png_image(scene: Scene) -> bytes:
    families = _families_for("x" + "".join(shape.label for shape in scene.shapes))
    low, high = scene.bounds()
    width, height = high - low
    figure = Figure(figsize=(8, min(max(8 * height / width, 3), 9)), dpi=120)
    FigureCanvasAgg(figure)
    axes = figure.add_axes((0, 0.04, 1, 0.96), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_aspect("equal")
    axes.set_axis_off()
    axes.apply_aspect()
    taken: list[Bbox] = []
    for shape in scene.shapes:
        long, short, angle = shape.outline(scene.deviations)
        centre, fill = tuple(shape.centre), (shape.colour, 0.05 + 0.15 * shape.weight)
        axes.add_patch(Ellipse(centre, 2 * long, 2 * short, angle=angle, fc=fill, ec=shape.colour))
        axes.plot(*centre, ".", color=shape.colour)
        style: dict = {"color": shape.colour, "family": families, "parse_math": False}
        label = axes.annotate(
            shape.label, centre, (0, 0), ha="center", textcoords="offset points", **style
        )
        for offset in _LABEL_OFFSETS:
            label.set_position((0, offset))
            if not label.get_window_extent().count_overlaps(taken):
                break
        taken.append(label.get_window_extent())
    figure.text(0.5, 0.015, scene.caption, ha="center", color="#555555", size=9)
    image = io.BytesIO()
    figure.savefig(image, format="png", bbox_inches="tight")
    return image.getvalue()
