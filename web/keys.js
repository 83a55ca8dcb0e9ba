/** The keyboard. index.html lists the keys. */
import { byId, hideTooltip } from "./dom.js";
import { goToFrame } from "./frame-bar.js";
import { focusTabs } from "./panels/panel.js";
import { goToNeighbour } from "./panels/span.js";
import { findAtDepth, findInRow, searchBox } from "./search.js";
import { change, state } from "./state.js";
import { isDark } from "./theme.js";
import { rangeOf, selecting, zoomToSelection } from "./timeline/moves.js";
import { anchor } from "./timeline/pointer.js";
import { scroller } from "./timeline/timeline.js";
import { currentView, panBy, trace, zoomBy } from "./trace.js";

const help = byId("keys", HTMLDialogElement);

/** A tap moves as far as holding the key this long. */
const TAP_SECONDS = 0.06;

/**
 * By their places on the keyboard, whatever its layout.
 * @type {Record<string, (seconds: number) => void>}
 */
const MOTIONS = {
  KeyW: (seconds) => zoomBy(0.012 ** seconds, anchor),
  KeyS: (seconds) => zoomBy(0.012 ** -seconds, anchor),
  KeyA: (seconds) => panBy(-1.3 * seconds),
  KeyD: (seconds) => panBy(1.3 * seconds),
  ArrowLeft: (seconds) => panBy(-1.3 * seconds),
  ArrowRight: (seconds) => panBy(1.3 * seconds),
  ArrowUp: (seconds) => (scroller.scrollTop -= 900 * seconds),
  ArrowDown: (seconds) => (scroller.scrollTop += 900 * seconds),
};

const toggleTheme = () => change({ theme: isDark(state.theme) ? "light" : "dark" }, "quiet");

export function toggleFollowing() {
  const view = state.view ? currentView() : { from: Math.max(trace.end - 5e9, 0), to: trace.end };
  if (state.follow) change({ follow: false, view: state.view && view }, "quiet");
  else if (trace.outline.live) change({ follow: true, view });
}

/** @param {"from" | "to"} side It moves to that side of the selected item, or else of the view. */
function setRangeEdge(side) {
  const edges = state.picked ? rangeOf(state.picked) : currentView();
  const range = { ...(state.range ?? trace.whole), [side]: edges[side] };
  change({ range: selecting(range).range });
}

/** @param {boolean} backwards */
const goAlong = (backwards) =>
  state.picked && findInRow(state.picked.row, state.picked.depth, backwards);

/** @type {Record<string, () => void>} */
const WITH_SHIFT = {
  arrowleft: () => goAlong(true),
  arrowright: () => goAlong(false),
  arrowup: () => findAtDepth(-1),
  arrowdown: () => findAtDepth(1),
  n: () => goToFrame(true, true),
};

/** @type {Record<string, () => void>} */
const ACTIONS = {
  f: zoomToSelection,
  0: () => change({ view: null, follow: false }),
  "/": () => searchBox.select(),
  "?": () => help.showModal(),
  "[": () => goToNeighbour(true),
  "]": () => goToNeighbour(false),
  ",": () => goToFrame(true),
  ".": () => goToFrame(false),
  n: () => goToFrame(false, true),
  r: () => change(selecting(state.picked ? rangeOf(state.picked) : currentView())),
  i: () => setRangeEdge("from"),
  o: () => setRangeEdge("to"),
  p: focusTabs,
  c: () => change(state.path ? { path: false } : { path: true, tab: "path" }),
  l: toggleFollowing,
  t: toggleTheme,
  escape: () =>
    change(state.picked ? { picked: null } : state.range ? { range: null } : { query: "" }),
};

/** @type {Set<string>} */
const held = new Set();
let lastFrame = 0;

function move() {
  const now = performance.now();
  for (const code of held) MOTIONS[code](Math.min(now - lastFrame, 100) / 1000);
  lastFrame = held.size ? now : 0;
  if (held.size) requestAnimationFrame(move);
}

addEventListener("keydown", (event) => {
  const isTyping =
    event.target instanceof Element && event.target.matches("input, select, textarea");
  const isShortcut = (event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isTyping || isShortcut || event.metaKey || event.defaultPrevented || help.open) return;
  const key = event.key.toLowerCase();
  const shifted = event.shiftKey ? WITH_SHIFT[key] : undefined;
  const action = shifted ?? ACTIONS[key];
  const scrollsPanel = key.startsWith("arrow") && document.querySelector("#content:focus-within");
  const motion = shifted || scrollsPanel ? undefined : MOTIONS[event.code];
  if (!action && !motion) return;
  event.preventDefault();
  hideTooltip();
  if (!motion) return action();
  if (held.has(event.code)) return;
  held.add(event.code);
  motion(TAP_SECONDS);
  if (!lastFrame) requestAnimationFrame(move);
  lastFrame = performance.now();
});
addEventListener("keyup", (event) => held.delete(event.code));
addEventListener("blur", () => held.clear());
byId("help", HTMLElement).addEventListener("click", () => help.showModal());
byId("theme", HTMLElement).addEventListener("click", toggleTheme);
