/** Amounts for people, to three digits. */

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

/** @param {number} value */
const digits = (value) => value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);

/** @param {number} ns */
const unitOf = (ns) => TIME_UNITS.find(([size]) => ns >= size * 0.9995) ?? TIME_UNITS[3];

/** @param {number} ns */
export function duration(ns) {
  const [size, unit] = unitOf(ns);
  return `${size === 1 ? Math.round(ns) : digits(ns / size)} ${unit}`;
}

/**
 * A moment, exact, with no needless zeros.
 * @param {number} ns
 */
export function moment(ns) {
  const [size, unit] = TIME_UNITS.find(([size]) => ns >= size) ?? TIME_UNITS[3];
  const fraction = String(Math.round(ns) % size).padStart(Math.log10(size), "0");
  const groups = fraction.replace(/0+$/, "").replace(/(\d{3})(?=\d)/g, "$1\u202f");
  return `${count(Math.floor(Math.round(ns) / size))}${groups && "."}${groups} ${unit}`;
}

/** @param {number} value */
export const count = (value) => value.toLocaleString("en-US");

/**
 * @param {number} value
 * @param {string} noun
 */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1) / 0.9995) / 3), 4);
  return power ? `${digits(value / 1000 ** power)} ${"kMGT"[power - 1]}B` : `${value} B`;
}

/** @param {number} value */
export const number = (value) =>
  Math.abs(value) >= 1e15 || (value && Math.abs(value) < 1e-4)
    ? value.toExponential(3)
    : value.toLocaleString("en-US", Number.isInteger(value) ? {} : { maximumSignificantDigits: 6 });

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @param {string} path */
export const fileName = (path) => path.replace(/.*[/\\]/, "");
