/** A bar for each frame of the whole trace, as tall as the frame was slow. */
import { DURATION, FIELDS, START, VALUE } from "./api.js";
import { byId, hideTooltip, make, showTooltip } from "./dom.js";
import { duration, moment } from "./format.js";
import { ItemCache } from "./items.js";
import { change, onChange, state } from "./state.js";
import { Surface } from "./surface.js";
import { colours } from "./theme.js";
import { fitting, rangeOf } from "./timeline/moves.js";
import { trace } from "./trace.js";

/** @import {Row} from "./api.js" */

/** @typedef {{start: number, end: number, number: number, left: number, right: number}} Bar */

/** Times the median. The tallest bar is the last of these, so that one spike flattens no others. */
const SLOW = 2;
const TALLEST = 6;
const REACH = 3;

const strip = byId("frame-strip", HTMLElement);
const chooser = byId("frame-set", HTMLSelectElement);
const surface = new Surface(byId("frames", HTMLCanvasElement), draw);
const cache = new ItemCache(surface.redraw);

/** @type {Row[]} */
let sets = [];

/** @type {Bar[]} */
let bars = [];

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
  const [median, longest] = [bars.length >> 1, bars.length - 1].map((i) =>
    bars[i] ? lengthOf(bars[i]) : 1,
  );
  const top = Math.max(Math.min(longest, TALLEST * median), SLOW * median, 1);
  surface.box(colours.paper, 0, 0, width, height);
  for (const bar of bars) {
    const tall = Math.max(Math.round(Math.min(lengthOf(bar) / top, 1) * (height - 5)), 1);
    const isSlow = lengthOf(bar) > SLOW * median;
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
  surface.canvas.ariaBusy = String(cache.isBusy);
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
  const picked = { row: chosenSet().id, depth: 0, start: bar.start, end: bar.end };
  change({ picked, tab: "selection", ...fitting(rangeOf(picked)) });
});
chooser.addEventListener("change", () => change({ frames: Number(chooser.value) }));

export function listFrameSets() {
  const before = sets.length;
  sets = trace.outline.rows.filter((row) => row.kind === "frames");
  strip.hidden = !sets.length;
  chooser.disabled = sets.length < 2;
  if (sets.length === before) return;
  chooser.replaceChildren(
    ...sets.map(({ id, name }) =>
      make("option", { value: String(id) }, name === "frame" ? "Frames" : `Frames: ${name}`),
    ),
  );
}

onChange(() => {
  if (sets.length) chooser.value = String(chosenSet().id);
  surface.redraw();
});
