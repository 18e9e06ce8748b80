// The commands that give one point's figures again.

function keysOfPoint(report, point) {
  const keys = { ...report.fixed };
  for (const [axis, position] of point.at) {
    const workload = axis.name === "workload" && report.workloads?.find(({ name }) => name === axis.texts[position]);
    Object.assign(keys, workload ? workload.keys : Object.fromEntries(axis.keys.map((key) => [key, axis.texts[position]])));
  }
  return keys;
}

const isCompilerKey = (key) => /^(dim|option|compile)\./.test(key);

function machineFlags(keys, { configs }) {
  const settings = Object.entries(keys).filter(([key]) => !isCompilerKey(key) && key !== "config" && key !== "program");
  return [["config", configs[keys.config]], ...settings.map(([key, value]) => ["set", `${key}=${value}`])];
}

function compilerFlags(keys) {
  return Object.entries(keys).filter(([key]) => isCompilerKey(key)).flatMap(([key, value]) => {
    const [kind, name] = [key.slice(0, key.indexOf(".")), key.slice(key.indexOf(".") + 1)];
    if (kind !== "compile") return [[kind, `${name}=${value}`]];
    if (name === "ignore-fit") return /^(no|false)$/i.test(value) ? [] : [[name, ""]];
    return [[name, value]];
  });
}

// `name` is "analyze" or "run".
function pointCommand(report, extras, point, name) {
  const keys = keysOfPoint(report, point);
  const program = extras.programs[keys.program];
  const simulation = name === "run" ? [["timing-only", ""], ...(extras.cycle_limit ? [["max-cycles", String(extras.cycle_limit)]] : [])] : [];
  if (!extras.compiled_once.includes(keys.program)) {
    return commandText({ name, positional: [program], flags: [...machineFlags(keys, extras), ...compilerFlags(keys), ...simulation] });
  }
  const unvaried = machineFlags({ ...report.fixed, config: keys.config }, extras);
  return `${commandText({ name: "compile", positional: [program], flags: [...unvaried, ...compilerFlags(keys), ["output", "-"]] })} | ${
    commandText({ name, positional: ["/dev/stdin"], flags: [...machineFlags(keys, extras), ...simulation] })}`;
}
