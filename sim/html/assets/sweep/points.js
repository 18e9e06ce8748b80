// Undoes the packing of the sweep's points, whose keys are named only once.
function unpack(keys, kind, values) {
  if (!keys[kind] || !Array.isArray(values)) return values;
  return Object.fromEntries(keys[kind].map((key, i) => [key, unpack(keys, `${kind}.${key}`, values[i] ?? null)]));
}

// An axis has its `texts` as --set takes them, and `numbers` too where it is numeric.
function axesOf(report, extras) {
  return report.axes.map(({ name, unit, values }, i) => {
    const { keys, texts } = extras.axes[i];
    const numbers = values.every(Number.isFinite) ? values : null;
    // Without a space before its unit, a value is one word to a shell.
    return { name, unit, keys, numbers, texts: numbers ? texts.map((text) => text.replaceAll(" ", "")) : texts };
  });
}

// A point's `at` maps each axis to the position of its value. The last axis changes fastest.
function pointsOf(report, axes) {
  return report.points.map((packed, index) => {
    const point = unpack(report.keys, "point", packed);
    let rest = index;
    const at = new Map([...axes].reverse().map((axis) => {
      const position = rest % axis.texts.length;
      rest = Math.floor(rest / axis.texts.length);
      return [axis, position];
    }));
    return { ...point, index, at, regimes: point.analytic?.warnings ?? [] };
  });
}

function designsOf(report, points) {
  return report.designs.map((design) => {
    const members = design.points.map((index) => points[index]);
    return { ...design, index: design.design, at: members[0].at, members, regimes: [...new Set(members.flatMap((point) => point.regimes))],
      error: members.find((point) => point.error)?.error, fits: members.every((point) => point.fits !== false) };
  });
}

// Why it cannot be on the front; empty if it can.
function objection(item) {
  if (item.error) return "failed";
  if (item.fits === false) return "does not fit in gmem";
  return item.meets_constraints === false ? `breaks ${item.violated.join(", ")}` : "";
}

const POINT_FIGURES = [
  { name: "time_ns", meaning: "The run's time.", format: duration },
  { name: "cycles", meaning: "The run's time, at the point's own clock." },
  { name: "ttft_ns", meaning: "The time to the first token.", format: duration },
  { name: "tpot_ns", meaning: "The time for each output token.", format: duration },
  { name: "tokens_per_s", meaning: "Tokens a second.", format: rounded, most: true },
  { name: "chip_tokens_per_s", meaning: "Tokens a second for each chip.", format: rounded, most: true },
  { name: "images_per_s", meaning: "Images a second.", format: rounded, most: true },
  { name: "joules_per_token", meaning: "Energy for each token, with leakage.", format: joules },
  { name: "joules_per_image", meaning: "Energy for each image, with leakage.", format: joules },
  { name: "energy_pj", meaning: "Dynamic energy.", format: energy },
  { name: "total_energy_pj", meaning: "Dynamic energy and leakage.", format: energy },
  { name: "power_w", meaning: "Mean power, with leakage.", format: power },
  { name: "area_mm2", meaning: "The die's estimated area.", format: area },
  { name: "clusters", meaning: "The clusters that the point's machine has." },
  { name: "vector_cores", meaning: "The vector cores that the point's machine has." },
];

const inUnit = (unit) => (value) => (Number.isFinite(value) ? `${Math.abs(value) >= 1000 ? grouped(value) : Number(value.toPrecision(4))} ${(unit ?? "").replace(/^1\//, "/")}`.trim() : "–");

// Those that some item has. `of` takes an item and a model's name.
const figuresIn = (items, figures) => figures.map((figure) => ({ format: grouped, of: (item, model) => item[model]?.[figure.name], ...figure }))
  .filter((figure) => items.some((item) => Number.isFinite(figure.of(item, "analytic"))));

function pointFigures(report, points, counters) {
  const derived = report.derived.map(({ name, expression, unit }) =>
    ({ name, meaning: `${expression}.`, format: inUnit(unit), derived: true, of: (point, model) => point[model]?.derived?.[name] }));
  return figuresIn(points, [...derived, ...POINT_FIGURES, ...counters])
    .map((figure) => (figure.name === report.rank_by ? { ...figure, most: report.rank_most, ranks: true } : figure));
}

function designFigures(report, designs, ranked) {
  const [powerFigure, areaFigure] = ["power_w", "area_mm2"].map((name) => POINT_FIGURES.find((figure) => figure.name === name));
  return figuresIn(designs, [{ name: "score", meaning: `${report.rank_by} over all its workloads.`, format: ranked.format, most: report.rank_most, ranks: true },
    areaFigure, { ...powerFigure, meaning: "The most mean power of any of its workloads." }]);
}

// The dots that no other beats in one coordinate without being worse in the other, so equal ones
// stay together. A sign is 1 where less is better.
function paretoFront(dots, signX, signY) {
  const front = [];
  for (const dot of [...dots].sort((a, b) => signX * (a.x - b.x) || signY * (a.y - b.y))) {
    const last = front.at(-1);
    if (!last || signY * dot.y < signY * last.y || (dot.x === last.x && dot.y === last.y)) front.push(dot);
  }
  return front;
}
