/** A bar for each frame of the whole trace, as tall as the frame was slow. */
import { DURATION, FIELDS, START, VALUE, ask } from "./api.js";
import { byId, hideTooltip, make, showTooltip } from "./dom.js";
import { count, duration, moment } from "./format.js";
import { ItemCache } from "./items.js";
import { findInRow } from "./search.js";
import { change, onChange, state } from "./state.js";
import { Surface } from "./surface.js";
import { colours } from "./theme.js";
import { fitting, rangeOf } from "./timeline/moves.js";
import { frameSetName, trace } from "./trace.js";

/** @import {Hit, Row} from "./api.js" */

/** @typedef {{start: number, end: number, number: number, left: number, right: number}} Bar */
/** @typedef {{count: number, p50_ns: number, slow_above_ns: number, slow: number, slowest: Hit[]}} FrameSet */

/** Times the median, so that one spike flattens no others. */
const TALLEST = 6;
const REACH = 3;

const strip = byId("frame-strip", HTMLElement);
const chooser = byId("frame-set", HTMLSelectElement);
const slowCount = byId("slow-frames", HTMLElement);
const surface = new Surface(byId("frames", HTMLCanvasElement), draw);
const cache = new ItemCache(surface.redraw);

/** @type {Row[]} */
let sets = [];

/** @type {Bar[]} */
let bars = [];

/** @type {?FrameSet} Of all the chosen set's frames, and not only of those that are drawn. */
let usual = null;
let usualFor = "";
let isAsking = false;

/** @param {Row} row */
async function findUsual(row) {
  if (isAsking || usualFor === (usualFor = `${row.id} ${row.count} ${row.to_ns}`)) return;
  isAsking = true;
  usual = await ask("frames", { row: row.id }).catch(() => null);
  isAsking = false;
  slowCount.textContent = usual?.slow ? `${count(usual.slow)} slow` : "";
  surface.redraw();
}

const chosenSet = () =>
  sets.find(({ id }) => id === state.frames) ??
  sets.find(({ name }) => name === "frame") ??
  sets[0];

/** @param {Bar} bar */
const lengthOf = (bar) => bar.end - bar.start;

/** @param {Row} row */
function listBars(row) {
  const { items = new Float64Array(), from = 0 } = cache.get(row) ?? {};
  return Array.from({ length: items.length / FIELDS }, (_, i) => {
    const start = from + items[i * FIELDS + START];
    const end = start + items[i * FIELDS + DURATION];
    const [left, right] = [start, end].map((time) => surface.xOf(trace.whole, time));
    return { start, end, number: items[i * FIELDS + VALUE], left, right };
  });
}

function draw() {
  const row = chosenSet();
  const { width, height } = surface;
  bars = listBars(row).sort((a, b) => lengthOf(a) - lengthOf(b));
  const longest = bars.length ? lengthOf(bars[bars.length - 1]) : 1;
  const { p50_ns = longest, slow_above_ns = longest } = usual ?? {};
  const top = Math.max(Math.min(longest, TALLEST * p50_ns), slow_above_ns, 1);
  surface.box(colours.paper, 0, 0, width, height);
  for (const bar of bars) {
    const tall = Math.max(Math.round(Math.min(lengthOf(bar) / top, 1) * (height - 5)), 1);
    const isSlow = lengthOf(bar) > slow_above_ns;
    const isPicked = state.picked?.row === row.id && state.picked.start === bar.start;
    const across = bar.right - bar.left;
    const colour = isPicked ? colours.accent : isSlow ? colours.alarm : colours.dim;
    const wide = Math.max(across - 1, isSlow ? 2 : 1);
    surface.pen.globalAlpha = wide > 6 ? 0.3 : 1;
    surface.box(colour, bar.left, height - tall, wide, tall + 1);
    surface.pen.globalAlpha = 1;
    surface.box(colour, bar.left, height - tall, wide, 2);
  }
  cache.want([{ row, first: 0, end: 1 }], trace.whole, width);
  findUsual(row);
  surface.canvas.ariaBusy = String(cache.isBusy || isAsking);
}

/**
 * The slowest that is near.
 * @param {MouseEvent} event
 */
const barAt = ({ offsetX }) =>
  bars.findLast(({ left, right }) => offsetX > left - REACH && offsetX < right + REACH);

surface.canvas.addEventListener("pointermove", (event) => {
  const bar = barAt(event);
  if (!bar) return hideTooltip();
  showTooltip(event, `Frame ${bar.number}`, `${duration(lengthOf(bar))} at ${moment(bar.start)}`);
});
surface.canvas.addEventListener("pointerleave", hideTooltip);
surface.canvas.addEventListener("click", (event) => {
  const bar = barAt(event);
  if (!bar) return;
  const picked = { row: chosenSet().id, depth: 0, start: bar.start, end: bar.end, ordinal: 0 };
  change({ picked, tab: "selection", ...fitting(rangeOf(picked)) });
});
chooser.addEventListener("change", () => change({ frames: Number(chooser.value) }));

/**
 * @param {boolean} backwards
 * @param {boolean} [onlySlow]
 */
export function goToFrame(backwards, onlySlow) {
  const picked = trace.rows.get(state.picked?.row ?? 0);
  const row = picked?.kind === "frames" && !onlySlow ? picked : chosenSet();
  if (row) findInRow(row.id, 0, backwards, onlySlow && usual ? usual.slow_above_ns + 1 : 0);
}

function listFrameSets() {
  const listed = trace.outline.rows.filter((row) => row.kind === "frames");
  const isSame = listed.map(({ id }) => id).join() === sets.map(({ id }) => id).join();
  sets = listed;
  strip.hidden = !sets.length;
  chooser.disabled = sets.length < 2;
  if (!isSame)
    chooser.replaceChildren(
      ...sets.map((row) => make("option", { value: String(row.id) }, frameSetName(row))),
    );
}

let listedFor = trace.outline;

onChange(() => {
  if (listedFor !== (listedFor = trace.outline)) listFrameSets();
  if (sets.length) chooser.value = String(chosenSet().id);
  surface.redraw();
});
