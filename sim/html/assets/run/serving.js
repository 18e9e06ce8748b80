// Only those that apply to the workload.
function servingTiles({ report, best, extras: { decode_steps: steps, gmem_bytes: capacity } }) {
  const token = steps > 0 ? "output token" : "input token";
  const figure = (key, name, format, meaning) => {
    if (!Number.isFinite(best.figures[key])) return null;
    const [value, unit] = format(best.figures[key]).split(" ");
    const predicted = report.simulated ? ` ${format(report.analytic[key])} predicted.` : "";
    return tile(name, value, unit, meaning + predicted);
  };
  const kinds = (memory) => ["weights", "cache", "activations"].filter((kind) => memory[`${kind}_bytes`] > 0)
    .map((kind) => `${kind} ${byteSize(memory[`${kind}_bytes`])}`).join(", ");
  return [
    figure("ttft_ns", "Time to first token", duration, "The prefill of the whole batch."),
    figure("tpot_ns", "Time per output token", duration, "The mean decode step."),
    figure("tokens_per_s", steps > 0 ? "Output tokens a second" : "Input tokens a second", rounded, "Over the whole run."),
    report.split && figure("chip_tokens_per_s", "Tokens a second a chip", rounded, "The same, for each chip."),
    report.split?.pipeline > 1 && figure("pipeline_idle", "Pipeline idle", share, "Of the chips' time."),
    figure("joules_per_token", `Energy per ${token}`, joules, "With leakage."),
    figure("images_per_s", "Images a second", rounded, "Over the whole run."),
    figure("joules_per_image", "Energy per image", joules, "With leakage."),
    report.memory && tile(report.split ? "Memory of the fullest chip" : "Memory", ...byteSize(report.memory.total_bytes).split(" "),
      `Of ${byteSize(capacity)}: ${kinds(report.memory)}.`),
  ];
}

// As in the text: one for the prefill or the whole run, and one for a decode step.
function operatorCards({ report, best, extras: { decode_steps: steps } }) {
  const FEWEST_OPERATORS = 3;
  if (best.figures.operators.length < FEWEST_OPERATORS) return null;
  const limits = new Map(report.analytic.operators.map((row) => [`${row.decode} ${row.name}`, row.bottleneck]));
  const phase = (decode, title, times) => {
    const rows = best.figures.operators.filter((row) => row.decode === decode);
    const whole = sum(rows.map((row) => row.time_ns));
    return rows.length > 0 && halfCard(title, `As ${best.name}, over all layers.`,
      table([textColumn("operator", (row) => row.name), numberColumn("time", (row) => row.time_ns / times, duration),
        numberColumn("share", (row) => row.time_ns / whole, share),
        numberColumn("useful TMAC/s", (row) => (row.useful_macs > 0 ? row.useful_macs / row.time_ns / 1000 : NaN), rounded),
        textColumn("limited by", (row) => limits.get(`${row.decode} ${row.name}`))], rows, { shown: 6 }));
  };
  return [phase(false, Number.isFinite(best.figures.ttft_ns) ? "Time by operator, in prefill" : "Time by operator", 1),
    phase(true, "Time by operator, in a decode step", steps)];
}
