/** The colours, for the style sheet and the canvas alike. */

const LIGHT = {
  paper: "#ffffff",
  chrome: "#f7f8fa",
  band: "#eceff3",
  faint: "#e9ecf0",
  line: "#d5d9e0",
  dim: "#b4bcc8",
  quiet: "#5f6978",
  ink: "#1b212b",
  label: "#151a22",
  accent: "#2467d6",
  wash: "#2467d620",
  veil: "#ffffff78",
  alarm: "#cf3131",
  path: "#d6127c",
  idle: "#e3e6eb",
  running: "#55b380",
  preempted: "#eba133",
};

/** @type {typeof LIGHT} */
const DARK = {
  paper: "#15181d",
  chrome: "#1b1f26",
  band: "#252a33",
  faint: "#232830",
  line: "#333a46",
  dim: "#556072",
  quiet: "#949eae",
  ink: "#e3e7ee",
  label: "#f4f6fa",
  accent: "#6aa5ff",
  wash: "#6aa5ff28",
  veil: "#15181d80",
  alarm: "#ff7b72",
  path: "#ff5fae",
  idle: "#2b313b",
  running: "#3f9a69",
  preempted: "#d08f2c",
};

/* No red: that is for what is lost or slow. */
const HUES = [255, 195, 150, 75, 305, 50, 225, 125, 340, 280, 170, 100];

export const colours = { ...LIGHT };

/**
 * The colours of spans.
 * @type {string[]}
 */
export const palette = [];

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @param {string} chosen "light", "dark", or empty to follow the system. */
export const isDark = (chosen) => (chosen ? chosen === "dark" : prefersDark.matches);

/** @param {() => void} listener */
export const onSystemTheme = (listener) => prefersDark.addEventListener("change", listener);

/** @param {string} chosen */
export function applyTheme(chosen) {
  const dark = isDark(chosen);
  const { style } = document.documentElement;
  Object.assign(colours, dark ? DARK : LIGHT);
  for (const [name, colour] of Object.entries(colours)) style.setProperty(`--${name}`, colour);
  style.colorScheme = dark ? "dark" : "light";
  palette.length = 0;
  for (const tone of dark ? ["0.5 0.1", "0.44 0.075"] : ["0.82 0.095", "0.76 0.105"])
    for (const hue of HUES) palette.push(`oklch(${tone} ${hue})`);
  palette.forEach((colour, shade) => style.setProperty(`--shade-${shade}`, colour));
}

/** @type {Map<string, number>} */
const firstNames = new Map();

/** @param {string[]} names The trace's first, which each get a shade of their own. */
export function reserveShades(names) {
  for (const name of names)
    if (!firstNames.has(name) && firstNames.size < 2 * HUES.length)
      firstNames.set(name, firstNames.size);
}

/**
 * A name's place in the palette.
 * @param {string} name
 */
export function shadeOf(name) {
  const known = firstNames.get(name);
  if (known !== undefined) return known;
  let hash = 2166136261;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
  return ((hash ^ (hash >>> 15)) >>> 0) % (2 * HUES.length);
}

/** @param {string} name */
export const cssColourOf = (name) => `var(--shade-${shadeOf(name)})`;
