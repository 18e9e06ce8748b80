// The models that have figures, the simulator first.
function modelsOf(report) {
  return [{ name: "simulated", colour: "first", figures: report.simulated },
    { name: "predicted", colour: "second", figures: report.analytic }].filter((model) => model.figures);
}

const causeLegend = (causes) => legend(causes.map((cause) => [cause.name, cause.name, cause.meaning]));
const withoutIdle = (causes) => causes.filter((cause) => cause.name !== "idle");
const stageName = (stage) => (stage.repeats > 1 ? `${stage.name} ×${stage.repeats}` : stage.name);

// The part of the cycles of the units with work that went to a cause.
function causeShare(byCause, name) {
  return byCause[name] / (sum(Object.values(byCause)) - byCause.idle || 1);
}

// Maps each layer's name to the positions of its stages.
function layersOf(stages) {
  const layers = new Map();
  stages.forEach((stage, index) => {
    if (!layers.has(stage.layer)) layers.set(stage.layer, []);
    layers.get(stage.layer).push(index);
  });
  return layers;
}

const totalOver = (figures, indices, valueOf) =>
  sum(indices.map((i) => (figures.stages[i] ? valueOf(figures.stages[i]) * figures.stages[i].repeats : 0)));
