function accessesCard({ report, models: [best, other] }) {
  const placeOf = (row) => JSON.stringify([row.level, row.tensor]);
  const predicted = new Map(report.divergence ? other.figures.accesses.map((row) => [placeOf(row), row]) : []);
  const bytes = (name, key) => numberColumn(name, (row) => row[key], (value, row) => {
    const expected = report.divergence ? predicted.get(placeOf(row))?.[key] ?? 0 : value;
    return [value ? byteSize(value) : "–", byteSize(expected) !== byteSize(value) && note(`${byteSize(expected)} predicted`)];
  });
  return card("Accesses by level and tensor",
    `As ${best.name}, over all instances of a level and in the format that it holds. Reads go towards the arithmetic, `
    + "once for each multicast. Fills come from further out or from another unit, and updates from further in."
    + `${report.divergence ? " The prediction is shown where it differs." : ""}`,
    table([textColumn("level", (row) => row.level), textColumn("tensor", (row) => row.tensor, (row) => row.tensor ?? note("no one tensor")),
      bytes("reads", "read_bytes"), bytes("fills", "fill_bytes"), bytes("updates", "update_bytes"),
      numberColumn("energy", (row) => row.energy_pj, energy)], best.figures.accesses, { shown: 10, order: { name: "energy", direction: -1 } }),
    (best.figures.conservation_faults ?? []).map((fault) => html("p", { class: "bad" }, fault)));
}

function energyCard({ report, models }) {
  return halfCard("Energy", "Dynamic energy: the counts of accesses, flit crossings and operations, times the config's cost for each.",
    modelsTable("part", models, Object.keys(report.analytic.energy_by_part_pj), (model, name) => model.figures.energy_by_part_pj[name], energy));
}

function countersCard({ models }, counters) {
  const used = counters.filter(({ name }) => models.some((model) => model.figures[name] > 0));
  return card("Counts", "Over the whole run, by their names in the JSON report. Those that are zero are left out.",
    table([textColumn("count", ({ name }) => name, ({ name }) => html("span", { class: "nowrap" }, code(name))),
      models.map((model) => numberColumn(model.name, ({ name }) => model.figures[name])),
      textColumn("unit", ({ unit }) => unit || "count"), plainColumn("meaning", ({ meaning }) => note(meaning))], used, { shown: 10 }));
}
