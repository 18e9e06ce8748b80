const SERIES_COLOURS = 8;
const valueText = (item, axis) => axis.texts[item.at.get(axis)];
const itemText = (item, axes) => axes.map((axis) => `${axis.name}=${valueText(item, axis)}`);
const ring = (colour) => html("span", { class: "swatch ring", style: `color: var(--${colour})` });

// Points or designs: a plot with its front, the chosen one, and a table. `noun` says which they are.
class Front {
  constructor(noun, items, axes, figures, commandsOf) {
    Object.assign(this, { noun, items, axes, figures, commandsOf, held: new Map(), frontOrder: {}, allOrder: {} });
    this.keys = axes.map((axis) => ({
      name: axis.name, axis, meaning: "Varied by the sweep.", of: (item) => (axis.numbers ? axis.numbers[item.at.get(axis)] : item.at.get(axis)),
    }));
    this.measures = [...this.keys, ...figures];
    this.ranked = figures.find((figure) => figure.ranks) ?? figures[0];
    const varies = (figure) => new Set(items.map((item) => figure.of(item, "analytic")).filter(Number.isFinite)).size > 1;
    this.up = this.ranked;
    this.across = figures.find((figure) => figure.name === "area_mm2" && figure !== this.up && varies(figure))
      ?? this.keys.find((key) => key.axis.numbers) ?? this.measures[0];
    this.most = { across: Boolean(this.across.most), up: Boolean(this.up.most) };
    const limit = items.some((item) => item.analytic?.bottleneck) && { name: "bottleneck" };
    this.colourings = [{ name: "nothing" }, ...this.keys, limit].filter(Boolean);
    this.colouring = this.keys.find((key) => key !== this.across && key.axis.texts.length > 1) ?? this.colourings[0];
    [this.controls, this.plot, this.chosen, this.all] = [html("div"), html("div"), html("div", { "aria-live": "polite" }), html("div")];
    this.drawControls();
    this.draw();
    this.choose(this.best("simulated") ?? this.best("analytic") ?? items[0]);
  }

  bestFirst(items, model) {
    const cost = (item) => (this.ranked.most ? -1 : 1) * (this.ranked.of(item, model) ?? NaN);
    const ranked = items.filter((item) => Number.isFinite(cost(item)));
    return sortedBy(sortedBy(ranked, cost), (item) => (objection(item) ? 1 : 0));
  }

  best(model) { return this.bestFirst(this.items.filter((item) => !objection(item)), model)[0]; }

  drawControls() {
    const direction = (side) => choice(`${capitalised(side)}, better is`, ["less", "more"], Number(this.most[side]), (i) => {
      this.most[side] = i === 1;
      this.draw();
    });
    const measure = (side, all) => {
      const better = direction(side);
      better.firstChild.textContent = "better is";
      return html("span", {}, choice(capitalised(side), all.map(({ name }) => name), all.indexOf(this[side]), (i) => {
        this[side] = all[i];
        this.most[side] = Boolean(all[i].most);
        better.querySelector("select").selectedIndex = Number(this.most[side]);
        this.draw();
      }), " ", better);
    };
    const colour = choice("Colour by", this.colourings.map(({ name }) => name), this.colourings.indexOf(this.colouring), (i) => {
      this.colouring = this.colourings[i];
      this.draw();
    });
    const hold = (axis) => choice(axis.name, ["any", ...axis.texts], 0, (i) => {
      if (i === 0) this.held.delete(axis); else this.held.set(axis, i - 1);
      this.draw();
    });
    mount(this.controls, html("div", { class: "controls" }, measure("across", this.measures), measure("up", this.figures), colour),
      this.axes.length > 0 && html("div", { class: "controls", role: "group", "aria-label": "Hold" }, html("strong", {}, "Hold"), this.axes.map(hold)));
  }

  // Gives the legend's entries, and the colour of an item.
  palette(items) {
    const { name, axis } = this.colouring;
    if (!axis && name === "nothing") return [[["predicted", "first"]], () => "first"];
    const textOf = (item) => (axis ? valueText(item, axis) : item.analytic.bottleneck);
    const texts = axis?.texts ?? [...new Set(this.items.filter((item) => item.analytic).map(textOf))].sort(byName);
    const shown = new Set(items.map(textOf));
    const ramp = (i) => `color-mix(in oklch, var(--series1) ${Math.round((100 * i) / (texts.length - 1))}%, var(--series0))`;
    const colours = new Map(texts.map((text, i) => [text, texts.length <= SERIES_COLOURS ? `series${i}` : ramp(i)]));
    const entries = texts.filter((text) => shown.has(text)).map((text) => [text, colours.get(text)]);
    const every = Math.ceil(entries.length / 12);
    return [[[html("strong", {}, name), html("span")], ...entries.filter((_, i) => i % every === 0 || i + 1 === entries.length)],
      (item) => colours.get(textOf(item))];
  }

  axisOf(measure, values, width) {
    const { name, axis, format } = measure;
    if (!axis) return axisFor(name, values, format === grouped ? brief : format);
    if (!axis.numbers) return nameAxis(name, axis.texts, width);
    const numeric = axisFor(axis.unit ? `${name} (${axis.unit})` : name, values);
    return axis.numbers.length > 16 ? numeric : { ...numeric, ticks: [...new Set(values)] };
  }

  dotsOf(items, model) {
    const { across, up } = this;
    return items.map((item) => ({
      item, x: across.of(item, model), y: up.of(item, model), click: () => this.choose(item),
      tip: () => [`${this.noun} ${item.index}, ${model === "analytic" ? "predicted" : model}`, ...itemText(item, this.axes),
        ...[across, up].filter((each) => !each.axis).map((each) => `${each.name}: ${each.format(each.of(item, model))}`),
        objection(item)].filter(Boolean).join("\n"),
    })).filter((dot) => Number.isFinite(dot.x) && Number.isFinite(dot.y));
  }

  draw() {
    const items = this.items.filter((item) => [...this.held].every(([axis, position]) => item.at.get(axis) === position));
    const predicted = this.dotsOf(items.filter((item) => !item.error), "analytic");
    const simulated = this.dotsOf(items, "simulated");
    const [allowed, barred] = [predicted.filter((dot) => !objection(dot.item)), predicted.filter((dot) => objection(dot.item))];
    const [signX, signY] = [this.most.across ? -1 : 1, this.most.up ? -1 : 1];
    const named = this.across.axis && !this.across.axis.numbers;
    // Names have no order, so each has its own best.
    const front = named ? range(this.across.axis.texts.length).flatMap((i) => paretoFront(allowed.filter((dot) => dot.x === i), 1, signY))
      : paretoFront(allowed, signX, signY);
    const [entries, colourOf] = this.palette(allowed.map((dot) => dot.item));
    const all = [...predicted, ...simulated];
    const draw = (width) => {
      const plot = new Plot("front", width, 400, this.axisOf(this.across, all.map((dot) => dot.x), width), this.axisOf(this.up, all.map((dot) => dot.y)));
      const radius = predicted.length > 500 ? 2.5 : 4.5;
      plot.dots(barred, "quiet", { radius: radius - 1 });
      if (!named) plot.path(front.flatMap((dot, i) => (i > 0 ? [[dot.x, front[i - 1].y], [dot.x, dot.y]] : [[dot.x, dot.y]])));
      const byColour = new Map(allowed.map((dot) => [colourOf(dot.item), []]));
      for (const dot of allowed) byColour.get(colourOf(dot.item)).push(dot);
      for (const [colour, dots] of byColour) plot.dots(dots, colour, { radius });
      plot.dots(front, "ink", { radius: radius + 2, hollow: true });
      plot.dots(simulated, "bad", { radius: radius + 5.5, hollow: true });
      return plot.node;
    };
    const key = [...entries, ["on the front", ring("ink")], simulated.length > 0 && ["simulated", ring("bad")], barred.length > 0 && ["ruled out", "quiet"]];
    mount(this.plot, all.length === 0 ? html("p", {}, `No ${this.noun} with these values has figures.`) : [legend(key.filter(Boolean)), fluid(draw),
      note([this.across, this.up].map(({ name, meaning }) => `${name}: ${meaning}`).join(" "))], html("h3", {}, `On the front: ${plural(front.length, this.noun)}`),
    front.length > 0 && html("div", { role: "group", "aria-label": "On the front" }, this.table(front.map((dot) => dot.item), { shown: 8, order: this.frontOrder })));
    const ranked = this.bestFirst(items, "analytic");
    const listed = new Set(ranked);
    mount(this.all, this.held.size > 0 && note(`The ${grouped(items.length)} with ${[...this.held].map(([axis, i]) => `${axis.name}=${axis.texts[i]}`).join(", ")}.`),
      this.table([...ranked, ...items.filter((item) => !listed.has(item))], { shown: 12, order: this.allOrder }));
  }

  table(items, options) {
    const some = (holds) => items.some(holds);
    const others = [...new Set([this.across, this.ranked, ...this.figures.filter(({ name, derived }) => derived || name === "area_mm2" || name === "power_w")])]
      .filter((figure) => !figure.axis && figure !== this.up);
    const figureColumn = (name, figure, model) => numberColumn(name, (item) => figure.of(item, model), (value) => figure.format(value));
    const remark = (item) => [objection(item), ...item.regimes].filter(Boolean).join("; ");
    const show = (item) => { this.choose(item); this.chosen.scrollIntoView({ block: "nearest" }); };
    return table([numberColumn(this.noun, (item) => item.index, (index, item) => linkButton(String(index), () => show(item))),
      this.keys.map(({ name, axis, of }) => (axis.numbers ? numberColumn(name, of, (_, item) => valueText(item, axis)) : textColumn(name, (item) => valueText(item, axis)))),
      figureColumn(`predicted ${this.up.name}`, this.up, "analytic"),
      some((item) => item.simulated) && figureColumn(`simulated ${this.up.name}`, this.up, "simulated"),
      others.map((figure) => figureColumn(figure.name, figure, "analytic")),
      some((item) => item.analytic?.bottleneck) && textColumn("limited by", (item) => item.analytic?.bottleneck),
      some(remark) && textColumn("remarks", remark)], items, options);
  }

  choose(item) {
    const figures = [["analytic", "Predicted"], ["simulated", "Simulated"]].filter(([model]) => item[model]).map(([model, name]) =>
      `${name}: ${this.ranked.name} ${this.ranked.format(this.ranked.of(item, model))}${item[model].cycles ? `, ${plural(item[model].cycles, "cycle")}` : ""}.`);
    mount(this.chosen, html("h3", {}, `${capitalised(this.noun)} ${item.index}`), html("p", {}, code(itemText(item, this.axes).join(" "))),
      note(figures.join(" ")), objection(item) && html("p", { class: "bad" }, item.error ?? `It ${objection(item)}.`), this.commandsOf(item));
  }

  cards() {
    const { noun, ranked } = this;
    return [card(`Pareto front of the ${noun}s`, `A ${noun} is on the front when no other is predicted to be as good on both axes and better on one. `
      + `Those that failed or break a constraint are not. Click a ${noun} for its command.`, this.controls, this.plot, this.chosen),
    card(`All ${noun}s`, `The ${ranked.most ? "most" : "least"} predicted ${ranked.name} first. Figures are predicted, unless they say otherwise.`, this.all)];
  }
}
