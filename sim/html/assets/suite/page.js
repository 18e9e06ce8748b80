function render({ report, extras }) {
  const failed = report.programs.filter((row) => row.error);
  const ran = sortedBy(report.programs.filter((row) => !row.error), (row) => -Math.abs(row.percent));
  const points = ran.map((row) => ({
    x: row.simulated, y: row.predicted,
    tip: `${row.program}\n${grouped(row.simulated)} cycles simulated\n${grouped(row.predicted)} predicted (${signedPercent(row.percent, 2)})`,
  }));
  const program = textColumn("program", (row) => row.program, (row) => code(row.program));
  return [
    heading("suite", `${plural(report.programs.length, "program")} on ${machineTitle(report.machine, extras)}`,
      "The prediction, held against the simulation.", origin(extras)),
    tiles(
      tile("Mean error", percent(report.mean_error_percent, 2), "", "The mean size of the divergence, in percent of the simulated cycles."),
      tile("Worst error", percent(report.worst_error_percent, 2), "", "The largest size of any program's divergence."),
      tile("Bias", signedPercent(report.bias_percent, 2), "", "The mean divergence with its sign: positive where the prediction is longer."),
      tile("Rank correlation", exact(report.rank_correlation), "", "1 where both models put the programs in the same order of time.")),
    agreementCards([{ colour: "first", points }], "simulated", "predicted"),
    card("Programs", "The largest divergence first. It is predicted less simulated cycles.",
      table([program, numberColumn("simulated (cycles)", (row) => row.simulated), numberColumn("predicted (cycles)", (row) => row.predicted),
        numberColumn("divergence", (row) => row.percent, (value) => signedPercent(value, 2)),
        plainColumn("largest term", (row) => [note(row.explanation),
          !row.counts_agree && html("p", { class: "bad" }, "Counts that must be equal differ.")])], ran)),
    failed.length > 0 && card("Failed", "These are in none of the figures above.",
      table([program, textColumn("error", (row) => row.error)], failed)),
  ];
}
