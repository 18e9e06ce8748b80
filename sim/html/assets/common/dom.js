// Text reaches the page only as text nodes and attribute values, never as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const tipBox = html("div", { id: "tip", hidden: "" });

// `text` may be a function of the pointer's event.
function withTip(node, text) {
  node.addEventListener("pointermove", (event) => {
    tipBox.textContent = typeof text === "function" ? text(event) : text;
    tipBox.hidden = false;
    const place = (at, size, room) => `${at + size + 20 > room ? Math.max(at - size - 12, 0) : at + 14}px`;
    tipBox.style.left = place(event.clientX, tipBox.offsetWidth, innerWidth);
    tipBox.style.top = place(event.clientY, tipBox.offsetHeight, innerHeight);
  });
  node.addEventListener("pointerleave", () => { tipBox.hidden = true; });
  return node;
}

const note = (...text) => html("p", { class: "note" }, text);
const code = (text) => html("code", {}, text);
const banner = (text) => html("div", { class: "banner", role: "alert" }, text);
const swatch = (colour) => html("span", { class: "swatch", style: `background: var(--${colour})` });
const card = (title, meaning, ...body) => html("section", {}, html("h2", {}, title), note(meaning), body);
const halfCard = (...parts) => fill(card(...parts), { class: "half" }, []);

function heading(kind, title, ...lines) {
  document.title = `${title} · tpusim`;
  return html("header", {}, html("p", { class: "kicker" }, `TPUSIM · ${kind.toUpperCase()}`),
    html("h1", {}, title), lines.flat().filter(Boolean).map((line) => note(line)));
}

const tiles = (...each) => html("div", { class: "tiles" }, each);

function tile(name, value, unit, meaning) {
  return html("div", { class: "tile" }, html("p", { class: "name" }, name),
    html("p", { class: "value" }, value, " ", html("small", {}, unit)), note(meaning));
}

// Entries are [name, colour, meaning].
function legend(entries) {
  return html("div", { class: "legend" }, entries.map(([name, colour, meaning]) => {
    const entry = html("span", {}, swatch(colour), name);
    return meaning ? withTip(entry, meaning) : entry;
  }));
}

// A heading that starts with ">" is over numbers. Rows past `shown` come on request.
function table(headings, items, cellsOf, shown = 25) {
  const kind = (column) => (headings[column].startsWith(">") ? { class: "number" } : {});
  const body = html("tbody");
  const more = html("button");
  const reveal = (count) => {
    for (const item of items.slice(body.rows.length, body.rows.length + count)) {
      body.append(html("tr", {}, cellsOf(item).map((cell, column) => html("td", kind(column), cell))));
    }
    more.textContent = `Show more (${grouped(items.length - body.rows.length)} left)`;
    more.hidden = body.rows.length === items.length;
  };
  more.addEventListener("click", () => reveal(500));
  reveal(shown);
  const head = html("tr", {}, headings.map((text, column) => html("th", kind(column), text.replace(/^>/, ""))));
  return html("div", {}, html("table", {}, html("thead", {}, head), body), more);
}

// `render` makes the page's parts from its data. Tests wait for the state.
function start(render) {
  const main = document.querySelector("main");
  document.body.append(tipBox);
  try {
    fill(main, {}, render(JSON.parse(document.getElementById("data").textContent)));
    document.body.dataset.state = "drawn";
  } catch (error) {
    main.append(banner(`This report could not be drawn: ${error}`));
    throw error;
  }
}
