function causesCard(run) {
  const columns = UNIT_KINDS.flatMap(([kind, name]) => run.models.map((model) => {
    const shares = run.shares(run.runsOf(model.figures).filter(([figures]) => !isExchange(figures)), kind);
    return shares && numberColumn(`${name}, ${model.name}`, (cause) => shares[run.shownCauses.indexOf(cause)][0], share);
  }));
  const outside = run.stages.some((stage) => stage.isExchange) ? ", outside exchanges" : "";
  return columns.some(Boolean) && halfCard("Causes", `Each cycle of each unit has one cause. Shares are of the cycles of one kind's units with work${outside}.`,
    table([textColumn("cause", (cause) => cause.name, (cause) => focusableTip(causeName(cause), cause.meaning)), columns],
      run.shownCauses.filter(({ name }) => name !== "communication")));
}

function divergenceCard(run, explorer) {
  const { divergence } = run.report;
  if (!divergence) return null;
  const terms = divergence.terms.filter((term) => Math.abs(term.divergence_cycles) >= 1);
  const unequal = divergence.counts.filter((count) => count.must_be_equal).map((count) => count.name);
  const described = (term) => {
    const stage = run.stages[term.stage - 1];
    return [linkButton(stage.name, () => explorer.open({ stage })), html("p", {}, swatch(term.cause), term.explanation.replace(/^.*: /, "")),
      term.text && note(code(clipped(term.text, 110)))];
  };
  return halfCard("Where the models differ",
    "Divergence is predicted less simulated cycles. A term is for the average unit that it concerns, over all repeats, and terms can cancel.",
    terms.length === 0 ? html("p", {}, "No term differs by a whole cycle.")
      : table([numberColumn("divergence", (term) => term.divergence_cycles, signed), plainColumn("term", described)], terms, { shown: 3 }),
    unequal.length > 0 ? html("p", { class: "bad" }, `These counts should be equal, and are not: ${unequal.join(", ")}.`)
      : html("p", { class: "good" }, "The two models agree on every count that must be equal."));
}

// A figure for each of `names` by each model, the largest first.
function modelsTable(noun, models, names, valueOf, format) {
  const rows = sortedBy(names.filter((name) => models.some((model) => valueOf(model, name) > 0)), (name) => -(valueOf(models[0], name) ?? 0));
  if (rows.length === 0) return html("p", {}, "None.");
  const most = largest(rows.flatMap((name) => models.map((model) => valueOf(model, name) ?? 0)));
  return table([textColumn(noun, (name) => name), models.map((model) => numberColumn(model.name, (name) => valueOf(model, name), format)),
    plainColumn("", (name) => html("div", { class: models.length > 1 ? "bars" : "" },
      models.map((model) => bar([[valueOf(model, name) / most, model.colour]]))), "width: 20%")], rows, { shown: 10 });
}

// Maps each resource to its share of the run's cycles. What it does after a stage's end takes none of them.
function busyShares(run, figures) {
  const shares = new Map();
  for (const [stage, repeats] of run.runsOf(figures)) {
    for (const [resource, cycles] of Object.entries(stage.busy_cycles)) {
      const name = `${resource} busy`;
      shares.set(name, (shares.get(name) ?? 0) + (Math.min(cycles, stage.cycles) * repeats) / (figures.cycles || 1));
    }
  }
  return shares;
}

function resourcesCard(run) {
  const models = run.models.map((model) => ({ ...model, shares: busyShares(run, model.figures) }));
  const names = [...new Set(models.flatMap((model) => [...model.shares.keys()]))];
  return halfCard("Shared resources", "How much of the run each was occupied, whatever it delivered in that time."
    + `${run.extras.chips ? " In an exchange, each is that of the chip where it is busiest." : ""}`,
    modelsTable("resource", models, names, (model, name) => model.shares.get(name), share));
}
