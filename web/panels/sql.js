/** Questions in SQL, with rows that lead to their spans. */
import { ask } from "../api.js";
import { button } from "../dom.js";
import { count } from "../format.js";
import { change, state } from "../state.js";
import { fitting, scrollTo } from "../timeline/moves.js";
import { trace } from "../trace.js";
import { goToLongest, goToSource } from "./links.js";
import {
  askOnce,
  columns,
  facts,
  hint,
  later,
  rangeOptions,
  section,
  stacked,
  toolbar,
  warningsOf,
} from "./parts.js";
import { table } from "./table.js";

/** @typedef {Record<string, any>} Result */

const MOST_ROWS = 10000;
const EXAMPLE =
  "select id, name, thread, duration_ns from spans order by duration_ns desc limit 20";

/** What is being typed outlasts the panel's content. */
let draft = { text: "", for: "" };

/** @param {Result} row */
const spanIdOf = (row) => row.span_id ?? row.from_span_id ?? row.to_span_id ?? row.parent_id;

/** @param {Result} row */
async function findSpan(row) {
  const isOfSpans = /\bspans\b/i.test(state.sql);
  const id = (isOfSpans ? row.id : undefined) ?? spanIdOf(row);
  const tests = Number.isInteger(id)
    ? [`id = ${id}`]
    : ["start_ns", "duration_ns", "thread_id"]
        .filter((key) => Number.isInteger(row[key]))
        .map((key) => `${key} = ${row[key]}`);
  if (!Number.isInteger(id) && !(isOfSpans && Number.isInteger(row.start_ns))) return undefined;
  const query = `select name, thread_id, start_ns, end_ns from spans where ${tests.join(" and ")}`;
  /** @type {Result[]} */
  const rows = (await ask("sql", { query, top: 100, ...rangeOptions() })).rows;
  return rows.find(({ name }) => name === row.name) ?? rows[0];
}

/** @param {Result} row */
async function goToRow(row) {
  const span = await findSpan(row).catch(() => undefined);
  const from = row.time_ns ?? row.start_ns;
  if (span) {
    const { name: group, thread_id, start_ns, end_ns } = span;
    await goToLongest({ group, thread_id, from: start_ns, to: end_ns }, {});
  } else if (Number.isInteger(from)) {
    const reach = (trace.whole.to - trace.whole.from) / 1000;
    change(fitting({ from: from - (row.end_ns ? 0 : reach), to: row.end_ns ?? from + reach }));
    scrollTo(trace.outline.tracks.find(({ thread_id }) => thread_id === row.thread_id)?.id ?? 0, 0);
  } else if (typeof row.file === "string") {
    goToSource(row, state.measure);
  } else if (typeof row.name === "string") {
    await goToLongest({ group: row.name }, {});
  }
}

/** @param {Result[]} rows */
function resultOf(rows) {
  if (!rows.length) return hint("No row was found.");
  const heads = Object.keys(rows[0]).map((key) => ({
    title: key,
    key,
    show: String,
    isText: rows.some((row) => typeof row[key] === "string"),
    isKept: true,
  }));
  return stacked(
    rows.length > MOST_ROWS && hint(`These are the first ${count(MOST_ROWS)} rows.`),
    table(heads, rows.slice(0, MOST_ROWS), goToRow),
  );
}

async function results() {
  const answer = await askOnce("sql", { query: state.sql, top: MOST_ROWS + 1, ...rangeOptions() });
  if (!state.sql) {
    /** @type {{name: string, columns: string}[]} */
    const tables = answer.tables;
    return columns(section("Tables", facts(tables.map(({ name, columns }) => [name, columns]))));
  }
  const keys = Object.keys(answer).filter((key) => key.startsWith("rows"));
  return stacked(warningsOf(answer), ...keys.map((key) => resultOf(answer[key])));
}

export function sqlPanel() {
  if (draft.for !== state.sql) draft = { text: state.sql, for: state.sql };
  const box = Object.assign(document.createElement("textarea"), {
    value: draft.text,
    placeholder: EXAMPLE,
    rows: 2,
    spellcheck: false,
    ariaLabel: "Query",
  });
  const run = () => change({ sql: box.value.trim() || EXAMPLE });
  box.addEventListener("input", () => (draft.text = box.value));
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    run();
  });
  return stacked(
    toolbar(box, button("Run", run), state.sql && button("Tables", () => change({ sql: "" }))),
    later(results()),
  );
}
