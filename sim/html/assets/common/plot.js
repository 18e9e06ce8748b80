// `name` says what it shows, to screen readers and to tests.
const frame = (name, width, height, ...parts) => svg("svg", { width, height, role: "application", "aria-label": name }, parts);
const chart = (...parts) => walkMarks(frame(...parts));

const paint = (colour) => `fill: ${cssColour(colour)}`;
const label = (x, y, text, anchor = "start", extra = {}) => svg("text", { x, y, "text-anchor": anchor, ...extra }, text);
const line = (x1, y1, x2, y2, kind) => svg("line", { x1, y1, x2, y2, class: kind });

function linearTicks(low, high, most = 6) {
  const decade = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = [1, 2, 5, 10].map((k) => k * decade).find((each) => (high - low) / each <= most);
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
function nameAxis(title, names, width) {
  const every = Math.ceil(names.length / Math.max(1, Math.floor(width / 130)));
  return {
    title, format: (i) => clipped(`${names[i]}`, 16), share: (i) => (i + 0.5) / names.length,
    ticks: names.map((_, i) => i).filter((i) => i % every === 0),
  };
}

// Each is [x, text]. One that would touch the last, or pass the edge, is left out.
function spacedLabels(ticks, y, width) {
  let free = 0;
  return sortedBy(ticks, ([x]) => x).map(([x, text]) => {
    const half = 3.6 * text.length;
    if (x - half < free || x + half > width) return null;
    free = x + half + 8;
    return label(x, y, text, "middle");
  });
}

class Plot {
  constructor(name, width, height, across, up) {
    const [left, right, top, bottom] = [Math.max(34 + 7 * largest(up.ticks.map((tick) => up.format(tick).length)), 56), width - 24, 8, height - 42];
    this.x = (value) => left + across.share(value) * (right - left);
    this.y = (value) => bottom - up.share(value) * (bottom - top);
    this.node = chart(name, width, height,
      across.ticks.map((tick) => line(this.x(tick), top, this.x(tick), bottom, "grid")),
      spacedLabels(across.ticks.map((tick) => [this.x(tick), across.format(tick)]), bottom + 16, width),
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

  // Each is {x, y, tip} and perhaps a radius and a `click`. One that another would hide is left out.
  dots(points, colour, { radius = 4, hollow = false } = {}) {
    const style = hollow ? `fill: none; stroke: ${cssColour(colour)}; stroke-width: 1.8`
      : `${paint(colour)}; fill-opacity: 0.85`;
    const group = svg("g", { style });
    const taken = new Set();
    for (const point of points) {
      const [cx, cy] = [this.x(point.x), this.y(point.y)];
      const cell = `${Math.round(cx / 2)} ${Math.round(cy / 2)}`;
      if (taken.has(cell)) continue;
      taken.add(cell);
      group.append(withTip(svg("circle", { cx, cy, r: point.radius ?? radius, ...(point.click && { click: point.click, class: "opens" }) }), point.tip));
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
  const values = all.flatMap((p) => [p.x, p.y]);
  const error = (p) => percentOff(p.y, p.x);
  const draw = (name, xs, up, guide, yOf) => fluid((width) => {
    const across = axisFor(`${reference} (cycles)`, xs);
    const plot = new Plot(name, width, 320, across, up);
    plot.path([across.low, across.high].map((x) => [x, guide(x)]), { class: "guide dashed" });
    for (const { colour, points } of shown) plot.dots(points.map((p) => ({ ...p, y: yOf(p) })), colour);
    return plot.node;
  });
  const key = () => shown.length > 1 && legend(shown.map((each) => [each.name, each.colour]));
  return [
    halfCard(`${capitalised(estimate)} against ${reference}`, "On the dashed line the two agree.", key(),
      draw("scatter", values, axisFor(`${estimate} (cycles)`, values), (x) => x, (p) => p.y)),
    halfCard("Error", `The ${estimate} cycles less the ${reference}, in percent of the ${reference}.`, key(),
      draw("errors", all.map((p) => p.x), axisFor("error (%)", [-1, 1, ...all.map(error)], rounded, false), () => 0, error)),
  ];
}
