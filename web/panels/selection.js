/** Whatever is selected: a span, a frame, a mark or a sample. */
import { ask } from "../api.js";
import { make } from "../dom.js";
import { duration, moment } from "../format.js";
import { idOf } from "../search.js";
import { state } from "../state.js";
import { frameSetName, ownerName, trace } from "../trace.js";
import { causesOf, isUsual } from "./causes.js";
import { placeName } from "./links.js";
import {
  askOnce,
  coloured,
  columns,
  facts,
  hint,
  later,
  section,
  toolbar,
  whenWanted,
} from "./parts.js";
import { sourceAt } from "./source.js";
import { spanPanel } from "./span.js";
import { table } from "./table.js";

/** @import {Row} from "../api.js" */
/** @import {Picked} from "../state.js" */
/** @import {Explanation} from "./causes.js" */

/** @typedef {{name: string, module: ?string, file: ?string, line: ?number}} Frame */

const NOTE = 4;

/** @param {Picked} picked */
async function explainFrame(picked) {
  /** @type {Explanation} */
  const explanation = await askOnce("causes", idOf(picked));
  const [first] = explanation.causes;
  return columns(
    section("Why it was slower", causesOf(explanation, picked)),
    first && !isUsual(explanation) && sourceAt(first, "time"),
  );
}

/** @param {number} stack */
async function showStack(stack) {
  /** @type {{frames: Frame[]}} */
  const { frames } = await ask("stack", { stack });
  const source = make("div", {}, sourceAt(frames.find(({ file }) => file) ?? {}, "samples"));
  const listed = table(
    [
      { title: "Function", key: "name", show: (name) => coloured(name), isText: true },
      {
        title: "Line",
        key: "file",
        show: (_, frame) => placeName(frame),
        isText: true,
      },
      { title: "Module", key: "module", show: String, isText: true },
    ],
    frames,
    (frame) => source.replaceChildren(sourceAt(frame, "samples") ?? ""),
  );
  return columns(section("Stack", listed), source);
}

/**
 * @param {Row} row
 * @param {Picked} picked
 */
async function pointPanel(row, picked) {
  const { start, end } = picked;
  /** @type {{name: string, category: ?string, file: ?string, line: ?number, value: number}} */
  const item = await ask("item", idOf(picked));
  const { value } = item;
  /**
   * @param {string} title
   * @param {string} remark
   */
  const heading = (title, remark) =>
    toolbar(make("h2", {}, title), make("span", { className: "quiet" }, remark));
  const when = `at ${moment(start)}`;
  if (row.kind === "frames")
    return make(
      "div",
      {},
      heading(
        `Frame ${value}`,
        `${duration(end - start)} ${when}, among the ${frameSetName(row).replace("F", "f")}`,
      ),
      whenWanted(() => explainFrame(picked)),
    );
  if (row.kind === "samples")
    return make(
      "div",
      {},
      heading("Sample", `${when} on ${ownerName(row)}`),
      later(showStack(value)),
    );
  return make(
    "div",
    {},
    heading(value === NOTE ? "Note" : "Mark", `${when} on ${ownerName(row)}`),
    columns(
      facts([
        ["Text", item.name],
        ["Category", item.category],
      ]),
      sourceAt(item, "time"),
    ),
  );
}

export function selectionPanel() {
  const { picked } = state;
  const row = picked && trace.rows.get(picked.row);
  if (!picked || !row)
    return hint(
      "Click a span, mark, sample or frame. Drag with Shift, or on the ruler, to select a range.",
    );
  return later((row.kind === "spans" ? spanPanel : pointPanel)(row, picked));
}
