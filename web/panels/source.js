/** The source: a few lines beside an item, or a whole file with an amount beside each line. */
import { ask, messageOf } from "../api.js";
import { button, make } from "../dom.js";
import { fileName } from "../format.js";
import { change, state } from "../state.js";
import { heapSites } from "./heap.js";
import { goToSource, placeName } from "./links.js";
import { formatOf, isOfHeap, measures, nothingHere, subjectOf } from "./measures.js";
import {
  hint,
  later,
  quiet,
  runOnRange,
  section,
  shareBar,
  spring,
  stacked,
  toolbar,
  whenWanted,
} from "./parts.js";
import { table } from "./table.js";

/** @import {Place} from "./links.js" */

/**
 * @typedef {{file: ?string, line: ?number, name: ?string, self: number, total: number}} Cost
 * @typedef {(line: number) => Node[]} Margin
 */

const LINES_BEFORE = 2;
const LINES_AFTER = 30;
const REACH = 1000;

/**
 * @param {string} file
 * @param {number[]} lines The first, the one that is meant, and the last.
 * @param {Margin} [marginOf]
 */
async function listing(file, [first, own, last], marginOf) {
  /** @type {{lines: {line: number, text: string}[], is_newer: boolean}} */
  const { lines, is_newer } = await ask("source", { file, first: Math.max(first, 1), last });
  const shown = lines.map(({ line, text }) =>
    make(
      "div",
      { className: line === own ? "own" : "" },
      ...(marginOf?.(line) ?? []),
      make("span", {}, `${line}`),
      text,
    ),
  );
  const caution = "The file is newer than the trace, so its lines may have moved.";
  return stacked(
    is_newer && make("p", { className: "hint caution" }, caution),
    shown.length
      ? make("pre", { className: "source" }, ...shown)
      : hint("The file has no such line."),
  );
}

/**
 * @param {Place} place
 * @param {string} measure For the whole file.
 */
export function sourceAt(place, measure) {
  const { file, line } = place;
  if (!file || !line) return null;
  const link = button(placeName(place), () => goToSource(place, measure));
  const lines = listing(file, [line - LINES_BEFORE, line, line + LINES_AFTER]);
  return section(
    make("span", {}, "Source ", Object.assign(link, { className: "link", title: file })),
    later(lines.catch((error) => hint(messageOf(error)))),
  );
}

/**
 * @param {string} measure
 * @returns {Promise<Cost[]>} The greatest first.
 */
export async function costsByLine(measure) {
  /** @type {Record<string, any>[]} */
  const rows = isOfHeap(measure)
    ? (await heapSites(measure === "leaks" ? "live" : "allocated")).sites
    : measure === "blocked"
      ? (await runOnRange("report", { blocked: "" })).blocked
      : measure === "locks"
        ? (await runOnRange("report", { locks: "" })).waiters
        : (await runOnRange("annotate", subjectOf(measure))).lines;
  const bytes = measure === "leaks" ? "leaked_bytes" : "allocated_bytes";
  return rows
    .map((row) => {
      const total = row.total_ns ?? row[bytes];
      const name = row.name ?? row.function;
      return { file: row.file, line: row.line, name, total, self: row.self_ns ?? total };
    })
    .filter(({ total }) => total)
    .sort((a, b) => b.self - a.self);
}

/**
 * @param {Cost[]} costs
 * @param {string} measure
 */
function hottestLines(costs, measure) {
  const whole = costs.reduce((sum, { self }) => sum + self, 0);
  return table(
    [
      { title: "Name", key: "name", show: String, isText: true },
      { title: "Line", key: "file", show: (_, cost) => placeName(cost), isText: true },
      { title: "Self", key: "self", show: formatOf(measure) },
      { title: "Share", key: "share", show: shareBar },
      { title: "Total", key: "total", show: formatOf(measure) },
    ],
    costs.map((cost) => ({ ...cost, share: cost.self / (whole || 1) })),
    (cost) => goToSource(cost, measure),
  );
}

/**
 * What is inlined on a line lies inside what calls it there, so only the self amounts add up.
 * @param {Cost[]} costs Of one file.
 * @param {string} measure
 * @returns {Margin}
 */
function marginFor(costs, measure) {
  /** @type {Map<?number, {self: number, total: number}>} */
  const sums = new Map();
  for (const cost of costs) {
    const { self = 0, total = 0 } = sums.get(cost.line) ?? {};
    sums.set(cost.line, {
      self: self + cost.self,
      total: Math.max(total, cost.total, self + cost.self),
    });
  }
  const most = [...sums.values()].reduce((most, { self }) => Math.max(most, self), 1);
  const hasTotals = [...sums.values()].some(({ self, total }) => total > self);
  return (line) => {
    const { self = 0, total = 0 } = sums.get(line) ?? {};
    const [own, all] = [self, total].map((amount, i) =>
      make(
        "b",
        { title: i ? "With what it calls" : "Of its own" },
        amount > 0 && formatOf(measure)(amount),
      ),
    );
    own.style.setProperty("--share", `${(100 * self) / most}%`);
    return hasTotals ? [own, all] : [own];
  };
}

/** @param {string} measure */
async function annotated(measure) {
  const { file } = state;
  const all = await costsByLine(measure);
  if (!file) return all.length ? hottestLines(all, measure) : nothingHere(measure);
  const costs = all.filter((cost) => cost.file === file);
  const line =
    state.line || (costs.find(({ name }) => name === state.callee) ?? costs[0])?.line || 1;
  try {
    const shown = await listing(
      file,
      [line - REACH + 1, line, line + REACH],
      marginFor(costs, measure),
    );
    requestAnimationFrame(() => shown.querySelector(".own")?.scrollIntoView({ block: "center" }));
    return shown;
  } catch (error) {
    return stacked(hint(messageOf(error)), hottestLines(costs, measure));
  }
}

export function sourcePanel() {
  const { chosen, control } = measures(["time", "samples", "blocked", "locks", "leaks", "heap"]);
  const bar = toolbar(
    control,
    quiet(
      state.file
        ? `${fileName(state.file)}. Each line has its own amount, and then that with its callees.`
        : "The lines with the most",
    ),
    spring(),
    state.file && button("All files", () => change({ file: "", line: 0 })),
  );
  bar.classList.add("fixed");
  return stacked(
    bar,
    whenWanted(() => annotated(chosen), Boolean(state.range)),
  );
}
