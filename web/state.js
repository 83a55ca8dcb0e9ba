/** What the user is looking at. All of it is kept in the address, so reload and Back work. */

/**
 * @typedef {{from: number, to: number}} Range
 * @typedef {{row: number, depth: number, start: number, end: number, ordinal: number}} Picked All
 *   but its end are its id.
 */

/** A pause this long between changes begins a new step for Back. */
const GESTURE_MS = 700;

const initial = () => ({
  /** @type {?Range} Null shows the whole trace. */
  view: null,
  /** @type {?Range} */
  range: null,
  /** @type {?Picked} */
  picked: null,
  scroll: 0,
  /** @type {number[]} The lanes that are not folded as they would be by default. */
  toggled: [],
  /** @type {number[]} */
  pinned: [],
  tab: "",
  query: "",
  /** The name in the callers' tab. */
  callee: "",
  module: "",
  /** The place in the source's tab. Without a line, it is the hottest of `callee`. */
  file: "",
  line: 0,
  measure: "",
  direction: "",
  /** Which of a tab's views is shown. */
  part: "",
  whatIf: "",
  cores: 0,
  sql: "",
  /** How many fibers are listed, if not as many as at first. */
  fibers: 0,
  frames: 0,
  path: false,
  follow: false,
  theme: "",
});

/** @typedef {ReturnType<typeof initial>} State */

export const state = initial();

/** @type {(() => void)[]} */
const listeners = [];

/** @param {() => void} listener */
export const onChange = (listener) => listeners.push(listener);

/** @param {string} hash */
function parse(hash) {
  const given = new URLSearchParams(hash.slice(1));
  /** @param {string} key */
  const text = (key) => given.get(key) ?? "";
  /** @param {string} key */
  const numbers = (key) =>
    text(key)
      .split("_")
      .map(parseFloat)
      .filter((value) => value >= 0 && value <= Number.MAX_SAFE_INTEGER);
  /** @param {string} key */
  const range = (key) => {
    const [from, to] = numbers(key);
    return to > from ? { from, to } : null;
  };
  const [row, depth, start, end, ordinal = 0] = numbers("picked").map(Math.floor);
  return /** @type {State} */ ({
    view: range("view"),
    range: range("range"),
    picked: end >= start ? { row, depth, start, end, ordinal } : null,
    scroll: numbers("scroll")[0] ?? 0,
    toggled: numbers("toggled"),
    pinned: numbers("pinned"),
    tab: text("tab"),
    query: text("query"),
    callee: text("callee"),
    module: text("module"),
    file: text("file"),
    line: Math.floor(numbers("line")[0] ?? 0),
    part: text("part"),
    whatIf: text("whatIf"),
    cores: Math.floor(numbers("cores")[0] ?? 0),
    sql: text("sql"),
    fibers: Math.floor(numbers("fibers")[0] ?? 0),
    measure: text("measure"),
    direction: text("direction"),
    frames: numbers("frames")[0] ?? 0,
    path: given.has("path"),
    follow: given.has("follow"),
    theme: text("theme"),
  });
}

function address() {
  const kept = new URLSearchParams();
  for (const [key, value] of Object.entries(state)) {
    const parts = !value ? [] : typeof value === "object" ? Object.values(value) : [value];
    const rounded = parts.map((part) => (typeof part === "string" ? part : +(+part).toFixed(2)));
    if (parts.length) kept.set(key, rounded.join("_"));
  }
  return `#${kept}`;
}

let lastChange = -Infinity;
let pending = 0;

/* Browsers limit how often the address may change. */
function save() {
  clearTimeout(pending);
  pending = 0;
  history.replaceState(null, "", address());
}

/**
 * @param {Partial<State>} changes
 * @param {"step" | "gesture" | "quiet"} [how] Back undoes a step, a whole gesture, or never this.
 */
export function change(changes, how = "step") {
  const isNewStep =
    how === "step" || (how === "gesture" && performance.now() - lastChange > GESTURE_MS);
  if (how !== "quiet") lastChange = how === "step" ? -Infinity : performance.now();
  if (isNewStep && pending) save();
  const before = address();
  Object.assign(state, changes);
  if (address() === before) {
    if (isNewStep) lastChange = -Infinity;
  } else if (isNewStep) {
    history.pushState(null, "", address());
  } else {
    pending ||= window.setTimeout(save, 350);
  }
  listeners.forEach((listener) => listener());
}

function restore() {
  clearTimeout(pending);
  pending = 0;
  lastChange = -Infinity;
  Object.assign(state, parse(location.hash));
  listeners.forEach((listener) => listener());
}

addEventListener("popstate", restore);
addEventListener("beforeunload", () => pending && save());
restore();

/**
 * @param {number[]} list
 * @param {number} id
 */
export const toggledIn = (list, id) =>
  list.includes(id) ? list.filter((other) => other !== id) : [...list, id];
