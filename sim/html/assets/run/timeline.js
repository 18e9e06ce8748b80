const LANE_LEFT = 124;
const LANE_WIDTH = WIDE - LANE_LEFT - 8;

// In "layer0.mlp.up", the last part says most.
const fitted = (name, length) => clipped(name.length > length ? name.split(".").at(-1) : name, length);

// Lanes, one below another, on one axis of cycles.
class TimelineChart {
  constructor(cycles, causes) {
    this.cycles = cycles;
    this.causes = causes;
    this.parts = [];
    this.y = 2;
  }

  x(cycle) { return LANE_LEFT + (cycle / this.cycles) * LANE_WIDTH; }

  // Returns the lane's top.
  lane(name, height, gap, detail) {
    const top = this.y;
    const middle = top + height / 2 + (detail ? -3 : 4);
    this.parts.push(name && label(LANE_LEFT - 8, middle, name, "end", { class: "strong" }),
      detail && label(LANE_LEFT - 8, middle + 14, detail, "end"));
    this.y += height + gap;
    return top;
  }

  // `below` draws what is in a stage, given its start and its length.
  stages(name, colour, stages, lengths, below) {
    const top = this.lane(name, 18, 3);
    let start = 0;
    lengths.forEach((length, i) => {
      const width = this.x(start + length) - this.x(start);
      const tip = `stage ${i + 1}: ${stageName(stages[i])}\n${grouped(length)} cycles ${name}`;
      this.parts.push(withTip(box(this.x(start), top, Math.max(width - 1, width * 0.7), 18, colour), tip),
        width > 40 && label(this.x(start) + 5, top + 13, fitted(stageName(stages[i]), Math.floor((width - 8) / 7)),
          "start", { style: "fill: var(--card); pointer-events: none" }));
      below?.(stages[i], start, length);
      start += length;
    });
  }

  predictedShares(stage, start, length, top, height) {
    let y = top + height;
    for (const cause of withoutIdle(this.causes)) {
      const share = causeShare(stage.by_cause, cause.name);
      if (share <= 0) continue;
      y -= share * height;
      const part = box(this.x(start), y, this.x(start + length) - this.x(start), share * height, cause.name);
      this.parts.push(withTip(fill(part, { class: "columns" }, []), `${stage.name}\n${cause.name}: ${percent(100 * share)} predicted`));
    }
  }

  // Makes the lanes below take their columns from `timeline`.
  useColumns(timeline) {
    this.columns = timeline.columns;
    this.step = timeline.cycles / timeline.columns;
  }

  columnX(column) { return Number(this.x(column * this.step).toFixed(2)); }

  // Fills from `bottom` up to each column's height.
  area(heights, bottom, colour) {
    const outline = heights.map((height, i) => `V${(bottom - height).toFixed(2)}H${this.columnX(i + 1)}`).join("");
    this.parts.push(svg("path", { d: `M${LANE_LEFT} ${bottom}${outline}V${bottom}Z`, style: paint(colour) }));
  }

  // `describe` is given the column under the pointer, and how far down the lane it is, from 0 to 1.
  hover(top, height, describe) {
    const cover = svg("rect", { x: LANE_LEFT, y: top, width: this.columnX(this.columns) - LANE_LEFT, height, fill: "transparent" });
    this.parts.push(withTip(cover, (event) => {
      const frame = cover.getBoundingClientRect();
      const inside = (share) => Math.min(Math.max(share, 0), 0.9999);
      const column = Math.floor(inside((event.clientX - frame.left) / frame.width) * this.columns);
      const text = describe(column, inside((event.clientY - frame.top) / frame.height));
      return `cycles ${grouped(column * this.step)} to ${grouped((column + 1) * this.step)}\n${text}`;
    }));
  }

  unitCounts(byCause) {
    const height = 64;
    const causes = withoutIdle(this.causes);
    const stacked = (count) => byCause.working.map((_, i) => sum(causes.slice(0, count).map((cause) => byCause[cause.name][i])));
    const most = largest(stacked(causes.length)) || 1;
    const top = this.lane("units by cause", height, 10, `0 to ${grouped(most)}`);
    for (let count = causes.length; count > 0; count -= 1) {
      this.area(stacked(count).map((units) => (units / most) * height), top + height, causes[count - 1].name);
    }
    this.hover(top, height, (column) => causes.filter((cause) => byCause[cause.name][column] > 0)
      .map((cause) => `${cause.name}: ${rounded(byCause[cause.name][column])} units`).join("\n"));
  }

  // A row's characters pair up: the working share in ninths, and the main other cause.
  unitRows(kind, units) {
    if (units.length === 0) return;
    const named = units.length <= 16;
    const [height, gap] = named ? [14, 3] : [Math.max(2, Math.floor(200 / units.length)), 0];
    const top = named ? this.y : this.lane(`${kind}s`, units.length * height, 0, `${units.length} with work`);
    const outlines = this.causes.map(() => []);
    units.forEach((unit, index) => {
      const bottom = (named ? this.lane(unit.name, height, gap) : top + index * height) + height;
      for (const run of unit.row.matchAll(/(..)\1*/gy)) {
        const [from, to] = [this.columnX(run.index / 2), this.columnX((run.index + run[0].length) / 2)];
        const bar = (share) => `M${from} ${bottom}v${(-height * share).toFixed(2)}H${to}V${bottom}Z`;
        if (run[1][1] !== "-") outlines[run[1][1]].push(bar(1));
        if (run[1][0] !== "0") outlines[0].push(bar(run[1][0] / 9));
      }
    });
    const paths = outlines.map((bars, i) => svg("path", { d: bars.join(""), style: paint(this.causes[i].name), class: named || i > 0 ? "columns" : "" }));
    this.parts.push(paths.reverse());
    this.hover(top, this.y - top, (column, down) => {
      const unit = units[Math.floor(down * units.length)];
      const other = this.causes[unit.row[2 * column + 1]];
      return `${unit.name}\nworking about ${percent(unit.row[2 * column] / 0.09, 0)}${other ? `, otherwise mostly ${other.name}` : ""}`;
    });
    this.y += 7;
  }

  rate(name, values, meaning) {
    const height = 34;
    const most = largest(values);
    const top = this.lane(name, height, 8, `0 to ${brief(Number(most.toPrecision(3)))} B/cycle`);
    this.area(values.map((value) => (value / (most || 1)) * height), top + height, "quiet");
    this.hover(top, height, (column) => `${rounded(values[column])} B/cycle ${meaning}`);
  }

  finish() {
    const axis = linearTicks(0, this.cycles).filter((tick) => Number.isInteger(tick) && tick < this.cycles * 0.985).map((tick) =>
      [line(this.x(tick), this.y, this.x(tick), this.y + 5, "guide"), label(this.x(tick), this.y + 18, brief(tick), "middle")]);
    return chart("timeline", WIDE, this.y + 22, this.parts, line(LANE_LEFT, this.y, LANE_LEFT + LANE_WIDTH, this.y, "grid"),
      axis, label(LANE_LEFT - 16, this.y + 18, "cycles", "end", { class: "strong" }));
  }
}

function timelineCard(report, timeline, causes) {
  const simulated = timeline?.cycles > 0;
  // A run that was cut short would vanish beside the whole prediction.
  const stages = simulated ? report.analytic.stages.slice(0, timeline.stages.length) : report.analytic.stages;
  const lengths = stages.map((stage) => stage.cycles);
  const predicted = !(simulated && timeline.interruption);
  const cycles = Math.max(predicted ? sum(lengths) : 0, simulated ? timeline.cycles : 0);
  if (cycles === 0) return null;
  const drawing = new TimelineChart(cycles, causes);
  if (predicted) {
    const [top, height] = [drawing.y + 21, simulated ? 36 : 90];
    drawing.stages("predicted", "second", stages, lengths, (...stage) => drawing.predictedShares(...stage, top, height));
    drawing.lane("share by cause", height, 12);
  }
  if (simulated) {
    drawing.stages("simulated", "first", stages, timeline.stages);
    drawing.useColumns(timeline);
    drawing.unitCounts(timeline.by_cause);
    for (const kind of ["cluster", "vector core"]) drawing.unitRows(kind, timeline.units.filter((unit) => unit.name.startsWith(kind)));
    drawing.rate("network", timeline.network, "summed over all links");
    drawing.rate("gmem", timeline.gmem, "read and written across the DRAM interface");
  }
  const remarks = [predicted && "The prediction gives each cause's share of a stage, and not when it falls.",
    simulated && `A column is ${drawing.step === 1 ? "a cycle" : `${rounded(drawing.step)} cycles`}; in a unit's row it shows the working share below the main other cause.`,
    stages.some((stage) => stage.repeats > 1) && "A stage that repeats is drawn once."];
  return card("Timeline", remarks.filter(Boolean).join(" "), causeLegend(causes), drawing.finish());
}
