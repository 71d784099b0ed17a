// Zoom and move a picture by the wheel, a pinch, a drag or buttons. `show` gets the view: a point
// at (x, y) pixels in the whole picture then lies at (view.x + view.scale * x, and likewise y).
function zoomable(picture, show) {
  const MOST = 200, view = {scale: 1, x: 0, y: 0}, pointers = new Map();
  const frame = () => picture.getBoundingClientRect();
  let dragged = 0;

  function change(factor, x, y, dx = 0, dy = 0) {
    const {width, height} = frame(), scale = Math.min(Math.max(view.scale * factor, 1), MOST);
    const within = (shift, length) => Math.min(Math.max(shift, length * (1 - scale)), 0);
    view.x = within(dx + x + (view.x - x) * scale / view.scale, width);
    view.y = within(dy + y + (view.y - y) * scale / view.scale, height);
    view.scale = scale;
    picture.classList.toggle("zoomed", scale > 1);
    show(view);
  }
  const place = event => ({x: event.clientX - frame().x, y: event.clientY - frame().y});
  function grip() {
    const [a, b = a] = pointers.values();
    return {x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, span: Math.hypot(a.x - b.x, a.y - b.y) || 1};
  }

  picture.classList.add("zoomable");
  picture.addEventListener("wheel", event => {
    if (view.scale === 1 && event.deltaY >= 0) return;  // so that the page still scrolls down
    event.preventDefault();
    const {x, y} = place(event);
    change(Math.exp(-event.deltaY * (event.deltaMode ? 1 / 15 : 1 / 400)), x, y);
  }, {passive: false});
  picture.addEventListener("pointerdown", event => {
    pointers.set(event.pointerId, place(event));
    dragged = 0;
  });
  picture.addEventListener("pointermove", event => {
    if (!event.buttons) pointers.delete(event.pointerId);
    if (!pointers.has(event.pointerId)) return;
    const before = grip();
    pointers.set(event.pointerId, place(event));
    const now = grip();
    dragged += Math.hypot(now.x - before.x, now.y - before.y);
    change(now.span / before.span, before.x, before.y, now.x - before.x, now.y - before.y);
  });
  for (const name of ["pointerup", "pointercancel"]) picture.addEventListener(name, event => pointers.delete(event.pointerId));
  picture.addEventListener("click", event => dragged > 6 && event.preventDefault(), true);
  picture.addEventListener("dragstart", event => event.preventDefault());

  const buttons = Object.assign(document.createElement("div"), {className: "zoom"});
  for (const [textContent, title, factor] of [["+", "Zoom in", 1.6], ["−", "Zoom out", 1 / 1.6], ["⟲", "Show all", 0]]) {
    const onclick = () => change(factor, frame().width / 2, frame().height / 2);
    buttons.append(Object.assign(document.createElement("button"), {textContent, title, ariaLabel: title, onclick}));
  }
  picture.after(buttons);
  new ResizeObserver(() => picture.isConnected && change(1, 0, 0)).observe(picture);
  show(view);
}
