/** Flame graphs of time, samples, waits and the heap, from the top down or from the bottom up. */
import { asOption } from "../api.js";
import { button, make } from "../dom.js";
import { percent } from "../format.js";
import { change, state } from "../state.js";
import { cssColourOf } from "../theme.js";
import { LEAST_PERCENT, MOST_LEVELS, graphOf, layOut } from "./flame-graph.js";
import { goToSource } from "./links.js";
import { OF_CALLS, formatOf, measures, nothingHere } from "./measures.js";
import {
  choices,
  quiet,
  runOnRange,
  spring,
  stacked,
  toolbar,
  warningsOf,
  whenWanted,
} from "./parts.js";

/** @import {Path} from "./flame-graph.js" */

export const PROFILES = ["time", "samples", "blocked", "wall", "leaks", "heap"];

/**
 * @param {Path} path
 * @param {string} measure
 */
function linksOf({ name, file, module, depth }, measure) {
  const source = () => goToSource({ file }, measure === "wall" ? "samples" : measure, name);
  const callers = () => change({ tab: "callers", callee: name, module: module ?? "", measure });
  return [
    file ? button("Source", source) : "",
    depth >= 0 && OF_CALLS.includes(measure) ? button("Callers", callers) : "",
  ];
}

/**
 * @param {string} profile
 * @param {boolean} bottomUp
 * @param {HTMLElement} links Gets those of the box that fills the width.
 */
async function flameGraph(profile, bottomUp, links) {
  const answer = await runOnRange("tree", {
    profile,
    "bottom-up": bottomUp ? "" : undefined,
    "min-percent": LEAST_PERCENT,
    depth: MOST_LEVELS,
    ...(profile === "leaks" && { from: undefined, "live-at": asOption(state.range?.to) }),
  });
  const boxes = layOut(answer, bottomUp);
  const whole = boxes[0].amount;
  if (!whole) return nothingHere(profile);
  const graph = graphOf(boxes, {
    colourOf: ({ path }) => cssColourOf(path.name),
    describe: ({ amount, depth }) =>
      formatOf(profile)(amount) + (depth ? `, ${percent(amount / whole)}` : ""),
    onZoom: ({ path }) => links.replaceChildren(...linksOf(path, profile)),
  });
  return stacked(warningsOf(answer), graph);
}

export function flamePanel() {
  const { chosen, control } = measures(PROFILES);
  const direction = state.direction === "up" ? "up" : "down";
  const links = make("span", { className: "choices" });
  return stacked(
    toolbar(
      control,
      choices({ down: "Top-down", up: "Bottom-up" }, direction, (to) => change({ direction: to })),
      chosen === "leaks" &&
        quiet(`What was live at the end of the ${state.range ? "range" : "run"}.`),
      spring(),
      links,
    ),
    whenWanted(
      () => flameGraph(chosen, direction === "up", links),
      Boolean(state.range) && chosen === "time",
    ),
  );
}
