function render({ report }) {
  const failed = report.programs.filter((row) => row.error);
  const ran = sortedBy(report.programs.filter((row) => !row.error), (row) => -Math.abs(row.percent));
  const points = ran.map((row) => ({
    x: row.simulated, y: row.predicted,
    tip: `${row.program}\n${grouped(row.simulated)} cycles simulated\n${grouped(row.predicted)} predicted (${signedPercent(row.percent, 2)})`,
  }));
  return [
    heading("suite", `${plural(report.programs.length, "program")} on ${report.machine}`, "The prediction, held against the simulation."),
    tiles(
      tile("Mean error", percent(report.mean_error_percent, 2), "", "The mean size of the divergence, in percent of the simulated cycles."),
      tile("Worst error", percent(report.worst_error_percent, 2), "", "The largest size of any program's divergence."),
      tile("Bias", signedPercent(report.bias_percent, 2), "", "The mean divergence with its sign: positive where the prediction is slower."),
      tile("Rank correlation", exact(report.rank_correlation), "", "1 where both models put the programs in the same order of time.")),
    agreementCards([{ colour: "first", points }], "simulated", "predicted"),
    card("Programs", "The largest divergence first.",
      table(["program", ">simulated (cycles)", ">predicted (cycles)", ">divergence", "largest term"], ran, (row) => [
        code(row.program), grouped(row.simulated), grouped(row.predicted), signedPercent(row.percent, 2),
        [note(row.explanation), !row.counts_agree && html("p", { class: "bad" }, "Counts that must be equal differ.")]])),
    failed.length > 0 && card("Failed", "These are in none of the figures above.",
      table(["program", "error"], failed, (row) => [code(row.program), row.error])),
  ];
}
