const isOuterLink = (link) => link.kind === "chip" || link.kind === "interlink";
const linkText = (link) => `${link.name}\n${percent(link.percent)} of its bandwidth\n${byteSize(link.bytes)}`;

// Colours links by their load, against the busiest of them.
class Heat {
  constructor(links) {
    this.most = largest(links.map((link) => link.percent)) || 100;
    this.shapes = new Map();
  }

  shape(tag, attributes, link) {
    const level = (200 * link.percent) / this.most;
    const colour = level < 100 ? `var(--warm) ${level}%, var(--cold)` : `var(--hot) ${level - 100}%, var(--warm)`;
    const shape = svg(tag, { ...attributes, style: `fill: color-mix(in oklab, ${colour})` });
    this.shapes.set(link, shape);
    return withTip(shape, linkText(link));
  }

  // For text on a link's colour.
  ink(link) { return { class: link.percent > 0.7 * this.most ? "inside" : "strong" }; }

  // Shows where on the map a link is.
  pointAt(link) {
    for (const shape of this.shapes.values()) shape.classList.remove("current");
    this.shapes.get(link).classList.add("current");
    showTipAt(this.shapes.get(link), linkText(link));
  }

  legend() {
    return html("div", { class: "legend" }, html("span", {}, "0%", html("span", { class: "swatch ramp" }), percent(this.most)));
  }
}

// An arrow beside the line between two places, so that the two directions lie side by side.
function linkArrow(heat, link, [x1, y1], [x2, y2], margins) {
  const length = Math.hypot(x2 - x1, y2 - y1);
  const [from, to] = [margins[0], length - margins[1]];
  const angle = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
  const points = `${from},1 ${to},1 ${to - 10},12 ${to - 10},8 ${from},8`;
  return heat.shape("polygon", { points, transform: `translate(${x1} ${y1}) rotate(${angle})` }, link);
}

function meshMap(cells, links, heat) {
  const pitch = 150;
  const inner = ({ x, y }) => x > 0 && y > 0 && y < cells.length - 1 && x < cells[0].length - 1;
  // An inner cell's unit sits diagonally off its router, and a border cell is drawn close by.
  const along = (at, count) => Math.min(Math.max(at, 0.4), count - 1.25) * pitch;
  const placeOf = (end) => {
    const shift = inner(end) && !end.router ? 0.42 * pitch : 0;
    return [along(end.x, cells[0].length) + shift, along(end.y, cells.length) + shift];
  };
  const ends = new Map(links.map((link) => [JSON.stringify(link.from), link.from]));
  const nodes = [...ends.values()].map((end) => {
    const [x, y] = placeOf(end);
    const name = `${end.router ? "R" : "E"}${end.x}.${end.y}`;
    if (end.router) return [svg("circle", { cx: x, cy: y, r: 19, class: "node" }), label(x, y + 4, name, "middle", { class: "strong" })];
    return [svg("rect", { x: x - 25, y: y - 17, width: 50, height: 34, rx: 5, class: "node" }),
      label(x, y - 3, name, "middle", { class: "strong" }), label(x, y + 11, cells[end.y][end.x], "middle")];
  });
  const margin = (end, other) => (end.router ? 22 : end.x === other.x && end.y !== other.y ? 20 : 28);
  const arrows = links.map((link) =>
    linkArrow(heat, link, placeOf(link.from), placeOf(link.to), [margin(link.from, link.to), margin(link.to, link.from)]));
  const places = [...ends.values()].map(placeOf);
  const extent = (axis, room) => [smallest(places.map((p) => p[axis])) - room, largest(places.map((p) => p[axis])) + room];
  const [[left, right], [top, bottom]] = [extent(0, 28), extent(1, 22)];
  return chart("network", right - left, bottom - top, svg("g", { transform: `translate(${-left} ${-top})` }, arrows, nodes));
}

// A row of numbered cells for each level and direction. "group 3 read" is cell 3 of "group, read".
function crossbarMap(links, heat, width) {
  const half = (width - 16) / 2;
  const parts = [];
  let y = 0;
  for (const kind of new Set(links.map((link) => link.kind))) {
    const level = links.filter((link) => link.kind === kind);
    const count = level.length / 2;
    // Where cells are too many to number, each row has its first number beside it.
    const numbered = count <= 320;
    const [margin, least, height] = numbered ? [0, count > 100 ? 27 : 21, 17] : [38, 7, 13];
    const perRow = Math.min(count, 4 * Math.floor((half - margin) / least / 4));
    const pitch = (half - margin) / perRow;
    for (const write of [false, true]) {
      const side = level.filter((link) => link.write === write);
      const left = write ? half + 16 : 0;
      parts.push(label(left, y + 12, side[0].name.replace(/ \d+ /, " N "), "start", { class: "strong" }),
        label(left + half - 1, y + 12, `mean ${percent(sum(side.map((link) => link.percent)) / count)}`, "end"));
      for (const link of side) {
        const [x, top] = [left + margin + (link.index % perRow) * pitch, y + 18 + Math.floor(link.index / perRow) * height];
        parts.push(heat.shape("rect", { x, y: top, width: pitch - 1, height: height - 1, rx: 2 }, link),
          numbered ? label(x + pitch / 2, top + 12, String(link.index), "middle", heat.ink(link))
            : link.index % perRow === 0 && label(x - 4, top + 10, String(link.index), "end"));
      }
    }
    y += 28 + Math.ceil(count / perRow) * height;
  }
  return chart("network", width, y - 8, parts);
}

// One plane of a packet network. A tile is a square: its left half is the link into the router, and
// its right half the link out. Each other link is a bar beside the line to the next tile.
function planeMap(tiles, links, heat, pitch) {
  const headings = { east: 0, south: 90, west: 180, north: 270 };
  const half = 0.22 * pitch;
  const centre = ({ x, y }) => [20 + (x + 0.9) * pitch, 16 + (y + 0.9) * pitch];
  const shapes = links.map((link) => {
    const [x, y] = centre(link);
    if (!(link.port in headings)) {
      return heat.shape("rect", { x: link.port === "inject" ? x - half : x, y: y - half, width: half, height: 2 * half }, link);
    }
    const [from, to, near, far] = [1.1 * half, pitch - 1.1 * half, 0.1 * half, 0.8 * half];
    const points = `${from},${near} ${to},${near} ${to - far},${far} ${from},${far}`;
    return heat.shape("polygon", { points, transform: `translate(${x} ${y}) rotate(${headings[link.port]})` }, link);
  });
  const outlines = tiles.memories.map(centre).map(([x, y]) => svg("rect", {
    x: x - half, y: y - half, width: 2 * half, height: 2 * half, style: "fill: none; stroke: currentColor; stroke-width: 1.5",
  }));
  const numbers = [range(tiles.columns).map((x) => label(centre({ x, y: 0 })[0], 12, String(x), "middle", { class: "strong" })),
    range(tiles.rows).map((y) => label(16, centre({ x: 0, y })[1] + 4, String(y), "end", { class: "strong" }))];
  return chart("network", 20 + (tiles.columns + 0.8) * pitch, 16 + (tiles.rows + 0.8) * pitch, shapes, outlines, numbers);
}

// Maps side by side, one for each value of `key`, each titled if there are several.
function mapsBy(key, links, draw) {
  const values = [...new Set(links.map((link) => link[key]))];
  return html("div", { class: "maps" }, values.map((value) => html("div", {}, values.length > 1 && html("h3", {}, `${key} ${value}`),
    draw(links.filter((link) => link[key] === value), values.length))));
}

function networkView({ cells, tiles }) {
  if (cells) {
    return { kinds: ["mesh"], key: "Circles are routers (R), and boxes endpoints (E).", draw: (links, heat) => mapsBy("mesh", links, (some) => meshMap(cells, some, heat)) };
  }
  if (!tiles) return { kinds: ["cluster", "group", "slice", "channel"], key: "", draw: crossbarMap };
  const pitch = (width, planes) => Math.min(Math.max((width / Math.min(planes, 2) - 44) / (tiles.columns + 0.8), 24), 48);
  return {
    kinds: ["tile"], key: "A square is the links into and out of the router of tile (x,y), with x across and y down, outlined where it holds memory.",
    draw: (links, heat, width) => mapsBy("plane", links, (some, planes) => planeMap(tiles, some, heat, pitch(width, planes))),
  };
}

function networkCard(extras) {
  if (!extras.links) return null;
  const view = networkView(extras);
  const mapped = new Set(extras.links.filter((link) => view.kinds.includes(link.kind)));
  const heat = new Heat([...mapped]);
  const nameOf = (link) => (mapped.has(link) ? linkButton(link.name, () => heat.pointAt(link)) : link.name);
  const linksTable = (links) => table([textColumn("link", (link) => link.name, nameOf), numberColumn("carried", (link) => link.bytes, byteSize),
    numberColumn("of its bandwidth", (link) => link.percent / 100, share)], links, { shown: 5, order: { name: "of its bandwidth", direction: -1 } });
  const used = extras.links.filter((link) => link.bytes > 0);
  const [inner, outer] = [used.filter((link) => mapped.has(link)), used.filter(isOuterLink)];
  return card("Network", `The bytes that each link carried, in percent of what it could in the run's cycles. ${view.key}`,
    heat.legend(), fluid((width) => view.draw([...mapped], heat, width)), inner.length > 0 && [html("h3", {}, "The busiest links"), linksTable(inner)],
    outer.length > 0 && [html("h3", {}, `Between ${extras.chips ? "chips" : "meshes"}`),
      extras.chips && note("In each exchange, those of the first chip that takes part."), linksTable(outer)]);
}
