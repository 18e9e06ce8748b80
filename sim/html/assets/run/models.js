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

const MOST_STAGE_ROWS = 16;

// A few stages each stand alone, and many are gathered by layer. Gives {name, indices} for each.
function stageGroups(stages) {
  const groups = new Map();
  stages.forEach((stage, index) => {
    const key = stages.length > MOST_STAGE_ROWS ? stage.layer : index;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(index);
  });
  return [...groups].map(([layer, indices]) =>
    ({ name: indices.length === 1 ? stageName(stages[indices[0]]) : `${layer} (${indices.length} stages)`, indices }));
}

const totalOver = (figures, indices, valueOf) =>
  sum(indices.map((i) => (figures.stages[i] ? valueOf(figures.stages[i]) * figures.stages[i].repeats : 0)));
