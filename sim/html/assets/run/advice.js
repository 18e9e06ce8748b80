const LEAST_SAVING = 0.01;
const DOUBTFUL_DIVERGENCE = 10;
const keyOf = (word) => word.split("=")[0].trim().toLowerCase();
const helpful = (advice) => (advice ?? []).filter((each) => each.saving >= LEAST_SAVING);

// Limits that are close hide each other, so a few changes may help only together.
function jointAdvice({ advice, advice_together: joint }) {
  if (!joint) return null;
  const members = joint.resources.map((name) => advice.find((each) => each.resource === name));
  const hold = [...new Set(members.flatMap((each) => each.hold))].filter((word) => !joint.set.some((set) => keyOf(set) === keyOf(word)));
  return { hold, ...joint, title: `together: ${members.map((each) => each.title).join(", ")}` };
}

function runVerdict({ report, best }) {
  const [[first], joint] = [helpful(report.advice), report.advice_together];
  const help = (first ? ` The best change, ${first.title}, would save ${share(first.saving)} of the time.` : "")
    + (joint ? ` Together, ${joint.resources.length} changes would save ${share(joint.saving)}.` : "");
  return verdict(`It takes `, html("strong", {}, duration(best.figures.time_ns)), `${best.name === "predicted" ? " by the cost model" : ""}, limited by `,
    html("strong", {}, report.analytic.bottleneck), `.${help}`);
}

// The advice is about the same program on the changed machine, unless it was compiled anew.
function adviceCommand(command, advice, recompiled) {
  const base = withoutFlags(command, "timing-only", "max-cycles", "max-divergence", "full", "advice", "all-chips");
  const words = [...advice.set, ...advice.hold];
  if (!recompiled) return commandText({ ...withFlags(base, ...words.map((word) => ["second-set", word]), ["predict-only", ""]), name: "diff" });
  const flags = base.flags.filter(([flag, value]) => flag !== "set" || !words.some((word) => keyOf(word) === keyOf(value)));
  return commandText({ ...base, name: "analyze", flags: [...flags, ...words.map((word) => ["set", word])] });
}

function adviceCard({ report, extras: { command } }) {
  if (!report.advice) return null;
  const rows = [...helpful(report.advice), jointAdvice(report)].filter(Boolean);
  const others = report.advice.filter((each) => !rows.includes(each)).map((each) => each.resource);
  const tried = html("div");
  const show = (advice) => mount(tried, commandBox("Try it", adviceCommand(command, advice, report.advice_recompiled)));
  const canTry = (advice) => command && advice.set.length > 0;
  if (rows.some(canTry)) show(rows.find(canTry));
  return halfCard("What would help", `One change at a time, as predicted for ${report.advice_recompiled ? "a program compiled anew"
    : "the same program. A kernel or a model may gain more when it is compiled anew, as --advice recompile does"}.`,
    rows.length === 0 ? html("p", {}, "No single change saves 1% of the time.") : table([
      textColumn("change", (each) => each.title, (each) => (canTry(each) ? linkButton(each.title, () => show(each)) : each.title)),
      numberColumn("time", (each) => each.time_ns, duration), numberColumn("saves", (each) => each.saving, share),
      plainColumn("", (each) => bar([[each.saving / largest(rows.map((row) => row.saving)), "good"]]), "width: 22%")], rows),
    rows.length > 0 && others.length > 0 && note(`Under 1%: ${others.join(", ")}.`),
    Math.abs(report.divergence?.percent) > DOUBTFUL_DIVERGENCE && html("p", { class: "bad" },
      "The prediction is far from the simulation, so simulate a change before you trust it."), tried);
}
