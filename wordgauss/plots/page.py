"""A scene as one HTML page that loads nothing else."""

from html import escape
from importlib.resources import files
from string import Template

from wordgauss.plots.projection import Scene

_SIZE = 1000  # drawing units along the longer side


def html_page(scene: Scene) -> str:
    low, high = scene.bounds()
    scale = _SIZE / (high - low).max()
    groups = []
    for shape in sorted(scene.shapes, key=lambda shape: -shape.covariance.trace()):  # small on top
        long, short, angle = shape.outline(scene.deviations * scale)
        x, y = scale * (shape.centre[0] - low[0]), scale * (high[1] - shape.centre[1])
        groups.append(
            f'<g transform="translate({x:.2f} {y:.2f})" color="{shape.colour}" tabindex="0" '
            f'data-word="{shape.word}" data-details="{escape(shape.details)}">'
            f'<ellipse rx="{long:.2f}" ry="{short:.2f}" transform="rotate({-angle:.2f})" '
            f'fill-opacity="{0.05 + 0.15 * shape.weight:.2f}"/>'
            f"<circle/><text>{escape(shape.label)}</text></g>"
        )
    width, height = scale * (high - low)
    template = Template(files("wordgauss.plots").joinpath("page.html").read_text("utf-8"))
    return template.substitute(
        caption=escape(scene.caption), box=f"0 0 {width:.0f} {height:.0f}", shapes="\n".join(groups)
    )
