// One point for each group of stages that computes and touches gmem. One with multiply-adds counts those alone.
function rooflinePoints(model, onMesh) {
  const points = stageGroups(model.figures.stages).map(({ name, indices }) => {
    const total = (key) => totalOver(model.figures, indices, (stage) => stage[key]);
    const [read, written] = [total("gmem_read_bytes"), total("gmem_write_bytes")];
    const [work, unit] = total("macs") > 0 ? [total("macs"), "MACs"] : [total("vector_operations"), "vector operations"];
    const [x, y] = [work / (onMesh ? Math.max(read, written) : read + written), work / total("cycles")];
    return {
      x, y, unit, radius: (model.name === "predicted" ? 4.5 : 3) + 4 * Math.sqrt(total("cycles") / model.figures.cycles),
      tip: `${name}, ${model.name}\n${rounded(y)} ${unit} a cycle\n${rounded(x)} for each byte of gmem`,
    };
  });
  return points.filter((point) => point.x > 0 && Number.isFinite(point.x + point.y));
}

function rooflineCard(report, { roofs, cells }) {
  const series = modelsOf(report).map((model) => ({ ...model, points: rooflinePoints(model, Boolean(cells)) }));
  const all = series.flatMap((model) => model.points);
  const meaning = "Operations are multiply-adds, or vector operations in a stage with none. Bytes cross the DRAM interface"
    + `${cells ? " in the busier direction" : ", and include what the L2 has still to write at the end"}. A larger dot is a longer stage.`;
  if (all.length === 0) return halfCard("Roofline", meaning, html("p", {}, "No stage both computes and touches gmem."));
  const uses = (unit) => all.some((point) => point.unit === unit);
  const ceilings = [uses("MACs") && ["arrays' peak", roofs.array, -6], uses("MACs") && roofs.sustained < roofs.array && ["sustained", roofs.sustained, 14],
    uses("vector operations") && ["vector lanes", roofs.vector, -6]].filter(Boolean);
  const knees = ceilings.map(([, rate]) => rate / roofs.gmem);
  const across = axisFor("operations for each byte", [...all.map((p) => p.x), smallest(knees) / 8, largest(knees) * 16], brief, true);
  const up = axisFor("operations a cycle",
    [...all.map((p) => p.y), across.low * roofs.gmem, largest(knees) * roofs.gmem * 1.3], brief, true);
  const plot = new Plot("roofline", NARROW, 340, across, up);
  const bend = largest(knees);
  plot.path([[across.low, across.low * roofs.gmem], [bend, bend * roofs.gmem]]);
  const foot = Math.sqrt(across.low * Math.min(bend, across.low * 4));
  plot.node.append(label(plot.x(foot) + 8, plot.y(foot * roofs.gmem) + 12, `gmem, ${rounded(roofs.gmem)} B/cycle`));
  for (const [name, rate, offset] of ceilings) {
    plot.path([[rate / roofs.gmem, rate], [across.high, rate]], { class: offset > 0 ? "guide dashed" : "guide" });
    plot.node.append(label(plot.x(across.high) - 4, plot.y(rate) + offset, `${name}, ${rounded(rate)}`, "end"));
  }
  for (const model of series) plot.dots(model.points, model.colour, { hollow: model.name === "predicted" });
  return halfCard("Roofline", meaning, legend(series.map((model) => [model.name, model.colour])), plot.node);
}
