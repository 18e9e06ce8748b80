const valueText = (value) => (Number.isFinite(value) ? exact(value) : `${value}`);
const pointText = (point, axes) => axes.map((axis, i) => `${axis.name} = ${valueText(point.values[i])} ${axis.unit}`.trim());

function pointsTable(points, axes, figure, shown) {
  const simulated = points.some((point) => point.simulated);
  const models = simulated ? [["analytic", "predicted"], ["simulated", "simulated"]] : [["analytic", "predicted"]];
  const warned = points.some((point) => point.regimes.length > 0);
  return table([">point", ...axes.map((axis) => `>${withUnit(axis)}`), ...models.map(([, name]) => `>${name} ${figure.name}`), "predicted limit",
    ...(warned ? ["warnings"] : [])],
    points, (point) => [point.index, ...point.values.map(valueText),
      ...models.map(([model]) => figure.format(point[model]?.[figure.name])), point.analytic.bottleneck,
      ...(warned ? [point.regimes.join(", ")] : [])], shown);
}

// A time's or an energy's ticks carry their own units.
function measureAxis(measure, values) {
  const { name, format = grouped } = measure;
  return format === grouped ? axisFor(withUnit(measure), values) : axisFor(name, values, format);
}

function frontView(points, axes, across, up, sign) {
  const dotsOf = (model, name) => points.filter((point) => point[model]).map((point) => ({
    point, x: across.of(point, model), y: up.of(point, model),
    tip: () => [`point ${point.index}`, ...pointText(point, axes), `${up.name}: ${up.format(up.of(point, model))} ${name}`].join("\n"),
  }));
  const [predicted, simulated] = [dotsOf("analytic", "predicted"), dotsOf("simulated", "simulated")];
  const all = [...predicted, ...simulated];
  const plot = new Plot("front", WIDE, 420,
    across.names ? nameAxis(across.name, across.names) : measureAxis(across, all.map((dot) => dot.x)),
    measureAxis(up, all.map((dot) => dot.y)));
  // Names have no order, so each has its own best point.
  const front = across.names ? across.names.flatMap((_, i) => paretoFront(predicted.filter((dot) => dot.x === i), 1)) : paretoFront(predicted, sign);
  plot.dots(predicted, "quiet", { radius: predicted.length > 500 ? 2.5 : 4 });
  if (!across.names) {
    plot.path(front.flatMap((dot, i) => (i > 0 ? [[dot.x, front[i - 1].y], [dot.x, dot.y]] : [[dot.x, dot.y]])), { style: "stroke: var(--second)" });
  }
  plot.dots(front, "second", { radius: 5 });
  plot.dots(simulated, "first", { radius: 7, hollow: true });
  return [note(`${across.name}: ${across.meaning} ${up.name}: ${up.meaning}`),
    legend([["predicted", "quiet"], ["on the front", "second"], ...(simulated.length > 0 ? [["simulated", "first"]] : [])]),
    plot.node, html("h3", {}, "On the front"), pointsTable(front.map((dot) => dot.point), axes, up, 8)];
}

function frontCard(points, axes, { varied, figures }, ranked) {
  const measures = [...varied, ...figures];
  const view = html("div");
  const choice = (names, chosen) => {
    const select = html("select", {}, names.map((name) => html("option", {}, name)));
    select.selectedIndex = chosen;
    select.addEventListener("change", () => draw());
    return select;
  };
  const across = choice(measures.map(withUnit), Math.max(varied.findIndex((axis) => !axis.names), 0));
  const better = choice(["less is better", "more is better"], 0);
  const up = choice(figures.map(withUnit), figures.indexOf(ranked));
  const draw = () => view.replaceChildren(...frontView(points, axes, measures[across.selectedIndex], figures[up.selectedIndex], better.selectedIndex ? -1 : 1));
  draw();
  return card("Pareto front", "A point is on the front when no other is predicted to be as good on both axes and better on one. Lower is better.",
    html("div", { class: "controls" }, html("label", {}, "Across ", across), html("label", {}, "where ", better), html("label", {}, "Up ", up)), view);
}

function rankingNotes({ changed, rivals, findings }) {
  return findings.length > 0 && (changed || rivals > 0 ? banner : note)(findings.join(" "));
}

function render({ report, definitions }) {
  const { axes } = report;
  const all = unpackPoints(report);
  const measures = measuresOf(report, definitions.counters);
  const ranked = measures.figures.find((figure) => figure.name === report.rank_by) ?? measures.figures[0];
  const points = sortedBy(all.filter((point) => point.analytic), (point) => ranked.of(point, "analytic"));
  const simulated = sortedBy(points.filter((point) => point.simulated), (point) => ranked.of(point, "simulated"));
  const failed = all.filter((point) => point.error);
  const best = (name, point, model) => point && tile(`Least ${ranked.name}, ${name}`, ranked.format(ranked.of(point, model)),
    ranked.format === grouped ? ranked.unit : "", pointText(point, axes).join(", "));
  const checked = simulated.map((point) => ({ x: point.simulated.cycles, y: point.analytic.cycles, tip: pointText(point, axes).join("\n") }));
  return [
    heading("sweep", axes.map((axis) => axis.name).join(" × ") || "One point",
      Object.entries(report.fixed).map(([key, value]) => `${key} = ${value}`).join(" · ")),
    rankingNotes(report.ranking),
    Object.entries(report.reasons).map(([regime, reason]) => {
      const warned = all.filter((point) => point.regimes.includes(regime));
      return banner(`The prediction of ${plural(warned.length, "point")} is in doubt (${regime}). At point ${warned[0].index}: ${reason}`);
    }),
    tiles(tile("Points", grouped(all.length), "", `${grouped(points.length)} predicted, ${grouped(simulated.length)} simulated, ${grouped(failed.length)} failed.`),
      best("predicted", points[0], "analytic"), best("simulated", simulated[0], "simulated")),
    points.length > 0 && [frontCard(points, axes, measures, ranked),
      agreementCards([{ colour: "first", points: checked }], "simulated", "predicted"),
      card("All points", `The least predicted ${ranked.name} first. ${ranked.meaning}`, pointsTable(points, axes, ranked, 12))],
    failed.length > 0 && card("Failed", "The sweep went on without these.",
      table([">point", "values", "error"], failed, (point) => [point.index, pointText(point, axes).join(", "), point.error], 8)),
  ];
}
