/** What runs between tracks: the arrows of flows and wakes, and the critical path. */
import { DEPTH, DURATION, FIELDS, FLAGS, LABEL, START, VALUE } from "../api.js";
import { state } from "../state.js";
import { colours } from "../theme.js";
import { trace } from "../trace.js";

/** @import {Batch} from "../items.js" */
/** @import {Step} from "../panels/path.js" */
/** @import {Range} from "../state.js" */
/** @import {Surface} from "../surface.js" */

/**
 * @typedef {{time: number, track: number, depth: number}} Tip
 * @typedef {(track: number, depth: number) => number} HeightOf The middle of a span, on the canvas.
 */

/** More would hide the spans, so then only the selected span's are drawn. */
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

/** @param {Tip} tip */
function touchesSelection({ time, track, depth }) {
  const { picked } = state;
  if (!picked || trace.rows.get(picked.row)?.track !== track) return false;
  return time >= picked.start && time <= picked.end && depth >= picked.depth;
}

/**
 * @param {{track: number, batch: Batch}[]} batches
 * @param {Range} view
 */
function listArrows(batches, view) {
  /** @type {Map<string, {tail: Tip, head: Tip, isWake: boolean}>} Each may come from both ends. */
  const arrows = new Map();
  let count = 0;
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
      if (++count > 2 * MOST_ARROWS && !touchesSelection(here) && !touchesSelection(there))
        continue;
      const [tail, head] = items[at + FLAGS] & HEAD ? [there, here] : [here, there];
      const isWake = Boolean(items[at + FLAGS] & WAKE);
      arrows.set([tail.time, tail.track, head.time, head.track].join(), { tail, head, isWake });
    }
  }
  return {
    arrows: [...arrows.values()],
    isCrowded: count > 2 * MOST_ARROWS || arrows.size > MOST_ARROWS,
  };
}

/**
 * @param {Surface} surface
 * @param {Range} view
 * @param {{track: number, batch: Batch}[]} batches
 * @param {HeightOf} heightOf
 */
export function drawArrows(surface, view, batches, heightOf) {
  const { pen } = surface;
  const { arrows, isCrowded } = listArrows(batches, view);
  const hasOwn = arrows.some(({ tail, head }) => touchesSelection(tail) || touchesSelection(head));
  let drawn = 0;
  for (const { tail, head, isWake } of arrows) {
    const isOwn = touchesSelection(tail) || touchesSelection(head);
    if (((isCrowded || state.path || hasOwn) && !isOwn) || drawn++ > 2 * MOST_ARROWS) continue;
    pen.strokeStyle = pen.fillStyle = isOwn ? colours.ink : colours.quiet;
    pen.globalAlpha = isOwn ? 0.9 : 0.45;
    pen.lineWidth = isOwn ? 1.4 : 1;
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
