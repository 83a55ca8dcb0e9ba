/** The heap by site: what is live, lost, growing or allocated, in a range or at a moment. */
import { asOption } from "../api.js";
import { button } from "../dom.js";
import { bytes, count, counted, moment } from "../format.js";
import { change, state } from "../state.js";
import { goToSource, placeName } from "./links.js";
import {
  choices,
  hint,
  quiet,
  runOnRange,
  scopeName,
  spring,
  stacked,
  toolbar,
  warningsOf,
  whenWanted,
} from "./parts.js";
import { table } from "./table.js";

/** @import {Answer} from "../api.js" */
/** @import {Column} from "./table.js" */

/**
 * @typedef {{function: ?string, file: ?string, line: ?number, module: ?string, leaked_bytes: number,
 *   leaked_blocks: number, peak_bytes: number, allocations: number, allocated_bytes: number,
 *   short_lived: number, unreachable_bytes: ?number, unreachable_blocks: ?number,
 *   held_by: ?string, trend: ?string, bytes_per_second: ?number}} Site
 * @typedef {Answer & Site & {sites: Site[], peak_ns: number, estimated: boolean}} Heap
 */

/** @type {Record<string, Column<Site>[]>} */
const COLUMNS = {
  live: [
    { title: "Live", key: "leaked_bytes", show: bytes },
    { title: "Blocks", key: "leaked_blocks", show: count },
    { title: "Lost", key: "unreachable_bytes", show: bytes },
    { title: "Held by", key: "held_by", show: String, isText: true },
  ],
  lost: [
    { title: "Lost", key: "unreachable_bytes", show: bytes },
    { title: "Blocks", key: "unreachable_blocks", show: count },
  ],
  growing: [
    {
      title: "A second",
      key: "bytes_per_second",
      show: (rate) => rate > 0 && `+${bytes(Math.round(rate))}`,
    },
    { title: "Trend", key: "trend", show: String, isText: true },
    { title: "Live", key: "leaked_bytes", show: bytes },
  ],
  allocated: [
    { title: "Allocated", key: "allocated_bytes", show: bytes },
    { title: "Blocks", key: "allocations", show: count },
    { title: "Short-lived", key: "short_lived", show: count },
    { title: "At the peak", key: "peak_bytes", show: bytes },
  ],
};

/**
 * @param {string} part
 * @returns {Promise<Heap>}
 */
export function heapSites(part) {
  const atEnd = { from: undefined, "live-at": asOption(state.range?.to) };
  const options = { live: atEnd, lost: { unreachable: "" }, growing: { growth: "" } }[part];
  return runOnRange("heap", options ?? { sort: "bytes" });
}

/**
 * @param {Heap} heap
 * @param {string} part
 */
function headline(heap, part) {
  const about = heap.estimated ? "About " : "";
  const end = state.range ? moment(state.range.to) : "the end";
  if (part === "live")
    return `${about}${bytes(heap.leaked_bytes)} in ${counted(heap.leaked_blocks, "block")} at ${end}`;
  if (part === "lost")
    return `${bytes(heap.unreachable_bytes ?? 0)} that nothing pointed to at the end, allocated in ${scopeName()}`;
  return `${about}${bytes(heap.allocated_bytes)} in ${counted(heap.allocations, "block")} allocated in ${scopeName()}`;
}

/**
 * @param {string} part
 * @param {Node | false} control
 */
async function sites(part, control) {
  const heap = await heapSites(part);
  const rows = heap.sites.filter(
    (site) => site[part === "growing" ? "trend" : COLUMNS[part][0].key],
  );
  const listed = table(
    [
      { title: "Allocated in", key: "function", show: String, isText: true },
      { title: "Line", key: "file", show: (_, site) => placeName(site), isText: true },
      ...COLUMNS[part],
      { title: "Module", key: "module", show: String, isText: true },
    ],
    rows,
    (site) => goToSource(site, part === "allocated" ? "heap" : "leaks"),
  );
  const atPeak = () => change({ part: "live", range: { from: 0, to: Math.max(heap.peak_ns, 1) } });
  return stacked(
    toolbar(
      control,
      quiet(headline(heap, part)),
      spring(),
      button(`The peak: ${bytes(heap.peak_bytes)}`, atPeak),
    ),
    warningsOf(heap),
    rows.length ? listed : hint("There are no such blocks."),
  );
}

export function heapPanel() {
  const titles = { live: "Live", lost: "Lost", growing: "Growing", allocated: "Allocated" };
  const part = Object.hasOwn(titles, state.part) ? state.part : "live";
  const control = () => choices(titles, part, (part) => change({ part }));
  return whenWanted(() =>
    sites(part, control()).catch((error) => {
      if (!String(error).includes("cannot tell which blocks are lost")) throw error;
      return stacked(
        toolbar(control()),
        hint(
          `It is not known which blocks were lost, ${String(error).replace(/.*?, /, "").replace(/;.*/, "")}.`,
        ),
      );
    }),
  );
}
