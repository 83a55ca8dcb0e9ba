/** The ways from a row of a panel to the source and to the timeline. */
import { ask } from "../api.js";
import { make } from "../dom.js";
import { fileName } from "../format.js";
import { change, state } from "../state.js";
import { goTo } from "../timeline/moves.js";
import { trace } from "../trace.js";

/** @import {Hit, Parameters} from "../api.js" */
/** @import {State} from "../state.js" */

/** @typedef {{file?: ?string, line?: ?number}} Place */

/** @param {Place} place */
export const placeName = ({ file, line }) =>
  file ? `${fileName(file)}${line ? `:${line}` : ""}` : "";

/** @param {Place & {function: ?string}} place */
export const functionAndPlace = (place) =>
  [place.function, placeName(place)].filter(Boolean).join(" at ");

/**
 * @param {Place} place Without a line, the function's hottest is shown.
 * @param {string} measure What stands beside each line.
 * @param {string} [name] The function's.
 */
export function goToSource({ file, line }, measure, name = state.callee) {
  if (file) change({ tab: "source", file, line: line ?? 0, measure, callee: name });
}

/**
 * It is for the mouse. The keyboard has the row that it is in.
 * @param {Place} place
 * @param {string} measure
 * @param {string} [name]
 */
export function sourceLink(place, measure, name) {
  const link = make("a", { title: place.file ?? "" }, placeName(place));
  link.addEventListener("click", (event) => {
    event.stopPropagation();
    goToSource(place, measure, name);
  });
  return link;
}

/**
 * Selects the span that fills the most of a range.
 * @param {Parameters} wanted As the route `longest` takes it. The range is the selected one by default.
 * @param {Partial<State>} [more]
 */
export async function goToLongest(wanted, more) {
  const { from, to } = state.range ?? { from: 0, to: trace.end };
  /** @type {{found: Hit[]}} */
  const { found } = await ask("longest", { from, to, ...wanted }).catch(() => ({ found: [] }));
  if (found.length) await goTo(found[0], more);
  return found.length > 0;
}
