const FINDINGS = {
  fitted: "fitted", at_bound: "fitted, at its bound", one_sided: "bounded on one side only",
  no_effect: "left alone: no row depends on it", too_uncertain: "left alone: the rows are too few or too scattered",
  worse_held_out: "left alone: the fit is worse on the held-out rows",
};

function constantsCard(constants) {
  const finding = (each) => (each.confounded_with ? `left alone: the rows cannot tell it from ${each.confounded_with}`
    : FINDINGS[each.finding] ?? each.finding);
  return constants.length > 0 && card("Constants", "Config keys before and after the fit. The uncertainty is in the key's unit.",
    table(["key", ">before", ">after", ">uncertainty", "unit", "finding"], constants, (each) =>
      [code(each.key), exact(each.before), exact(each.after), rounded(each.uncertainty), each.unit, note(finding(each))]));
}

function errorsCard(sets, fitted) {
  const models = fitted ? [["before", "before"], ["after", "after"]] : [["after", "as configured"]];
  const rows = sets.flatMap(([set, errors]) => [...models, ["flat_table", "a flat table of costs"]]
    .filter(([key]) => errors[key]).map(([key, name]) => ({ set, name, rows: errors.rows, ...errors[key] })));
  return card("Errors", "In percent of the reference cycles. Bias keeps the sign, and the others are of the size. The fit never sees the rows held out.",
    table(["rows", "model", ">count", ">mean", ">median", ">worst", ">bias"], rows, (row) => [row.set, row.name, grouped(row.rows),
      percent(row.mean_pct), percent(row.median_pct), percent(row.worst_pct), signedPercent(row.bias_pct)]));
}

function gapsCard(gaps) {
  return gaps.length > 0 && card("Gaps", "Why the rows that are furthest off stay so. The constants do not close these.",
    table(["regime", "warned", ">rows", ">worst", "worst row", "reason"], gaps, (gap) =>
      [gap.regime, gap.warned ? "yes" : "no", grouped(gap.rows), signedPercent(gap.worst_pct), gap.worst_row, note(gap.reason)]));
}

function render({ report }) {
  const fitted = report.constants.length > 0;
  const sets = [[fitted ? "fitted on" : "all", report.fitted_on], ["held out", report.held_out]].filter(([, errors]) => errors);
  const referenceOf = (row, key) => (key === "before_cycles" ? row.measured_before_cycles : row.measured_cycles);
  const errorOf = (row, key) => percentOff(row[key], referenceOf(row, key));
  const pointsOf = (rows, key) => rows.map((row) => ({
    x: referenceOf(row, key), y: row[key],
    tip: `${row.name}\n${grouped(row[key])} cycles for ${grouped(referenceOf(row, key))} (${signedPercent(errorOf(row, key))})`,
  }));
  const series = [
    { name: "before the fit", colour: "quiet", points: pointsOf(fitted ? report.rows : [], "before_cycles") },
    { name: "fitted on", colour: "first", points: pointsOf(report.rows.filter((row) => !row.held_out), "after_cycles") },
    { name: "held out", colour: "second", points: pointsOf(report.rows.filter((row) => row.held_out), "after_cycles") }];
  const [set, errors] = sets.at(-1);
  const errorTile = (name, key, format, meaning) => tile(`${name} (${set})`, format(errors.after[key]),
    fitted ? `from ${format(errors.before[key])}` : "", meaning);
  return [
    heading("calibration", `${report.machine} against the ${report.against}`,
      `${plural(report.rows.length, "row")} · ${frequency(report.clock_hz)} · seed ${report.seed}`),
    report.rejected_fit_pct !== null && banner(`The old constants are kept: on the held-out rows the fit is ${percent(report.rejected_fit_pct)} off.`),
    tiles(errorTile("Mean error", "mean_pct", percent, "The mean size of the error, in percent of the reference cycles."),
      errorTile("Worst error", "worst_pct", percent, "The largest size of any row's error."),
      errorTile("Bias", "bias_pct", signedPercent, "The mean error with its sign: positive where the model is slower."),
      fitted && tile("Constants fitted", grouped(report.constants.filter((each) => each.determined).length),
        `of ${report.constants.length}`, "Those that the rows determine. The rest are left alone.")),
    agreementCards(series, "reference", "modelled"), constantsCard(report.constants), errorsCard(sets, fitted),
    gapsCard(report.gaps),
    card("Rows", "The largest error first.",
      table(["row", "held out", "model", ">reference (cycles)", ">modelled (cycles)", ">error before", ">error after"],
        sortedBy(report.rows, (row) => -Math.abs(errorOf(row, "after_cycles"))), (row) => [row.name, row.held_out ? "yes" : "no", row.model,
          grouped(row.measured_cycles), grouped(row.after_cycles), signedPercent(errorOf(row, "before_cycles")),
          signedPercent(errorOf(row, "after_cycles"))], 12)),
  ];
}
