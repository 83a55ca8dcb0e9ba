/** The critical path: its steps in a table, and on the timeline. */
import { latestOnly } from "../api.js";
import { button, make } from "../dom.js";
import { count, counted, duration, moment } from "../format.js";
import { change, state } from "../state.js";
import { fitting, scrollTo } from "../timeline/moves.js";
import { showPath } from "../timeline/timeline.js";
import { trace } from "../trace.js";
import {
  choices,
  coloured,
  columns,
  hint,
  runOnRange,
  section,
  shareBar,
  stacked,
  toolbar,
  warningsOf,
  whenWanted,
} from "./parts.js";
import { table } from "./table.js";
import { whatIf } from "./what-if.js";

/** @import {Answer} from "../api.js" */

/**
 * @typedef {{name: string, duration_ns: number, start_ns: number, end_ns: number, thread: string,
 *   pid: number, tid: ?number, track: number}} Step
 * @typedef {Answer & {length_ns: number, work_ns: number, speedup: number, model: string, steps: Step[],
 *   names: {name: string, steps: number, duration_ns: number, share: number}[]}} Path
 */

const MOST_STEPS = 20000;

/** @param {AbortSignal} [signal] */
async function loadPath(signal) {
  /** @type {Path} */
  const path = await runOnRange("path", { top: MOST_STEPS }, signal);
  const pids = new Map(trace.outline.processes.map(({ id, pid }) => [id, pid]));
  const tracks = new Map(
    trace.outline.tracks.map(({ id, process, tid, name }) => [
      [pids.get(process), tid, name].join(),
      id,
    ]),
  );
  for (const step of path.steps)
    step.track = tracks.get([step.pid, step.tid, step.thread].join()) ?? 0;
  return path;
}

const signalOfPath = latestOnly();

/** Keeps the timeline's path that of the selected range. */
export async function updatePath() {
  const signal = signalOfPath(JSON.stringify([state.path, state.range]));
  const path = state.path ? await loadPath(signal).catch(() => null) : null;
  if (!signal.aborted) showPath(path?.steps ?? []);
}

/** @param {Step} step */
function goToStep({ start_ns, end_ns, track }) {
  change({ path: true, ...fitting({ from: start_ns, to: end_ns }) });
  scrollTo(track, 0);
}

async function summary() {
  const path = await loadPath();
  const { length_ns, work_ns, speedup, model, steps, names } = path;
  const toggle = button("Show on the timeline", () => change({ path: !state.path }));
  toggle.ariaPressed = String(state.path);
  if (!steps.length) return hint("There is no work here to make a path of.");
  const remark =
    model === "longest span"
      ? "With no reads, writes or wakes in the trace, this is only the longest span."
      : `of ${duration(work_ns)} of work, so more cores give ${speedup.toFixed(2)}× at best`;
  return make(
    "div",
    {},
    toolbar(
      make("h2", {}, duration(length_ns)),
      make("span", { className: "quiet" }, remark),
      make("span", { className: "spring" }),
      toggle,
    ),
    warningsOf(path),
    columns(
      section(
        "Most of the path",
        table(
          [
            { title: "Name", key: "name", show: (name) => coloured(name), isText: true },
            { title: "Steps", key: "steps", show: count },
            { title: "Work", key: "duration_ns", show: duration },
            { title: "Share", key: "share", show: shareBar },
          ],
          names,
          ({ name }) => change({ part: "what-if", whatIf: `${name}=50%` }),
        ),
      ),
      section(
        `${steps.length === MOST_STEPS ? "The first " : ""}${counted(steps.length, "step")}`,
        table(
          [
            { title: "Name", key: "name", show: (name) => coloured(name), isText: true },
            { title: "Work", key: "duration_ns", show: duration },
            { title: "Start", key: "start_ns", show: moment },
            { title: "Track", key: "thread", show: String, isText: true },
          ],
          steps,
          goToStep,
        ),
      ),
    ),
  );
}

export function pathPanel() {
  const part = state.part === "what-if" ? state.part : "path";
  return stacked(
    toolbar(choices({ path: "The path", "what-if": "What if" }, part, (part) => change({ part }))),
    part === "path" ? whenWanted(summary, state.path) : whenWanted(whatIf),
  );
}
