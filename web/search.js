/** The search box, and going to the next match or the next span of a kind. */
import { ask, messageOf } from "./api.js";
import { byId } from "./dom.js";
import { percent } from "./format.js";
import { change, onChange, state } from "./state.js";
import { goTo } from "./timeline/moves.js";
import { currentView, trace } from "./trace.js";

/** @import {Hit, Parameters} from "./api.js" */
/** @import {State} from "./state.js" */

export const searchBox = byId("query", HTMLInputElement);
const searchState = byId("search-state", HTMLElement);

let latest = 0;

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
      ? { start: picked.start, row: picked.row, depth: picked.depth }
      : { start: Math.round(backwards ? view.to : view.from) };
  try {
    for (let hasWrapped = false; ;) {
      /** @type {{found: Hit[], resume_ns: ?number}} */
      const answer = await ask("search", {
        ...wanted,
        ...place,
        backwards: backwards ? "" : undefined,
      });
      if (own !== latest) return;
      if (answer.resume_ns !== null) {
        searchState.textContent = `Searching, at ${percent(answer.resume_ns / end)}`;
        place = { start: answer.resume_ns };
      } else if (answer.found.length || hasWrapped) {
        const around = hasWrapped ? `Went on from the ${backwards ? "end" : "start"}` : "";
        searchState.textContent = answer.found.length ? around : "No match";
        return answer.found.forEach((hit) => goTo(hit, more));
      } else {
        hasWrapped = true;
        place = { start: backwards ? end : 0 };
      }
    }
  } catch (error) {
    searchState.textContent = messageOf(error);
  }
}

/** @param {boolean} backwards */
const findText = (backwards) => state.query && findNext({ text: state.query }, backwards);

searchBox.addEventListener("input", () => change({ query: searchBox.value.trim() }, "gesture"));
searchBox.addEventListener("keydown", (event) => {
  if (event.key === "Escape") searchBox.blur();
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

onChange(() => {
  if (shownQuery === state.query) return;
  shownQuery = state.query;
  latest++;
  searchState.textContent = "";
  if (searchBox.value.trim() !== state.query) searchBox.value = state.query;
});
