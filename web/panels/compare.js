/** This run against an earlier one: by name, and as a flame graph that is coloured by change. */
import { bytes, count, fileName, percent } from "../format.js";
import { change, state } from "../state.js";
import { trace } from "../trace.js";
import { LEAST_PERCENT, MOST_LEVELS, graphOf, layOut } from "./flame-graph.js";
import { PROFILES } from "./flame.js";
import { OF_CALLS, formatOf, measures, nothingHere, subjectOf } from "./measures.js";
import {
  askOnce,
  choices,
  coloured,
  hint,
  quiet,
  stacked,
  toolbar,
  warningsOf,
  whenWanted,
} from "./parts.js";
import { table } from "./table.js";

/** @import {Answer} from "../api.js" */
/** @import {Box} from "./flame-graph.js" */

/**
 * @typedef {{name: string, status: ?string, old_total_ns: ?number, new_total_ns: ?number,
 *   total_change: ?number, old_self_ns: ?number, new_self_ns: ?number, self_change: ?number,
 *   old_count: ?number, new_count: ?number}} Difference
 */

/** @param {number} share */
const signed = (share) => `${share > 0 ? "+" : ""}${percent(share)}`;

async function byAllocator() {
  /** @type {Answer & {allocations?: Record<string, any>[]}} */
  const { allocations, ...answer } = await askOnce("diff", {});
  if (!allocations) return hint("The old run’s heap was not recorded.");
  const listed = table(
    [
      { title: "Allocated in", key: "name", show: String, isText: true },
      { title: "Old bytes", key: "old_bytes", show: bytes },
      { title: "New bytes", key: "new_bytes", show: bytes },
      { title: "Change", key: "bytes_change", show: signed },
      { title: "Old blocks", key: "old_allocations", show: count },
      { title: "New blocks", key: "new_allocations", show: count },
      { title: "", key: "status", show: String, isText: true },
    ],
    allocations,
  );
  return stacked(warningsOf(answer), listed);
}

/** @param {string} measure */
async function byName(measure) {
  if (measure === "heap") return byAllocator();
  /** @type {Answer & {spans: Difference[]}} */
  const answer = await askOnce("diff", subjectOf(measure));
  const listed = table(
    [
      { title: "Name", key: "name", show: (name) => coloured(name), isText: true },
      { title: "Old total", key: "old_total_ns", show: formatOf(measure) },
      { title: "New total", key: "new_total_ns", show: formatOf(measure) },
      { title: "Change", key: "total_change", show: signed },
      { title: "Old self", key: "old_self_ns", show: formatOf(measure) },
      { title: "New self", key: "new_self_ns", show: formatOf(measure) },
      { title: "Change", key: "self_change", show: signed },
      { title: "Old count", key: "old_count", show: count },
      { title: "New count", key: "new_count", show: count },
      { title: "", key: "status", show: String, isText: true },
    ],
    answer.spans,
    ({ name }) => change({ tab: "callers", callee: name, module: "", measure }),
  );
  return stacked(warningsOf(answer), listed);
}

/**
 * @param {Box[]} boxes
 * @param {Box[]} others
 * @returns {Map<Box, Box>} The other run's box with the same path, where it has one.
 */
function pairUp(boxes, others) {
  const places = new Map(others.map((box, i) => [box, i]));
  /**
   * @param {Box | undefined} parent
   * @param {Box} box
   */
  const keyOf = (parent, box) => `${parent && places.get(parent)} ${box.path.name}`;
  const byKey = new Map(others.slice(1).map((box) => [keyOf(box.parent, box), box]));
  const pairs = new Map([[boxes[0], others[0]]]);
  for (const box of boxes.slice(1)) {
    const twin = box.parent && byKey.get(keyOf(pairs.get(box.parent), box));
    if (twin) pairs.set(box, twin);
  }
  return pairs;
}

/**
 * @param {string} profile
 * @param {boolean} hasOldWidths
 */
async function byStack(profile, hasOldWidths) {
  /* What is too small to draw in one run must still be found there. */
  const [before, after] = await Promise.all(
    ["", undefined].map(async (old) =>
      layOut(
        await askOnce("run", {
          command: "tree",
          profile,
          old,
          "min-percent": LEAST_PERCENT / 20,
          depth: MOST_LEVELS,
        }),
      ),
    ),
  );
  const [boxes, others] = hasOldWidths ? [before, after] : [after, before];
  const pairs = pairUp(boxes, others);
  /** @param {Box} box */
  function amountsOf(box) {
    const other = pairs.get(box)?.amount ?? 0;
    return hasOldWidths ? [box.amount, other] : [other, box.amount];
  }
  if (!boxes[0].amount) return nothingHere(profile);
  return graphOf(boxes, {
    colourOf(box) {
      const [old, now] = amountsOf(box);
      const strength = percent(0.7 * Math.sqrt(Math.abs(now - old) / Math.max(old, now)));
      return `color-mix(in oklab, var(--${now > old ? "alarm" : "accent"}) ${strength}, var(--idle))`;
    },
    describe(box) {
      const [old, now] = amountsOf(box);
      return `${[old, now].map(formatOf(profile)).join(" → ")}, ${old ? signed(now / old - 1) : "new"}`;
    },
  });
}

export function comparePanel() {
  const titles = { names: "By name", new: "Flame graph", old: "With the old widths" };
  const part = Object.hasOwn(titles, state.part) ? state.part : "names";
  const { chosen, control } = measures(part === "names" ? [...OF_CALLS, "heap"] : PROFILES);
  const legend = part === "names" ? "" : " Red has grown, and blue has shrunk.";
  return stacked(
    toolbar(
      choices(titles, part, (part) => change({ part })),
      control,
      quiet(`Against ${fileName(trace.outline.old ?? "")}.${legend}`),
    ),
    whenWanted(() => (part === "names" ? byName(chosen) : byStack(chosen, part === "old"))),
  );
}
