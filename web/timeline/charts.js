/** Counters and the size of the heap. Each is scaled to what is in view. */
import { DEPTH, FIELDS, START, VALUE } from "../api.js";
import { bytes, number } from "../format.js";
import { colours } from "../theme.js";
import { trace } from "../trace.js";

/** @import {Row} from "../api.js" */
/** @import {Batch} from "../items.js" */
/** @import {Drawing} from "./bands.js" */

/** @typedef {{time: number, value: number}} Point */

/** @type {WeakMap<Batch, Point[]>} */
const sorted = new WeakMap();

/**
 * In time order. At one time, the last value comes after the greatest and the least.
 * @param {Batch} batch
 */
export function pointsOf(batch) {
  const { items, from } = batch;
  let points = sorted.get(batch);
  if (!points) {
    const places = Array.from({ length: items.length / FIELDS }, (_, i) => i * FIELDS);
    places.sort(
      (a, b) => items[a + START] - items[b + START] || items[a + DEPTH] - items[b + DEPTH],
    );
    points = places.map((at) => ({ time: from + items[at + START], value: items[at + VALUE] }));
    sorted.set(batch, points);
  }
  return points;
}

/**
 * @param {Row} row
 * @param {number} value
 */
export const valueText = (row, value) => (row.kind === "heap" ? bytes(value) : number(value));

/**
 * @param {Batch} batch
 * @param {number} time
 * @returns {Point | undefined}
 */
export const pointAt = (batch, time) => pointsOf(batch).findLast((point) => point.time <= time);

/** @param {Drawing} drawing */
export function drawChart({ surface, view, batch, band, top }) {
  const { pen } = surface;
  const before = pointAt(batch, view.from);
  const inside = pointsOf(batch).filter(({ time }) => time > view.from && time <= view.to);
  const points = before ? [before, ...inside] : inside;
  if (!points.length) return;
  const most = points.reduce((most, { value }) => Math.max(most, value), -Infinity);
  const least = points.reduce((least, { value }) => Math.min(least, value), 0);
  const height = band.step - 4;
  /* In halves, or it may overflow. */
  const spread = Math.max(most, 0) / 2 - least / 2 || 1;
  /** @param {number} value */
  const yOf = (value) => top + 3 + height * (1 - (value / 2 - least / 2) / spread);
  /** @param {number} time */
  const xOf = (time) => Math.min(Math.max(surface.xOf(view, time), -2), surface.width + 2);

  const line = new Path2D();
  points.forEach(({ time, value }, i) => {
    if (i) line.lineTo(xOf(time), yOf(points[i - 1].value));
    line.lineTo(xOf(time), yOf(value));
  });
  const right = xOf(Math.min(trace.outline.duration_ns, batch.to));
  line.lineTo(right, yOf(points[points.length - 1].value));
  const area = new Path2D(line);
  area.lineTo(right, yOf(0));
  area.lineTo(xOf(points[0].time), yOf(0));
  pen.fillStyle = pen.strokeStyle = band.row.kind === "heap" ? colours.running : colours.accent;
  pen.globalAlpha = 0.16;
  pen.fill(area);
  pen.globalAlpha = pen.lineWidth = 1;
  pen.lineJoin = "bevel";
  pen.stroke(line);

  const scale = `${least < 0 ? `${valueText(band.row, least)} to` : "max"} ${valueText(band.row, most)}`;
  surface.box(colours.veil, 2, top + 1, pen.measureText(scale).width + 8, 15);
  pen.fillStyle = colours.quiet;
  pen.fillText(scale, 6, top + 9);
}
