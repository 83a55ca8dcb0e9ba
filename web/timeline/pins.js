/** Pinned lanes share the room above the others. One that is taller than its share scrolls in it. */
import { change } from "../state.js";

/** @import {Lane} from "./lanes.js" */

/** @type {Map<number, {top: number, height: number}>} The part of each lane that is in sight. */
const parts = new Map();

/**
 * @param {Lane[]} lanes
 * @param {number} room
 */
export function windowsOf(lanes, room) {
  lanes
    .toSorted((a, b) => a.height - b.height)
    .forEach(({ id, height }, i) => {
      const share = Math.min(height, Math.floor(room / (lanes.length - i)));
      const top = Math.max(Math.min(parts.get(id)?.top ?? 0, height - share), 0);
      parts.set(id, { top, height: share });
      room -= share;
    });
  let bottom = 0;
  return lanes.map((lane) => {
    const part = parts.get(lane.id) ?? { top: 0, height: 0 };
    return { lane, y: bottom - part.top, top: bottom, bottom: (bottom += part.height) };
  });
}

/**
 * @param {number} id
 * @param {number} pixels
 */
export function scrollPinned(id, pixels) {
  const part = parts.get(id);
  if (part) part.top += pixels;
  change({}, "quiet");
}

/**
 * @param {number} id
 * @param {number} y Within the lane.
 */
export function revealInPinned(id, y) {
  const part = parts.get(id);
  if (part && (y < part.top || y + 20 > part.top + part.height))
    scrollPinned(id, y - part.height / 2 - part.top);
}
