/** Draws a tree of amounts as boxes. */
import { hideTooltip, make, moveByArrows, showTooltip } from "../dom.js";

/** @import {Place} from "./links.js" */

/**
 * @typedef {Place & {name: string, depth: number, module?: ?string, total_ns?: number,
 *   self_ns?: number, total_bytes?: number, self_bytes?: number}} Path
 * @typedef {{tree: Path[], total_ns?: number, total_bytes?: number}} Tree
 * @typedef {{path: Path, parent?: Box, depth: number, left: number, amount: number, used: number}} Box
 * @typedef {{colourOf: (box: Box) => string, describe: (box: Box) => string,
 *   onZoom?: (box: Box) => void}} Looks
 */

const STEP = 19;
const NARROWEST_SHARE = 0.001;

export const LEAST_PERCENT = 0.05;
export const MOST_LEVELS = 200;

/**
 * @param {Tree} answer Its paths are depth first.
 * @param {boolean} [bottomUp]
 */
export function layOut({ tree, total_ns, total_bytes }, bottomUp) {
  const amount = total_ns ?? total_bytes ?? 0;
  /** @type {Box[]} */
  const open = [{ path: { name: "All", depth: -1 }, depth: 0, left: 0, amount, used: 0 }];
  const boxes = [open[0]];
  for (const path of tree) {
    const parent = open[path.depth];
    const amount =
      (bottomUp ? (path.self_ns ?? path.self_bytes) : (path.total_ns ?? path.total_bytes)) ?? 0;
    const depth = path.depth + 1;
    boxes.push(
      (open[depth] = { path, parent, depth, left: parent.left + parent.used, amount, used: 0 }),
    );
    parent.used += amount;
  }
  return boxes;
}

/**
 * @param {Box[]} shown Depth first.
 * @param {number} place
 * @param {string} key
 */
function placeBy(shown, place, key) {
  const box = shown[place];
  if (key === "ArrowUp") return shown.findIndex((other) => other === box.parent);
  if (key === "ArrowDown") return shown.findIndex((other) => other.parent === box);
  if (key === "ArrowLeft")
    return shown.findLastIndex(({ depth }, i) => depth === box.depth && i < place);
  return shown.findIndex(({ depth }, i) => depth === box.depth && i > place);
}

/**
 * @param {Box[]} boxes
 * @param {Looks} looks
 */
export function graphOf(boxes, { colourOf, describe, onZoom }) {
  const graph = make("div", { className: "flame", onpointerleave: hideTooltip });
  /** @type {Box[]} */
  let shown = [];
  /** @param {Box} root It fills the width. */
  function zoomTo(root) {
    const hadFocus = graph.matches(":focus-within");
    shown = [];
    graph.replaceChildren();
    for (const box of boxes) {
      const left = Math.max((box.left - root.left) / root.amount, 0);
      const right = Math.min((box.left + box.amount - root.left) / root.amount, 1);
      if (right - left < NARROWEST_SHARE) continue;
      const { name } = box.path;
      const element = make(
        "div",
        {
          tabIndex: box === root ? 0 : -1,
          ariaLabel: `${name}, ${describe(box)}`,
          onclick: () => zoomTo(box),
          onpointermove: (event) => showTooltip(event, name, describe(box)),
        },
        right - left > 0.015 && (box.depth ? name : `All: ${describe(box)}`),
      );
      Object.assign(element.style, {
        left: `${100 * left}%`,
        width: `${100 * (right - left)}%`,
        top: `${box.depth * STEP}px`,
        background: box.depth ? colourOf(box) : "var(--idle)",
        opacity: box.depth < root.depth ? 0.5 : 1,
      });
      graph.append(element);
      shown.push(box);
      if (hadFocus && box === root) element.focus();
    }
    graph.style.height = `${(shown.reduce((most, { depth }) => Math.max(most, depth), 0) + 1) * STEP}px`;
    onZoom?.(root);
  }
  moveByArrows(
    graph,
    (current, key) => graph.children[placeBy(shown, [...graph.children].indexOf(current), key)],
  );
  zoomTo(boxes[0]);
  return graph;
}
