/** Why a span or a frame was slower than usual. */
import { make } from "../dom.js";
import { count, duration } from "../format.js";
import { trackCalled } from "../trace.js";
import { goToLongest, goToSource } from "./links.js";
import { coloured, hint } from "./parts.js";
import { table } from "./table.js";

/** @import {Picked} from "../state.js" */

/**
 * @typedef {{name: string, excess_ns: number, self_ns: number, typical_ns: number, count: number,
 *   typical_count: number, thread: string, pid: number, tid: ?number, own_thread: boolean,
 *   file: ?string, line: ?number}} Cause
 * @typedef {{slow_ns: number, typical_ns: number, causes: Cause[]}} Explanation
 */

/** Within this of the median, there is nothing to explain. */
export const isUsual = (/** @type {Explanation} */ { slow_ns, typical_ns }) =>
  slow_ns <= typical_ns * 1.1;

/**
 * @param {Cause} cause
 * @param {Picked} picked
 */
async function goToCause(cause, { start, end, depth }) {
  const thread_id = trackCalled(cause)?.thread_id;
  if (!(await goToLongest({ group: cause.name, from: start, to: end, thread_id, depth })))
    goToSource(cause, "time");
}

/**
 * @param {Explanation} explanation
 * @param {Picked} picked What it explains.
 */
export function causesOf(explanation, picked) {
  const { slow_ns, typical_ns, causes } = explanation;
  if (isUsual(explanation) || !causes.length)
    return hint(`It was not: the median is ${duration(typical_ns)}.`);
  const ratio = slow_ns / Math.max(typical_ns, 1);
  const times = ratio < 10 ? ratio.toFixed(1) : count(Math.round(ratio));
  return make(
    "div",
    {},
    hint(`It took ${times} times the median of ${duration(typical_ns)}.`),
    table(
      [
        { title: "Name", key: "name", show: (name) => coloured(name), isText: true },
        { title: "Extra", key: "excess_ns", show: (ns) => `+${duration(ns)}` },
        { title: "Self, usually", key: "typical_ns", show: duration },
        {
          title: "Calls (usually)",
          key: "count",
          show: (n, row) => `${count(n)} (${count(row.typical_count)})`,
        },
        { title: "On", key: "elsewhere", show: String, isText: true },
      ],
      causes.map((cause) => ({ ...cause, elsewhere: cause.own_thread ? "" : cause.thread })),
      (cause) => goToCause(cause, picked),
    ),
  );
}
