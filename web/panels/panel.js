/** The panel under the timeline: its tabs, and when each is filled again. */
import { button, byId, followDrag, hideTooltip, moveByArrows } from "../dom.js";
import { duration, moment } from "../format.js";
import { change, onChange, state } from "../state.js";
import { trace } from "../trace.js";
import { comparePanel } from "./compare.js";
import { flamePanel } from "./flame.js";
import { heapPanel } from "./heap.js";
import { cancelQuestions } from "./parts.js";
import { pathPanel, updatePath } from "./path.js";
import { callersPanel, reportPanel } from "./report.js";
import { selectionPanel } from "./selection.js";
import { sourcePanel } from "./source.js";
import { sqlPanel } from "./sql.js";
import { summaryPanel } from "./summary.js";
import { trafficPanel } from "./traffic.js";
import { locksPanel, waitsPanel } from "./waits.js";

/** @import {State} from "../state.js" */

/**
 * @typedef {{id: string, title: string, make: () => Node, inputs: (keyof State)[],
 *   isOffered?: () => unknown}} Tab Its content depends on its inputs.
 */

/** A range that is being dragged, or a trace that is growing, waits this long for its answers. */
const SETTLE_MS = 200;
const LIVE_MS = 3000;

const GRIP_PIXELS = 40;

const hasCalls = () => trace.counts.has("spans") || trace.counts.has("samples");

/** @type {Tab[]} */
const TABS = [
  { id: "summary", title: "Summary", make: summaryPanel, inputs: [] },
  {
    id: "selection",
    title: "Selection",
    make: selectionPanel,
    inputs: ["picked"],
    isOffered: () => trace.outline.has_timeline,
  },
  {
    id: "report",
    title: "Report",
    make: reportPanel,
    inputs: ["range", "measure"],
    isOffered: hasCalls,
  },
  {
    id: "callers",
    title: "Callers",
    make: callersPanel,
    inputs: ["range", "measure", "callee", "module"],
    isOffered: hasCalls,
  },
  {
    id: "flame",
    title: "Flame graph",
    make: flamePanel,
    inputs: ["range", "measure", "direction"],
  },
  {
    id: "source",
    title: "Source",
    make: sourcePanel,
    inputs: ["range", "measure", "file", "line", "callee"],
  },
  {
    id: "heap",
    title: "Heap",
    make: heapPanel,
    inputs: ["range", "part"],
    isOffered: () => trace.counts.has("heap"),
  },
  {
    id: "locks",
    title: "Locks",
    make: locksPanel,
    inputs: ["range", "part"],
    isOffered: () => trace.outline.has_locks,
  },
  {
    id: "waits",
    title: "Waits",
    make: waitsPanel,
    inputs: ["range"],
    isOffered: () => trace.outline.has_waits,
  },
  {
    id: "path",
    title: "Critical path",
    make: pathPanel,
    inputs: ["range", "path", "part", "whatIf", "cores"],
    isOffered: () => trace.counts.has("spans"),
  },
  {
    id: "traffic",
    title: "Traffic",
    make: trafficPanel,
    inputs: ["range"],
    isOffered: () => trace.outline.has_ranks,
  },
  { id: "sql", title: "SQL", make: sqlPanel, inputs: ["range", "sql"] },
  {
    id: "compare",
    title: "Compare",
    make: comparePanel,
    inputs: ["measure", "part"],
    isOffered: () => trace.outline.old,
  },
];

const panel = byId("panel", HTMLElement);
const content = byId("content", HTMLElement);
const scope = byId("scope", HTMLElement);
const buttons = TABS.map(({ id, title }) =>
  Object.assign(
    button(title, () => change({ tab: id })),
    { role: "tab" },
  ),
);
const tabs = byId("tabs", HTMLElement);
moveByArrows(tabs);

/** @param {Tab} tab */
const isOffered = (tab) => !tab.isOffered || tab.isOffered();

const currentTab = () =>
  TABS.find((tab) => tab.id === state.tab && isOffered(tab)) ??
  TABS.find(({ id }) => id === (state.range ? "flame" : "summary")) ??
  TABS[0];

export const focusTabs = () => buttons[TABS.indexOf(currentTab())].focus();

function showTabs() {
  const offered = buttons.filter((_, i) => isOffered(TABS[i]));
  if (offered.length !== tabs.children.length) tabs.replaceChildren(...offered);
}

const shown = { inputs: "", range: "", path: "", generation: 0, at: 0 };
let timer = 0;

function fill() {
  const focused = content.querySelector(":focus")?.ariaLabel;
  const hadFocus = content.matches(":focus-within");
  cancelQuestions();
  const path = JSON.stringify([state.path, state.range, trace.outline.generation]);
  if (path !== shown.path) updatePath();
  Object.assign(shown, { path, generation: trace.outline.generation, at: performance.now() });
  hideTooltip();
  content.replaceChildren(currentTab().make());
  content.ariaBusy = "false";
  if (hadFocus) ((focused === "Query" && content.querySelector("textarea")) || content).focus();
}

function showScope() {
  const { range } = state;
  const { live, duration_ns } = trace.outline;
  if (live && !range) scope.replaceChildren(`As it was at ${duration(duration_ns)}`);
  else if (!currentTab().inputs.includes("range")) scope.replaceChildren();
  else if (!range) scope.replaceChildren("The whole trace");
  else
    scope.replaceChildren(
      `${duration(range.to - range.from)}, from ${moment(range.from)}`,
      button("Clear", () => change({ range: null })),
    );
}

/* What the user is reading is left alone, so a live trace fills only the tabs about all of it. */
function hasGrown() {
  const { generation, live } = trace.outline;
  const isAboutAll =
    !state.range && !["selection", "sql"].includes(currentTab().id) && !(live && trace.isLarge);
  const isInUse =
    panel.matches(":hover") || content.matches(":focus-within, :has([aria-busy=true])");
  const isDue = !live || (performance.now() - shown.at > LIVE_MS && !isInUse);
  return generation !== shown.generation && isAboutAll && isDue;
}

onChange(() => {
  const tab = currentTab();
  const inputs = JSON.stringify([
    tab.id,
    tab.inputs.map((key) => state[key]),
    state.path && state.range,
    state.path,
  ]);
  const range = JSON.stringify(state.range);
  showTabs();
  if (!trace.outline.generation || (inputs === shown.inputs && !hasGrown())) return;
  const isDragged = state.range && shown.inputs && range !== shown.range;
  if (inputs !== shown.inputs) content.scrollTo(0, 0);
  Object.assign(shown, { inputs, range });
  buttons.forEach((each, i) =>
    Object.assign(each, {
      ariaSelected: String(TABS[i] === tab),
      tabIndex: TABS[i] === tab ? 0 : -1,
    }),
  );
  showScope();
  clearTimeout(timer);
  content.ariaBusy = "true";
  if (isDragged) timer = window.setTimeout(fill, SETTLE_MS);
  else fill();
});

const grip = byId("grip", HTMLElement);
grip.addEventListener("keydown", (event) => {
  const step = Number(event.key === "ArrowUp") - Number(event.key === "ArrowDown");
  if (!step) return;
  event.preventDefault();
  panel.style.height = `${panel.offsetHeight + step * GRIP_PIXELS}px`;
});
grip.addEventListener("pointerdown", (down) =>
  followDrag(down, (event) => (panel.style.height = `${innerHeight - event.clientY}px`)),
);
