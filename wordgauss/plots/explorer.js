// The page that explorer.py fills. A word is only ever put into it as a text node.
const [first, ...packs] = document.querySelectorAll("script[type='text/plain']");
function unpack(pack) {
  const bytes = Uint8Array.from(atob(pack.textContent), letter => letter.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}
const about = await unpack(first), {words} = about;
const [main, form, input, matches] = ["main", "form", "input", "#matches"].map(name => document.querySelector(name));
const MATCHES = 8, LONGEST_LABEL = 28, TONES = 5;
const counted = number => number.toLocaleString("en");

function make(namespace, tag, attributes, ...children) {
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}
const html = make.bind(null, "http://www.w3.org/1999/xhtml"), svg = make.bind(null, "http://www.w3.org/2000/svg");
const address = word => "#/" + encodeURIComponent(word);
const isolated = word => html("bdi", {}, word);
const note = text => html("span", {class: "note"}, text);
const link = (row, ...more) => html("a", {href: address(words[row]), "data-row": row}, isolated(words[row]), ...more);
const chips = rows => html("ul", {class: "chips"}, ...rows.map(row => html("li", {}, link(row))));
const gauge = percent => html("span", {class: "gauge", style: `--share: ${percent}%`});
const toned = tone => `--tone: var(--${tone})`, senseTone = sense => "sense" + sense % TONES;
const heading = (title, ...facts) => html("hgroup", {}, html("h1", {tabindex: -1}, title), html("p", {}, ...facts));
const card = (name, tone, title, body) => html("section", {class: name, style: toned(tone)}, html("h2", {}, ...title), body);

// Search

const plain = text => text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "");
let plainWords;

// The word as typed, then in any case, then words that start with it, then words that hold it.
function matching(typed) {
  plainWords ??= words.map(plain);
  const sought = plain(typed.trim()), ranks = [[], [], [], []];
  plainWords.forEach((word, row) => {
    const at = word.indexOf(sought);
    if (at >= 0) ranks[words[row] === typed.trim() ? 0 : word === sought ? 1 : at ? 3 : 2].push(row);
  });
  return sought ? ranks.flat().slice(0, MATCHES) : [];
}

let offered = [], chosen = 0;
function offer(rows, place = 0) {
  [offered, chosen] = [rows, place];
  matches.replaceChildren(...rows.map((row, i) => {
    const option = html("li", {role: "option", id: "match" + i, "aria-selected": i === chosen}, isolated(words[row]));
    option.onclick = () => go(words[row]);
    return option;
  }));
  matches.hidden = !rows.length;
  input.setAttribute("aria-expanded", !matches.hidden);
  input.setAttribute("aria-activedescendant", rows.length ? "match" + chosen : "");
}
function go(word) {
  input.value = "";
  input.blur();
  location.hash = address(word);
}
input.oninput = input.onfocus = () => offer(matching(input.value));
input.onblur = () => offer([]);
matches.onmousedown = event => event.preventDefault();  // or the list would close before the click
input.onkeydown = event => {
  const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
  if (event.isComposing) return;
  if (event.key === "Escape") offer([]);
  if (step && offered.length) {
    event.preventDefault();
    offer(offered, (chosen + step + offered.length) % offered.length);
  }
};
form.onsubmit = event => {
  event.preventDefault();
  if (input.value.trim()) go(words[offered[chosen]] ?? input.value.trim());
};
addEventListener("keydown", event => {
  if (event.key !== "/" || event.target === input || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  input.focus();
});

// The drawing

function draw(picture, entry) {
  const frame = picture.getBoundingClientRect(), senses = entry.senses.length, margin = 26;
  const [across, down] = [2, 3].map(axis => {
    const low = Math.min(...entry.shapes.map(shape => shape[axis] - shape[4]));
    const high = Math.max(...entry.shapes.map(shape => shape[axis] + shape[4]));
    return {middle: (low + high) / 2, length: high - low || 1};
  });
  const scale = Math.min((frame.width - 2 * margin) / across.length, (frame.height - 2 * margin) / down.length);
  const shapes = entry.shapes.map(([row, sense, u, v, long, short, angle], i) => {
    const x = frame.width / 2 + scale * (u - across.middle), y = frame.height / 2 - scale * (v - down.middle);
    const isOwn = i < senses, kind = !isOwn && ["broader", "narrower"].find(kind => entry[kind].includes(row));
    const letters = [...words[row]], name = letters.slice(0, LONGEST_LABEL).join("") + (letters.length > LONGEST_LABEL ? "…" : "");
    const look = {transform: `translate(${x} ${y})`, style: toned(kind || senseTone(sense))};
    // The lists hold the same links, so the keyboard passes these by.
    const group = (...parts) => isOwn ? svg("g", {...look, class: "own"}, ...parts)
      : svg("a", {...look, href: address(words[row]), "data-row": row, tabindex: -1}, ...parts);
    const text = svg("text", {}, isOwn && senses > 1 ? `${name} ${sense + 1}` : name), line = svg("line", {});
    const ellipse = svg("ellipse", {rx: scale * long, ry: scale * short, transform: `rotate(${-angle})`});
    return {x, y, long, text, line, area: group(ellipse), label: group(svg("circle", {r: DOT}), line, text)};
  });
  picture.replaceChildren(
    ...[...shapes].sort((a, b) => b.long - a.long).map(shape => shape.area),
    ...shapes.slice(1, senses).map(({x, y}) => svg("line", {class: "join", x1: shapes[0].x, y1: shapes[0].y, x2: x, y2: y})),
    ...shapes.map(shape => shape.label));
  const labels = shapes.map(({x, y, text}) => ({x, y, width: text.getBBox().width, height: text.getBBox().height}));
  placeLabels(labels, frame, frame.width).forEach((place, i) => {
    const {text, line} = shapes[i];
    if (!place) return text.remove();
    text.setAttribute("x", place.dx);
    text.setAttribute("y", place.dy);
    line.setAttribute("x2", place.lineX);
    line.setAttribute("y2", place.lineY);
  });
}

function point(event) {
  const row = event.target.closest("[data-row]")?.dataset.row;
  for (const shape of main.querySelectorAll("svg a")) shape.classList.toggle("pointed", shape.dataset.row === row);
}
main.addEventListener("pointerover", point);
main.addEventListener("focusin", point);

// The views

const resizing = new ResizeObserver(([{target}]) => target.redraw());

function wordView(row, entry) {
  const isPoint = entry.breadth === null, senses = entry.senses.length;
  const picture = svg("svg", {role: "img", "aria-label": "A map of the word and the words listed here"});
  picture.redraw = () => draw(picture, entry);
  resizing.observe(picture);
  const caption = [
    "Words with like meanings lie close, as far as two dimensions can show.",
    isPoint ? "This model's words are points, with no breadth." : `A wider ellipse is a broader word; outlines are at ${entry.deviations}σ.`,
    senses > 1 ? "Dashes join the word's senses." : "",
  ];
  const senseCards = senses === 1 ? [] : entry.senses.map(([weight, near], sense) => {
    const percent = Math.round(100 * weight);
    return card("sense", senseTone(sense), [`Sense ${sense + 1}`, note(`weight ${percent}%`), gauge(percent)], chips(near));
  });
  const kindCards = isPoint ? [] : [["broader", "Broader", "what it may be a kind of"], ["narrower", "Narrower", "what may be kinds of it"]].map(
    ([kind, title, meaning]) => card(kind, kind, [title, note(meaning)], entry[kind].length ? chips(entry[kind]) : html("p", {class: "note"}, "None found.")));
  const ranking = entry.neighbors.map(([other, cosine]) => html("li", {}, link(other, note(cosine.toFixed(2)))));
  const neighbors = card("neighbors", senses > 1 ? "ink" : "sense0", ["Neighbours", note("by cosine")], html("ol", {class: "ranking"}, ...ranking));
  return [
    heading(isolated(words[row]),
      html("span", {}, `No. ${counted(row + 1)} by frequency`),
      !isPoint && html("span", {}, gauge(entry.breadth), `Broader than ${entry.breadth}% of words here`),
      senses > 1 && html("span", {}, `${senses} senses`)),
    html("figure", {}, picture, html("figcaption", {}, caption.join(" "))),
    html("div", {class: "lists"}, ...senseCards, neighbors, ...kindCards),
  ];
}

const suggested = (title, rows, tone = "sense0") => rows.length ? [card("wide", tone, [title], chips(rows))] : [];
const holding = words.length < about.vocabulary
  ? `the ${counted(words.length)} most frequent of its ${counted(about.vocabulary)} words` : `all ${counted(words.length)} of its words`;

function firstView() {
  return [
    heading("Explore the words", "Search for a word, or pick one below. Every word is a link, and each has its own address."),
    ...suggested("Start anywhere", about.examples),
    ...suggested("Words with several senses", about.ambiguous, "sense1"),
  ];
}

function missingView(word) {
  const letters = [...word].slice(0, LONGEST_LABEL);
  let near = [];
  for (; letters.length && !near.length; letters.pop()) near = matching(letters.join(""));
  return [heading(isolated(word), `This word is not here. The page is of one model, and holds ${holding}.`), ...suggested("Spelt alike", near)];
}

async function show() {
  const {hash} = location;
  // Unlike decodeURIComponent, this takes a link that was cut short in the middle of a character.
  const word = hash.startsWith("#/") ? new URLSearchParams("w=" + hash.slice(2).replace(/[+&]/g, encodeURIComponent)).get("w") : null;
  const row = words.indexOf(word);
  const pack = row < 0 ? [] : await unpack(packs[Math.floor(row / about.pack)]);
  if (hash !== location.hash) return;  // the reader has moved on meanwhile
  resizing.disconnect();
  main.replaceChildren(...(word === null ? firstView() : row < 0 ? missingView(word) : wordView(row, pack[row % about.pack])));
  main.querySelector("svg")?.redraw();
  document.title = word === null ? "wordgauss" : `${word} · wordgauss`;
  (word === null ? input : main.querySelector("h1")).focus({preventScroll: true});
  scrollTo(0, 0);
}
document.querySelector("footer").textContent = `A model (${about.model}) in ${about.dim} dimensions. This page holds ${holding}.`;
addEventListener("hashchange", show);
show();
