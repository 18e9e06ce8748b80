function runTiles(report) {
  const { simulated, analytic, divergence } = report;
  const best = simulated ?? analytic;
  const share = (value) => (100 * value).toFixed(1);
  const named = (name) => (simulated ? name : `${name}, predicted`);
  return tiles(
    simulated && tile("Simulated cycles", grouped(simulated.cycles), "", `${duration(simulated.time_ns)}, cycle by cycle.`),
    tile("Predicted cycles", grouped(analytic.cycles), "",
      `${duration(analytic.time_ns)} by the cost model${divergence ? `, ${signedPercent(divergence.percent, 2)} from the simulation` : ""}.`),
    tile("Floor, in cycles", grouped(Math.floor((analytic.ideal_ns * report.clock_hz) / 1e9)), "", "A roofline at the active units' rates."),
    tile(named("Arrays"), share(best.utilisation.array), "%", "Multiply-adds, against every cluster at its datasheet rate."),
    tile(named("gmem"), share(best.utilisation.gmem), "%", "Bytes read and written, against its peak bandwidth."),
    tile(named("Energy"), ...energy(best.energy_pj).split(" "), "Dynamic: counts times the config's costs."),
    tile(named("Power"), ...power(best.power_w).split(" "), `The mean, with ${power(report.leakage_w)} of leakage.`),
    tile("Area", ...area(report.area_mm2).split(" "), "An estimate, at the config's process node."));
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

function render({ report, extras, definitions: { causes, counters } }) {
  const { clusters, vector_cores: cores, stages } = report.analytic;
  const facts = [frequency(report.clock_hz), `${clusters.active} of ${plural(clusters.physical, "cluster")}`,
    `${cores.active} of ${plural(cores.physical, "vector core")}`, plural(stages.length, "stage"),
    report.check?.mismatches === 0 && `all ${plural(report.check.values, "value")} within tolerance`];
  return [
    heading(extras.timeline ? "run" : "prediction", `${report.program} on ${report.machine}`, facts.filter(Boolean).join(" · "), report.notes),
    runWarnings(report, extras), runTiles(report), servingTiles(report, extras), operatorCards(report, extras),
    timelineCard(report, extras.timeline, causes), stagesCard(report, causes),
    rooflineCard(report, extras), networkCard(extras), causesCard(report, causes), divergenceCard(report),
    resourcesCard(report), energyCard(report), accessesCard(report), countersCard(report, counters),
  ];
}
