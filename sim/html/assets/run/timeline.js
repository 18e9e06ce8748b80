// Fills Lanes with a part of the run.

const MOST_NAMED_UNITS = 16;
const windowText = ({ from, to }) => `cycles ${grouped(from)} to ${grouped(to)}`;
const meanOf = (values, first, end) => (values.length > 0 ? sum(values.slice(first, end)) / (end - first) : 0);

// Stretches of the simulated stages, each with the columns from `first` to `end` that it stands for.
// None is much narrower than two pixels, and a stage's repeats are one stretch with all its columns.
// An open stage shows only its first run.
function stretchesOf(lanes, { stages, stage: open }) {
  return lanes.visible(stages.flatMap((stage) => {
    const { start, length, repeats, detail: { columns } } = stage;
    const whole = { stage, first: 0, end: columns, to: open ? start + length : stage.end };
    if (lanes.pixels(length) < (repeats > 1 ? 12 : 2)) return [{ ...whole, from: start }];
    const step = Math.ceil(2 / lanes.pixels(length / columns));
    const at = (column) => start + (length * column) / columns;
    return [...range(Math.ceil(columns / step)).map((i) => {
      const [first, end] = [i * step, Math.min((i + 1) * step, columns)];
      return { stage, first, end, from: at(first), to: end === columns ? start + length : at(end) };
    }), { ...whole, from: start + length }];
  }));
}

function stretchTitle(stretch) {
  const repeated = stretch.to > stretch.stage.start + stretch.stage.length;
  return `${timesRepeated(stretch.stage)}, ${windowText(stretch)}${repeated ? "\nthe mean of its one simulated run" : ""}`;
}

function addParts(lanes, view, name, parts, open) {
  const { run } = view;
  lanes.boxes(name, run.timeline ? "first" : "second", lanes.visible(parts.map((part) => ({
    from: part.start, to: view.stage ? part.start + part.length : part.end, name: timesRepeated(part), open: open && (() => open(part)),
    tip: () => `${timesRepeated(part)}\n${windowText({ from: part.start, to: part.end })}\n${share((part.end - part.start) / run.end)} of the run`,
  }))), 3);
}

// The prediction has its own clock, which is set by the simulator's where the view starts.
function predictedCells(lanes, view) {
  const shift = view.stages[0].start - view.stages[0].predictedStart;
  return lanes.visible(view.stages.map((stage) => ({
    stage, from: stage.predictedStart + shift, to: (view.stage ? stage.predictedStart + stage.predicted.cycles : stage.predictedEnd) + shift,
    name: timesRepeated(stage), open: !view.stage && (() => view.open({ stage })),
    tip: () => `${timesRepeated(stage)}\n${grouped(stage.predicted.cycles)} cycles predicted${stage.repeats > 1 ? " for each run" : ""}, limited by ${stage.bottleneck}`,
  })));
}

function addPredictedShares(lanes, view) {
  for (const [kind, name] of UNIT_KINDS) {
    lanes.stacks(name, 56, predictedCells(lanes, view).map((cell) => {
      const parts = view.run.shares([[cell.stage.predicted, 1]], kind) ?? [];
      return { ...cell, parts, tip: () => `${cell.name}, ${name}, predicted\n${sharesText(parts) || "no work"}` };
    }), () => "share by cause");
  }
}

// Parses each stage's series once.
function seriesReader(textsOf) {
  const parsed = new Map();
  return ({ stage, first, end }) => {
    if (!parsed.has(stage)) parsed.set(stage, textsOf(stage).map(numbersIn));
    return parsed.get(stage).map((values) => meanOf(values, first, end));
  };
}

function addUnitCounts(lanes, view, group, stretches) {
  const read = seriesReader((stage) => stage.detail.groups[group] ?? []);
  const cells = stretches.map((stretch) => {
    const parts = read(stretch).map((units, i) => [units, view.run.causes[i].name]).filter(([units]) => units > 0);
    return {
      ...stretch, parts, open: !view.stage && (() => view.open({ stage: stretch.stage })),
      tip: () => `${stretchTitle(stretch)}\n${parts.map(([units, name]) => `${name}: ${rounded(units)} ${group}s`).join("\n") || `no ${group} has work`}`,
    };
  });
  // Every unit waits in an exchange, which would dwarf the few that have work elsewhere.
  const most = largest(cells.filter((cell) => !cell.stage.isExchange).map((cell) => sum(cell.parts.map(([units]) => units))));
  if (!(most > 0)) return;
  lanes.stacks(`${group}s`, 64, cells.map((cell) => (cell.stage.isExchange ? { ...cell, parts: [[most, "communication"]] } : cell)), () => `0 to ${grouped(most)}`);
}

const spanTip = (unit, span) => [`${unit.name}, ${windowText(span)}`, `${span.cause.name}: ${plural(span.to - span.from, "cycle")}`,
  clipped(unit.stage.instructionText(span.instruction), 240)].filter(Boolean).join("\n");

// One unit's spans, where they are wide enough to see, and otherwise its stretches.
function unitCells(lanes, view, index, stretches, exact) {
  const unitIn = (stage) => stage.units.find((unit) => unit.index === index);
  const open = (unit) => !view.unit && (() => view.open({ stage: unit.stage, unit }));
  const only = exact && view.stage && unitIn(view.stage);
  const spans = only ? lanes.visible(only.spans) : [];
  if (spans.length > 0 && spans.length < 2 * lanes.width) {
    return spans.map((span) => ({ ...span, working: 0, open: open(only), tip: () => spanTip(only, span) }));
  }
  let unit = null;
  return stretches.flatMap((stretch) => {
    if (unit?.stage !== stretch.stage) unit = unitIn(stretch.stage);
    if (!unit) return [];
    const [{ name }, { working, cause }] = [unit, unit.over(stretch.first, stretch.end)];
    const tip = () => `${name}\n${stretchTitle(stretch)}\nworking about ${percent(100 * working, 0)}${working < 0.999 ? `, otherwise mostly ${cause.name}` : ""}`;
    return [{ from: stretch.from, to: stretch.to, working, cause, open: open(unit), tip }];
  });
}

function addUnitRow(lanes, name, height, gap, cells) {
  const top = lanes.lane(name, height, gap, cells);
  return cells.flatMap(({ from, to, working, cause }) => {
    // A thin row has room for one colour.
    const busy = height < 8 ? Math.round(working) * height : working * height;
    return [[from, to, top, height - busy, cause.name], [from, to, top + height - busy, busy, "working"]];
  });
}

function addUnitRows(lanes, view, group, stretches) {
  const { units } = view.run.timeline;
  const indices = sortedBy([...new Set(view.stages.flatMap((stage) => stage.detail.units.map((each) => each.unit)))], (index) => index)
    .filter((index) => units[index].group === group);
  const named = indices.length <= MOST_NAMED_UNITS;
  if (indices.length === 0 || !(named || view.stage)) return;
  const height = named ? 14 : Math.min(Math.max(Math.floor(280 / indices.length), 1), 7);
  if (!named) lanes.name(`each ${group}`, `${units[indices[0]].handle} to ${units[indices.at(-1)].handle}`, lanes.y, height * indices.length);
  lanes.paint(indices.flatMap((index) =>
    addUnitRow(lanes, named && units[index].name, height, named ? 2 : 0, unitCells(lanes, view, index, stretches, named))));
  lanes.y += 8;
}

// The unit's state, and the same sorted by the instruction that it is charged to.
function addOneUnit(lanes, view, stretches) {
  const { unit } = view;
  lanes.paint(addUnitRow(lanes, unit.name, 30, 8, unitCells(lanes, view, unit.index, stretches, true)));
  const cycles = new Map();
  for (const total of unit.totals) cycles.set(total.instruction, (cycles.get(total.instruction) ?? 0) + total.cycles);
  const charged = sortedBy([...cycles.keys()].filter((id) => id >= 0), (id) => -cycles.get(id)).slice(0, 12);
  for (const id of unit.spans.length > 0 ? sortedBy(charged, (each) => each) : []) {
    const cells = lanes.visible(unit.spans.filter((span) => span.instruction === id)).map((span) => ({ ...span, tip: () => spanTip(unit, span) }));
    const top = lanes.lane(`#${id} ${unit.stage.instructionText(id).split(" ")[0]}`, 14, 3, cells);
    lanes.paint([[lanes.from, lanes.to, top, 14, "page"]]);
    lanes.paint(cells.map(({ from, to, cause }) => [from, to, top, 14, cause.name]), {});
  }
  lanes.y += 6;
}

// With `outer`, a lane for each link to another chip or mesh, and otherwise for the traffic within.
function addTraffic(lanes, view, stretches, outer) {
  const links = new Set(view.run.extras.links.filter(isOuterLink).map((link) => link.name));
  const names = Object.keys(view.stages[0].detail.traffic).filter((name) => links.has(name) === outer);
  const roomy = names.length <= 12;
  for (const name of names.sort(byName)) {
    const read = seriesReader((stage) => [stage.detail.traffic[name]]);
    lanes.stacks(name, roomy ? 34 : 12, stretches.map((stretch) => {
      const [rate] = read(stretch);
      return { ...stretch, parts: [[rate, outer ? "communication" : "quiet"]], tip: () => `${stretchTitle(stretch)}\n${name}: ${rounded(rate)} B/cycle` };
    }), (most) => roomy && `0 to ${brief(Number(most.toPrecision(3)))} B/cycle`);
  }
}

// `view` has the run, its `stages` in view, the `layers`, `stage` or `unit` that is open, and open().
function timelineChart(width, view, window, actions) {
  const { run, stages } = view;
  const groups = [...new Set(run.timeline?.units.map((unit) => unit.group))];
  const longest = largest(run.timeline?.units.map((unit) => unit.name.length) ?? []);
  const lanes = new Lanes(width, window, Math.max(136, 6.7 * longest + 10));
  if (view.layers && view.layers.length < stages.length) addParts(lanes, view, "layers", view.layers, (layer) => view.open({ layer }));
  addParts(lanes, view, view.stage ? "stage" : "stages", stages, !view.stage && ((stage) => view.open({ stage })));
  if (run.report.divergence && !view.unit) lanes.boxes("as predicted", "second", predictedCells(lanes, view));
  lanes.y += 6;
  if (!run.timeline) {
    addPredictedShares(lanes, view);
    return lanes.finish(actions);
  }
  const stretches = stretchesOf(lanes, view);
  if (view.unit) addOneUnit(lanes, view, stretches);
  for (const group of view.unit || view.stage?.isExchange ? [] : groups) {
    addUnitCounts(lanes, view, group, stretches);
    addUnitRows(lanes, view, group, stretches);
  }
  addTraffic(lanes, view, stretches, true);
  addTraffic(lanes, view, stretches, false);
  return lanes.finish(actions);
}
