/** Flame graphs of time, samples and the heap, from the top down or from the bottom up. */
import { asOption } from "../api.js";
import { hideTooltip, make, showTooltip } from "../dom.js";
import { bytes, duration, percent } from "../format.js";
import { change, state } from "../state.js";
import { cssColourOf } from "../theme.js";
import { choices, hint, runOnRange, toolbar, whenWanted } from "./parts.js";
import { measures, nothingHere } from "./report.js";

/**
 * @typedef {{name: string, depth: number, total_ns?: number, self_ns?: number, total_bytes?: number,
 *   self_bytes?: number}} Path
 * @typedef {{name: string, depth: number, left: number, amount: number, used: number}} Box
 */

const STEP = 19;
const LEAST_PERCENT = 0.05;
const NARROWEST_SHARE = 0.001;
const MOST_LEVELS = 200;

/**
 * @param {Path[]} paths Depth first.
 * @param {number} whole
 * @param {boolean} bottomUp
 */
function layOut(paths, whole, bottomUp) {
  /** @type {Box[]} */
  const open = [{ name: "All", depth: 0, left: 0, amount: whole, used: 0 }];
  const boxes = [open[0]];
  for (const { name, depth, total_ns, self_ns, total_bytes, self_bytes } of paths) {
    const parent = open[depth];
    const amount = (bottomUp ? (self_ns ?? self_bytes) : (total_ns ?? total_bytes)) ?? 0;
    boxes.push(
      (open[depth + 1] = {
        name,
        depth: depth + 1,
        left: parent.left + parent.used,
        amount,
        used: 0,
      }),
    );
    parent.used += amount;
  }
  return boxes;
}

/**
 * @param {Box[]} boxes
 * @param {(amount: number) => string} show
 */
function graphOf(boxes, show) {
  const graph = make("div", { className: "flame", onpointerleave: hideTooltip });
  /** @param {Box} root It fills the width. */
  function zoomTo(root) {
    let deepest = 0;
    graph.replaceChildren();
    for (const box of boxes) {
      const left = Math.max((box.left - root.left) / root.amount, 0);
      const right = Math.min((box.left + box.amount - root.left) / root.amount, 1);
      if (right - left < NARROWEST_SHARE) continue;
      const detail = `${show(box.amount)}, ${percent(box.amount / boxes[0].amount)}`;
      const element = make(
        "div",
        {
          onclick: () => zoomTo(box),
          onpointermove: (event) => showTooltip(event, box.name, detail),
        },
        right - left > 0.015 && (box.depth ? box.name : `All: ${show(box.amount)}`),
      );
      Object.assign(element.style, {
        left: `${100 * left}%`,
        width: `${100 * (right - left)}%`,
        top: `${box.depth * STEP}px`,
        background: box.depth ? cssColourOf(box.name) : "var(--idle)",
        opacity: box.depth < root.depth ? 0.5 : 1,
      });
      graph.append(element);
      deepest = Math.max(deepest, box.depth);
    }
    graph.style.height = `${(deepest + 1) * STEP}px`;
  }
  zoomTo(boxes[0]);
  return graph;
}

/**
 * @param {string} profile
 * @param {boolean} bottomUp
 */
async function flameGraph(profile, bottomUp) {
  const isHeap = profile === "leaks" || profile === "heap";
  /** @type {{tree: Path[], total_ns?: number, total_bytes?: number}} */
  const { tree, total_ns, total_bytes } = await runOnRange("tree", {
    profile,
    "bottom-up": bottomUp ? "" : undefined,
    "min-percent": LEAST_PERCENT,
    depth: MOST_LEVELS,
    ...(profile === "leaks" && { from: undefined, "live-at": asOption(state.range?.to) }),
  });
  const whole = total_ns ?? total_bytes ?? 0;
  if (!whole) return isHeap ? hint("There are no such blocks.") : nothingHere(profile);
  return graphOf(layOut(tree, whole, bottomUp), isHeap ? bytes : duration);
}

export function flamePanel() {
  const { chosen, control } = measures(true);
  const direction = state.direction === "up" ? "up" : "down";
  const live = `What was live at the end of the ${state.range ? "range" : "run"}.`;
  return make(
    "div",
    {},
    toolbar(
      control,
      choices({ down: "Top-down", up: "Bottom-up" }, direction, (to) => change({ direction: to })),
      chosen === "leaks" && make("span", { className: "quiet" }, live),
    ),
    whenWanted(
      () => flameGraph(chosen, direction === "up"),
      Boolean(state.range) && chosen === "time",
    ),
  );
}
