/** The critical path: its steps in a table, and on the timeline. */
import { button, make } from "../dom.js";
import { count, counted, duration, moment } from "../format.js";
import { change, state } from "../state.js";
import { fitting, scrollTo } from "../timeline/moves.js";
import { showPath } from "../timeline/timeline.js";
import { trace } from "../trace.js";
import {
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

/**
 * @typedef {{name: string, duration_ns: number, start_ns: number, end_ns: number, thread: string,
 *   pid: number, tid: ?number, track: number}} Step
 * @typedef {{length_ns: number, work_ns: number, speedup: number, model: string, steps: Step[],
 *   names: {name: string, steps: number, duration_ns: number, share: number}[]}} Path
 */

const MOST_STEPS = 20000;

/** @returns {Promise<Path>} */
async function loadPath() {
  /** @type {Path} */
  const path = await runOnRange("path", { top: MOST_STEPS });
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

let latest = 0;

/** Keeps the timeline's path that of the selected range. */
export async function updatePath() {
  const own = ++latest;
  const path = state.path ? await loadPath().catch(() => null) : null;
  if (own === latest) showPath(path?.steps ?? []);
}

/** @param {Step} step */
function goToStep({ start_ns, end_ns, track }) {
  change({ path: true, ...fitting({ from: start_ns, to: end_ns }) });
  scrollTo(track, 0);
}

async function summary() {
  const { length_ns, work_ns, speedup, model, steps, names } = await loadPath();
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

export const pathPanel = () => whenWanted(summary, state.path);
