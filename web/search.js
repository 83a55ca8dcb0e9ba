/** The search box, and going from one item to another. */
import { ask, latestOnly, messageOf } from "./api.js";
import { button, byId } from "./dom.js";
import { count, counted, percent } from "./format.js";
import { change, onChange, state } from "./state.js";
import { layout } from "./timeline/lanes.js";
import { goTo, scrollTo } from "./timeline/moves.js";
import { currentView, trace } from "./trace.js";

/** @import {Hit, Parameters} from "./api.js" */
/** @import {Picked, State} from "./state.js" */

const TYPING_MS = 200;

export const searchBox = byId("query", HTMLInputElement);
const searchState = byId("search-state", HTMLElement);
const hitCount = byId("hit-count", HTMLElement);
const trackCount = button("", () => goToTrack(false));
hitCount.before(Object.assign(trackCount, { hidden: true, title: "Go to the next of these" }));

let latest = 0;
let lastTrack = 0;

/** @param {Picked} picked */
export const idOf = ({ row, depth, start, ordinal }) => ({ row, depth, start, ordinal });

/** @param {boolean} backwards */
function goToTrack(backwards) {
  const ids = trace.outline.tracks.filter(({ matches }) => matches).map(({ id }) => id);
  const last = ids.indexOf(lastTrack);
  lastTrack = ids.at(backwards ? Math.max(last, 0) - 1 : (last + 1) % ids.length) ?? 0;
  scrollTo(lastTrack, 0);
}

/**
 * Looks beyond the selected item, or else from the edge of the view, and then from the far end.
 * @param {{text: string} | {group: string}} wanted
 * @param {boolean} backwards
 * @param {Partial<State>} [more] What else changes if it is found.
 */
export async function findNext(wanted, backwards, more) {
  const own = ++latest;
  const { picked } = state;
  const view = currentView();
  const end = Math.ceil(trace.whole.to);
  /** @type {Parameters} */
  let place =
    picked && trace.rows.has(picked.row)
      ? idOf(picked)
      : { start: Math.round(backwards ? view.to : view.from) };
  searchState.ariaBusy = "true";
  try {
    for (let hasWrapped = false; ;) {
      /** @type {{found: Hit[], resume_ns: ?number}} */
      const { found, resume_ns } = await ask("search", {
        ...wanted,
        ...place,
        backwards: backwards ? "" : undefined,
      });
      if (own !== latest) return;
      if (resume_ns !== null) {
        searchState.textContent = `Searching, at ${percent(resume_ns / end)}`;
        place = { start: resume_ns };
      } else if (found.length) {
        searchState.textContent = hasWrapped
          ? `Went on from the ${backwards ? "end" : "start"}`
          : "";
        return await goTo(found[0], more);
      } else if (hasWrapped) {
        const hasTracks = "text" in wanted && trace.outline.matching_tracks > 0;
        searchState.textContent = hasTracks ? "" : "No match";
        return hasTracks && goToTrack(backwards);
      } else {
        hasWrapped = true;
        place = { start: backwards ? end : 0 };
      }
    }
  } catch (error) {
    searchState.textContent = messageOf(error);
  } finally {
    if (own === latest) searchState.ariaBusy = "false";
  }
}

/**
 * @param {Parameters} parameters
 * @returns {Promise<Hit | undefined>}
 */
async function neighbour(parameters) {
  searchBox.ariaBusy = "true";
  const answer = await ask("search", { text: "", stay: "", ...parameters }).catch(() => null);
  searchBox.ariaBusy = "false";
  return answer?.found[0];
}

/**
 * Goes along one depth of a row: from the selected item if that is there, or else from the view's edge.
 * @param {number} row
 * @param {number} depth
 * @param {boolean} backwards
 * @param {number} [shortest]
 */
export async function findInRow(row, depth, backwards, shortest) {
  const { picked } = state;
  const { from, to } = currentView();
  const edge = { row, depth, start: Math.max(Math.round(backwards ? to : from - 1), 0) };
  const place = picked?.row === row ? idOf(picked) : edge;
  const first = place === edge && !backwards && !edge.start && !shortest;
  const hit =
    (first && (await neighbour({ ...edge, start: 1, backwards: "" }))) ||
    (await neighbour({ ...place, shortest, backwards: backwards ? "" : undefined }));
  if (hit) goTo(hit);
}

/** @param {number} step Down to the selected span's first child, or up to its parent. */
export async function findAtDepth(step) {
  const { picked } = state;
  if (!picked || picked.depth + step < 0) return;
  const place = { row: picked.row, depth: picked.depth + step, start: picked.start + 1 };
  const before = await neighbour({ ...place, backwards: "" });
  const hit =
    step < 0 || before?.start_ns === picked.start
      ? before
      : await neighbour({ ...place, start: picked.start });
  if (hit && hit.start_ns <= picked.end && hit.end_ns >= picked.start) goTo(hit);
}

/** @param {number} id A lane's. This selects its first item in view. */
export function findInTrack(id) {
  const rows = layout().places.get(id)?.lane.rows ?? [];
  const [row] = ["spans", "frames", "marks", "samples"].flatMap((kind) =>
    rows.filter((each) => each.kind === kind),
  );
  if (row) findInRow(row.id, 0, false);
}

const signalOfCount = latestOnly();

async function countHits() {
  const text = state.query;
  hitCount.ariaBusy = String(Boolean(text));
  const answer = text && (await ask("count", { text }, signalOfCount(text)).catch(() => null));
  if (text !== state.query) return;
  hitCount.textContent = answer
    ? `${count(answer.count)} ${answer.count === 1 ? "match" : "matches"}`
    : "";
  hitCount.ariaBusy = "false";
}

/** @param {boolean} backwards */
function findText(backwards) {
  if (state.query) findNext({ text: state.query }, backwards);
  if (trace.isLarge && !hitCount.textContent && hitCount.ariaBusy !== "true") countHits();
}

searchBox.addEventListener("input", () => change({ query: searchBox.value.trim() }, "gesture"));
searchBox.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    change({ query: "" });
    searchBox.blur();
  }
  if (event.key !== "Enter" || !event.shiftKey) return;
  event.preventDefault();
  findText(true);
});
byId("previous", HTMLElement).addEventListener("click", () => findText(true));
byId("search", HTMLElement).addEventListener("submit", (event) => {
  event.preventDefault();
  findText(false);
});

let shownQuery = "";
let timer = 0;

onChange(() => {
  const { matching_tracks, generation } = trace.outline;
  trackCount.hidden = !matching_tracks || !state.query;
  trackCount.textContent = counted(matching_tracks, "track");
  if (shownQuery === state.query || !generation) return;
  shownQuery = state.query;
  latest++;
  searchState.textContent = hitCount.textContent = "";
  if (searchBox.value.trim() !== state.query) searchBox.value = state.query;
  signalOfCount(state.query);
  clearTimeout(timer);
  hitCount.ariaBusy = String(!trace.isLarge);
  if (!trace.isLarge) timer = window.setTimeout(countHits, TYPING_MS);
});
