/** Going to an item or a stretch of time. */
import { change, state, toggledIn } from "../state.js";
import { currentView, padded, viewing } from "../trace.js";
import { layout } from "./lanes.js";
import { scrollingTop, surface } from "./timeline.js";

/** @import {Hit} from "../api.js" */
/** @import {Picked, Range, State} from "../state.js" */

/** An item is brought to this share of the view if it is much smaller, or too large. */
const COMFORTABLE_SHARE = 0.25;
const SMALLEST_SHARE = 0.004;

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
 */
export function scrollTo(id, depth) {
  const before = layout().places.get(id);
  if (!before) return;
  let { toggled } = state;
  if (before.heading.isFolded) toggled = toggledIn(toggled, before.heading.id);
  if (before.lane.isFolded && (depth || !before.lane.bands.some(({ row }) => row.id === id)))
    toggled = toggledIn(toggled, before.lane.id);
  change({ toggled }, "quiet");
  const { lane } = layout().places.get(id) ?? before;
  const band = lane.bands.find(({ row }) => row.id === id);
  const y = lane.top + (band ? band.top + depth * band.step : 0);
  const room = surface.height - scrollingTop();
  if (!lane.isPinned && (y < state.scroll || y + 20 > state.scroll + room))
    change({ scroll: Math.max(Math.round(y - room / 2), 0) }, "quiet");
}

/**
 * Selects it and shows it.
 * @param {Hit} hit
 * @param {Partial<State>} [more]
 */
export function goTo({ row, depth, start_ns: start, end_ns: end }, more = { tab: "selection" }) {
  const picked = { row, depth, start, end };
  change({ picked, ...bringingIn(rangeOf(picked)), ...more });
  scrollTo(row, depth);
}

export function zoomToSelection() {
  const { picked, range } = state;
  if (picked) scrollTo(picked.row, picked.depth);
  if (picked && picked.start === picked.end) change(bringingIn(rangeOf(picked)));
  else if (picked || range) change(fitting(picked ? rangeOf(picked) : (range ?? currentView())));
}
