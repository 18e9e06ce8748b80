// Commands for a POSIX shell. A command is {name, flags: [[flag, value]], positional}, and a flag
// with an empty value is a switch.

function shellWord(word) {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  // A control character would not survive being copied.
  if (/[\0-\x1f\x7f]/.test(word)) {
    return `$'${word.replace(/[\0-\x1f\x7f'\\!]/g, (letter) => `\\${letter.charCodeAt(0).toString(8).padStart(3, "0")}`)}'`;
  }
  return `'${word.replaceAll("'", "'\\''")}'`;
}

function commandText({ name, flags, positional }) {
  const spelled = (some) => some.flatMap(([flag, value]) =>
    (value === "" ? [`--${flag}`] : /^-./.test(value) ? [`--${flag}=${value}`] : [`--${flag}`, value]));
  const isOfMachine = ([flag]) => flag === "config" || flag === "set";
  const [machine, others] = [spelled(flags.filter(isOfMachine)), spelled(flags.filter((flag) => !isOfMachine(flag)))];
  const words = positional.some((word) => /^-./.test(word)) ? [...others, "--", ...positional] : [...positional, ...others];
  return ["tpusim", name, ...machine, ...words].map(shellWord).join(" ");
}

const withFlags = (command, ...flags) => ({ ...command, flags: [...command.flags, ...flags] });
const withoutFlags = (command, ...names) => ({ ...command, flags: command.flags.filter(([flag]) => !names.includes(flag)) });

function commandBox(title, text) {
  // A line would otherwise break after a flag's hyphen.
  const line = code(text.split(/(?<= )(--[\w-]+)/).map((part, i) => (i % 2 === 1 ? html("span", { class: "nowrap" }, part) : part)));
  const copy = button("Copy", async () => {
    getSelection().selectAllChildren(line);
    // Where a frame has no right to the clipboard, the older way still works.
    const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false) || document.execCommand("copy");
    copy.textContent = copied ? "Copied" : "Selected";
  }, { blur: () => { copy.textContent = "Copy"; } });
  return html("div", { class: "command", role: "group", "aria-label": title }, html("span", {}, title), line, copy);
}

const settingsOf = (extras) => extras?.settings ?? extras?.command?.flags.filter(([flag]) => flag === "set").map(([, value]) => value) ?? [];

// A changed machine must not pass for the stock one.
function machineTitle(name, extras) {
  const settings = settingsOf(extras);
  if (settings.length === 0) return name;
  const all = settings.join(", ");
  return `${name} with ${all.length <= 64 ? all : `${plural(settings.length, "key")} changed`}`;
}

function origin(extras) {
  if (extras?.command) return commandBox("Command", commandText(extras.command));
  return settingsOf(extras).length > 0 && note("Changed: ", code(settingsOf(extras).join(" ")));
}
