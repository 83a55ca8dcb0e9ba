/** What runs between tracks: the arrows of flows and wakes, and the critical path. */
import { DEPTH, DURATION, FIELDS, FLAGS, LABEL, START, VALUE } from "../api.js";
import { state } from "../state.js";
import { colours } from "../theme.js";

/** @import {Batch} from "../items.js" */
/** @import {Step} from "../panels/path.js" */
/** @import {Range} from "../state.js" */
/** @import {Surface} from "../surface.js" */

/**
 * @typedef {{time: number, track: number, depth: number}} Tip
 * @typedef {{tail: Tip, head: Tip, isWake: boolean}} Arrow
 * @typedef {(track: number, depth: number) => number} HeightOf The middle of a span, on the canvas.
 */

/** More would hide the spans, so then only those of a selected span are drawn. */
const MOST_ARROWS = 80;
const HEAD = 1;
const WAKE = 4;

/**
 * @param {Surface} surface
 * @param {number[]} ends The tail's x and y, and the head's.
 */
function drawArrow({ pen, width }, [x0, y0, x1, y1]) {
  const [tail, head] = [x0, x1].map((x) => Math.min(Math.max(x, -width), 2 * width));
  const bend = Math.min(Math.max((head - tail) / 2, 14), 90);
  pen.beginPath();
  pen.moveTo(tail, y0);
  pen.bezierCurveTo(tail + bend, y0, head - bend - 4, y1, head - 4, y1);
  pen.stroke();
  pen.beginPath();
  pen.arc(tail, y0, 1.7, 0, 7);
  pen.moveTo(head, y1);
  pen.lineTo(head - 6, y1 - 3);
  pen.lineTo(head - 6, y1 + 3);
  pen.fill();
}

/**
 * @param {{track: number, batch: Batch}[]} batches
 * @param {Range} view
 * @returns {Arrow[]} None if there are too many.
 */
function listArrows(batches, view) {
  /** @type {Map<string, Arrow>} Each may come from both ends. */
  const arrows = new Map();
  for (const { track, batch } of batches) {
    const { items } = batch;
    for (let at = 0; at < items.length; at += FIELDS) {
      const here = { time: batch.from + items[at + START], track, depth: items[at + DEPTH] - 1 };
      if (here.time < view.from || here.time > view.to) continue;
      const there = {
        time: here.time + items[at + DURATION],
        track: batch.labels[items[at + LABEL]].track ?? 0,
        depth: items[at + VALUE] - 1,
      };
      const [tail, head] = items[at + FLAGS] & HEAD ? [there, here] : [here, there];
      const isWake = Boolean(items[at + FLAGS] & WAKE);
      arrows.set([tail.time, tail.track, head.time, head.track].join(), { tail, head, isWake });
      if (arrows.size > MOST_ARROWS) return [];
    }
  }
  return [...arrows.values()];
}

/**
 * @param {Surface} surface
 * @param {Range} view
 * @param {{track: number, batch: Batch}[]} batches
 * @param {Arrow[]} own Those of the selected span.
 * @param {HeightOf} heightOf
 */
export function drawArrows(surface, view, batches, own, heightOf) {
  const { pen } = surface;
  const hasOwn = own.length > 0;
  pen.strokeStyle = pen.fillStyle = hasOwn ? colours.ink : colours.quiet;
  pen.globalAlpha = hasOwn ? 0.9 : 0.45;
  pen.lineWidth = hasOwn ? 1.4 : 1;
  for (const { tail, head, isWake } of hasOwn || state.path ? own : listArrows(batches, view)) {
    pen.setLineDash(isWake ? [3, 3] : []);
    drawArrow(
      surface,
      [tail, head].flatMap((tip) => [surface.xOf(view, tip.time), heightOf(tip.track, tip.depth)]),
    );
  }
  pen.setLineDash([]);
  pen.globalAlpha = 1;
}

/**
 * A line along the top of each step's lane, with a drop to the next.
 * @param {Surface} surface
 * @param {Range} view
 * @param {Step[]} steps
 * @param {HeightOf} heightOf
 */
export function drawPath(surface, view, steps, heightOf) {
  const { pen } = surface;
  const links = new Path2D();
  let last = "";
  for (const { start_ns, end_ns, track } of steps) {
    const [left, right] = [start_ns, end_ns].map((time) =>
      surface.snap(Math.min(Math.max(surface.xOf(view, time), -9), surface.width + 9)),
    );
    const y = heightOf(track, 0) - 9;
    if (last === (last = [left, right, y].join())) continue;
    links.lineTo(left, y);
    links.moveTo(right, y);
    surface.box(colours.path, left, y - 2, Math.max(right - left, 2), 4);
  }
  pen.strokeStyle = colours.path;
  pen.lineWidth = 1.2;
  pen.stroke(links);
}
