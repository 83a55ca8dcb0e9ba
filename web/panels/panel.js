/** The panel under the timeline: its tabs, and when each is filled again. */
import { button, byId, followDrag, hideTooltip } from "../dom.js";
import { duration, moment } from "../format.js";
import { change, onChange, state } from "../state.js";
import { hasOnlyHeap, trace } from "../trace.js";
import { flamePanel } from "./flame.js";
import { pathPanel, updatePath } from "./path.js";
import { callersPanel, reportPanel } from "./report.js";
import { selectionPanel } from "./selection.js";

/** A range that is being dragged, or a trace that is growing, waits this long for its answers. */
const SETTLE_MS = 200;
const LIVE_MS = 3000;

/** `inputs` gives what its content depends on. */
const TABS = [
  { id: "selection", title: "Selection", make: selectionPanel, inputs: () => [state.picked] },
  { id: "report", title: "Report", make: reportPanel, inputs: () => [state.range, state.measure] },
  {
    id: "callers",
    title: "Callers",
    make: callersPanel,
    inputs: () => [state.range, state.measure, state.callee],
  },
  {
    id: "flame",
    title: "Flame graph",
    make: flamePanel,
    inputs: () => [state.range, state.measure, state.direction],
  },
  { id: "path", title: "Critical path", make: pathPanel, inputs: () => [state.range, state.path] },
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
byId("tabs", HTMLElement).append(...buttons);

const currentTab = () => TABS.find(({ id }) => id === state.tab) ?? TABS[hasOnlyHeap() ? 3 : 1];

const shown = { inputs: "", range: "", path: "", generation: 0, at: 0 };
let timer = 0;

function fill() {
  const path = JSON.stringify([state.path, state.range, trace.outline.generation]);
  if (path !== shown.path) updatePath();
  Object.assign(shown, { path, generation: trace.outline.generation, at: performance.now() });
  hideTooltip();
  content.replaceChildren(currentTab().make());
  content.ariaBusy = "false";
}

function showScope() {
  const { range } = state;
  if (currentTab().id === "selection") scope.replaceChildren();
  else if (!range) scope.replaceChildren("The whole trace. Drag with Shift to select a range.");
  else
    scope.replaceChildren(
      `${duration(range.to - range.from)}, from ${moment(range.from)}`,
      button("Clear", () => change({ range: null })),
    );
}

/* What the user is reading is left alone, so a live trace fills only the tabs about all of it. */
function hasGrown() {
  const { generation, live } = trace.outline;
  const isAboutAll = !state.range && currentTab().id !== "selection" && !(live && trace.isLarge);
  const isDue = !live || (performance.now() - shown.at > LIVE_MS && !panel.matches(":hover"));
  return generation !== shown.generation && isAboutAll && isDue;
}

onChange(() => {
  const tab = currentTab();
  const inputs = JSON.stringify([tab.id, tab.inputs(), state.path && state.range, state.path]);
  const range = JSON.stringify(state.range);
  if (!trace.outline.generation || (inputs === shown.inputs && !hasGrown())) return;
  const isDragged = state.range && shown.inputs && range !== shown.range;
  Object.assign(shown, { inputs, range });
  buttons.forEach((each, i) => (each.ariaSelected = String(TABS[i] === tab)));
  showScope();
  clearTimeout(timer);
  content.ariaBusy = "true";
  if (isDragged) timer = window.setTimeout(fill, SETTLE_MS);
  else fill();
});

byId("grip", HTMLElement).addEventListener("pointerdown", (down) =>
  followDrag(down, (event) => (panel.style.height = `${innerHeight - event.clientY}px`)),
);
