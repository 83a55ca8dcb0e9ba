/** Draws one band of a lane from its batch of items. */
import {
  DEPTH,
  DURATION,
  FIELDS,
  FLAGS,
  LABEL,
  PASSED_OVER,
  START,
  SUSPENDED,
  UNFINISHED,
  VALUE,
  WAIT,
} from "../api.js";
import { counted, duration } from "../format.js";
import { state } from "../state.js";
import { colours, palette } from "../theme.js";

/** @import {Batch} from "../items.js" */
/** @import {Range} from "../state.js" */
/** @import {Surface} from "../surface.js" */
/** @import {Band} from "./lanes.js" */

/**
 * @typedef {{surface: Surface, view: Range, batch: Batch, band: Band, top: number,
 *   first: number, end: number}} Drawing `top` is on the canvas; the last two are depths in sight.
 */

const NARROWEST_LABEL = 22;
const NOTE = 4;

/**
 * Calls `visit` with the place in the batch and the edges of each item in sight. Of those that fall
 * on one pixel, it takes the longest.
 * @param {Drawing} drawing
 * @param {(at: number, left: number, right: number) => void} visit
 */
function eachInSight({ surface, view, batch, first, end }, visit) {
  const { items } = batch;
  const scale = surface.width / (view.to - view.from);
  const shift = batch.from - view.from;
  let held = -1;
  let heldLeft = 0;
  let heldRight = 0;
  for (let at = 0; at < items.length && items[at + DEPTH] < end; at += FIELDS) {
    const start = (items[at + START] + shift) * scale;
    const stop = start + items[at + DURATION] * scale;
    if (items[at + DEPTH] < first || stop < 0 || start > surface.width) continue;
    const left = surface.snap(Math.max(start, -2));
    const isRival = held >= 0 && left === heldLeft && items[at + DEPTH] === items[held + DEPTH];
    if (isRival && items[at + DURATION] <= items[held + DURATION]) continue;
    if (held >= 0 && !isRival) visit(held, heldLeft, heldRight);
    held = at;
    heldLeft = left;
    heldRight = Math.max(surface.snap(Math.min(stop, surface.width + 2)), left + surface.dot);
  }
  if (held >= 0) visit(held, heldLeft, heldRight);
}

/**
 * @param {Drawing} drawing
 * @param {number} at
 */
function colourOf({ batch, band }, at) {
  const flags = batch.items[at + FLAGS];
  const label = batch.labels[batch.items[at + LABEL]];
  if (flags & PASSED_OVER) return colours.faint;
  switch (band.row.kind) {
    case "states":
      return [colours.running, colours.preempted, colours.paper][flags];
    case "frames":
      return batch.items[at + VALUE] % 2 ? colours.idle : colours.band;
    case "spans":
      if (flags & (WAIT | SUSPENDED)) return flags & WAIT ? colours.idle : colours.chrome;
  }
  return palette[label.shade];
}

/**
 * @param {Drawing} drawing
 * @param {number} at
 * @param {number} left
 * @param {number} right
 */
function drawLabel({ surface, batch, band, top }, at, left, right) {
  const { pen } = surface;
  const { items } = batch;
  const label = batch.labels[items[at + LABEL]];
  const isFrame = band.row.kind === "frames";
  const name = isFrame ? `Frame ${items[at + VALUE]}` : label.name;
  const width = isFrame
    ? pen.measureText(name).width
    : (label.width ??= pen.measureText(name).width);
  const x = Math.max(left, 0) + 4;
  const y = top + (items[at + DEPTH] + 0.5) * band.step;
  const room = right - x - 4;
  const letters = Math.floor((room / width) * name.length) - 2;
  const isFaint = items[at + FLAGS] & (WAIT | SUSPENDED | PASSED_OVER);
  pen.fillStyle = isFaint ? colours.quiet : colours.label;
  if (width <= room) pen.fillText(name, x, y);
  else if (letters > 1) pen.fillText(`${name.slice(0, letters)}…`, x, y, room);
  if (room < width + 64) return;
  pen.globalAlpha = 0.65;
  const length = duration(items[at + DURATION]);
  pen.fillText(items[at + FLAGS] & UNFINISHED ? `≥ ${length}` : length, x + width + 7, y);
  pen.globalAlpha = 1;
}

/**
 * A box's left, top and width, and the place of the last one of its colour. It is kept between
 * drawings, since their garbage would be most of the page's memory.
 */
let boxes = new Float32Array();
const BOX_FIELDS = 4;

/** @param {Drawing} drawing */
export function drawBoxes(drawing) {
  const { surface, batch, band, top } = drawing;
  const { pen } = surface;
  const height = surface.snap(band.step - 1);
  /** @type {Map<string, number>} A change of colour costs more than a box. */
  const lastOfColour = new Map();
  const room = (batch.items.length / FIELDS) * BOX_FIELDS;
  if (boxes.length < room) boxes = new Float32Array(2 * room);
  let count = 0;
  /** @type {[number, number, number][]} */
  const labelled = [];
  eachInSight(drawing, (at, left, right) => {
    const colour = colourOf(drawing, at);
    const y = surface.snap(top + batch.items[at + DEPTH] * band.step);
    const width = right - left - (right - left > 3 && band.row.kind !== "states" ? surface.dot : 0);
    boxes[count] = left;
    boxes[count + 1] = y;
    boxes[count + 2] = width;
    boxes[count + 3] = lastOfColour.get(colour) ?? -1;
    lastOfColour.set(colour, count);
    count += BOX_FIELDS;
    if (width > NARROWEST_LABEL && band.step > 12) labelled.push([at, left, right]);
  });
  for (const [colour, last] of lastOfColour) {
    pen.fillStyle = colour;
    for (let i = last; i >= 0; i = boxes[i + 3])
      pen.fillRect(boxes[i], boxes[i + 1], boxes[i + 2], height);
  }
  for (const box of labelled) drawLabel(drawing, ...box);
}

/** @param {Drawing} drawing */
export function drawSamples(drawing) {
  const { surface, band, top } = drawing;
  eachInSight(drawing, (at, left) => {
    surface.box(colourOf(drawing, at), left - 1, top + 1, 2, band.step - 3);
  });
}

/** @param {Drawing} drawing */
export function drawMarks(drawing) {
  const { surface, batch, top } = drawing;
  const { pen } = surface;
  let last = -Infinity;
  eachInSight(drawing, (at, left) => {
    const isNote = batch.items[at + VALUE] === NOTE;
    const isFaint = batch.items[at + FLAGS] & PASSED_OVER;
    if (left - last < 2 && (isFaint || !state.query)) return;
    last = left;
    pen.fillStyle = isFaint ? colours.line : isNote ? colours.quiet : colours.accent;
    pen.beginPath();
    if (isNote) pen.arc(left, top + 5, 2.5, 0, 7);
    else
      for (const [x, y] of [
        [-4, 2],
        [4, 2],
        [0, 9],
      ])
        pen.lineTo(left + x, top + y);
    pen.fill();
  });
}

/**
 * These lie over the whole lane.
 * @param {Drawing} drawing
 * @param {number} height
 */
export function drawLosses(drawing, height) {
  const { surface, batch, top } = drawing;
  const { pen } = surface;
  eachInSight(drawing, (at, left, right) => {
    const text = `${counted(batch.items[at + VALUE], "event")} lost`;
    const width = pen.measureText(text).width + 8;
    pen.globalAlpha = 0.16;
    surface.box(colours.alarm, left, top, Math.max(right - left, 3), height);
    pen.globalAlpha = 1;
    surface.box(colours.alarm, left, top, Math.max(right - left, 3), 2);
    if (right - left > width) pen.fillText(text, right - width, top + height - 9);
  });
}
