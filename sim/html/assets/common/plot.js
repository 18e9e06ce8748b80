const WIDE = 1118;
const NARROW = 530;

// `name` says what it shows, to screen readers and to tests.
function chart(name, width, height, ...parts) {
  const style = `min-width: ${Math.min(width * 0.75, 640)}px; max-width: ${width * 1.2}px`;
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name, style }, parts);
}

const paint = (colour) => `fill: var(--${colour})`;
const label = (x, y, text, anchor = "start", extra = {}) => svg("text", { x, y, "text-anchor": anchor, ...extra }, text);
const line = (x1, y1, x2, y2, kind) => svg("line", { x1, y1, x2, y2, class: kind });
const box = (x, y, width, height, colour) => svg("rect", { x, y, width: Math.max(width, 0), height, style: paint(colour) });

function linearTicks(low, high) {
  const decade = 10 ** Math.floor(Math.log10((high - low) / 7));
  const step = [1, 2, 5, 10].map((k) => k * decade).find((each) => (high - low) / each <= 7);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(12)));
}

function logTicks(low, high) {
  const decades = Math.log10(high / low);
  if (decades < 0.8) return linearTicks(low, high);
  const ticks = [];
  for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += Math.ceil(decades / 8)) {
    for (const k of decades < 2.5 ? [1, 2, 5] : [1]) ticks.push(k * 10 ** power);
  }
  return ticks.filter((tick) => tick >= low && tick <= high);
}

// An axis that holds `values` with a margin. It is logarithmic where they span a wide range.
function axisFor(title, values, format = brief, log = smallest(values) > 0 && largest(values) > 12 * smallest(values)) {
  const [forth, back] = log ? [Math.log, Math.exp] : [(v) => v, (v) => v];
  const [least, most] = [forth(smallest(values)), forth(largest(values))];
  const margin = (most - least) * 0.06 || Math.abs(most) * 0.1 || 1;
  const [low, high] = [back(least - margin), back(most + margin)];
  return {
    title: log ? `${title}, log scale` : title, format, low, high,
    ticks: (log ? logTicks : linearTicks)(low, high),
    share: (value) => (forth(value) - least + margin) / (most - least + 2 * margin),
  };
}

// An axis whose values are positions in `names`.
function nameAxis(title, names) {
  const every = Math.ceil(names.length / 10);
  return {
    title, format: (i) => clipped(`${names[i]}`, 16), share: (i) => (i + 0.5) / names.length,
    ticks: names.map((_, i) => i).filter((i) => i % every === 0),
  };
}

class Plot {
  constructor(name, width, height, across, up) {
    const [left, right, top, bottom] = [70, width - 14, 8, height - 42];
    this.x = (value) => left + across.share(value) * (right - left);
    this.y = (value) => bottom - up.share(value) * (bottom - top);
    this.node = chart(name, width, height,
      across.ticks.map((tick) => [line(this.x(tick), top, this.x(tick), bottom, "grid"),
        label(this.x(tick), bottom + 16, across.format(tick), "middle")]),
      up.ticks.map((tick) => [line(left, this.y(tick), right, this.y(tick), "grid"),
        label(left - 6, this.y(tick) + 4, up.format(tick), "end")]),
      svg("path", { d: `M${left} ${top}V${bottom}H${right}`, style: "fill: none; stroke: var(--quiet)" }),
      label((left + right) / 2, height - 5, across.title, "middle", { class: "strong" }),
      label(-(top + bottom) / 2, 12, up.title, "middle", { class: "strong", transform: "rotate(-90)" }));
  }

  path(points, attributes = {}) {
    const joined = points.map(([x, y]) => `${this.x(x)},${this.y(y)}`).join(" ");
    this.node.append(svg("polyline", { points: joined, class: "guide", ...attributes }));
  }

  // Each is {x, y, tip} and perhaps a radius. One that another would hide is left out.
  dots(points, colour, { radius = 4, hollow = false } = {}) {
    const style = hollow ? `fill: transparent; stroke: var(--${colour}); stroke-width: 1.8`
      : `${paint(colour)}; fill-opacity: 0.8`;
    const group = svg("g", { style });
    const taken = new Set();
    for (const point of points) {
      const [cx, cy] = [this.x(point.x), this.y(point.y)];
      const cell = `${Math.round(cx / 2)} ${Math.round(cy / 2)}`;
      if (taken.has(cell)) continue;
      taken.add(cell);
      group.append(withTip(svg("circle", { cx, cy, r: point.radius ?? radius }), point.tip));
    }
    this.node.append(group);
  }
}

// Two plots of series {name, colour, points}, whose points have a reference x and an estimate y:
// one against the other, and the error against the reference.
function agreementCards(series, reference, estimate) {
  const shown = series.map((each) => ({ ...each, points: each.points.filter((p) => p.x > 0 && p.y > 0) }))
    .filter((each) => each.points.length > 0);
  const all = shown.flatMap((each) => each.points);
  if (all.length === 0) return [];
  const range = all.flatMap((p) => [p.x, p.y]);
  const across = axisFor(`${reference} (cycles)`, range);
  const scatter = new Plot("scatter", NARROW, 380, across, axisFor(`${estimate} (cycles)`, range));
  scatter.path([[across.low, across.low], [across.high, across.high]], { class: "guide dashed" });
  const error = (p) => percentOff(p.y, p.x);
  const errors = new Plot("errors", NARROW, 380, across,
    axisFor("error (%)", [-1, 1, ...all.map(error)], rounded, false));
  errors.path([[across.low, 0], [across.high, 0]], { class: "guide dashed" });
  for (const { colour, points } of shown) {
    scatter.dots(points, colour);
    errors.dots(points.map((p) => ({ ...p, y: error(p) })), colour);
  }
  const key = () => shown.length > 1 && legend(shown.map((each) => [each.name, each.colour]));
  return [
    halfCard(`${estimate[0].toUpperCase()}${estimate.slice(1)} against ${reference}`,
      "On the dashed line the two agree.", key(), scatter.node),
    halfCard("Error", `The ${estimate} cycles less the ${reference}, in percent of the ${reference}.`, key(), errors.node),
  ];
}

// Rows are {name, bars}, a bar is {caption, parts}, and a part is {value, colour, tip}.
function barChart(name, width, rows, { nameWidth = 150, captionWidth = 130, thickness = 14 } = {}) {
  const total = (bar) => sum(bar.parts.map((part) => part.value));
  const longest = largest(rows.flatMap((row) => row.bars.map(total))) || 1;
  const scale = (width - nameWidth - captionWidth) / longest;
  const parts = [];
  let y = 2;
  for (const row of rows) {
    const middle = y + (row.bars.length * (thickness + 2)) / 2 + 3;
    const text = clipped(row.name, Math.floor(nameWidth / 6.8));
    parts.push(withTip(label(nameWidth - 10, middle, text, "end", { class: "strong" }), row.tip ?? row.name));
    for (const bar of row.bars) {
      let x = nameWidth;
      for (const part of bar.parts.filter((each) => each.value > 0)) {
        parts.push(withTip(box(x, y, part.value * scale, thickness, part.colour), part.tip));
        x += part.value * scale;
      }
      parts.push(label(x + 6, y + thickness / 2 + 4, bar.caption));
      y += thickness + 2;
    }
    y += 9;
  }
  return chart(name, width, y, parts);
}
