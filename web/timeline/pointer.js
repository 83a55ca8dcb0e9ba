/** The mouse on the timeline. */
import { DEPTH, DURATION, FLAGS, LABEL, START, VALUE, WAIT } from "../api.js";
import { followDrag, hideTooltip, showTooltip } from "../dom.js";
import { duration, moment } from "../format.js";
import { change, state } from "../state.js";
import { currentView, panBy, zoomBy } from "../trace.js";
import { pointAt, valueText } from "./charts.js";
import { isChart } from "./lanes.js";
import { scrollTo, selecting, zoomToSelection } from "./moves.js";
import { RULER_HEIGHT } from "./ruler.js";
import { itemAt, scroller, surface } from "./timeline.js";

const { canvas } = surface;
const DRAG_PIXELS = 4;
const PICKABLE = ["spans", "marks", "samples", "frames"];

/** The share of the width at which the pointer is, for the keys to zoom at. */
export let anchor = 0.5;

/**
 * @param {MouseEvent} event
 * @returns {?[string, string]}
 */
function describe({ offsetX, offsetY }) {
  const found = itemAt(offsetX, offsetY);
  if (!found) return null;
  const { batch, band, at } = found;
  if (isChart(band.row)) {
    const point = pointAt(batch, surface.timeAt(currentView(), offsetX));
    return point ? [valueText(band.row, point.value), `since ${moment(point.time)}`] : null;
  }
  if (at < 0) return null;
  const [start, length, flags, value] = [START, DURATION, FLAGS, VALUE].map(
    (f) => batch.items[at + f],
  );
  const { name } = batch.labels[batch.items[at + LABEL]];
  const when = moment(batch.from + start);
  const times = `${duration(length)} at ${when}`;
  switch (band.row.kind) {
    case "states":
      return [[`Running on core ${value}`, "Preempted", "Blocked"][flags], times];
    case "frames":
      return [`Frame ${value}`, times];
    case "marks":
      return [name, `at ${when}`];
    case "samples":
      return [value ? name : "No stack", `sample at ${when}`];
    default:
      return [name, flags & WAIT ? `waiting ${times}` : times];
  }
}

/** @param {PointerEvent} event */
function hover(event) {
  const words = event.buttons ? null : describe(event);
  anchor = event.offsetX / surface.width;
  canvas.style.cursor = event.offsetY < RULER_HEIGHT || event.shiftKey ? "col-resize" : "";
  if (words) showTooltip(event, ...words);
  else hideTooltip();
}

/** @param {PointerEvent} event */
function pick({ offsetX, offsetY }) {
  const found = itemAt(offsetX, offsetY);
  const time = surface.timeAt(currentView(), offsetX);
  if (found?.band.row.kind === "heap")
    return change({ ...selecting({ from: 0, to: time }), tab: "heap", part: "live" });
  if (!found || found.at < 0) return change(state.picked ? { picked: null } : { range: null });
  const { batch, band, at } = found;
  const { row } = band;
  const start = batch.from + batch.items[at + START];
  const end = start + batch.items[at + DURATION];
  const picked = { row: row.id, depth: batch.items[at + DEPTH], start, end, ordinal: 0 };
  if (row.kind === "core") scrollTo(batch.labels[batch.items[at + LABEL]].track ?? 0, 0);
  else if (PICKABLE.includes(row.kind)) change({ picked, tab: "selection" });
}

/** @param {PointerEvent} down */
function press(down) {
  const selects = down.shiftKey || down.offsetY < RULER_HEIGHT;
  const first = surface.timeAt(currentView(), down.offsetX);
  let last = down;
  let hasMoved = false;
  /** @param {PointerEvent} event */
  const move = (event) => {
    const distance = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY);
    if (!(hasMoved ||= distance >= DRAG_PIXELS)) return;
    if (selects) {
      const x = Math.min(Math.max(event.offsetX, 0), surface.width);
      const now = surface.timeAt(currentView(), x);
      change(selecting({ from: Math.min(first, now), to: Math.max(first, now) }), "gesture");
    } else {
      canvas.style.cursor = "grabbing";
      panBy((last.clientX - event.clientX) / surface.width);
      scroller.scrollTop += last.clientY - event.clientY;
    }
    last = event;
  };
  hideTooltip();
  if (down.button < 2) followDrag(down, move, (up) => hasMoved || up.button || pick(up));
}

/** @param {WheelEvent} event */
function roll(event) {
  const size = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 32;
  const [across, down] = [event.deltaX * size, event.deltaY * size];
  event.preventDefault();
  hideTooltip();
  if (event.shiftKey || Math.abs(across) > Math.abs(down)) panBy((across || down) / surface.width);
  else {
    /* A pinch comes with the control key, in much smaller steps. */
    const steps = Math.min(Math.max(event.ctrlKey ? 4 * down : down, -300), 300);
    zoomBy(Math.exp(steps / 400), event.offsetX / surface.width);
  }
}

canvas.addEventListener("pointermove", hover);
canvas.addEventListener("pointerleave", () => ((anchor = 0.5), hideTooltip()));
canvas.addEventListener("pointerdown", press);
canvas.addEventListener("dblclick", zoomToSelection);
canvas.addEventListener("wheel", roll, { passive: false });
