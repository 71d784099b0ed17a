"""A scene as one HTML page that loads nothing else."""

from html import escape
from importlib.resources import files
from string import Template

from wordgauss.plots.projection import COLOURS, Scene, Shape

_SIZE = 1000  # drawing units along the longer side, until the script lays it out in pixels
_KEYED_WORDS = 8  # with more, colours repeat
SIZE_KEY = '<li><i class="narrow"></i>a specific word<li><i class="broad"></i>a broad one'


def asset(*names: str) -> str:
    return "".join(files("wordgauss.plots").joinpath(name).read_text("utf-8") for name in names)


def _toned(shape: Shape) -> str:
    return f'style="--tone: var(--tone{shape.word % len(COLOURS)})"'


def _key(scene: Scene) -> str:
    words = {shape.word: shape for shape in scene.shapes}.values()
    colours = [f"<li {_toned(one)}><i></i><bdi>{escape(one.name[:30])}</bdi>" for one in words]
    if len(colours) > _KEYED_WORDS:
        colours = ["<li>Colours only tell nearby words apart."]
    return "".join(colours) + SIZE_KEY * any(shape.covariance.any() for shape in scene.shapes)


def html_page(scene: Scene) -> str:
    low, high = scene.bounds()
    scale, areas, labels = _SIZE / (high - low).max(), [], []
    for number, shape in enumerate(scene.shapes):
        x, y = scale * (shape.centre[0] - low[0]), scale * (high[1] - shape.centre[1])
        long, short, angle = shape.outline(scene.deviations * scale)
        group = f'<g transform="translate({x:.2f} {y:.2f})" {_toned(shape)} data-shape="{number}"'
        ellipse = f'<ellipse rx="{long:.2f}" ry="{short:.2f}" transform="rotate({-angle:.2f})"/>'
        areas.append((-long * short, f'{group} class="area">{ellipse}</g>'))  # small on top
        labels.append(
            f'{group} class="label" tabindex="0" data-word="{shape.word}" '
            f'data-outline="{x:.2f} {-y:.2f} {long:.2f} {short:.2f} {angle:.2f}" '
            f'data-details="{escape(shape.details)}">'
            f'<circle r="3"/><line/><text>{escape(shape.label)}</text></g>'
        )
    numbers = {id(shape): number for number, shape in enumerate(scene.shapes)}
    ends = (f"{numbers[id(first)]} {numbers[id(second)]}" for first, second in scene.joins())
    joins = [f'<path class="join" data-ends="{pair}"/>' for pair in ends]
    width, height = scale * (high - low)
    return Template(asset("page.html")).substitute(
        style=asset("theme.css"),
        caption=escape(scene.caption),
        box=f"0 0 {width:.0f} {height:.0f}",
        shapes="\n".join([*(area for _, area in sorted(areas)), *joins, *labels]),
        key=_key(scene),
        script=asset("zoom.js", "labels.js", "map.js"),
    )
