/** The marks of time. Far into a trace, they count from an origin that is shown once. */
import { duration, moment } from "../format.js";
import { colours } from "../theme.js";

/** @import {Range} from "../state.js" */
/** @import {Surface} from "../surface.js" */

export const RULER_HEIGHT = 24;
const LEAST_GAP = 100;

/**
 * @param {Range} view
 * @param {number} width
 */
export function ticksOf(view, width) {
  const least = Math.max(((view.to - view.from) / width) * LEAST_GAP, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
  const unit = 1000 ** Math.ceil(Math.log10(step * 20) / 3);
  const origin = view.from > step * 2000 ? Math.floor(view.from / unit) * unit : 0;
  const times = [];
  for (let time = Math.floor(view.from / step) * step; time <= view.to; time += step)
    times.push(time);
  return { origin, times };
}

/**
 * @param {Surface} surface
 * @param {Range} view
 * @param {?Range} range The selected one.
 */
export function drawRuler(surface, view, range) {
  const { pen } = surface;
  const { origin, times } = ticksOf(view, surface.width);
  surface.box(colours.chrome, 0, 0, surface.width, RULER_HEIGHT);
  surface.box(colours.line, 0, RULER_HEIGHT - 1, surface.width, 1);
  for (const time of times) {
    const x = surface.xOf(view, time);
    surface.box(colours.line, x, 6, 1, RULER_HEIGHT - 6);
    pen.fillStyle = colours.quiet;
    const text = time ? `${origin ? "+" : ""}${moment(time - origin)}` : "0";
    if (x >= 0 && x + 5 + pen.measureText(text).width < surface.width)
      pen.fillText(text, x + 5, 12);
  }
  if (!range || range.to < view.from || range.from > view.to) return;
  const left = Math.max(surface.xOf(view, range.from), 0);
  const right = Math.min(surface.xOf(view, range.to), surface.width);
  const text = duration(range.to - range.from);
  const width = pen.measureText(text).width + 12;
  const x = Math.min(Math.max((left + right - width) / 2, 0), surface.width - width);
  surface.box(colours.accent, left, RULER_HEIGHT - 3, right - left, 3);
  surface.box(colours.accent, x, 4, width, RULER_HEIGHT - 4);
  pen.fillStyle = colours.paper;
  pen.fillText(text, x + 6, 13);
}
