// Lay words out in an SVG, in pixels: text keeps its size, so zooming in makes room for more labels.
// A shape is {u, v, long, short, angle}, with two groups: an `area` that holds its ellipse, and a
// `label` that holds a dot, a line and a text. Labels must come after all areas, to lie on top.
// A join is [a path, a shape, a shape].
function showMap(picture, shapes, joins) {
  const MARGIN = 26, BUTTONS = [120, 42], [across, down] = ["u", "v"].map(axis => {
    const low = Math.min(...shapes.map(shape => shape[axis] - shape.long));
    const high = Math.max(...shapes.map(shape => shape[axis] + shape.long));
    return {middle: (low + high) / 2, length: high - low || 1};
  });
  const set = (element, attributes) => Object.entries(attributes).forEach(pair => element.setAttribute(...pair));
  picture.removeAttribute("viewBox");
  zoomable(picture, view => {
    const frame = picture.getBoundingClientRect(), {width, height} = frame;
    const fit = Math.max(Math.min((width - 2 * MARGIN) / across.length, (height - 2 * MARGIN) / down.length), 0);
    for (const shape of shapes) {
      shape.x = view.x + view.scale * (width / 2 + fit * (shape.u - across.middle));
      shape.y = view.y + view.scale * (height / 2 - fit * (shape.v - down.middle));
      for (const group of [shape.area, shape.label]) set(group, {transform: `translate(${shape.x} ${shape.y})`});
      const [rx, ry] = [shape.long, shape.short].map(radius => view.scale * fit * radius);
      set(shape.area.firstChild, {rx, ry, transform: `rotate(${-shape.angle})`});
    }
    for (const [path, a, b] of joins) set(path, {d: `M${a.x} ${a.y} L${b.x} ${b.y}`});
    const seen = shapes.filter(({x, y}) => x >= 0 && x <= width && y >= 0 && y <= height);
    const labels = seen.map(({x, y, label}) => ({x, y, width: label.lastChild.getBBox().width, height: label.lastChild.getBBox().height}));
    const corner = [width - BUTTONS[0] / 2, BUTTONS[1] / 2, BUTTONS[0] / 2, BUTTONS[1] / 2];
    const places = new Map(placeLabels(labels, frame, shapes.length > 40 ? 90 : width, [corner]).map((place, i) => [seen[i], place]));
    for (const shape of shapes) {
      const [, line, text] = shape.label.children, place = places.get(shape);
      shape.label.classList.toggle("crowded", !place);
      set(text, {x: place?.dx ?? 0, y: place?.dy ?? -12});
      set(line, {x2: place?.lineX ?? 0, y2: place?.lineY ?? 0});
    }
  });
}
