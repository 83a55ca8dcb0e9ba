/** The report's table, and a name's callers and callees. */
import { button, make } from "../dom.js";
import { count, duration, percent } from "../format.js";
import { findNext } from "../search.js";
import { change, state } from "../state.js";
import { goToSource, sourceLink } from "./links.js";
import { OF_CALLS, formatOf, measures, nothingHere, subjectOf } from "./measures.js";
import {
  coloured,
  columns,
  hint,
  runOnRange,
  section,
  shareBar,
  toolbar,
  warningsOf,
  whenWanted,
} from "./parts.js";
import { table } from "./table.js";

/** @import {Answer} from "../api.js" */
/** @import {Column} from "./table.js" */

/**
 * @typedef {{name: string, count: number, total_ns: number, self_ns: number, is_wait?: boolean,
 *   waiting_ns?: number, mean_ns?: number, p50_ns?: number, p99_ns?: number, max_ns?: number,
 *   module?: string, share?: number, file: ?string, line: ?number}} Total
 * @typedef {{name: string, count: number, threads: number, total_ns: number, work_ns: number,
 *   barrier_ns: number, imbalance: number, file: ?string, line: ?number}} Region
 * @typedef {{function: string, name: ?string, count: number, total_ns: number, self_ns: number,
 *   module: ?string, function_module: ?string, file: ?string, line: ?number}} Edge
 */

const MOST_ROWS = 20000;

/** @param {string} measure */
async function totals(measure) {
  /** @type {Answer & {spans: Total[], regions?: Region[], serial_share?: number,
   *   self_is_upper_bound?: boolean}} */
  const answer = await runOnRange("report", {
    ...subjectOf(measure),
    sort: "self",
    top: MOST_ROWS,
  });
  const { spans } = answer;
  const bound = answer.self_is_upper_bound ? " at most" : "";
  const work = spans.reduce((sum, row) => sum + (row.is_wait ? 0 : row.self_ns), 0);
  /** @type {Column<Total>[]} */
  const ofSpans = [
    { title: "Waiting", key: "waiting_ns", show: (ns) => ns > 0 && duration(ns) },
    { title: "Mean", key: "mean_ns", show: duration },
    { title: "p50", key: "p50_ns", show: duration },
    { title: "p99", key: "p99_ns", show: duration },
    { title: "Max", key: "max_ns", show: duration },
  ];
  if (!spans.length) return nothingHere(measure);
  const workFirst = spans.toSorted((a, b) => Number(a.is_wait ?? 0) - Number(b.is_wait ?? 0));
  const listed = table(
    [
      {
        title: "Name",
        key: "name",
        show: (name, row) => coloured(name, row.is_wait ? null : name),
        isText: true,
      },
      { title: measure === "samples" ? "Samples" : "Count", key: "count", show: count },
      { title: "Total", key: "total_ns", show: formatOf(measure) },
      { title: `Self${bound}`, key: "self_ns", show: formatOf(measure) },
      { title: `Share of self${bound}`, key: "share", show: shareBar },
      ...(measure === "samples" ? [] : ofSpans),
      { title: "Module", key: "module", show: String, isText: true },
      {
        title: "Source",
        key: "file",
        show: (_, row) => sourceLink(row, measure, row.name),
        isText: true,
      },
    ],
    workFirst.map((row) => ({
      ...row,
      share: row.is_wait ? undefined : row.self_ns / (work || 1),
    })),
    ({ name, module }) => change({ tab: "callers", callee: name, module: module ?? "", measure }),
  );
  return make(
    "div",
    {},
    warningsOf(answer),
    answer.regions && regionTable(answer.regions, answer.serial_share ?? 0),
    listed,
  );
}

/**
 * @param {Region[]} regions
 * @param {number} serial
 */
const regionTable = (regions, serial) =>
  columns(
    section(
      `Parallel regions, with ${percent(serial)} of the time outside them`,
      table(
        [
          { title: "Region", key: "name", show: (name) => coloured(name), isText: true },
          { title: "Count", key: "count", show: count },
          { title: "Threads", key: "threads", show: count },
          { title: "Total", key: "total_ns", show: duration },
          { title: "Work", key: "work_ns", show: duration },
          { title: "In barriers", key: "barrier_ns", show: duration },
          { title: "Imbalance", key: "imbalance", show: shareBar },
        ],
        regions,
        (region) => goToSource(region, "time"),
      ),
    ),
  );

export function reportPanel() {
  const { chosen, control } = measures(OF_CALLS);
  return make(
    "div",
    {},
    control && toolbar(control),
    whenWanted(() => totals(chosen), Boolean(state.range)),
  );
}

/**
 * @param {string} title
 * @param {Edge[]} edges
 * @param {Edge} whole
 * @param {string} measure
 */
function edgeTable(title, edges, whole, measure) {
  const rows = edges
    .filter(
      (edge) =>
        edge.function === whole.function &&
        edge.function_module === whole.module &&
        edge.name !== null,
    )
    .map((edge) => ({
      ...edge,
      count: measure === "samples" ? 0 : edge.count,
      share: edge.total_ns / (whole.total_ns || 1),
    }));
  if (!rows.length) return section(title, hint("Nothing."));
  return section(
    title,
    table(
      [
        { title: "Name", key: "name", show: (name) => coloured(name), isText: true },
        { title: "Calls", key: "count", show: count },
        { title: "Total", key: "total_ns", show: formatOf(measure) },
        { title: "Share", key: "share", show: shareBar },
        { title: "Module", key: "module", show: String, isText: true },
      ],
      rows,
      ({ name, module }) => change({ callee: name ?? "", module: module ?? "" }),
    ),
  );
}

/** @param {string} measure */
async function callers(measure) {
  const name = state.callee;
  /** @type {{functions: Edge[], callers: Edge[], callees: Edge[]}} */
  const found = await runOnRange("callers", { ...subjectOf(measure), function: name });
  const named = found.functions.filter((edge) => edge.function === name);
  const whole =
    named.find(({ module }) => module === state.module) ?? named[0] ?? found.functions[0];
  const [total, self] = [whole.total_ns, whole.self_ns].map(formatOf(measure));
  const times = `${total} in all, ${self} of its own`;
  return make(
    "div",
    {},
    toolbar(
      make("h2", {}, coloured(whole.function)),
      make("span", { className: "quiet" }, whole.module && `in ${whole.module}: `, times),
      make("span", { className: "spring" }),
      whole.file &&
        button("Source", () => goToSource({ file: whole.file }, measure, whole.function)),
      button("Find the next", () =>
        findNext(
          measure === "samples" ? { text: whole.function } : { group: whole.function },
          false,
          {},
        ),
      ),
    ),
    columns(
      edgeTable("Called by", found.callers, whole, measure),
      edgeTable("Calls", found.callees, whole, measure),
    ),
  );
}

export function callersPanel() {
  const { chosen, control } = measures(OF_CALLS);
  if (!state.callee) return hint("Click a row of the report to see its callers and callees.");
  return make(
    "div",
    {},
    control && toolbar(control),
    whenWanted(() => callers(chosen), Boolean(state.range)),
  );
}
