/** What there is to add up, and which of it is chosen. */
import { bytes, count, duration } from "../format.js";
import { change, state } from "../state.js";
import { trace } from "../trace.js";
import { choices, hint, scopeName } from "./parts.js";

/** @type {Record<string, string>} Most are the names of the tool's profiles. */
const TITLES = {
  time: "Time",
  samples: "Samples",
  blocked: "Blocked",
  wall: "Wall time",
  locks: "Lock waits",
  leaks: "Live heap",
  heap: "Allocated",
};

/** @param {string} measure */
export const isOfHeap = (measure) => measure === "leaks" || measure === "heap";

/** @param {string} measure */
function isRecorded(measure) {
  const { counts, outline } = trace;
  if (measure === "time") return counts.has("spans");
  if (measure === "samples") return counts.has("samples");
  if (measure === "locks") return outline.has_locks;
  return isOfHeap(measure) ? counts.has("heap") : outline.has_waits && counts.has("states");
}

/** @param {string[]} offered */
export function measures(offered) {
  const { counts } = trace;
  const recorded = offered.filter(isRecorded);
  const hasMostlySamples = (counts.get("samples") ?? 0) > (counts.get("spans") ?? 0);
  const [usual = "time"] = hasMostlySamples ? ["samples"] : recorded;
  const chosen = recorded.includes(state.measure) ? state.measure : usual;
  const titles = Object.fromEntries(recorded.map((measure) => [measure, TITLES[measure]]));
  return { chosen, control: choices(titles, chosen, (measure) => change({ measure })) };
}

export const OF_CALLS = ["time", "samples"];

/** @param {string} measure */
export const subjectOf = (measure) => (measure === "samples" ? { samples: "" } : { spans: "" });

/** @param {string} measure */
export function formatOf(measure) {
  const { event, unit } = trace.outline;
  if (measure === "samples" && event) return unit === "bytes" ? bytes : count;
  return isOfHeap(measure) ? bytes : duration;
}

/** @param {string} measure */
export function nothingHere(measure) {
  const things = isOfHeap(measure)
    ? "such blocks"
    : { time: "spans", blocked: "waits", locks: "waits" }[measure];
  return hint(`There are no ${things ?? "samples"} in ${scopeName()}.`);
}
