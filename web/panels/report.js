/** The report's table, and a name's callers and callees. */
import { button, make } from "../dom.js";
import { count, duration } from "../format.js";
import { findNext } from "../search.js";
import { change, state } from "../state.js";
import { hasOnlyHeap, trace } from "../trace.js";
import {
  choices,
  coloured,
  columns,
  hint,
  runOnRange,
  section,
  shareBar,
  toolbar,
  whenWanted,
} from "./parts.js";
import { table } from "./table.js";

/** @import {Column} from "./table.js" */

/**
 * @typedef {{name: string, count: number, total_ns: number, self_ns: number, is_wait?: boolean,
 *   waiting_ns?: number, mean_ns?: number, p50_ns?: number, p99_ns?: number, max_ns?: number,
 *   module?: string, share?: number}} Total
 * @typedef {{function: string, name: ?string, count: number, total_ns: number, self_ns: number}} Edge
 */

const MOST_ROWS = 20000;

/**
 * What there is to add up, and which of it is chosen.
 * @param {boolean} withHeap
 */
export function measures(withHeap) {
  const { counts } = trace;
  const hasTime = counts.has("spans") || !(counts.has("samples") || (withHeap && hasOnlyHeap()));
  /** @type {Record<string, string>} */
  const titles = {
    ...(hasTime && { time: "Time" }),
    ...(counts.has("samples") && { samples: "Samples" }),
    ...(withHeap && counts.has("heap") && { leaks: "Live heap", heap: "Allocated" }),
  };
  const hasMostlySamples = (counts.get("samples") ?? 0) > (counts.get("spans") ?? 0);
  const usual = hasMostlySamples
    ? "samples"
    : titles.leaks && !counts.has("spans")
      ? "leaks"
      : "time";
  const chosen = Object.hasOwn(titles, state.measure) ? state.measure : usual;
  return { chosen, control: choices(titles, chosen, (measure) => change({ measure })) };
}

/** @param {string} measure */
const optionOf = (measure) => (measure === "samples" ? { samples: "" } : { spans: "" });

/** @param {string} measure */
export const nothingHere = (measure) =>
  hint(
    `There are no ${measure === "samples" ? "samples" : "spans"} in ${state.range ? "this range" : "the trace"}.`,
  );

/** @param {string} measure */
async function totals(measure) {
  /** @type {{spans: Total[]}} */
  const { spans } = await runOnRange("report", {
    ...optionOf(measure),
    sort: "self",
    top: MOST_ROWS,
  });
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
  return table(
    [
      {
        title: "Name",
        key: "name",
        show: (name, row) => coloured(name, row.is_wait ? null : name),
        isText: true,
      },
      { title: measure === "samples" ? "Samples" : "Count", key: "count", show: count },
      { title: "Total", key: "total_ns", show: duration },
      { title: "Self", key: "self_ns", show: duration },
      { title: "Share of self", key: "share", show: shareBar },
      ...(measure === "samples" ? [] : ofSpans),
      { title: "Module", key: "module", show: String, isText: true },
    ],
    workFirst.map((row) => ({
      ...row,
      share: row.is_wait ? undefined : row.self_ns / (work || 1),
    })),
    ({ name }) => change({ tab: "callers", callee: name }),
  );
}

export function reportPanel() {
  const { chosen, control } = measures(false);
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
    .filter((edge) => edge.function === whole.function && edge.name !== null)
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
        { title: "Total", key: "total_ns", show: duration },
        { title: "Share", key: "share", show: shareBar },
      ],
      rows,
      ({ name }) => change({ callee: name ?? "" }),
    ),
  );
}

/** @param {string} measure */
async function callers(measure) {
  const name = state.callee;
  /** @type {{functions: Edge[], callers: Edge[], callees: Edge[]}} */
  const found = await runOnRange("callers", { ...optionOf(measure), function: name });
  const whole = found.functions.find((edge) => edge.function === name) ?? found.functions[0];
  const times = `${duration(whole.total_ns)} in all, ${duration(whole.self_ns)} of its own`;
  return make(
    "div",
    {},
    toolbar(
      make("h2", {}, coloured(whole.function)),
      make("span", { className: "quiet" }, times),
      make("span", { className: "spring" }),
      measure !== "samples" &&
        button("Find the next", () => findNext({ group: whole.function }, false, {})),
    ),
    columns(
      edgeTable("Called by", found.callers, whole, measure),
      edgeTable("Calls", found.callees, whole, measure),
    ),
  );
}

export function callersPanel() {
  const { chosen, control } = measures(false);
  if (!state.callee) return hint("Click a row of the report to see its callers and callees.");
  return make(
    "div",
    {},
    control && toolbar(control),
    whenWanted(() => callers(chosen), Boolean(state.range)),
  );
}
