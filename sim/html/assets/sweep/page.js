function rankingNotes({ changed, rivals, findings }) {
  return findings.length > 0 && (changed || rivals > 0 ? banner : note)(findings.join(" "));
}

function sweepVerdict(front, { constraints, best }) {
  const item = front.items[best];
  const within = constraints.length > 0 ? ` that meets ${constraints.join(" and ")}` : "";
  if (!item) return verdict(`There is no ${front.noun}${within || " with figures"}.`);
  const [model, name] = item.simulated ? ["simulated", "simulated"] : ["analytic", "predicted"];
  return verdict(`The best ${front.noun}${within} is `, html("strong", {}, itemText(item, front.axes).join(", ") || "the only one"),
    `, with a ${name} ${front.ranked.name} of `, html("strong", {}, front.ranked.format(front.ranked.of(item, model))), ".");
}

function sweepTitle({ fixed }, axes) {
  const subject = [fixed.program, fixed.config].filter(Boolean).map((path) => path.split("/").at(-1)).join(" on ");
  return [subject, axes.map((axis) => axis.name).join(" × ")].filter(Boolean).join(": ");
}

function render({ report, extras, definitions }) {
  const axes = axesOf(report, extras);
  const points = pointsOf(report, axes);
  const count = (holds) => grouped(points.filter(holds).length);
  const rerun = (point, title, name) => commandBox(title, pointCommand(report, extras, point, name));
  const figures = pointFigures(report, points, definitions.counters);
  const fronts = [];
  if (figures.length > 0) {
    fronts.push(new Front("point", points, axes, figures, (point) => [rerun(point, "Predict it", "analyze"), rerun(point, "Simulate it", "run")]));
    const designs = report.designs ? designsOf(report, points) : [];
    const together = axes.filter((axis) => report.together.includes(axis.name));
    if (designs.some((design) => design.analytic)) {
      fronts.unshift(new Front("design", designs, axes.filter((axis) => !together.includes(axis)), designFigures(report, designs, fronts[0].ranked),
        (design) => design.members.map((point) => rerun(point, `Predict ${clipped(together.map((axis) => valueText(point, axis)).join(", "), 24)}`, "analyze"))));
    }
    const leading = fronts[0].items[report.best];
    if (leading) fronts[0].choose(leading);
  }
  const failed = points.filter((point) => point.error);
  const checked = points.filter((point) => point.simulated && point.analytic)
    .map((point) => ({ x: point.simulated.cycles, y: point.analytic.cycles, tip: itemText(point, axes).join("\n") }));
  return [
    heading("sweep", sweepTitle(report, axes),
      `${plural(points.length, "point")}: ${count((point) => point.analytic)} predicted, ${count((point) => point.simulated)} simulated, ${grouped(failed.length)} failed${
        report.constraints.length > 0 ? `, ${count((point) => point.meets_constraints === false)} outside the constraints` : ""}`,
      Object.entries(report.fixed).filter(([key]) => key !== "config" && key !== "program").map(([key, value]) => `${key}=${value}`).join(" · "),
      fronts.length > 0 && sweepVerdict(fronts[0], report), origin(extras)),
    rankingNotes(report.ranking),
    Object.entries(report.reasons).map(([regime, reason]) => {
      const warned = points.filter((point) => point.regimes.includes(regime));
      return banner(`The prediction of ${plural(warned.length, "point")} is in doubt (${regime}). At point ${warned[0].index}: ${reason}`);
    }),
    fronts.map((front) => front.cards()), agreementCards([{ colour: "first", points: checked }], "simulated", "predicted"),
    failed.length > 0 && card("Failed", "The sweep went on without these.",
      table([numberColumn("point", (point) => point.index), plainColumn("values", (point) => code(itemText(point, axes).join(" "))),
        textColumn("error", (point) => point.error)], failed, { shown: 8 })),
  ];
}
