// Text reaches the page only as text nodes and attribute values, never as markup.

// An attribute that is a function listens for the event of that name.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const note = (...text) => html("p", { class: "note" }, text);
const code = (text) => html("code", {}, text);
const banner = (...text) => html("div", { class: "banner", role: "alert" }, text);
const verdict = (...text) => html("p", { class: "verdict" }, text);
const swatch = (colour) => html("span", { class: "swatch", style: `background: ${cssColour(colour)}` });
const cssColour = (colour) => (colour.includes("(") ? colour : `var(--${colour})`);
const button = (text, click, attributes = {}) => html("button", { type: "button", click, ...attributes }, text);
const linkButton = (text, click) => button(text, click, { class: "link" });
const card = (title, meaning, ...body) => html("section", { "aria-label": title }, html("h2", {}, title), meaning && note(meaning), body);
const halfCard = (...parts) => fill(card(...parts), { class: "half" }, []);
const folded = (summary, ...body) => html("details", {}, html("summary", {}, summary), body);

// Half cards, of which an odd last one takes the whole width.
function inPairs(...all) {
  const cards = all.flat().filter(Boolean);
  if (cards.length % 2 === 1) cards.at(-1).classList.remove("half");
  return cards;
}

function heading(kind, title, ...lines) {
  document.title = `${title} · tpusim`;
  return html("header", {}, html("p", { class: "kicker" }, `TPUSIM · ${kind.toUpperCase()}`), html("h1", {}, title),
    lines.flat().filter(Boolean).map((line) => (typeof line === "string" ? note(line) : line)));
}

// In rows of about equal length.
function tiles(...all) {
  const each = all.flat().filter(Boolean);
  const columns = (most) => Math.ceil(each.length / Math.ceil(each.length / most));
  return each.length > 0 && html("div", { class: "tiles", style: `--wide: ${columns(7)}; --narrow: ${columns(4)}` }, each);
}

function tile(name, value, unit, meaning) {
  return html("div", { class: "tile" }, html("p", { class: "name" }, name),
    html("p", { class: "value" }, value, " ", html("small", {}, unit)), note(meaning));
}

// Entries are [name, colour or a swatch, meaning].
function legend(entries) {
  return html("div", { class: "legend" }, entries.map(([name, colour, meaning]) => {
    const entry = html("span", {}, typeof colour === "string" ? swatch(colour) : colour, name);
    return meaning ? focusableTip(entry, meaning) : entry;
  }));
}

// `changed` is given the position of the chosen name.
function choice(title, names, chosen, changed) {
  const select = html("select", { "aria-label": title, change: () => changed(select.selectedIndex) },
    names.map((name) => html("option", {}, name)));
  select.selectedIndex = chosen;
  return html("label", {}, title, " ", select);
}

// Charts are drawn at the width that they have, and not scaled, so their text keeps its size.
const drawers = new WeakMap();

function fluid(draw) {
  const node = html("div", { class: "fluid" });
  drawers.set(node, { draw, width: null });
  return node;
}

function drawFluid(within) {
  for (const node of within.querySelectorAll(".fluid")) {
    const drawer = drawers.get(node);
    const width = Math.max(node.clientWidth, 300);
    if (width === drawer.width) continue;
    drawer.width = width;
    node.replaceChildren(fill(document.createDocumentFragment(), {}, [drawer.draw(width)]));
  }
}

// Replaces what `parent` holds. It keeps its height meanwhile, or the page would scroll.
function mount(parent, ...children) {
  hideTip();
  parent.style.minHeight = `${parent.offsetHeight}px`;
  parent.replaceChildren(fill(document.createDocumentFragment(), {}, children));
  if (parent.isConnected) drawFluid(parent);
  parent.style.minHeight = "";
}

// `render` makes the page's parts from its data. Tests wait for the state.
function start(render) {
  const main = document.querySelector("main");
  document.body.append(tipBox);
  try {
    mount(main, render(JSON.parse(document.getElementById("data").textContent)));
    new ResizeObserver(() => requestAnimationFrame(() => drawFluid(main))).observe(main);
    document.body.dataset.state = "drawn";
  } catch (error) {
    main.append(banner(`This report could not be drawn: ${error}`));
    throw error;
  }
}
