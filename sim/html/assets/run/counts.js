function accessesCard(report) {
  const [best, other] = modelsOf(report);
  const keyOf = (row) => JSON.stringify([row.level, row.tensor]);
  const predicted = new Map(report.divergence ? other.figures.accesses.map((row) => [keyOf(row), row]) : []);
  const bytes = (row, key) => {
    const expected = report.divergence ? predicted.get(keyOf(row))?.[key] ?? 0 : row[key];
    return [withTip(html("span", {}, row[key] ? byteSize(row[key]) : "–"), `${grouped(row[key])} B`),
      expected !== row[key] && note(`${byteSize(expected)} predicted`)];
  };
  return card("Accesses by level and tensor",
    `As ${best.name}, over all instances of a level and in the format that it holds. Reads go towards the arithmetic, `
    + "once for each multicast. Fills come from further out or from another unit, and updates from further in."
    + `${report.divergence ? " The prediction is shown where it differs." : ""}`,
    table(["level", "tensor", ">reads", ">fills", ">updates", ">energy"], best.figures.accesses, (row) => [
      row.level, row.tensor ?? note("no one tensor"), ...["read_bytes", "fill_bytes", "update_bytes"].map((key) => bytes(row, key)),
      energy(row.energy_pj)]),
    (best.figures.conservation_faults ?? []).map((fault) => html("p", { class: "bad" }, fault)));
}

function energyCard(report) {
  return halfCard("Energy", "Dynamic energy: the counts of accesses, flit crossings and operations, times the config's cost for each.",
    modelBars("energy", modelsOf(report), Object.keys(report.analytic.energy_by_part_pj),
      (model, name) => model.figures.energy_by_part_pj[name], energy));
}

function countersCard(report, counters) {
  const models = modelsOf(report);
  const used = counters.filter(({ name }) => models.some((model) => model.figures[name] !== 0));
  return card("Counts", "Over the whole run, by their names in the JSON report. Those that are zero are left out.",
    table(["count", ...models.map((model) => `>${model.name}`), "unit", "meaning"], used, (counter) =>
      [code(counter.name), ...models.map((model) => grouped(model.figures[counter.name])), counter.unit || "count", note(counter.meaning)]));
}
