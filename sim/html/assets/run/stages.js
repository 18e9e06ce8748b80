// In order, with the shortest gathered in one last row if there are too many.
function stageRows(stages) {
  const rows = stageGroups(stages);
  if (rows.length <= MOST_STAGE_ROWS) return rows;
  const rest = new Set(sortedBy(rows, (row) => -totalOver({ stages }, row.indices, (s) => s.cycles)).slice(MOST_STAGE_ROWS - 1));
  return [...rows.filter((row) => !rest.has(row)),
    { name: `${rest.size} shorter ones`, indices: [...rest].flatMap((row) => row.indices) }];
}

function stagesCard(report, causes) {
  const stages = report.analytic.stages;
  if (stages.length === 0) return null;
  const rows = stageRows(stages).map(({ name, indices }) => {
    const limit = stages[sortedBy(indices, (i) => -stages[i].cycles * stages[i].repeats)[0]].bottleneck;
    const cyclesIn = (figures) => totalOver(figures, indices, (stage) => stage.cycles);
    const bars = modelsOf(report).map((model) => {
      const off = report.divergence && signedPercent(percentOff(cyclesIn(report.analytic), cyclesIn(report.simulated)));
      const remark = model.name === "predicted" ? `${off ? ` (${off})` : ""}, limited by ${limit}` : "";
      const parts = withoutIdle(causes).map((cause) => {
        const value = totalOver(model.figures, indices, (stage) => stage.cycles * causeShare(stage.by_cause, cause.name));
        return { value, colour: cause.name, tip: `${model.name} ${cause.name}: ${grouped(value)} cycles\n${cause.meaning}` };
      });
      return { caption: `${grouped(cyclesIn(model.figures))} ${model.name}${remark}`, parts };
    });
    return { name, bars };
  });
  return card("Cycles by stage and cause",
    "A bar is a stage's length in cycles, with its repeats, divided as the cycles of the units with work were.",
    causeLegend(withoutIdle(causes)), barChart("stages", WIDE, rows, { nameWidth: 220, captionWidth: 350 }));
}

function causesCard(report, causes) {
  const models = modelsOf(report);
  return halfCard("Causes", "Each cycle of each unit has one cause. Shares are of the cycles of the units with work.",
    table(["cause", ...models.map((model) => `>${model.name}`), "meaning"], withoutIdle(causes), (cause) => [
      html("span", { style: "white-space: nowrap" }, swatch(cause.name), cause.name),
      ...models.map((model) => percent(100 * causeShare(model.figures.by_cause, cause.name))),
      note(cause.meaning)]));
}

function divergenceCard({ divergence }) {
  if (!divergence) return null;
  const terms = divergence.terms.filter((term) => Math.abs(term.cycles) >= 1);
  const unequal = divergence.counts.filter((count) => count.must_be_equal).map((count) => count.name);
  return halfCard("Where the models differ",
    "Simulated less predicted cycles, for the average unit that a term concerns, over all repeats. Terms can cancel.",
    terms.length === 0 ? html("p", {}, "No term differs by a whole cycle.")
      : table([">cycles", "term"], terms, (term) => [`${term.cycles < 0 ? "−" : "+"}${grouped(Math.abs(term.cycles))}`,
        [swatch(term.cause), term.explanation, term.text && note(code(clipped(term.text, 140)))]], 4),
    unequal.length > 0 ? html("p", { class: "bad" }, `These counts should be equal, and are not: ${unequal.join(", ")}.`)
      : html("p", { class: "good" }, "Every count that must be equal in the two models is."));
}

// Maps each resource's name to its share of the run's cycles.
function busyShares(figures) {
  const shares = new Map();
  for (const stage of figures.stages) {
    for (const [name, cycles] of Object.entries(stage.busy_cycles)) {
      shares.set(name, (shares.get(name) ?? 0) + (100 * cycles * stage.repeats) / (figures.cycles || 1));
    }
  }
  return shares;
}

// One bar a model, for each of `names`.
function modelBars(chartName, models, names, valueOf, format) {
  const rows = names.map((name) => ({
    name, bars: models.map((model) => {
      const value = valueOf(model, name) ?? 0;
      return { caption: format(value), parts: [{ value, colour: model.colour, tip: `${name}, ${model.name}: ${format(value)}` }] };
    }),
  })).filter((row) => row.bars.some((bar) => bar.parts[0].value > 0));
  if (rows.length === 0) return html("p", {}, "None.");
  return [legend(models.map((model) => [model.name, model.colour])),
    barChart(chartName, NARROW, rows, { nameWidth: 130, captionWidth: 64, thickness: 11 })];
}

function resourcesCard(report) {
  const models = modelsOf(report).map((model) => ({ ...model, shares: busyShares(model.figures) }));
  const names = [...new Set(models.flatMap((model) => [...model.shares.keys()]))];
  return halfCard("Shared resources", "How long each was occupied, in percent of the run's cycles.",
    modelBars("resources", models, names, (model, name) => model.shares.get(name), percent));
}
