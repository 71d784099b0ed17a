// Place labels near their points, clear of one another. labels.py does the same in an image.
const DOT = 3;
const SIDES = [90, 270, 0, 180, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250].map(turn => {
  const x = Math.cos(turn * Math.PI / 180), y = -Math.sin(turn * Math.PI / 180);
  return [x, y].map(part => part / Math.max(Math.abs(x), Math.abs(y)));
});

// Each label is its point's {x, y} and its own {width, height}, in pixels within a frame.
// Its place is an offset {dx, dy}, and the {lineX, lineY} of a line to it if it is far away.
// A label with no room within `farthest` gets null. An obstacle is its centre and half its size.
function placeLabels(labels, frame, farthest, obstacles) {
  const taken = [...obstacles, ...labels.map(({x, y}) => [x, y, DOT, DOT])];
  return labels.map(({x, y, width, height}) => {
    const across = width / 2 + 2, down = height / 2;
    for (let gap = DOT + 1; gap < farthest; gap += down || DOT)
      for (const [right, below] of SIDES) {
        const dx = right * (across + gap), dy = below * (down + gap), u = x + dx, v = y + dy;
        if (u < across || v < down || u + across > frame.width || v + down > frame.height) continue;
        if (taken.some(box => Math.abs(u - box[0]) < across + box[2] && Math.abs(v - box[1]) < down + box[3])) continue;
        taken.push([u, v, across, down]);
        const toEdge = (offset, half) => gap > DOT + 1 ? Math.sign(offset) * Math.max(Math.abs(offset) - half, 0) : 0;
        return {dx, dy, lineX: toEdge(dx, across), lineY: toEdge(dy, down)};
      }
    return null;
  });
}
