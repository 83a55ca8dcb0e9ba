/** A selected span: its details, its source, and how it compares with its kind. */
import { FIBER_RUN, SUSPENDED, WAIT, ask } from "../api.js";
import { button, make } from "../dom.js";
import { count, counted, duration, moment, number, percent } from "../format.js";
import { findNext, idOf } from "../search.js";
import { change, onChange, state } from "../state.js";
import { goTo, zoomToSelection } from "../timeline/moves.js";
import { showArrows } from "../timeline/timeline.js";
import { ownerName, trace } from "../trace.js";
import { causesOf } from "./causes.js";
import { goToLongest } from "./links.js";
import { askOnce, coloured, columns, facts, hint, section, toolbar, whenWanted } from "./parts.js";
import { sourceAt } from "./source.js";
import { table } from "./table.js";

/** @import {Hit, Row} from "../api.js" */
/** @import {Picked} from "../state.js" */

/**
 * @typedef {{name: string, group: string, category: ?string, file: ?string, line: ?number,
 *   flags: number, remark: string, start_ns: number, duration_ns: number, is_whole: boolean,
 *   self_ns?: number, waiting_ns?: number, suspended_ns?: number, preempted_ns?: number,
 *   blocked_ns?: number, args: Record<string, unknown>, work: Record<string, number>,
 *   note_count: number, notes: {time_ns: number, text: string}[], arrows: Tip[],
 *   arrow_count: number}} Span
 * @typedef {{name: string, kind: string, is_head: boolean, time_ns: number, other_ns: number,
 *   other_track: number, other_depth: number, other_thread_id: number, other_thread: string}} Tip
 * @typedef {{count: number, shorter: number, p50_ns: number, p99_ns: number, max_ns: number,
 *   slowest: Hit[], histogram: {from_ns: number, to_ns: number, count: number}[]}} Kind
 */

/** @type {{id: string, span?: Span}} A live ring may overwrite it while it is selected. */
let kept = { id: "" };

/**
 * @param {Picked} picked
 * @returns {Promise<Span>}
 */
async function loadSpan(picked) {
  const id = JSON.stringify(idOf(picked));
  const own = (kept = kept.id === id ? kept : { id });
  try {
    return (own.span = await ask("span", idOf(picked)));
  } catch (error) {
    if (own.span) return own.span;
    throw error;
  }
}

const isSpanPicked = () => trace.rows.get(state.picked?.row ?? 0)?.kind === "spans";

let arrowsFor = "";

onChange(async () => {
  const picked = isSpanPicked() ? state.picked : null;
  const id = JSON.stringify(picked);
  if (arrowsFor === (arrowsFor = id)) return;
  showArrows([]);
  const span = picked && trace.counts.has("arrows") && (await loadSpan(picked).catch(() => null));
  if (!span || id !== arrowsFor) return;
  const track = trace.rows.get(picked.row)?.track ?? 0;
  showArrows(
    span.arrows.map((tip) => {
      const here = { time: tip.time_ns, track, depth: picked.depth };
      const there = { time: tip.other_ns, track: tip.other_track, depth: tip.other_depth - 1 };
      const [tail, head] = tip.is_head ? [there, here] : [here, there];
      return { tail, head, isWake: tip.kind === "wake" };
    }),
  );
});

/** @param {Span} span */
function arrowsOf({ arrows, arrow_count }) {
  const listed = table(
    [
      { title: "Name", key: "name", show: String, isText: true },
      {
        title: "Other end",
        key: "other_thread",
        show: (name, tip) => `${tip.is_head ? "from" : "to"} ${name}`,
        isText: true,
      },
      { title: "At", key: "other_ns", show: moment },
    ],
    arrows,
    ({ other_ns, other_thread_id, other_depth, is_head, kind }) => {
      const isAtEnd = is_head || kind === "wake";
      const [from, to] = [Math.max(other_ns - Number(isAtEnd), 0), other_ns + Number(!isAtEnd)];
      goToLongest({
        text: "",
        from,
        to,
        thread_id: other_thread_id,
        depth: Math.max(other_depth - 1, 0),
      });
    },
  );
  const cut = arrow_count > arrows.length && hint(`These are the first ${count(arrows.length)}.`);
  return arrow_count > 0 && section(counted(arrow_count, "arrow"), cut, listed);
}

/** @param {boolean} backwards */
export async function goToNeighbour(backwards) {
  const span = state.picked && isSpanPicked() && (await loadSpan(state.picked).catch(() => null));
  if (span) findNext({ group: span.group }, backwards);
}

/**
 * @param {Span} span
 * @param {Row} row
 */
function timesOf(span, row) {
  /** @param {number | undefined} ns */
  const part = (ns) => ns && `${duration(ns)} (${percent(ns / span.duration_ns)})`;
  return facts([
    ["Duration", moment(span.duration_ns) + (span.remark && `, ${span.remark}`)],
    ["Self", part(span.self_ns)],
    ["Waiting", part(span.waiting_ns)],
    ["Suspended", part(span.suspended_ns)],
    ["Preempted", part(span.preempted_ns)],
    ["Blocked", part(span.blocked_ns)],
    ["Start", moment(span.start_ns)],
    ["Track", ownerName(row)],
    ["Category", span.category],
  ]);
}

/** @param {Span} span */
function detailsOf({ args, work, notes, note_count, duration_ns, start_ns, is_whole }) {
  /** @param {number} amount */
  const withRate = (amount) =>
    number(amount) +
    (duration_ns ? ` (${number(+((amount / duration_ns) * 1e9).toPrecision(3))}/s)` : "");
  const [argRows, workRows] = [Object.entries(args), Object.entries(work)];
  return [
    argRows.length > 0 &&
      section("Arguments", facts(argRows.map(([key, value]) => [key, String(value) || '""']))),
    workRows.length > 0 &&
      section("Work", facts(workRows.map(([unit, amount]) => [unit, withRate(amount)]))),
    notes.length > 0 &&
      section(
        "Notes",
        facts(notes.map(({ time_ns, text }) => [`+${duration(time_ns - start_ns)}`, text || '""'])),
      ),
    note_count > notes.length && hint(counted(note_count - notes.length, "more note")),
    !is_whole && hint("This span is very long, so only its beginning was read for details."),
  ];
}

/**
 * @param {Kind} kind
 * @param {number} ns Of the selected span.
 */
function histogramOf({ histogram }, ns) {
  const most = Math.max(...histogram.map((bucket) => bucket.count));
  const own = histogram.find((bucket) => ns <= bucket.to_ns) ?? histogram[histogram.length - 1];
  const bars = histogram.map((bucket) => {
    const title = `${count(bucket.count)} from ${duration(bucket.from_ns)} to ${duration(bucket.to_ns)}`;
    const bar = make("div", { className: bucket === own ? "own" : "", title });
    const share = Math.sqrt(bucket.count / most);
    bar.style.height = percent(
      bucket === own ? Math.max(share, 0.2) : share && Math.max(share, 0.04),
    );
    return bar;
  });
  const marks = [
    histogram[0].from_ns,
    histogram[histogram.length >> 1].from_ns,
    histogram[histogram.length - 1].to_ns,
  ];
  return [
    make("div", { className: "histogram" }, ...bars),
    make("div", { className: "axis" }, ...marks.map((mark) => make("span", {}, duration(mark)))),
  ];
}

/**
 * @param {Span} span
 * @param {Picked} picked
 */
async function amongItsKind(span, picked) {
  /** @type {Kind} */
  const kind = await askOnce("kind", { group: span.group, duration: span.duration_ns });
  if (kind.count < 2) return hint("It is the only one.");
  const [slowest] = kind.slowest;
  const isSlowest = span.duration_ns >= kind.max_ns;
  const rank = isSlowest ? "The slowest" : `Slower than ${percent(kind.shorter / kind.count)}`;
  const isExplained =
    span.duration_ns > kind.p50_ns * 1.1 && !span.remark && !(span.flags & (SUSPENDED | FIBER_RUN));
  return make(
    "div",
    {},
    `${rank} of ${count(kind.count)}. Median ${duration(kind.p50_ns)}, p99 ${duration(kind.p99_ns)}. `,
    !isSlowest && button(`Slowest: ${duration(kind.max_ns)}`, () => goTo(slowest)),
    ...histogramOf(kind, span.duration_ns),
    isExplained &&
      section(
        "Why it was slower",
        whenWanted(async () => causesOf(await askOnce("causes", idOf(picked)), picked)),
      ),
  );
}

/**
 * @param {Row} row
 * @param {Picked} picked
 */
export async function spanPanel(row, picked) {
  const span = await loadSpan(picked);
  return make(
    "div",
    {},
    toolbar(
      make("h2", {}, coloured(span.name, span.flags & WAIT ? null : span.group)),
      make("span", { className: "spring" }),
      button("Zoom to it", zoomToSelection),
      button("Callers", () =>
        change({ tab: "callers", callee: span.group, module: "", measure: "time" }),
      ),
      make(
        "span",
        { className: "choices" },
        button("Previous", () => goToNeighbour(true)),
        button("Next", () => goToNeighbour(false)),
      ),
    ),
    columns(
      make("div", {}, section("Times", timesOf(span, row)), ...detailsOf(span), arrowsOf(span)),
      section(
        "Among its kind",
        whenWanted(() => amongItsKind(span, picked)),
      ),
      sourceAt(span, "time"),
    ),
  );
}
