// The page that explorer.py fills. A word is only ever put into it as a text node.
const [first, ...packs] = document.querySelectorAll("script[type='text/plain']");
function unpack(pack) {
  const bytes = Uint8Array.from(atob(pack.textContent), letter => letter.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}
const about = await unpack(first), {words} = about;
const [main, form, input, matches] = ["main", "form", "input", "#matches"].map(name => document.querySelector(name));
const MATCHES = 8, LONGEST_LABEL = 34, LETTER_ROOM = 22;  // pixels of the map for each letter of a label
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
const toned = tone => `--tone: var(--${tone})`;
const heading = (title, ...facts) => html("hgroup", {}, html("h1", {tabindex: -1}, title), html("p", {}, ...facts));
const card = (name, tone, title, body) => html("section", {class: name, style: toned(tone)}, html("h2", {}, ...title), body);

// Search

const offersFor = typed => matching(words, typed.trim(), MATCHES);

// Enter opens an offered word only if it is the typed one, or the reader has moved to it.
let offered = [], chosen = -1;
function offer(rows, place = -1) {
  [offered, chosen] = [rows, place];
  matches.replaceChildren(...rows.map((row, i) => {
    const option = html("li", {role: "option", id: "match" + i, "aria-selected": i === chosen}, isolated(words[row]));
    option.onclick = () => go(words[row]);
    return option;
  }));
  matches.hidden = !rows.length;
  input.setAttribute("aria-expanded", !matches.hidden);
  input.setAttribute("aria-activedescendant", chosen >= 0 ? "match" + chosen : "");
}
function go(word) {
  input.value = "";
  input.blur();
  location.hash = address(word);
}
input.oninput = input.onfocus = () => offer(offersFor(input.value), rowOf(words, input.value.trim()) < 0 ? -1 : 0);
input.onblur = () => offer([]);
matches.onmousedown = event => event.preventDefault();  // or the list would close before the click
input.onkeydown = event => {
  const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
  if (event.isComposing) return;
  if (event.key === "Escape") offer([]);
  if (step && offered.length) {
    event.preventDefault();
    offer(offered, (Math.max(chosen, step < 0 ? 0 : -1) + step + offered.length) % offered.length);
  }
};
form.onsubmit = event => {
  event.preventDefault();
  const typed = input.value.trim(), row = offered[chosen];
  if (typed) go(row === undefined || row === rowOf(words, typed) ? typed : words[row]);
};
addEventListener("keydown", event => {
  if (event.key !== "/" || event.target === input || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  input.focus();
});

// The drawing

const toneOf = tone => tone < 0 ? ["broader", "narrower"][-1 - tone] : "tone" + tone;
const shortened = (text, most) => [...text].length > most ? [...text].slice(0, most).join("") + "…" : text;

function draw(picture, entry) {
  const senses = entry.senses.length, room = Math.min(LONGEST_LABEL, Math.floor(picture.clientWidth / LETTER_ROOM));
  const shapes = entry.shapes.map(([row, tone, u, v, long, short, angle], i) => {
    const isOwn = i < senses, style = toned(toneOf(tone));
    // The lists hold the same links, so the keyboard passes these by.
    const group = (...parts) => isOwn ? svg("g", {style, class: "own"}, ...parts)
      : svg("a", {style, href: address(words[row]), "data-row": row, tabindex: -1}, ...parts);
    const text = svg("text", {}, isOwn && senses > 1 ? `${shortened(words[row], room / 2)} (${shortened(entry.senses[i][1], room)})` : shortened(words[row], room));
    return {u, v, long, short, angle, area: group(svg("ellipse", {})), label: group(svg("circle", {r: DOT}), svg("line", {}), text)};
  });
  const joins = shapes.slice(1, senses).map(shape => [svg("path", {class: "join"}), shapes[0], shape]);
  const areas = [...shapes].sort((a, b) => b.long - a.long).map(shape => shape.area);
  picture.append(...areas, ...joins.map(([path]) => path), ...shapes.map(shape => shape.label));
  showMap(picture, shapes, joins);
}

function key(entry) {
  const senses = entry.senses.length > 1 ? entry.senses.map(([, label], sense) => `sense ${sense + 1}: ${label}`) : ["the word and its neighbours"];
  const meaning = tone => tone < 0 ? toneOf(tone) + " words" : senses[tone];
  const colours = [...new Set(entry.shapes.map(shape => shape[1]))].map(tone => html("li", {style: toned(toneOf(tone))}, html("i", {}), isolated(meaning(tone))));
  const sizes = about.isPoint ? [] : [["narrow", "a specific word"], ["broad", "a broad one"]];
  return html("ul", {class: "key"}, ...colours, ...sizes.map(([size, text]) => html("li", {}, html("i", {class: size}), text)));
}

function point(event) {
  const row = event.target.closest("[data-row]")?.dataset.row;
  for (const shape of main.querySelectorAll("svg a")) shape.classList.toggle("pointed", shape.dataset.row === row);
}
main.addEventListener("pointerover", point);
main.addEventListener("focusin", point);

// The views

function wordView(row, entry, typed) {
  const {isPoint} = about, senses = entry.senses.length;
  const picture = svg("svg", {class: "map", role: "img", "aria-label": "A map of the word and the words listed here"});
  picture.draw = () => draw(picture, entry);
  const caption = [
    "Words with like meanings lie close, as far as two dimensions can show.",
    isPoint ? "This model's words are points, with no breadth." : "A wider outline is a broader word.",
    senses > 1 ? "Dashes join the word's senses." : "",
    "Scroll or pinch to zoom.",
  ];
  const senseCards = senses === 1 ? [] : entry.senses.map(([weight, label, near], sense) => {
    const percent = Math.round(100 * weight);
    return card("sense", toneOf(sense), [gauge(percent), `Sense ${sense + 1}: `, isolated(label), note(`${percent}% of its uses`)], chips(near));
  });
  const kindCards = isPoint ? [] : [["broader", "Broader", "what it may be a kind of"], ["narrower", "Narrower", "what may be kinds of it"]].map(
    ([kind, title, meaning]) => card(kind, kind, [title, note(meaning)], entry[kind].length ? chips(entry[kind]) : html("p", {class: "note"}, "None found.")));
  const ranking = entry.neighbors.map(([other, cosine]) => html("li", {}, link(other, note(cosine.toFixed(2)))));
  const neighbors = card("neighbors", senses > 1 ? "ink" : "tone0", ["Neighbours", note("words used alike; 1 is the same")], html("ol", {class: "ranking"}, ...ranking));
  return [
    heading(isolated(words[row]),
      typed !== words[row] && html("strong", {role: "status"}, "Shown in place of “", isolated(typed), "”, which is not here."),
      html("span", {}, `No. ${counted(row + 1)} by frequency`),
      !isPoint && html("span", {}, gauge(entry.breadth), `Broader (more general) than ${entry.breadth}% of the words here`),
      senses > 1 && html("span", {}, `${senses} senses, or meanings`)),
    html("div", {class: "lists"}, ...senseCards, neighbors, ...kindCards),  // first for the keyboard
    html("figure", {}, picture, html("figcaption", {}, key(entry), caption.join(" "))),
  ];
}

const suggested = (title, rows, tone = "tone0") => rows.length ? [card("wide", tone, [title], chips(rows))] : [];
const holding = words.length < about.vocabulary
  ? `the ${counted(words.length)} most frequent of its ${counted(about.vocabulary)} words` : `all ${counted(words.length)} of its words`;

function firstView() {
  const terms = [
    ["Neighbours", "are the words that the text uses most like it.", true],
    ["Breadth", "is how general it is: “animal” is broader than “beagle”. On a map, a broader word is drawn wider.", !about.isPoint],
    ["Senses", "are its different meanings, such as “rock” the stone and “rock” the music.", about.ambiguous.length],
  ].filter(([, , applies]) => applies).map(([term, meaning]) => html("li", {}, html("strong", {}, term), " ", meaning));
  return [
    heading("Explore the words", "This page shows what a model learned about words from how a text uses them. Search for a word, or pick one below, and click on from there. The answers are a model's guesses."),
    ...suggested("Start anywhere", about.examples),
    ...suggested("Words with several senses", about.ambiguous, "tone1"),
    card("wide terms", "ink", ["What a word's page shows"], html("ul", {}, ...terms)),
  ];
}

function missingView(word) {
  const letters = [...word].slice(0, LONGEST_LABEL), where = words.length < about.vocabulary ? "on this page" : "in this model";
  let near = [];
  for (; letters.length && !near.length; letters.pop()) near = offersFor(letters.join(""));
  return [heading(isolated(word), `This word is not ${where}. The page is of one model, and holds ${holding}.`), ...suggested("Did you mean one of these?", near)];
}

// Each entry of the history keeps how far it was scrolled.
const scrolled = new Map();
let visit;
history.scrollRestoration = "manual";
addEventListener("scroll", () => history.state === visit && scrolled.set(visit, scrollY));

async function show() {
  const {hash} = location;
  // Unlike decodeURIComponent, this takes a link that was cut short in the middle of a character.
  const word = hash.startsWith("#/") ? new URLSearchParams("w=" + hash.slice(2).replace(/[+&]/g, encodeURIComponent)).get("w") : null;
  const row = word === null ? -1 : rowOf(words, word);
  const pack = row < 0 ? [] : await unpack(packs[Math.floor(row / about.pack)]);
  if (hash !== location.hash) return;  // the reader has moved on meanwhile
  main.replaceChildren(...(word === null ? firstView() : row < 0 ? missingView(word) : wordView(row, pack[row % about.pack], word)));
  main.querySelector(".map")?.draw();
  document.title = word === null ? "wordgauss" : `${words[row] ?? word} · wordgauss`;
  (word === null ? input : main.querySelector("h1")).focus({preventScroll: true});
  if (history.state === null) history.replaceState(Math.random(), "");
  visit = history.state;
  scrollTo(0, scrolled.get(visit) ?? 0);
}
document.querySelector("footer").textContent = `A model (${about.model}) in ${about.dim} dimensions. This page holds ${holding}.`;
addEventListener("popstate", show);  // unlike hashchange, it tells of a link to the same word too
show();
