/** The timeline from top to bottom. A lane has a name on the left, and bands that each draw a row. */
import { counted, fileName } from "../format.js";
import { state } from "../state.js";
import { trace } from "../trace.js";

/** @import {Row, Track} from "../api.js" */

/**
 * @typedef {{id: number, name: string, remark: string, rows: Row[], isHeading: boolean,
 *   matches?: boolean}} Entry
 * @typedef {{row: Row, top: number, step: number, depths: number}} Band Its top is within its lane.
 * @typedef {Entry & {top: number, height: number, bands: Band[], canFold: boolean,
 *   isFolded: boolean, isPinned: boolean}} Lane
 */

export const SPAN_STEP = 18;
const LEAST_HEIGHT = 22;
const PADDING = 2;
const CHART_HEIGHT = 46;
const CORES_ID = 1;
export const MORE_FIBERS_ID = 2;

/** With more than this, tracks and cores begin folded. */
const MANY_TRACKS = 40;
const MANY_CORES = 8;

/** @type {Record<string, number>} In the order in which they are stacked. */
const STEPS = { states: 6, samples: 9, marks: 11, frames: SPAN_STEP, core: SPAN_STEP };
const ORDER = [...Object.keys(STEPS), "counter", "heap", "spans"];

/** @param {Row} row */
export const isChart = (row) => row.kind === "counter" || row.kind === "heap";

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => ?number} keyOf
 */
function grouped(items, keyOf) {
  /** @type {Map<?number, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** @param {Row} row */
function entryOf(row) {
  /** @type {Record<string, string[]>} */
  const words = {
    core: [`Core ${row.number}`, ""],
    heap: ["Heap", row.name ?? ""],
    frames: ["Frames", row.name === "frame" ? "" : (row.name ?? "")],
    counter: [row.name ?? "", ""],
  };
  const [name, remark] = words[row.kind];
  return { id: row.id, name, remark, rows: [row], isHeading: false };
}

/**
 * What its name does not say already.
 * @param {Track} track
 */
function remarkOn({ kind, name, tid }) {
  const remark = kind === "fiber" ? kind : `${tid ?? ""}`;
  return name.split(" ").includes(remark) ? "" : remark;
}

/** @returns {{heading: Entry, entries: Entry[]}[]} */
function listGroups() {
  const { rows, tracks, processes, files } = trace.outline;
  const ofTrack = grouped(rows, (row) => row.track);
  const ofProcess = grouped(ofTrack.get(null) ?? [], (row) => row.process);
  const tracksOf = grouped(tracks, (track) => track.process);
  const cores = (ofProcess.get(null) ?? []).map(entryOf);
  const groups = processes.map(({ id, name, pid, file }) => ({
    heading: {
      id,
      name: name ?? "Process",
      remark: `${files.length > 1 ? fileName(files[file].path) : ""} ${pid || ""}`.trim(),
      rows: [],
      isHeading: true,
    },
    entries: [
      ...(ofProcess.get(id) ?? []).map(entryOf),
      ...(tracksOf.get(id) ?? []).map((track) => ({
        id: track.id,
        name: track.name,
        remark: remarkOn(track),
        matches: track.matches,
        rows: ofTrack.get(track.id) ?? [],
        isHeading: false,
      })),
    ].filter((entry) => entry.rows.length),
  }));
  const remark = counted(cores.length, "core");
  const heading = { id: CORES_ID, name: "Processor", remark, rows: [], isHeading: true };
  return [{ heading, entries: cores }, ...groups].filter((group) => group.entries.length);
}

/**
 * @param {Entry} entry
 * @param {boolean} isFolded
 * @returns {Lane}
 */
function laneOf(entry, isFolded) {
  const rows = entry.rows.filter((row) => ORDER.includes(row.kind));
  rows.sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind));
  const spans = rows.filter((row) => row.kind === "spans");
  const canFold = entry.isHeading || rows.some(isChart) || spans.length > 1 || spans[0]?.depths > 1;
  isFolded &&= canFold;
  let top = PADDING;
  const bands = rows
    .filter((row) => !isFolded || row.kind !== "spans" || row === spans[0])
    .map((row) => {
      const isTall = isChart(row) && !isFolded;
      const step = isTall ? CHART_HEIGHT : (STEPS[row.kind] ?? SPAN_STEP);
      const depths = row.kind === "spans" && !isFolded ? row.depths : 1;
      const band = { row, top, step, depths };
      top += step * depths;
      return band;
    });
  const height = Math.max(top + PADDING, LEAST_HEIGHT);
  return { ...entry, top: 0, height, bands, canFold, isFolded, isPinned: false };
}

/** @param {Lane[]} lanes */
function stack(lanes) {
  return lanes.reduce((top, lane) => (lane.top = top) + lane.height, 0);
}

function arrange() {
  const toggled = new Set(state.toggled);
  const groups = listGroups();
  const hasMany = groups.reduce((sum, group) => sum + group.entries.length, 0) > MANY_TRACKS;
  /** @type {Lane[]} */
  const lanes = [];
  /** @type {Lane[]} */
  const pinned = [];
  /** @type {Map<number, {lane: Lane, heading: Lane}>} By the id of a row or a track. */
  const places = new Map();
  for (const group of groups) {
    const { id } = group.heading;
    const isCrowd = id === CORES_ID && group.entries.length > MANY_CORES;
    const heading = laneOf(group.heading, isCrowd !== toggled.has(id));
    lanes.push(heading);
    places.set(id, { lane: heading, heading });
    for (const entry of group.entries) {
      const lane = laneOf(entry, hasMany !== toggled.has(entry.id));
      lane.isPinned = state.pinned.includes(lane.id);
      if (lane.isPinned) pinned.push(lane);
      else if (!heading.isFolded) lanes.push(lane);
      for (const { id } of [lane, ...lane.rows]) places.set(id, { lane, heading });
    }
  }
  const { fibers_left_out } = trace.outline;
  const more = { id: MORE_FIBERS_ID, name: counted(fibers_left_out, "more fiber"), remark: "" };
  if (fibers_left_out) lanes.push(laneOf({ ...more, rows: [], isHeading: true }, true));
  return { lanes, pinned, places, height: stack(lanes) };
}

let arranged = arrange();

/** @type {unknown[]} */
let arrangedFor = [];

export function layout() {
  const inputs = [trace.outline, state.toggled, state.pinned];
  if (inputs.some((input, i) => input !== arrangedFor[i])) arranged = arrange();
  arrangedFor = inputs;
  return arranged;
}

/**
 * The lanes that are not pinned and lie between two heights.
 * @param {number} top
 * @param {number} bottom
 */
export function lanesBetween(top, bottom) {
  const { lanes } = layout();
  let first = 0;
  for (let end = lanes.length; first < end;) {
    const middle = (first + end) >> 1;
    if (lanes[middle].top + lanes[middle].height <= top) first = middle + 1;
    else end = middle;
  }
  let end = first;
  while (end < lanes.length && lanes[end].top < bottom) end++;
  return lanes.slice(first, end);
}
