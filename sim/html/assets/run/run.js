// The run as its page sees it: layers of stages, on the clock that --trace-cycles takes.

const UNIT_KINDS = [["clusters", "clusters"], ["vector_cores", "vector cores"]];
const numbersIn = (text) => (text ? text.trimEnd().split(" ").map(Number) : []);
const inGroupsOf = (size, values) => range(values.length / size).map((i) => values.slice(i * size, (i + 1) * size));
const timesRepeated = ({ name, repeats }) => (repeats === 1 ? name : repeats > 1 ? `${name} ×${grouped(repeats)}` : `${name} (off the critical path)`);

const isExchange = (figures) => figures.by_cause.communication > 0;
const cyclesOf = (runs) => sum(runs.map(([figures, repeats]) => figures.cycles * repeats));
const exchangeShare = (runs) => cyclesOf(runs.filter(([figures]) => isExchange(figures))) / (cyclesOf(runs) || 1);

// What one unit did in the simulated run of a stage.
class UnitInStage {
  constructor(stage, unit, { row, totals, spans }, causes) {
    Object.assign(this, unit, { stage, row, causes, spanText: spans });
    this.totals = inGroupsOf(6, numbersIn(totals)).map(([cause, instruction, cycles, times, from, length]) =>
      ({ cause: causes[cause], instruction, cycles, times, from: stage.start + from, to: stage.start + from + length }));
    this.cycles = sum(this.totals.map((total) => total.cycles));
    this.waits = sortedBy(this.totals.filter(({ cause }) => !["working", "barrier"].includes(cause.name)), (total) => -total.cycles);
  }

  shareOf(name) { return sum(this.totals.filter((total) => total.cause.name === name).map((total) => total.cycles)) / this.cycles; }

  // Empty where the page had no room for them.
  get spans() {
    let at = this.stage.start;
    this.parsed ??= inGroupsOf(3, numbersIn(this.spanText)).map(([length, cause, instruction]) =>
      ({ from: at, to: (at += length), cause: this.causes[cause], instruction }));
    return this.parsed;
  }

  // Over some columns: the working share, and the cause of most of the rest.
  over(first, end) {
    const weights = this.causes.map(() => 0);
    let working = 0;
    for (let column = first; column < end; column += 1) {
      const part = this.row[2 * column] / 9;
      working += part / (end - first);
      weights[this.row.charCodeAt(2 * column + 1) - 48] += 1 - part;
    }
    return { working, cause: this.causes[weights.indexOf(largest(weights))] };
  }
}

// Its `length` is one run's. It has a `detail` where it was simulated, and after a fault nothing more.
class Stage {
  constructor(run, index, before) {
    const predicted = run.report.analytic.stages[index];
    const detail = run.timeline?.stages[index];
    const cutShort = Boolean(run.timeline?.interruption) && index + 1 === run.timeline.stages.length;
    Object.assign(this, {
      run, index, predicted, detail, name: predicted.name, simulated: run.report.simulated?.stages[index],
      length: predicted.repeats > 0 ? (detail ?? predicted).cycles : 0, repeats: cutShort ? 1 : predicted.repeats,
      start: before?.end ?? 0, predictedStart: before?.predictedEnd ?? 0,
    });
    this.end = this.start + this.length * this.repeats;
    this.predictedEnd = this.predictedStart + predicted.cycles * predicted.repeats;
    this.stages = [this];
    this.bottleneck = predicted.bottleneck;
    this.isExchange = isExchange(predicted);
  }

  get units() {
    this.parsed ??= sortedBy(this.detail?.units ?? [], (each) => each.unit).map((each) =>
      new UnitInStage(this, { index: each.unit, ...this.run.timeline.units[each.unit] }, each, this.run.causes));
    return this.parsed;
  }

  instructionText(id) {
    this.texts ??= new Map(this.detail.texts);
    return id === -1 ? "" : id < 0 ? "other instructions" : this.texts.get(id);
  }
}

class Run {
  constructor(report, extras, causes) {
    Object.assign(this, { report, extras, causes, timeline: extras.timeline?.stages.length > 0 ? extras.timeline : null });
    this.models = [{ name: "simulated", colour: "first", figures: report.simulated },
      { name: "predicted", colour: "second", figures: report.analytic }].filter((model) => model.figures);
    [this.best] = this.models;
    this.stages = [];
    for (const index of range((this.timeline ?? report.analytic).stages.length)) this.stages.push(new Stage(this, index, this.stages.at(-1)));
    this.end = this.stages.at(-1)?.end ?? 0;
    this.layers = [];
    for (const stage of this.stages) {
      const { layer: name, layer_bottleneck: bottleneck } = stage.predicted;
      if (this.layers.at(-1)?.name !== name) this.layers.push({ name, bottleneck, start: stage.start, repeats: stage.repeats, stages: [] });
      stage.layer = this.layers.at(-1);
      stage.layer.stages.push(stage);
      stage.layer.end = stage.end;
      if (stage.layer.repeats !== stage.repeats) stage.layer.repeats = 1;
    }
    const occurs = ({ name }) => this.models.some((model) => model.figures.by_cause[name] > 0);
    this.shownCauses = causes.filter((cause) => cause.name !== "idle" && (occurs(cause) || (this.timeline && !report.simulated)));
  }

  causeLegend() { return legend(this.shownCauses.map((cause) => [cause.name, cause.name, cause.meaning])); }

  // Gives [share, cause] of one kind's units with work, or null. Each of `runs` is a stage's figures and its repeats.
  // An exchange stops idle units too, so it has its share of the time, and the other causes divide the rest.
  shares(runs, kind) {
    const cycles = (name) => (name === "communication" ? 0 : sum(runs.map(([figures, repeats]) => figures.by_kind[kind][name] * repeats)));
    const [whole, exchanging] = [sum(this.shownCauses.map(({ name }) => cycles(name))), exchangeShare(runs)];
    return whole > 0 || exchanging === 1
      ? this.shownCauses.map(({ name }) => [name === "communication" ? exchanging : ((1 - exchanging) * cycles(name)) / (whole || 1), name]) : null;
  }

  // The same over some stages, for "simulated" or "predicted".
  sharesOver(stages, model, kind) { return this.shares(stages.filter((stage) => stage[model]).map((stage) => [stage[model], stage.repeats]), kind); }

  // A stage that was cut short does not repeat.
  runsOf({ stages }) { return stages.map((figures, i) => [figures, stages === this.report.analytic.stages ? figures.repeats : this.stages[i].repeats]); }
}

const sharesText = (shares) => shares.filter(([part]) => part > 0).map(([part, name]) => `${name}: ${share(part)}`).join("\n");
const causeBar = (shares, title) => shares && focusableTip(bar(shares), `${title}\n${sharesText(shares)}`);
const causeName = ({ name }) => html("span", { class: "nowrap" }, swatch(name), name);
