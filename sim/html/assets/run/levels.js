// The tables below the timeline, one for each level that can be opened.

// Of layers or of stages. Many are listed with the longest first.
function partsTable(view, noun, parts, open) {
  const { run } = view;
  const FEW = 16;
  const model = run.timeline ? "simulated" : "predicted";
  const cycles = (part) => part.end - part.start;
  const predicted = (part) => part.stages.at(-1).predictedEnd - part.stages[0].predictedStart;
  const longest = largest(parts.map(cycles)) || 1;
  const kinds = UNIT_KINDS.filter(([kind]) => run.sharesOver(view.stages, model, kind));
  return table([
    { ...textColumn(noun, (part) => String(part.stages[0].index), (part) => linkButton(timesRepeated(part), () => open(part))), style: "min-width: 13em" },
    numberColumn(`${model} cycles`, cycles), numberColumn("share", (part) => cycles(part) / run.end, share),
    plainColumn("", (part) => bar([[cycles(part) / longest, run.best.colour]]), "width: 12%"),
    run.report.divergence && numberColumn("divergence", (part) => percentOff(predicted(part), cycles(part)), (value) => signedPercent(value)),
    textColumn("limited by", (part) => part.bottleneck),
    kinds.map(([kind, name]) => plainColumn(name, (part) =>
      causeBar(run.sharesOver(part.stages, model, kind), `${part.name}, ${name} with work, ${model}`), "width: 15%")),
  ], parts, { shown: parts.length > FEW ? 12 : FEW, order: parts.length > FEW ? { name: `${model} cycles`, direction: -1 } : {} });
}

const instructionCell = (id, text) => text && code(id < 0 ? text : `#${id} ${text}`);

function unitsTable(view) {
  const { stage, run } = view;
  const { units } = stage;
  if (units.length === 0 || stage.isExchange) return null;
  const waiting = (unit) => sum(unit.waits.map((wait) => wait.cycles)) / unit.cycles;
  const missing = stage.detail.with_work - units.length;
  return [html("h3", {}, "Units"),
    missing > 0 && note(`The page has room for the ${grouped(units.length)} that waited most, of ${grouped(stage.detail.with_work)} with work.`),
    table([textColumn("unit", (unit) => unit.name, (unit) => html("span", { class: "nowrap" }, linkButton(unit.name, () => view.open({ stage, unit })))),
      numberColumn("working", (unit) => unit.shareOf("working"), share), numberColumn("waiting", waiting, share),
      numberColumn("done early", (unit) => unit.shareOf("barrier"), share),
      plainColumn("by cause", (unit) => causeBar(run.shownCauses.map(({ name }) => [unit.shareOf(name), name]), unit.name), "width: 18%"),
      plainColumn("waits most for", ({ waits: [wait] }) => wait && [causeName(wait.cause), " ",
        instructionCell(wait.instruction, clipped(stage.instructionText(wait.instruction), 48))]),
    ], units, { shown: 6, order: { name: "waiting", direction: -1 } })];
}

function instructionsTable({ stage, run }) {
  const { charged, most } = run.extras.instructions[stage.index];
  if (most.length === 0) return null;
  const meaning = stage.isExchange ? "The cycles that the chip spent on each" : "The cycles that units worked on each or waited for it, summed over units";
  const models = ["simulated", "predicted"].filter((model) => most[0][model]);
  const longest = largest(most.map((row) => sum(row[models[0]])));
  const causesOf = (row) => {
    const cycles = row[models[0]];
    const lines = run.causes.map(({ name }, i) => cycles[i] > 0 && `${name}: ${grouped(cycles[i])} cycles`).filter(Boolean);
    return focusableTip(bar(run.causes.map(({ name }, i) => [cycles[i] / longest, name])), [`#${row.id}, ${models[0]}`, ...lines].join("\n"));
  };
  return [html("h3", {}, "Instructions"),
    note(`${meaning}, in one run of the stage.${
      charged > most.length ? ` These ${most.length} have most, of ${grouped(charged)}.` : ""}`),
    table([textColumn("instruction", (row) => String(row.id), (row) => instructionCell(row.id, row.text)),
      numberColumn("times", (row) => row.executions), models.map((model) => numberColumn(model, (row) => sum(row[model]))),
      !stage.isExchange && plainColumn("by cause", causesOf, "width: 18%")], most, { shown: 5 })];
}

function waitsTable({ unit, stage }, zoom) {
  const around = ({ from, to }) => zoom(from - 2 * (to - from), to + 2 * (to - from));
  return [html("h3", {}, "Waits and work"),
    unit.spans.length === 0 && note("The page has no room for each of this unit's spans. These totals are exact, and the command below traces every span."),
    table([textColumn("cause", (total) => total.cause.name, (total) => causeName(total.cause)),
      textColumn("instruction", (total) => (total.instruction < 0 ? "" : String(total.instruction)),
        (total) => instructionCell(total.instruction, stage.instructionText(total.instruction))),
      numberColumn("cycles", (total) => total.cycles), numberColumn("of the stage", (total) => total.cycles / unit.cycles, share),
      numberColumn("times", (total) => total.times), numberColumn("longest", (total) => total.to - total.from),
      numberColumn("at cycle", (total) => total.from, (from, total) => linkButton(grouped(from), () => around(total))),
    ], unit.totals, { shown: 12, order: { name: "cycles", direction: -1 } })];
}

function stageFacts({ stage, run }) {
  const figures = stage.simulated ?? stage.predicted;
  const units = UNIT_KINDS.filter(([kind]) => figures[kind].active > 0).map(([kind, name]) => `${figures[kind].active} of ${figures[kind].physical} ${name}`);
  const repeats = stage.repeats > 1
    ? ` It runs ${grouped(stage.repeats)} times; this is the first${run.timeline ? ", which is the one that is simulated" : ""}.` : "";
  return note([`Stage ${stage.index + 1}`, plural(stage.length, "cycle"),
    run.report.divergence && `divergence ${signedPercent(percentOff(stage.predicted.cycles, stage.length))}`,
    `${share((stage.end - stage.start) / run.end)} of the run${stage.repeats > 1 ? " with its repeats" : ""}`,
    ...units, stage.isExchange && "an exchange between chips, for which all units wait", `limited by ${stage.bottleneck}.`].filter(Boolean).join(" · ") + repeats);
}
