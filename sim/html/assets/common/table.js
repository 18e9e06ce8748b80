// A column has a name, the `key` that it sorts by, and the `cell` that it shows.
const textColumn = (name, key, cell = key) => ({ name, key, cell });
const numberColumn = (name, key, format = grouped) => ({ name, key, cell: (item) => format(key(item), item), number: true });
const plainColumn = (name, cell, style = "") => ({ name, cell, style });

// A long key may wrap after its dot.
const breakable = (name) => name.split(/(?<=\.)/).flatMap((part, i) => [i > 0 && html("wbr"), part]);

const byName = new Intl.Collator("en", { numeric: true }).compare;

// What has no value comes last, whichever the direction.
function sortedByColumn(items, { key, number }, direction) {
  const keyed = items.map((item) => [key(item), item]);
  const has = ([value]) => (number ? Number.isFinite(value) : Boolean(value));
  const compare = number ? (a, b) => a - b : byName;
  return [...keyed.filter(has).sort((a, b) => direction * compare(a[0], b[0])), ...keyed.filter((each) => !has(each))]
    .map(([, item]) => item);
}

// Its headings sort it, and rows past `shown` come on request. `order` is {name, direction}, and is
// kept up to date, so that a caller can draw the table again as it was. A false column is left out.
function table(allColumns, items, { shown = 25, order = {} } = {}) {
  const columns = allColumns.flat().filter(Boolean);
  const kind = (column) => ({ ...(column.number && { class: "number" }), ...(column.style && { style: column.style }) });
  const body = html("tbody");
  let sorted = items;
  const more = button("", () => reveal(500));
  const reveal = (count) => {
    for (const item of sorted.slice(body.rows.length, body.rows.length + count)) {
      body.append(html("tr", {}, columns.map((column) => html("td", kind(column), column.cell(item)))));
    }
    more.textContent = `Show more (${grouped(items.length - body.rows.length)} left)`;
    more.hidden = body.rows.length === items.length;
  };
  const arrange = (count) => {
    const by = columns.find((column) => column.name === order.name);
    sorted = by ? sortedByColumn(items, by, order.direction) : items;
    headings.forEach((cell, i) => (columns[i] === by
      ? cell.setAttribute("aria-sort", order.direction > 0 ? "ascending" : "descending") : cell.removeAttribute("aria-sort")));
    body.replaceChildren();
    reveal(count);
  };
  const sortBy = (column) => {
    const first = column.number ? -1 : 1;
    Object.assign(order, { name: column.name, direction: order.name === column.name ? -order.direction : first });
    arrange(body.rows.length);
  };
  const headings = columns.map((column) => html("th", { scope: "col", ...kind(column) },
    column.key && items.length > 1 ? button(breakable(column.name), () => sortBy(column), { class: "sort" }) : breakable(column.name)));
  // A button for one or two more rows would take the room of those rows.
  arrange(items.length <= shown + 2 ? items.length : shown);
  return html("div", {}, html("div", { class: "scrolls" }, html("table", {}, html("thead", {}, html("tr", {}, headings)), body)), more);
}

// Parts are [share of the full width, colour].
function bar(parts) {
  return html("div", { class: "bar" }, parts.filter(([share]) => share > 0)
    .map(([share, colour]) => html("span", { style: `width: ${100 * share}%; background: ${cssColour(colour)}` })));
}
