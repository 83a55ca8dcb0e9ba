/** Going to an item or a stretch of time. */
import { change, state, toggledIn } from "../state.js";
import { currentView, loadOutline, padded, trace, viewing } from "../trace.js";
import { layout } from "./lanes.js";
import { revealInPinned } from "./pins.js";
import { scrollingTop, surface } from "./timeline.js";

/** @import {Hit} from "../api.js" */
/** @import {Picked, Range, State} from "../state.js" */

/** An item is brought to this share of the view if it is much smaller, or too large. */
const COMFORTABLE_SHARE = 0.25;
const SMALLEST_SHARE = 0.004;
const POINT_ZOOM = 20;
const NAME_REACH = 22;

/** @param {Picked} picked */
export const rangeOf = ({ start, end }) => ({ from: start, to: end });

/** @param {Range} range */
export const fitting = (range) => viewing(padded(range, 0.08));

/** @param {Range} range */
function bringingIn({ from, to }) {
  const view = currentView();
  const share = (to - from) / (view.to - view.from);
  const keepsZoom = from === to || (share >= SMALLEST_SHARE && share <= 0.9);
  if (keepsZoom && from >= view.from && to <= view.to) return {};
  const length = keepsZoom ? view.to - view.from : (to - from) / COMFORTABLE_SHARE;
  return viewing({ from: (from + to - length) / 2, to: (from + to + length) / 2 });
}

/**
 * Unfolds what hides a depth of a row or a track, and scrolls to it.
 * @param {number} id
 * @param {number} depth
 * @param {boolean} [isName] Only its name is wanted, with the next ones to go on to.
 */
export function scrollTo(id, depth, isName) {
  const before = layout().places.get(id);
  if (!before) return;
  let { toggled } = state;
  const isDrawn = before.lane.id === id || before.lane.bands.some(({ row }) => row.id === id);
  if (before.heading.isFolded && !isName) toggled = toggledIn(toggled, before.heading.id);
  if (before.lane.isFolded && (depth || !isDrawn)) toggled = toggledIn(toggled, before.lane.id);
  change({ toggled }, "quiet");
  const { lane } = layout().places.get(id) ?? before;
  const band = lane.bands.find(({ row }) => row.id === id);
  const y = lane.top + (band ? band.top + depth * band.step : 0);
  const room = surface.height - scrollingTop();
  const [above, below] = isName ? [NAME_REACH, lane.height + NAME_REACH] : [0, 20];
  if (lane.isPinned) revealInPinned(lane.id, y - lane.top);
  else if (y - above < state.scroll || y + Math.min(below, room / 2) > state.scroll + room)
    change({ scroll: Math.max(Math.round(y - room / 2), 0) }, "quiet");
}

/**
 * Selects it and shows it.
 * @param {Hit} hit
 * @param {Partial<State>} [more]
 */
export async function goTo(hit, more = { tab: "selection" }) {
  const { row, depth, start_ns: start, end_ns: end, ordinal } = hit;
  const picked = { row, depth, start, end, ordinal };
  if (!trace.rows.has(row)) await loadOutline(row);
  change({ picked, ...bringingIn(rangeOf(picked)), ...more });
  scrollTo(row, depth);
}

export function zoomToSelection() {
  const { picked, range } = state;
  const view = currentView();
  const reach = (view.to - view.from) / POINT_ZOOM / 2;
  if (picked) scrollTo(picked.row, picked.depth);
  if (picked && picked.start === picked.end)
    change(viewing({ from: picked.start - reach, to: picked.start + reach }));
  else if (picked || range) change(fitting(picked ? rangeOf(picked) : (range ?? view)));
}

/**
 * The change of state that selects a range, and shows a tab that follows it.
 * @param {?Range} range
 */
export const selecting = (range) => ({
  range:
    range && range.to > range.from
      ? { from: Math.floor(range.from), to: Math.ceil(range.to) }
      : null,
  picked: null,
  tab: ["", "summary", "selection"].includes(state.tab) ? "report" : state.tab,
});
