// Lanes, one below another, on one axis of cycles. A lane's cells are {from, to, tip} and perhaps
// `open`, in order of time; the pointer and the arrow keys both go through them.
class Lanes {
  constructor(width, [from, to], nameWidth) {
    Object.assign(this, { width, from, to, left: nameWidth, right: width - 4, y: 2, lanes: [], marks: [], labels: [] });
  }

  x(cycle) { return this.left + ((Math.min(Math.max(cycle, this.from), this.to) - this.from) / (this.to - this.from)) * (this.right - this.left); }
  pixels(cycles) { return (cycles / (this.to - this.from)) * (this.right - this.left); }
  cycleAt(x) { return Math.min(Math.max(this.from + (x - this.left) / this.pixels(1), this.from), this.to); }
  visible(cells) { return cells.filter((cell) => cell.to > this.from && cell.from < this.to && cell.to > cell.from); }

  name(name, detail, top, height) {
    const middle = top + height / 2 + (detail ? -3 : 4);
    const room = Math.floor((this.left - 8) / 6.7);
    this.labels.push(name && label(this.left - 8, middle, clipped(name, room), "end", { class: "strong" }),
      detail && label(this.left - 8, middle + 14, clipped(detail, room), "end"));
  }

  // Returns the lane's top.
  lane(name, height, gap, cells, detail) {
    const top = this.y;
    this.name(name, detail, top, height);
    if (cells.length > 0) this.lanes.push({ top, height, cells });
    this.y += height + gap;
    return top;
  }

  // Pieces are [from, to, top, height, colour]. Each colour becomes one path, and touching pieces one.
  paint(pieces, attributes = { class: "columns" }) {
    const byColour = new Map();
    for (const [from, to, top, height, colour] of pieces) {
      if (!(height > 0)) continue;
      if (!byColour.has(colour)) byColour.set(colour, []);
      const last = byColour.get(colour).at(-1);
      if (last?.to === from && last.top === top && last.height === height) last.to = to;
      else byColour.get(colour).push({ from, to, top, height });
    }
    const outline = ({ from, to, top, height }) =>
      `M${this.x(from).toFixed(2)} ${top.toFixed(1)}H${this.x(to).toFixed(2)}v${height.toFixed(1)}H${this.x(from).toFixed(2)}Z`;
    for (const [colour, each] of byColour) this.marks.push(svg("path", { d: each.map(outline).join(""), style: paint(colour), ...attributes }));
  }

  // Cells also have a `name`, which is written in those that have room for it.
  boxes(name, colour, cells, gap = 3) {
    const top = this.lane(name, 20, gap, cells);
    const inset = (cell) => Math.min(1 / this.pixels(1), (cell.to - cell.from) * 0.3);
    this.paint(cells.map((cell) => [cell.from, cell.to - inset(cell), top, 20, colour]), {});
    for (const cell of cells) {
      const room = Math.floor((this.x(cell.to) - this.x(cell.from) - 8) / 7);
      // In "layer0.mlp.up", the last part says most.
      const text = cell.name.length > room ? cell.name.split(".").at(-1) : cell.name;
      if (room >= Math.min(text.length, 5)) this.labels.push(label(this.x(cell.from) + 5, top + 14, clipped(text, room), "start", { class: "inside" }));
    }
  }

  // Cells also have `parts`: [amount, colour], which are stacked from the bottom.
  stacks(name, height, cells, detail) {
    const most = largest(cells.map((cell) => sum(cell.parts.map(([amount]) => amount))));
    if (!(most > 0)) return;
    const top = this.lane(name, height, 8, cells, detail(most));
    this.paint(cells.flatMap(({ from, to, parts }) => {
      let below = 0;
      // In whole pixels, or a full stack would have a ragged top.
      const level = () => Math.round((below / most) * height);
      return parts.map(([amount, colour]) => {
        const base = level();
        below += amount;
        return [from, to, top + height - level(), level() - base, colour];
      });
    }));
    this.marks.push(line(this.left, top + height + 0.5, this.right, top + height + 0.5, "grid"));
  }

  // `actions` has zoom(from, to), zoomBy(factor, about) and up().
  finish(actions) {
    const ticks = linearTicks(this.from, this.to, Math.max(2, this.width / 130)).filter(Number.isInteger);
    const cursor = svg("rect", { class: "cursor", visibility: "hidden" });
    const brush = svg("rect", { class: "brush", y: 0, height: this.y });
    const node = frame("timeline", this.width, this.y + 24, this.marks, this.labels, line(this.left, this.y, this.right, this.y, "grid"),
      ticks.map((tick) => line(this.x(tick), this.y, this.x(tick), this.y + 5, "guide")),
      spacedLabels(ticks.map((tick) => [this.x(tick), grouped(tick)]).filter(([x, text]) => x - 3.6 * text.length > this.left - 36), this.y + 18, this.width),
      label(this.left - 40, this.y + 18, "cycle", "end", { class: "strong" }), brush, cursor);
    const point = (lane, cell) => fill(cursor, cell ? {
      visibility: "visible", x: this.x(cell.from), width: Math.max(this.x(cell.to) - this.x(cell.from), 1), y: lane.top, height: lane.height,
    } : { visibility: "hidden" }, []);
    this.followPointer(node, point, brush, actions);
    this.followKeys(node, point, actions);
    return node;
  }

  followPointer(node, point, brush, { zoom }) {
    let pressedAt = null;
    const locate = (event) => {
      const { left, top } = node.getBoundingClientRect();
      const [x, y] = [event.clientX - left, event.clientY - top];
      const lane = this.lanes.find((each) => y >= each.top && y < each.top + each.height);
      const cycle = this.cycleAt(x);
      return { x, lane, cell: lane?.cells.find((each) => cycle >= each.from && cycle < each.to), drags: pressedAt !== null && Math.abs(x - pressedAt) > 4 };
    };
    const release = () => {
      pressedAt = null;
      brush.setAttribute("width", 0);
    };
    fill(node, {
      pointerdown: (event) => {
        if (event.button !== 0) return;
        pressedAt = locate(event).x;
        node.setPointerCapture(event.pointerId);
      },
      pointermove: (event) => {
        const { x, lane, cell, drags } = locate(event);
        if (drags) fill(brush, { x: Math.min(x, pressedAt), width: Math.abs(x - pressedAt) }, []);
        point(lane, !drags && cell);
        node.classList.toggle("opens", Boolean(cell?.open));
        if (cell && !drags) showTip(cell.tip, event.clientX, event.clientY); else hideTip();
      },
      pointerup: (event) => {
        const { x, cell, drags } = locate(event);
        if (drags) zoom(this.cycleAt(Math.min(x, pressedAt)), this.cycleAt(Math.max(x, pressedAt)));
        else if (pressedAt !== null) cell?.open?.();
        release();
      },
      pointercancel: release,
      pointerleave: () => { point(); hideTip(); },
    }, []);
  }

  followKeys(node, point, { zoomBy, up }) {
    const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0], PageUp: [-10, 0], PageDown: [10, 0], Home: [0, -1e9], End: [0, 1e9] };
    const within = (index, list) => list[Math.min(Math.max(index, 0), list.length - 1)];
    let [lane, cell] = [];
    const middle = () => (cell ? (Math.max(cell.from, this.from) + Math.min(cell.to, this.to)) / 2 : (this.from + this.to) / 2);
    const move = ([down, along]) => {
      if (!lane) {
        [lane] = this.lanes;
        [cell] = lane.cells;
      } else if (down) {
        const at = middle();
        lane = within(this.lanes.indexOf(lane) + down, this.lanes);
        cell = lane.cells.find((each) => each.to > at) ?? lane.cells.at(-1);
      } else {
        cell = within(lane.cells.indexOf(cell) + along, lane.cells);
      }
      showTipAt(point(lane, cell), cell.tip);
    };
    const commands = { Enter: () => cell?.open?.(), Backspace: up, "+": () => zoomBy(0.5, middle()), "=": () => zoomBy(0.5, middle()), "-": () => zoomBy(2, middle()) };
    const keydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in MOVES && this.lanes.length > 0) move(MOVES[event.key]);
      else if (event.key in commands) commands[event.key]();
      else return;
      event.preventDefault();
    };
    fill(node, { tabindex: 0, keydown, blur: () => { point(); hideTip(); } }, []);
  }
}
