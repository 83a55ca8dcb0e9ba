/** The strip that shows the whole trace: how deep the work is, and where the view lies. */
import { DEPTH, DURATION, FIELDS, FLAGS, START, SUSPENDED, WAIT } from "./api.js";
import { byId, followDrag } from "./dom.js";
import { ItemCache } from "./items.js";
import { change, onChange, state } from "./state.js";
import { Surface } from "./surface.js";
import { colours } from "./theme.js";
import { pointsOf } from "./timeline/charts.js";
import { currentView, trace, viewing } from "./trace.js";

/** @import {Outline} from "./api.js" */
/** @import {Batch, Wanted} from "./items.js" */

const BUSIEST_ROWS = 24;
const DEPTHS = 15;
const COLUMN = 2;

const surface = new Surface(byId("overview", HTMLCanvasElement), draw);
const cache = new ItemCache(() => ((heights = null), surface.redraw()));

/** @type {?Float32Array} */
let heights = null;

/** @type {{outline?: Outline, rows: Wanted[]}} */
let chosen = { rows: [] };

function busiestRows() {
  if (chosen.outline === trace.outline) return chosen.rows;
  const hasManySamples = (trace.counts.get("samples") ?? 0) >= surface.width;
  const kinds = [...(hasManySamples ? ["samples"] : []), "spans", "samples", "heap", "marks"];
  const kind = kinds.find((kind) => trace.counts.has(kind));
  const rows = trace.outline.rows.filter((row) => row.kind === kind);
  rows.sort((a, b) => b.count - a.count);
  const wanted = rows.slice(0, BUSIEST_ROWS).map((row) => ({ row, first: 0, end: DEPTHS }));
  return (chosen = { outline: trace.outline, rows: wanted }).rows;
}

/**
 * Adds how many spans deep each column is. Waits count for nothing, and nor does what is around them.
 * @param {Float32Array} sums
 * @param {Batch} batch
 */
function addDepths(sums, { items, from }) {
  const own = new Float32Array(sums.length);
  for (let at = 0; at < items.length; at += FIELDS) {
    const start = from + items[at + START];
    const [left, right] = [start, start + items[at + DURATION]].map((time) =>
      Math.floor(surface.xOf(trace.whole, time) / COLUMN),
    );
    if (items[at + FLAGS] & (WAIT | SUSPENDED))
      own.fill(0, Math.max(left + 1, 0), Math.max(right, 0));
    else own.fill(items[at + DEPTH] + 1, Math.max(left, 0), Math.max(right + 1, 0));
  }
  own.forEach((depth, i) => (sums[i] += depth));
}

/**
 * @param {Float32Array} sums
 * @param {Batch} batch
 */
function addSizes(sums, batch) {
  const own = new Float32Array(sums.length);
  for (const { time, value } of pointsOf(batch))
    own.fill(value, Math.max(Math.floor(surface.xOf(trace.whole, time) / COLUMN), 0));
  own.forEach((size, i) => (sums[i] += size));
}

function draw() {
  const { width, height } = surface;
  const columns = Math.ceil(width / COLUMN);
  const rows = busiestRows();
  if (heights?.length !== columns) {
    heights = new Float32Array(columns);
    for (const { row } of rows) {
      const batch = cache.get(row);
      if (batch) (row.kind === "heap" ? addSizes : addDepths)(heights, batch);
    }
  }
  const scale = (height - 6) / Math.max(...heights, 1);
  const { from, to } = currentView();
  const left = surface.xOf(trace.whole, from);
  const across = Math.max(surface.xOf(trace.whole, to) - left, 2);
  surface.box(colours.paper, 0, 0, width, height);
  heights.forEach((sum, i) => {
    const bar = Math.ceil(sum * scale);
    surface.box(colours.dim, i * COLUMN, height - bar, COLUMN, bar + 1);
  });
  if (state.view) {
    surface.box(colours.veil, 0, 0, left, height);
    surface.box(colours.veil, left + across, 0, width, height);
    surface.box(colours.wash, left, 0, across, height);
    for (const x of [left, left + across - 1]) surface.box(colours.accent, x, 0, 1, height);
  }
  cache.want(rows, trace.whole, width / COLUMN);
}

/**
 * Dragging the view moves it, dragging elsewhere draws a new one, and a click goes there.
 * @param {PointerEvent} down
 */
function press(down) {
  /** @param {PointerEvent} event */
  const timeOf = (event) => surface.timeAt(trace.whole, event.offsetX);
  const { from, to } = currentView();
  const slack = ((trace.whole.to - trace.whole.from) / surface.width) * 4;
  const first = timeOf(down);
  const holdsView = state.view && first > from - slack && first < to + slack;
  let hasMoved = false;
  /** @param {number} step */
  const shift = (step) => change(viewing({ from: from + step, to: to + step }), "gesture");
  followDrag(
    down,
    (event) => {
      const now = timeOf(event);
      if (!(hasMoved ||= Math.abs(now - first) > slack)) return;
      if (holdsView) shift(now - first);
      else change(viewing({ from: Math.min(first, now), to: Math.max(first, now) }), "gesture");
    },
    () => hasMoved || shift(first - (from + to) / 2),
  );
}

surface.canvas.addEventListener("pointerdown", press);
surface.canvas.addEventListener("dblclick", () => change({ view: null }));
onChange(surface.redraw);
