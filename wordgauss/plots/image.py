"""A scene as a PNG, an SVG or a PDF."""

import io
import math
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from wordgauss.errors import WordgaussError
from wordgauss.plots.labels import DOT, label_centres
from wordgauss.plots.projection import Scene

# Matters of looks; not tuned.
_DPI, _INCHES = 120, 8
_ROOMY_SHAPES = 60  # with more than these, the figure grows
_PADDING = 6, 4  # pixels between labels, across and down
_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")
# Words stay text that can be searched, and the same plot is the same bytes.
_AS_TEXT: dict = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "wordgauss"}
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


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


def _label(axes: Axes, scene: Scene) -> None:
    texts = [_NOT_IN_XML.sub("\ufffd", shape.label) for shape in scene.shapes]
    families = [*_families_for("x" + "".join(texts)), "sans-serif"]
    style: dict = {"family": families, "parse_math": False, "ha": "center", "va": "center"}
    style["bbox"] = {"boxstyle": "round,pad=0.08", "color": "white", "alpha": 0.65, "linewidth": 0}
    labels = [
        axes.text(shape.centre[0], shape.centre[1], text, color=shape.colour, **style)
        for shape, text in zip(scene.shapes, texts, strict=True)
    ]
    points = axes.transData.transform([shape.centre for shape in scene.shapes])
    sizes = np.array([label.get_window_extent().size for label in labels]) + _PADDING
    places, in_data = label_centres(points, sizes), axes.transData.inverted().transform
    for label, point, place, size in zip(labels, points, places, sizes, strict=True):
        label.set_position(tuple(in_data(place)))
        edge = point.clip(place - size / 2, place + size / 2)
        if np.abs(edge - point).max() > 2 * DOT:
            line = in_data([point, edge]).T
            axes.plot(*line, color=label.get_color(), linewidth=0.5, alpha=0.6, clip_on=False)


def image(scene: Scene, suffix: str, creator: str) -> bytes:
    low, high = scene.bounds()
    width, height = high - low
    inches = _INCHES * math.sqrt(max(len(scene.shapes) / _ROOMY_SHAPES, 1))
    figure = Figure(figsize=(inches, inches * min(max(height / width, 3 / 8), 9 / 8)), dpi=_DPI)
    FigureCanvasAgg(figure)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_aspect("equal")
    axes.set_axis_off()
    axes.apply_aspect()
    for shape in scene.shapes:
        long, short, angle = shape.outline(scene.deviations)
        centre, fill = tuple(shape.centre), (shape.colour, 0.05 + 0.15 * shape.weight)
        edge = shape.colour, 0.6
        axes.add_patch(Ellipse(centre, 2 * long, 2 * short, angle=angle, fc=fill, ec=edge))
        axes.plot(*centre, ".", color=shape.colour)
    for first, second in scene.joins():
        ends = np.transpose([first.centre, second.centre])
        axes.plot(*ends, "--", color=first.colour, linewidth=1, alpha=0.7)
    _label(axes, scene)
    drawn = figure.get_tightbbox()
    below = drawn.y0 / figure.get_figheight()
    figure.text(0.5, below - 0.01, scene.caption, ha="center", va="top", color="#555555", size=9)
    content, metadata = io.BytesIO(), {"Creator": creator, **_UNDATED[suffix]}
    with rc_context(_AS_TEXT):
        figure.savefig(content, format=suffix, bbox_inches="tight", metadata=metadata)
    return content.getvalue()
