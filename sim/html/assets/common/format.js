const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const smallest = (values) => values.reduce((least, value) => Math.min(least, value), Infinity);
const range = (count) => Array.from({ length: count }, (_, i) => i);
const sortedBy = (items, key) => [...items].sort((a, b) => key(a) - key(b));

// A figure that does not exist is a dash.
const orDash = (format) => (value, ...rest) => (Number.isFinite(value) ? format(value, ...rest) : "–");

const grouped = orDash((value) => Math.round(value).toLocaleString("en-US"));
const rounded = orDash((value) => (Math.abs(value) >= 1000 ? grouped(value) : `${Number(value.toPrecision(3))}`));
const exact = orDash((value) => value.toLocaleString("en-US", { maximumFractionDigits: 4 }));
const percent = orDash((value, digits = 1) => `${value.toFixed(digits)}%`);
const signedPercent = orDash((value, digits = 1) => {
  const sign = Number(value.toFixed(digits)) === 0 ? "" : value < 0 ? "−" : "+";
  return sign + percent(Math.abs(value), digits);
});
const percentOff = (value, reference) => (value === reference ? 0 : 100 * (value / reference - 1));
const plural = (count, word) => `${grouped(count)} ${word}${count === 1 ? "" : "s"}`;
const signed = orDash((value) => (Math.round(value) === 0 ? "0" : `${value < 0 ? "−" : "+"}${grouped(Math.abs(value))}`));
// Of a part in its whole. One that is there at all does not read as nothing.
const share = orDash((part) => (part > 0 && part < 0.0005 ? "<0.1%" : percent(100 * part)));
const capitalised = (text) => `${text[0].toUpperCase()}${text.slice(1)}`;
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function scaled(step, units, gap = " ", digits = 4) {
  return orDash((value) => {
    let power = 0;
    while (Math.abs(value) >= step ** (power + 1) && power + 1 < units.length) power += 1;
    return `${Number((value / step ** power).toPrecision(digits))}${gap}${units[power]}`;
  });
}

const brief = scaled(1000, ["", "k", "M", "G", "T", "P"], "");
const duration = scaled(1000, ["ns", "µs", "ms", "s"]);
const byteSize = scaled(1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
const energy = scaled(1000, ["pJ", "nJ", "µJ", "mJ", "J", "kJ"], " ", 3);
const joules = (value) => energy(value * 1e12);
const threeDigits = (value) => (value < 999.5 ? String(Number(value.toPrecision(3))) : grouped(Math.round(value)));
const power = (watts) => `${threeDigits(watts)} W`;
const area = (mm2) => `${threeDigits(mm2)} mm²`;
const frequency = scaled(1000, ["Hz", "kHz", "MHz", "GHz"]);
