/** What a faster span, or another number of cores, would make of the run. */
import { make } from "../dom.js";
import { duration, percent } from "../format.js";
import { change, state } from "../state.js";
import {
  coloured,
  hint,
  later,
  quiet,
  runOnRange,
  shareBar,
  stacked,
  toolbar,
  warningsOf,
} from "./parts.js";
import { table } from "./table.js";

/** @import {Answer} from "../api.js" */

/**
 * @typedef {Answer & {measured_ns: number, predicted_ns: number, change: number, kept_ns: number,
 *   knows_time_off_core: boolean, what_if: {name: string, time_ns: number, predicted_ns: number,
 *   saved_ns: number, saved_share: number}[]}} Forecast
 */

/**
 * @param {number} value
 * @param {string} ariaLabel
 * @param {(value: number) => void} set
 */
function numberBox(value, ariaLabel, set) {
  const box = Object.assign(document.createElement("input"), {
    type: "number",
    min: "0",
    value: value ? String(value) : "",
    ariaLabel,
  });
  box.addEventListener("change", () => set(Math.max(Number(box.value), 0)));
  return box;
}

async function prediction() {
  const options = { "what-if": state.whatIf || undefined, cores: state.cores || undefined };
  /** @type {Forecast} */
  const forecast = await runOnRange("path", options);
  const words = `${percent(Math.abs(forecast.change))} ${forecast.change > 0 ? "longer" : "shorter"}`;
  const kept = forecast.kept_ns / Math.max(forecast.predicted_ns, 1);
  return make(
    "span",
    { id: "prediction" },
    `The run would take ${duration(forecast.predicted_ns)}, not ${duration(forecast.measured_ns)}: ${words}. `,
    kept > 0.1 &&
      quiet(
        `${percent(Math.min(kept, 1))} of that is sleep, input and waits that keep their length.`,
      ),
  );
}

function question() {
  const [, name, share = "50"] = /^(.*)=(.*)%$/s.exec(state.whatIf) ?? [];
  return toolbar(
    name &&
      make(
        "span",
        {},
        "If ",
        coloured(name),
        " took ",
        numberBox(Number(share), "Share of its time", (share) =>
          change({ whatIf: `${name}=${share}%` }),
        ),
        "% of its time",
      ),
    make(
      "span",
      {},
      "On ",
      numberBox(state.cores, "Cores", (cores) => change({ cores: Math.round(cores) })),
      " cores",
    ),
    name || state.cores ? later(prediction()) : quiet("Choose a name, or a number of cores."),
  );
}

export async function whatIf() {
  /** @type {Forecast} */
  const forecast = await runOnRange("path", { "what-if": "", cores: state.cores || undefined });
  const listed = table(
    [
      {
        title: "If this took half of its time",
        key: "name",
        show: (name) => coloured(name),
        isText: true,
      },
      { title: "Time", key: "time_ns", show: duration },
      { title: "Run", key: "predicted_ns", show: duration },
      { title: "Saved", key: "saved_ns", show: duration },
      { title: "Share saved", key: "saved_share", show: shareBar },
    ],
    forecast.what_if,
    ({ name }) => change({ whatIf: `${name}=50%` }),
  );
  return stacked(
    question(),
    warningsOf(forecast),
    listed,
    hint(
      "This replays the recorded dependencies. It leaves out caches, memory bandwidth, and locks that were free in this run. Only tasks move to other cores.",
      !forecast.knows_time_off_core && " In this trace, a wait that is not marked counts as work.",
    ),
  );
}
