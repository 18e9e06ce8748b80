// Undoes the packing of the sweep's points, whose keys are named only once.
function unpackPoints({ keys, points }) {
  const named = (member, values) => values && Object.fromEntries(keys[member].map((key, i) => [key, values[i]]));
  return points.map(([values, analytic, simulated, error, regimes], index) =>
    ({ index, values, error, regimes, analytic: named("analytic", analytic), simulated: named("simulated", simulated) }));
}

const POINT_FIGURES = [
  { name: "time_ns", unit: "ns", meaning: "The run's time.", format: duration },
  { name: "cycles", unit: "cycles", meaning: "The run's time, at the point's own clock." },
  { name: "energy_pj", unit: "pJ", meaning: "Dynamic energy.", format: energy },
  { name: "total_energy_pj", unit: "pJ", meaning: "Dynamic energy and leakage.", format: energy },
  { name: "power_w", unit: "W", meaning: "Mean power, with leakage.", format: power },
  { name: "area_mm2", unit: "mm²", meaning: "The die's estimated area.", format: area },
  { name: "clusters", unit: "", meaning: "The clusters that the point's machine has." },
  { name: "vector_cores", unit: "", meaning: "The vector cores that the point's machine has." },
];

const withUnit = ({ name, unit }) => (unit ? `${name} (${unit})` : name);

// What points can be plotted by. `of` takes a point and a model's name.
function measuresOf(report, counters) {
  const varied = report.axes.map((axis, i) => {
    const names = axis.values.every(Number.isFinite) ? null : axis.values;
    return { ...axis, names, meaning: "Varied by the sweep.", of: (point) => (names ? names.indexOf(point.values[i]) : point.values[i]) };
  });
  // A sweep that an earlier release stored has no area or power.
  const known = (name) => report.keys.analytic?.includes(name)
    && report.points.every(([, analytic]) => !analytic || analytic[report.keys.analytic.indexOf(name)] !== null);
  const figures = [...POINT_FIGURES, ...counters].filter(({ name }) => known(name))
    .map((figure) => ({ format: grouped, ...figure, of: (point, model) => point[model][figure.name] }));
  return { varied, figures };
}

// The dots that no other beats in one coordinate without being worse in the other. `sign` is 1 where less x is better.
function paretoFront(dots, sign) {
  const front = [];
  for (const dot of [...dots].sort((a, b) => sign * (a.x - b.x) || a.y - b.y)) {
    if (front.length === 0 || dot.y < front.at(-1).y) front.push(dot);
  }
  return front;
}
