// Linked meshes work while their links do, so they have no share of the time to show.
function interlinkTile(run, name) {
  const links = [...busyShares(run, run.best.figures)].filter(([resource]) => resource.startsWith("interlink"));
  const [busiest] = sortedBy(links, ([, part]) => -part);
  return busiest && tile(name, share(busiest[1]), "", `Of the time, ${busiest[0].replace(" busy", "")} is busy. No link between meshes is busier.`);
}

function runTiles(run) {
  const { report, best: { figures }, timeline } = run;
  const { simulated, analytic, divergence } = report;
  const { array, useful_array: useful, gmem } = figures.utilisation;
  const perMac = figures.energy_per_useful_mac_pj;
  const exchanging = exchangeShare(run.runsOf(figures));
  // After a fault, the figures that are left are not those of the timeline.
  const named = (name) => (timeline && !simulated ? `${name}, predicted` : name);
  return [
    simulated && tile("Simulated cycles", grouped(simulated.cycles), "", `${duration(simulated.time_ns)}${divergence ? "" : ", until it was stopped"}.`),
    tile("Predicted cycles", grouped(analytic.cycles), "", `${duration(analytic.time_ns)}.${divergence ? ` Divergence ${signedPercent(divergence.percent)}.` : ""} `
      + `No run can beat ${duration(analytic.ideal_ns)}.`),
    exchanging > 0 && tile(named("Communication"), share(exchanging), "", "Of the time, in exchanges between chips."),
    interlinkTile(run, named("Communication")),
    figures.macs > 0 && tile(named("Useful work of arrays"), share(useful), "", `Of their peak${share(array) === share(useful) ? "" : `; ${share(array)} with padding`}.`),
    tile(named("gmem traffic"), share(gmem), "", "Of its peak bandwidth."),
    tile(named("Dynamic energy"), ...energy(figures.energy_pj).split(" "), perMac ? `${energy(perMac)} a useful multiply-add.` : ""),
    tile(named("Power"), ...power(figures.power_w).split(" "), `The mean, with ${power(report.leakage_w)} of leakage. About ${area(report.area_mm2)}.`)];
}

function runWarnings({ check, analytic, memory, unpriced_bytes: unpriced, assumed_limits: limits }, { timeline }) {
  return [timeline?.interruption && banner(`Cut short: ${timeline.interruption}`),
    memory?.fits === false && banner(`It does not fit in gmem, and would take at least ${plural(memory.chips, "chip")}.`),
    unpriced > 0 && banner(`${byteSize(unpriced)} that the host moves between stages are left out of the time.`),
    ...(analytic.warnings ?? []).map(({ regime, reason }) => banner(`The prediction is in doubt (${regime}): ${reason}`)),
    ...limits.map(({ keys, saving }) => banner(
      `An assumed value limits this run: twice as good a value of ${keys.join(", ")} would save ${Math.round(100 * saving)}% of the time.`)),
    check?.mismatches > 0 && banner(`${grouped(check.mismatches)} of ${grouped(check.values)} values are outside their tolerance.`)];
}

function runNotes({ gathered_notes: notes }) {
  const lines = notes.map(({ text, count }) => note(count > 1 ? `${text} (${grouped(count)} times)` : text));
  return lines.length > 1 ? folded(`${lines.length} notes from the compiler`, lines) : lines;
}

function chipsNote({ report: { split }, extras: { chips } }) {
  if (!chips) return null;
  const ways = ["tensor", "expert", "pipeline", "data"].filter((way) => split?.[way] > 1).map((way) => `${way} ${split[way]}`);
  return [chips.text, ways.length > 0 && `split: ${ways.join(", ")}`, split?.micro_batches > 1 && `${split.micro_batches} micro-batches`,
    chips.simulated < chips.count && `${grouped(chips.simulated)} simulated, and the others do the same`,
    "units, counts, energy and power are one chip's"].filter(Boolean).join(" · ");
}

function render({ report, extras, definitions: { causes, counters } }) {
  const run = new Run(report, extras, causes);
  const explorer = run.end > 0 && new Explorer(run);
  const { clusters, vector_cores: cores, stages } = report.analytic;
  const facts = [extras.meshes > 1 && `${extras.meshes} linked meshes`, frequency(report.clock_hz), `${clusters.active} of ${plural(clusters.physical, "cluster")}`,
    `${cores.active} of ${plural(cores.physical, "vector core")}`, plural(stages.length, "stage"),
    report.check?.mismatches === 0 && `all ${plural(report.check.values, "value")} within tolerance`];
  const [above, below] = [[adviceCard(run), operatorCards(run)].flat().filter(Boolean), []];
  (above.length % 2 === 1 ? above : below).push(causesCard(run));
  return [
    heading(extras.timeline ? "run" : "prediction", `${report.program} on ${machineTitle(report.machine, extras)}`,
      facts.filter(Boolean).join(" · "), chipsNote(run), runNotes(report), !extras.timeline?.interruption && runVerdict(run), origin(extras)),
    runWarnings(report, extras), tiles(servingTiles(run), runTiles(run)),
    inPairs(above), timelineCard(run, explorer),
    inPairs(below, rooflineCard(run, explorer), divergenceCard(run, explorer), resourcesCard(run), energyCard(run)),
    networkCard(extras), accessesCard(run), countersCard(run, counters),
  ];
}
