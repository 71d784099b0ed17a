"""A scene as one HTML page that loads nothing else."""

from html import escape
from importlib.resources import files
from string import Template

from wordgauss.plots.projection import Scene, Shape

_SIZE = 1000  # drawing units along the longer side


def asset(name: str) -> str:
    return files("wordgauss.plots").joinpath(name).read_text("utf-8")


def html_page(scene: Scene) -> str:
    low, high = scene.bounds()
    scale = _SIZE / (high - low).max()

    def at(shape: Shape) -> str:
        x, y = scale * (shape.centre[0] - low[0]), scale * (high[1] - shape.centre[1])
        return f"{x:.2f} {y:.2f}"

    drawn = [
        f'<path d="M{at(first)} L{at(second)}" color="{first.colour}" data-word="{first.word}"/>'
        for first, second in scene.joins()
    ]
    for shape in sorted(scene.shapes, key=lambda shape: -shape.covariance.trace()):  # small on top
        long, short, angle = shape.outline(scene.deviations * scale)
        drawn.append(
            f'<g transform="translate({at(shape)})" color="{shape.colour}" tabindex="0" '
            f'data-word="{shape.word}" data-details="{escape(shape.details)}">'
            f'<ellipse rx="{long:.2f}" ry="{short:.2f}" transform="rotate({-angle:.2f})" '
            f'fill-opacity="{0.05 + 0.15 * shape.weight:.2f}"/>'
            f"<circle/><line/><text>{escape(shape.label)}</text></g>"
        )
    width, height = scale * (high - low)
    return Template(asset("page.html")).substitute(
        caption=escape(scene.caption),
        box=f"0 0 {width:.0f} {height:.0f}",
        shapes="\n".join(drawn),
        labels=asset("labels.js"),
    )
