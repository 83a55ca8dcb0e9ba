/** The trace's outline, and the stretch of it that is in view. */
import { ask } from "./api.js";
import { change, state } from "./state.js";
import { reserveShades } from "./theme.js";

/** @import {Outline, Process, Row, Track} from "./api.js" */
/** @import {Range} from "./state.js" */

const NARROWEST_NS = 20;

/** Beyond this many items, an answer that must read them all waits to be asked for. */
const LARGE = 20e6;

export const FIRST_FIBERS = 1000;

export const trace = {
  /** @type {Outline} */
  outline: {
    generation: 0,
    live: false,
    duration_ns: 0,
    lost: 0,
    damaged: false,
    files: [],
    processes: [],
    tracks: [],
    rows: [],
    fibers_left_out: 0,
    matching_tracks: 0,
    sums: [],
    first_names: [],
    has_locks: false,
    has_waits: false,
    has_ranks: false,
    has_timeline: true,
    event: null,
    unit: null,
    old: null,
  },
  /** @type {Map<number, Row>} */
  rows: new Map(),
  /** @type {Map<number, Track>} */
  tracks: new Map(),
  /** @type {Map<number, Process>} */
  processes: new Map(),
  /** @type {Map<string, number>} Items, by the kind of their rows. */
  counts: new Map(),
  /** @type {Range} From the first item to the last. */
  whole: { from: 0, to: NARROWEST_NS },
  /** Of the last item. */
  end: 0,
  isLarge: false,
};

/** @param {Outline} outline */
function setOutline(outline) {
  let from = Infinity;
  let to = 0;
  trace.outline = outline;
  trace.rows = new Map(outline.rows.map((row) => [row.id, row]));
  trace.tracks = new Map(outline.tracks.map((track) => [track.id, track]));
  trace.processes = new Map(outline.processes.map((process) => [process.id, process]));
  trace.counts = new Map(outline.sums.map(({ kind, count }) => [kind, count]));
  for (const sum of outline.sums) {
    if (sum.kind !== "lost") from = Math.min(from, sum.from_ns);
    to = Math.max(to, sum.to_ns);
  }
  reserveShades(outline.first_names.map(({ name }) => name));
  trace.end = to;
  from = Math.min(from, to);
  trace.whole = padded({ from, to: Math.max(to, from + NARROWEST_NS) }, 0.01);
  trace.isLarge = (trace.counts.get("spans") ?? 0) + (trace.counts.get("heap") ?? 0) > LARGE;
}

let latestOutline = 0;

/** What decides which fibers are listed, and which tracks match the search. */
export const outlineInputs = () => ({
  fibers: state.fibers || FIRST_FIBERS,
  text: state.query || undefined,
});

/** @param {number} [row] One that must be listed. */
export async function loadOutline(row) {
  const own = ++latestOutline;
  const rows = [row, state.picked?.row, ...state.pinned].filter(Boolean);
  const outline = await ask("trace", { ...outlineInputs(), with: rows.join() });
  if (own !== latestOutline && row === undefined) return;
  setOutline(outline);
  change({}, "quiet");
}

/**
 * @param {Range} range
 * @param {number} share Of its length, on each side.
 */
export function padded({ from, to }, share) {
  return { from: Math.max(from - (to - from) * share, 0), to: to + (to - from) * share };
}

/** @param {Range} range */
function withinTrace({ from, to }) {
  const { whole } = trace;
  const length = Math.min(Math.max(to - from, NARROWEST_NS), whole.to - whole.from);
  const start = Math.max(Math.min((from + to - length) / 2, whole.to - length), whole.from);
  return { from: start, to: start + length };
}

/** @returns {Range} */
export function currentView() {
  const { view } = state;
  if (!view) return trace.whole;
  const length = view.to - view.from;
  const to = trace.end + length / 100;
  return withinTrace(state.follow ? { from: to - length, to } : view);
}

/**
 * The change of state that shows a range.
 * @param {Range} range
 */
export function viewing(range) {
  const isWhole = range.to - range.from >= trace.whole.to - trace.whole.from;
  return { view: isWhole ? null : withinTrace(range), follow: false };
}

/**
 * @param {number} factor Below 1 zooms in.
 * @param {number} anchor The share of the view's width that stays in place.
 */
export function zoomBy(factor, anchor) {
  const { from, to } = currentView();
  const length = Math.max((to - from) * factor, NARROWEST_NS);
  const start = from + (to - from - length) * anchor;
  change({ ...viewing({ from: start, to: start + length }), follow: state.follow }, "gesture");
}

/** @param {number} share Of the view's width. */
export function panBy(share) {
  const { from, to } = currentView();
  const step = (to - from) * share;
  if (state.view) change(viewing({ from: from + step, to: to + step }), "gesture");
}

/**
 * The track that a row of a command's answer names.
 * @param {{pid: number, tid: ?number, thread: string}} named
 */
export const trackCalled = ({ pid, tid, thread }) =>
  trace.outline.tracks.find(
    (track) =>
      track.name === thread && track.tid === tid && trace.processes.get(track.process)?.pid === pid,
  );

/** @param {Row} row A set of frames, which is told from others by its program if need be. */
export function frameSetName({ name, process }) {
  const owner = trace.processes.get(process ?? 0);
  const isShared = trace.outline.rows.some(
    (row) => row.kind === "frames" && row.process !== process,
  );
  const whose = isShared ? ` of ${owner?.name ?? "process"} ${owner?.pid}` : "";
  return `${name === "frame" ? "Frames" : `Frames: ${name}`}${whose}`;
}

/** @param {Row} row */
export const ownerName = (row) => row.name ?? trace.tracks.get(row.track ?? 0)?.name ?? "";
