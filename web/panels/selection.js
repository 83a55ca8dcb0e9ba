/** Whatever is selected: a span, a frame, a mark or a sample. */
import { LABEL, START, FIELDS, VALUE, ask } from "../api.js";
import { make } from "../dom.js";
import { duration, fileName, moment } from "../format.js";
import { findNext } from "../search.js";
import { state } from "../state.js";
import { ownerName, trace } from "../trace.js";
import { causesOf, isUsual } from "./causes.js";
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

/** @import {Items, Row} from "../api.js" */
/** @import {Picked} from "../state.js" */
/** @import {Explanation} from "./causes.js" */

/** @typedef {{name: string, module: ?string, file: ?string, line: ?number}} Frame */

const NOTE = 4;

/**
 * The address has only where an item is.
 * @param {Row} row
 * @param {number} start
 */
async function lookUp(row, start) {
  /** @type {Items} */
  const { rows, labels } = await ask("items", { rows: row.id, from: start, to: start, level: 0 });
  const { items = [] } = rows[0] ?? {};
  for (let at = 0; at < items.length; at += FIELDS)
    if (!items[at + START]) return { label: labels[items[at + LABEL]], value: items[at + VALUE] };
  throw new Error("The trace has no such item.");
}

/**
 * @param {Row} row
 * @param {number} number
 */
async function explainFrame(row, number) {
  const options = { command: "frames", set: row.name ?? "", frame: number, "min-percent": 100 };
  /** @type {Explanation} */
  const explanation = await askOnce("run", options);
  const [first] = explanation.causes;
  const causes = causesOf(explanation, ({ name }) => findNext({ group: name }, false));
  return columns(
    section("Why it was slower", causes),
    first && !isUsual(explanation) && sourceAt(first),
  );
}

/** @param {number} stack */
async function showStack(stack) {
  /** @type {{frames: Frame[]}} */
  const { frames } = await ask("stack", { stack });
  const source = make(
    "div",
    {},
    sourceAt(frames.find(({ file }) => file) ?? { file: null, line: null }),
  );
  const listed = table(
    [
      { title: "Function", key: "name", show: (name) => coloured(name), isText: true },
      {
        title: "Line",
        key: "file",
        show: (file, { line }) => `${fileName(file)}:${line}`,
        isText: true,
      },
      { title: "Module", key: "module", show: String, isText: true },
    ],
    frames,
    (frame) => source.replaceChildren(sourceAt(frame) ?? ""),
  );
  return columns(section("Stack", listed), source);
}

/**
 * @param {Row} row
 * @param {Picked} picked
 */
async function pointPanel(row, { start, end }) {
  const { label, value } = await lookUp(row, start);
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
      heading(`Frame ${value}`, `${duration(end - start)} ${when}`),
      whenWanted(() => explainFrame(row, value)),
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
        ["Text", label.name],
        ["Category", label.category],
      ]),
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
