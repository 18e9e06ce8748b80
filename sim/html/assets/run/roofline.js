// Stages where they are few, and otherwise layers. An operator of several stages keeps its useful
// multiply-adds in one of them, and then only its layer has the right rate.
function rooflineParts(run) {
  const standsAlone = ({ predicted: { macs, useful_macs: useful } }) => useful <= macs && (useful > 0 || macs === 0);
  return run.stages.length <= 40 && run.stages.every(standsAlone) ? run.stages : run.layers;
}

// One point for each part that computes and touches gmem. One with multiply-adds counts those alone.
function rooflinePoints(run, model, explorer) {
  const points = rooflineParts(run).map((part) => {
    const total = (key) => sum(part.stages.map((stage) => (stage[model.name]?.[key] ?? 0) * stage.repeats));
    const [read, written] = [total("gmem_read_bytes"), total("gmem_write_bytes") - total("left_dirty_bytes")];
    const macs = total("macs");
    const [work, unit] = macs > 0 ? [Math.min(total("useful_macs"), macs), "useful MACs"] : [total("vector_operations"), "vector operations"];
    const [x, y] = [work / (run.extras.cells ? Math.max(read, written) : read + written), work / total("cycles")];
    return {
      x, y, unit, radius: (model.name === "predicted" && run.models.length > 1 ? 4.5 : 3) + 5 * Math.sqrt(total("cycles") / model.figures.cycles),
      tip: `${timesRepeated(part)}, ${model.name}\n${rounded(y)} ${unit} a cycle${work < macs * 0.99 ? `; ${rounded(macs / total("cycles"))} with padding` : ""}\n`
        + `${rounded(x)} for each byte of gmem`,
      click: () => explorer.open(part instanceof Stage ? { stage: part } : { layer: part }),
    };
  });
  return points.filter((point) => point.x > 0 && Number.isFinite(point.x + point.y));
}

function rooflineCard(run, explorer) {
  const { roofs, cells } = run.extras;
  const series = run.models.map((model) => ({ ...model, points: rooflinePoints(run, model, explorer) }));
  const all = series.flatMap((model) => model.points);
  const meaning = "Operations are useful multiply-adds, without padding, or vector operations where there are none. Bytes cross the DRAM interface"
    + `${cells ? " in the busier direction" : ""}. A larger dot takes longer.`;
  if (all.length === 0) return halfCard("Roofline", meaning, html("p", {}, "No stage both computes and touches gmem."));
  const uses = (unit) => all.some((point) => point.unit === unit);
  const ceilings = [uses("useful MACs") && ["arrays' peak", roofs.array, -6],
    uses("useful MACs") && roofs.sustained < roofs.array && ["sustained", roofs.sustained, 14],
    uses("vector operations") && ["vector lanes", roofs.vector, -6]].filter(Boolean);
  const knees = ceilings.map(([, rate]) => rate / roofs.gmem);
  const across = axisFor("operations for each byte", [...all.map((p) => p.x), smallest(knees) / 8, largest(knees) * 32], brief, true);
  const up = axisFor("operations a cycle", [...all.map((p) => p.y), across.low * roofs.gmem, largest(knees) * roofs.gmem * 1.3], brief, true);
  const draw = (width) => {
    const plot = new Plot("roofline", width, 320, across, up);
    const bend = largest(knees);
    plot.path([[across.low, across.low * roofs.gmem], [bend, bend * roofs.gmem]]);
    plot.node.append(label(plot.x(across.low) + 8, plot.y(up.high) + 14, `slope: gmem, ${rounded(roofs.gmem)} B/cycle`));
    for (const [name, rate, offset] of ceilings) {
      plot.path([[rate / roofs.gmem, rate], [across.high, rate]], { class: offset > 0 ? "guide dashed" : "guide" });
      plot.node.append(label(plot.x(across.high) - 4, plot.y(rate) + offset, `${name}, ${brief(rate)}`, "end"));
    }
    for (const model of series) plot.dots(model.points, model.colour, { hollow: model !== series[0] });
    return plot.node;
  };
  return halfCard("Roofline", meaning, legend(series.map((model) => [model.name, model.colour])), fluid(draw));
}
