/** Puts the timeline together, and knows what is where on it. */
import { DEPTH, DURATION, FIELDS, START } from "../api.js";
import { byId } from "../dom.js";
import { ItemCache } from "../items.js";
import { change, onChange, state } from "../state.js";
import { Surface } from "../surface.js";
import { colours } from "../theme.js";
import { currentView, trace } from "../trace.js";
import { drawArrows, drawPath } from "./arrows.js";
import { drawBoxes, drawLosses, drawMarks, drawSamples } from "./bands.js";
import { drawChart } from "./charts.js";
import { SPAN_STEP, isChart, lanesBetween, layout } from "./lanes.js";
import { showNames } from "./names.js";
import { windowsOf } from "./pins.js";
import { RULER_HEIGHT, drawRuler, ticksOf } from "./ruler.js";

/** @import {Batch, Wanted} from "../items.js" */
/** @import {Step} from "../panels/path.js" */
/** @import {Range} from "../state.js" */
/** @import {Arrow} from "./arrows.js" */
/** @import {Band, Lane} from "./lanes.js" */

/** @typedef {{lane: Lane, y: number, top: number, bottom: number}} Place `y` may be out of sight. */

const REACH = 4;

export const scroller = byId("scroller", HTMLElement);
const spacer = byId("spacer", HTMLElement);
export const surface = new Surface(byId("timeline", HTMLCanvasElement), draw);
const cache = new ItemCache(surface.redraw, true);

/** @type {Place[]} */
let places = [];

/** @type {Step[]} */
let pathSteps = [];

/** @param {Step[]} steps */
export function showPath(steps) {
  pathSteps = steps;
  surface.redraw();
}

/** @type {Arrow[]} */
let ownArrows = [];

/** @param {Arrow[]} arrows Those of the selected span. */
export function showArrows(arrows) {
  ownArrows = arrows;
  surface.redraw();
}

const pinWindows = () => windowsOf(layout().pinned, (surface.height - RULER_HEIGHT) / 2);

/** Where the lanes that scroll begin. Pinned ones take half the height at most. */
export const scrollingTop = () => RULER_HEIGHT + (pinWindows().at(-1)?.bottom ?? 0);

/** @param {Lane} lane */
function yOf(lane) {
  const pin = lane.isPinned && pinWindows().find((each) => each.lane === lane);
  return pin ? RULER_HEIGHT + pin.y : lane.top + scrollingTop() - scroller.scrollTop;
}

function placeLanes() {
  const edge = scrollingTop();
  const { scrollTop } = scroller;
  const pinned = pinWindows().map(({ lane, y, top, bottom }) => ({
    lane,
    y: RULER_HEIGHT + y,
    top: RULER_HEIGHT + top,
    bottom: RULER_HEIGHT + bottom,
  }));
  const others = lanesBetween(scrollTop, scrollTop + surface.height - edge).map((lane) => {
    const y = lane.top + edge - scrollTop;
    return { lane, y, top: Math.max(y, edge), bottom: y + lane.height };
  });
  return [...pinned, ...others].filter(({ top, bottom }) => top < bottom);
}

/**
 * @param {number} track
 * @param {number} depth
 */
function heightOf(track, depth) {
  const place = layout().places.get(track);
  if (!place) return 0;
  const lane = place.heading.isFolded && !place.lane.isPinned ? place.heading : place.lane;
  const band = lane.bands.find(({ row }) => row.kind === "spans");
  const level = band ? Math.min(Math.max(depth, 0), band.depths - 1) : 0;
  return yOf(lane) + (band?.top ?? 2) + (level + 0.5) * SPAN_STEP;
}

/**
 * @param {Place} place
 * @param {Range} view
 * @param {Wanted[]} wanted Gets what it needs.
 */
function drawLane({ lane, y, top, bottom }, view, wanted) {
  const { pen } = surface;
  pen.save();
  pen.beginPath();
  pen.rect(0, top, surface.width, bottom - top);
  pen.clip();
  if (lane.isHeading) surface.box(colours.band, 0, y, surface.width, lane.height);
  surface.box(colours.faint, 0, y + lane.height - 1, surface.width, 1);
  const losses = lane.rows.filter((row) => row.kind === "lost");
  const overlays = losses.map((row) => ({ row, top: 0, step: lane.height, depths: 1 }));
  for (const band of [...lane.bands, ...overlays]) {
    const { row, step } = band;
    const first = Math.max(Math.floor((top - y - band.top) / step), 0);
    const end = Math.min(
      Math.ceil((Math.min(bottom, surface.height) - y - band.top) / step),
      band.depths,
    );
    const batch = cache.get(row);
    if (first >= end) continue;
    wanted.push({ row, first, end });
    if (!batch) continue;
    const drawing = { surface, view, batch, band, top: y + band.top, first, end };
    if (isChart(row)) drawChart(drawing);
    else if (row.kind === "marks") drawMarks(drawing);
    else if (row.kind === "samples") drawSamples(drawing);
    else if (row.kind === "lost") drawLosses(drawing, lane.height);
    else drawBoxes(drawing);
    if (state.picked?.row === row.id && state.picked.depth < end) outlinePicked(view, band, y);
  }
  const share = (bottom - top) / lane.height;
  if (lane.isPinned && share < 1)
    surface.box(colours.quiet, 0, top + (top - y) * share, 3, (bottom - top) * share);
  pen.restore();
}

/**
 * @param {Range} view
 * @param {Band} band
 * @param {number} y Of its lane.
 */
function outlinePicked(view, band, y) {
  const { pen } = surface;
  const { start = 0, end = 0, depth = 0 } = state.picked ?? {};
  const [left, right] = [start, end].map((time) =>
    surface.snap(Math.min(Math.max(surface.xOf(view, time), -9), surface.width + 9)),
  );
  const grown = right - left < 4 ? (end > start ? 2 : 5) : 0;
  pen.strokeStyle = colours.ink;
  pen.lineWidth = 2;
  pen.strokeRect(
    left - grown,
    y + band.top + depth * band.step,
    right - left + 2 * grown,
    band.step - 1,
  );
}

/**
 * @param {Range} view
 * @param {Wanted[]} wanted
 */
function drawLinks(view, wanted) {
  const rows = places.flatMap(({ lane }) => lane.rows.filter((row) => row.kind === "arrows"));
  wanted.push(...rows.map((row) => ({ row, first: 0, end: 2 })));
  const batches = rows.flatMap((row) => {
    const batch = cache.get(row);
    return batch ? [{ track: row.track ?? 0, batch }] : [];
  });
  drawArrows(surface, view, batches, ownArrows, heightOf);
  if (state.path) drawPath(surface, view, pathSteps, heightOf);
}

/** @param {Range} view */
function drawRange(view) {
  if (!state.range) return;
  const [left, right] = [state.range.from, state.range.to].map((time) => surface.xOf(view, time));
  surface.box(colours.veil, 0, 0, left, surface.height);
  surface.box(colours.veil, right, 0, surface.width - right, surface.height);
  for (const x of [left, right]) surface.box(colours.accent, x, 0, 1, surface.height);
}

let scrolledTo = 0;

function draw() {
  const view = currentView();
  const { origin, times } = ticksOf(view, surface.width);
  /** @type {Wanted[]} */
  const wanted = [];
  spacer.style.height = `${Math.max(layout().height + scrollingTop() - surface.height, 0)}px`;
  if (state.scroll !== scrolledTo) scroller.scrollTop = scrolledTo = state.scroll;
  places = placeLanes();

  surface.box(colours.paper, 0, 0, surface.width, surface.height);
  for (const time of times)
    surface.box(colours.faint, surface.xOf(view, time), 0, 1, surface.height);
  for (const place of places) drawLane(place, view, wanted);
  if (layout().pinned.length) surface.box(colours.dim, 0, scrollingTop() - 1, surface.width, 1);
  drawLinks(view, wanted);
  drawRange(view);
  drawRuler(surface, view, state.range);
  showNames(places, origin);
  cache.want(wanted, view, surface.width);
  surface.canvas.ariaBusy = String(cache.isBusy);
}

/**
 * The item nearest to a point of the canvas. `at` is its place in the batch, or -1.
 * @param {number} x
 * @param {number} y
 * @returns {?{band: Band, batch: Batch, at: number}}
 */
export function itemAt(x, y) {
  const place = places.findLast(({ top, bottom }) => y >= top && y < bottom);
  const band = place?.lane.bands.findLast(({ top }) => y >= place.y + top);
  const batch = band && cache.get(band.row);
  if (!place || !band || !batch) return null;
  const { items } = batch;
  const depth = Math.floor((y - place.y - band.top) / band.step);
  const view = currentView();
  const time = surface.timeAt(view, x) - batch.from;
  let nearest = ((view.to - view.from) / surface.width) * REACH;
  let found = -1;
  for (let at = 0; at < items.length && depth < band.depths; at += FIELDS) {
    const gap = Math.max(
      items[at + START] - time,
      time - items[at + START] - items[at + DURATION],
      0,
    );
    if (items[at + DEPTH] === depth && gap < nearest) [found, nearest] = [at, gap];
  }
  return { band, batch, at: found };
}

scroller.addEventListener("scroll", () => {
  if (Math.abs(scroller.scrollTop - scrolledTo) >= 1)
    change({ scroll: (scrolledTo = Math.round(scroller.scrollTop)) }, "quiet");
  surface.redraw();
});

/* The strips above have no scroll bar, but must be as wide. */
new ResizeObserver(() => {
  for (const strip of document.querySelectorAll(".strip"))
    if (strip instanceof HTMLElement)
      strip.style.paddingRight = `${scroller.offsetWidth - scroller.clientWidth}px`;
}).observe(scroller);

onChange(() => trace.outline.generation && surface.redraw());
