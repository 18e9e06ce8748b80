// The timeline's card: the run opens into layers, a layer into stages, a stage into units.
class Explorer {
  constructor(run) {
    this.run = run;
    this.node = html("div");
    // A frame shares its history with the page around it.
    this.keepsHistory = window.top === window;
    this.show(this.keepsHistory ? this.placeInAddress() : {});
    if (this.keepsHistory) addEventListener("hashchange", () => location.hash !== this.address && this.show(this.placeInAddress()));
  }

  placeInAddress() {
    const words = new URLSearchParams(location.hash.slice(1));
    const stage = this.run.stages[words.get("stage") - 1];
    return { layer: this.run.layers[words.get("layer") - 1], stage, unit: stage?.units.find((unit) => unit.handle === words.get("unit")) };
  }

  // A place is {}, {layer}, {stage} or {stage, unit}. One with only one thing in it shows that thing.
  show({ layer, stage, unit }) {
    const { run } = this;
    const only = (list) => (list?.length === 1 ? list[0] : undefined);
    layer = stage?.layer ?? layer ?? only(run.layers);
    stage ??= only(layer?.stages);
    const { stages } = stage ?? layer ?? run;
    this.view = { run, layer, stage, unit, stages, layers: !layer && run.layers, open: (place) => this.open(place) };
    this.address = unit ? `#stage=${stage.index + 1}&unit=${unit.handle}` : stage ? `#stage=${stage.index + 1}`
      : layer ? `#layer=${run.layers.indexOf(layer) + 1}` : "#run";
    const [first, last] = [stages[0], stages.at(-1)];
    const predicted = stage ? stage.predicted.cycles : last.predictedEnd - first.predictedStart;
    const length = Math.max(stage ? stage.length : last.end - first.start, run.report.divergence && !unit ? predicted : 1);
    this.whole = [first.start, first.start + length];
    [this.chart, this.command, this.windowLabel] = [html("div"), html("div"), html("span", { class: "note", "aria-live": "polite" })];
    mount(this.node, html("div", { class: "toolbar" }, this.path(), this.zoomButtons()), stage && stageFacts(this.view),
      run.causeLegend(), this.chart, this.tables(), this.command);
    this.zoom(...this.whole);
  }

  open(place) {
    const inChart = this.chart.contains(document.activeElement);
    this.show(place);
    if (this.keepsHistory) location.hash = this.address;
    (inChart ? this.chart.querySelector("svg") : this.node.querySelector(".path")).focus({ preventScroll: true });
    this.node.querySelector(".path").scrollIntoView({ block: "nearest" });
  }

  // The places from the run down to this one, each as [name, place].
  trail() {
    const { run, layer, stage, unit } = this.view;
    return [run.layers.length > 1 && ["Whole run", {}], layer?.stages.length > 1 && [timesRepeated(layer), { layer }],
      stage && [timesRepeated(stage), { stage }], unit && [unit.name, { stage, unit }]].filter(Boolean);
  }

  path() {
    const trail = this.trail();
    return html("nav", { class: "path", tabindex: -1, "aria-label": "Path" }, trail.map(([name, place], i) =>
      html("span", {}, i + 1 < trail.length ? linkButton(name, () => this.open(place)) : name)));
  }

  tables() {
    const { view } = this;
    if (view.unit) return waitsTable(view, (...window) => { this.zoom(...window); this.chart.scrollIntoView({ block: "nearest" }); });
    if (view.stage) return [unitsTable(view), instructionsTable(view)];
    return view.layers ? partsTable(view, "layer", view.layers, (layer) => this.open({ layer }))
      : partsTable(view, "stage", view.stages, (stage) => this.open({ stage }));
  }

  zoomButtons() {
    const pan = (way) => this.zoom(...this.window.map((end) => end + (way * (this.window[1] - this.window[0])) / 2));
    return html("div", { class: "zoom" }, this.windowLabel,
      [["←", "Earlier", () => pan(-1)], ["→", "Later", () => pan(1)], ["+", "Zoom in", () => this.zoomBy(0.5)],
        ["−", "Zoom out", () => this.zoomBy(2)], ["Fit", "Fit", () => this.zoom(...this.whole)]]
        .map(([text, title, click]) => button(text, click, { title, "aria-label": title })));
  }

  zoomBy(factor, about = sum(this.window) / 2) {
    const half = ((this.window[1] - this.window[0]) * factor) / 2;
    this.zoom(about - half, about + half);
  }

  zoom(from, to) {
    const [start, end] = this.whole;
    const length = Math.min(Math.max(Math.round(to - from), 8), end - start);
    const first = Math.min(Math.max(Math.round(from), start), end - length);
    this.window = [first, first + length];
    this.windowLabel.textContent = windowText({ from: first, to: first + length });
    const actions = {
      zoom: (...window) => this.zoom(...window), zoomBy: (...how) => this.zoomBy(...how),
      up: () => this.trail().length > 1 && this.open(this.trail().at(-2)[1]),
    };
    const focused = this.chart.contains(document.activeElement);
    mount(this.chart, fluid((width) => timelineChart(width, this.view, this.window, actions)));
    if (focused) this.chart.querySelector("svg").focus({ preventScroll: true });
    mount(this.command, this.traceCommand());
  }

  traceCommand() {
    const { extras: { command }, timeline, end } = this.run;
    if (!command || !timeline) return null;
    const [from, to] = this.window;
    if (!this.view.stages.some((stage) => stage.start < to && stage.start + stage.length > from)) {
      return note("No simulated cycle is in view, so there is nothing to trace: only a stage's first run is simulated.");
    }
    const flags = [["trace", "trace.pftrace"], (from > 0 || to < end) && ["trace-cycles", `${from}..${to}`],
      this.view.unit && ["trace-units", this.view.unit.handle]].filter(Boolean);
    return commandBox("Trace this view", commandText(withFlags(command, ...flags)));
  }
}

function timelineCard(run, explorer) {
  const levels = run.timeline ? "a layer, a stage or a unit" : "a layer or a stage";
  return explorer && card("Timeline", `Click ${levels} to open it, and drag to zoom. With the chart in focus, the arrow keys read it, `
    + `Enter opens, Backspace goes back, and + and − zoom.${run.timeline ? "" : " The prediction gives each cause's share of a stage, and not when it falls."}`,
  explorer.node);
}
