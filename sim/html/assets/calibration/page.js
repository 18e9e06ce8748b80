const FINDINGS = {
  fitted: "fitted", at_bound: "fitted, at its bound", one_sided: "bounded on one side only",
  no_effect: "left alone: no row depends on it", too_uncertain: "left alone: the rows are too few or too scattered",
  worse_held_out: "left alone: the fit is worse on the held-out rows",
};

const errorColumn = (name, key) => numberColumn(name, key, (value) => signedPercent(value));

function constantsCard(constants) {
  const finding = (each) => (each.confounded_with ? `left alone: the rows cannot tell it from ${each.confounded_with}`
    : FINDINGS[each.finding] ?? each.finding);
  return constants.length > 0 && card("Constants", "Config keys before and after the fit. The uncertainty is in the key's unit.",
    table([textColumn("key", (each) => each.key, (each) => code(each.key)), numberColumn("before", (each) => each.before, exact),
      numberColumn("after", (each) => each.after, exact), numberColumn("uncertainty", (each) => each.uncertainty, rounded),
      textColumn("unit", (each) => each.unit), textColumn("finding", finding, (each) => note(finding(each)))], constants));
}

function errorsCard(sets, fitted) {
  const models = fitted ? [["before", "before"], ["after", "after"]] : [["after", "as configured"]];
  const rows = sets.flatMap(([set, errors]) => [...models, ["flat_table", "a flat table of costs"]]
    .filter(([key]) => errors[key]).map(([key, name]) => ({ set, name, rows: errors.rows, ...errors[key] })));
  return card("Errors", "In percent of the reference cycles. Bias keeps the sign, and the others are of the size. The fit never sees the rows held out.",
    table([textColumn("rows", (row) => row.set), textColumn("model", (row) => row.name), numberColumn("count", (row) => row.rows),
      ["mean", "median", "worst"].map((name) => numberColumn(name, (row) => row[`${name}_pct`], (value) => percent(value))),
      errorColumn("bias", (row) => row.bias_pct)], rows));
}

function gapsCard(gaps) {
  return gaps.length > 0 && card("Gaps", "Why the rows that are furthest off stay so. The constants do not close these.",
    table([textColumn("regime", (gap) => gap.regime), textColumn("warned", (gap) => (gap.warned ? "yes" : "no")),
      numberColumn("rows", (gap) => gap.rows), errorColumn("worst", (gap) => gap.worst_pct),
      textColumn("worst row", (gap) => gap.worst_row), plainColumn("reason", (gap) => note(gap.reason))], gaps));
}

// Only the rows that the fit did not see can say whether it helped.
function fitInWords({ constants, fitted_on: seen, held_out: unseen, rejected_fit_pct: rejected }) {
  const { rows, before, after } = unseen ?? seen;
  const off = (value) => percent(value, Math.max(before.mean_pct, after.mean_pct) < 1 ? 2 : 1);
  const onRows = unseen ? `On the ${plural(rows, "row")} that it did not see` : `On the ${plural(rows, "row")} that it was fitted on`;
  if (constants.length === 0) return ["Nothing was fitted.", `As configured, the model is ${off(after.mean_pct)} off on average.`];
  if (rejected !== null) {
    return ["The fit did not help, so the old constants are kept.", `${onRows} it is ${off(rejected)} off on average, and they are ${off(before.mean_pct)}.`];
  }
  if (!constants.some((each) => each.determined)) {
    return ["The fit changed nothing.", `The rows determine none of the constants, and the model stays ${off(after.mean_pct)} off on average.`];
  }
  const change = `${onRows}, the mean error went from ${off(before.mean_pct)} to ${off(after.mean_pct)}, `
    + `and the worst from ${off(before.worst_pct)} to ${off(after.worst_pct)}.`;
  if (!unseen) return ["Whether the fit helped is not known, as no row was held out.", change];
  // A tenth of the error, and a tenth of a percent: a smaller change is within the luck of the draw.
  const [gain, least] = [before.mean_pct - after.mean_pct, Math.max(before.mean_pct / 10, 0.1)];
  return [gain >= least ? "The fit helped." : gain <= -least ? "The fit made the model worse." : "The fit made little difference.", change];
}

function render({ report, extras }) {
  const [finding, evidence] = fitInWords(report);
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
    heading("calibration", `${machineTitle(report.machine, extras)} against the ${report.against}`,
      `${plural(report.rows.length, "row")} · ${frequency(report.clock_hz)} · seed ${report.seed}`,
      verdict(html("strong", {}, finding), " ", evidence), origin(extras)),
    tiles(errorTile("Mean error", "mean_pct", percent, "The mean size of the error, in percent of the reference cycles."),
      errorTile("Worst error", "worst_pct", percent, "The largest size of any row's error."),
      errorTile("Bias", "bias_pct", signedPercent, "The mean error with its sign: positive where the model is longer."),
      fitted && tile("Constants fitted", grouped(report.constants.filter((each) => each.determined).length),
        `of ${report.constants.length}`, "Those that the rows determine. The rest are left alone.")),
    agreementCards(series, "reference", "modelled"), constantsCard(report.constants), errorsCard(sets, fitted),
    gapsCard(report.gaps),
    card("Rows", "The largest error first.",
      table([textColumn("row", (row) => row.name), textColumn("held out", (row) => (row.held_out ? "yes" : "no")),
        textColumn("model", (row) => row.model), numberColumn("reference (cycles)", (row) => row.measured_cycles),
        numberColumn("modelled (cycles)", (row) => row.after_cycles), errorColumn("error before", (row) => errorOf(row, "before_cycles")),
        errorColumn("error after", (row) => errorOf(row, "after_cycles"))],
      sortedBy(report.rows, (row) => -Math.abs(errorOf(row, "after_cycles"))), { shown: 12 })),
  ];
}
