/** What was recorded, and the few findings that matter, each a click from its evidence. */
import { button, make } from "../dom.js";
import { bytes, count, counted, duration, percent } from "../format.js";
import { change } from "../state.js";
import { goTo } from "../timeline/moves.js";
import { frameSetName, trace } from "../trace.js";
import { functionAndPlace, goToSource, placeName } from "./links.js";
import {
  askOnce,
  columns,
  facts,
  later,
  section,
  stacked,
  warningsOf,
  whenWanted,
} from "./parts.js";
import { idOfLock } from "./waits.js";

/** @import {Parameters, Row} from "../api.js" */
/** @import {State} from "../state.js" */
/** @import {FrameSet} from "../frame-bar.js" */
/** @import {Heap} from "./heap.js" */
/** @import {Region, Total} from "./report.js" */
/** @import {Blocked, Lock} from "./waits.js" */

/** @typedef {[string, () => unknown]} Finding Its words, and the way to its evidence. */

const MOST_FRAME_SETS = 3;
const MOST_NAMES = 5000;
const NOTABLE_SHARE = 0.1;

/**
 * @param {string} command
 * @param {Parameters} options
 */
const run = (command, options) => askOnce("run", { command, ...options });

/** @param {number} ns */
const isLong = (ns) => ns > trace.outline.duration_ns / 50;

/** @param {Partial<State>} changes */
const showing = (changes) => () => change({ range: null, ...changes });

/** @param {Parameters} subject */
const totals = (subject) => run("report", { ...subject, sort: "self", top: MOST_NAMES });

/** @returns {Promise<Finding[]>} */
async function ofSpans() {
  /** @type {{spans: Total[], regions?: Region[], serial_share: number, samples?: number}} */
  const { spans, regions = [], serial_share, samples } = await totals({});
  const work = samples ? [] : spans.filter(({ is_wait }) => !is_wait);
  const whole = work.reduce((sum, { self_ns }) => sum + self_ns, 0);
  const share =
    spans.length < MOST_NAMES && whole
      ? `, or ${percent(work[0].self_ns / whole)} of that in spans`
      : "";
  const [uneven] = regions.toSorted((a, b) => b.barrier_ns - a.barrier_ns);
  const report = showing({ tab: "report", measure: "time" });
  /** @type {Finding[]} */
  const findings = [];
  if (work.length > 1 || (work.length && work[0].name !== "(main thread)"))
    findings.push([
      `${work[0].name} has the most time of its own: ${duration(work[0].self_ns)}${share}`,
      showing({ tab: "callers", callee: work[0].name, module: "", measure: "time" }),
    ]);
  const wait = trace.outline.has_ranks && spans.find(({ is_wait }) => is_wait);
  if (wait && isLong(wait.self_ns))
    findings.push([`Ranks waited longest in ${wait.name}: ${duration(wait.self_ns)}`, report]);
  if (uneven?.imbalance > NOTABLE_SHARE)
    findings.push([`${uneven.name} spends ${percent(uneven.imbalance)} in barriers`, report]);
  if (uneven && serial_share > NOTABLE_SHARE)
    findings.push([`${percent(serial_share)} of the time is outside parallel regions`, report]);
  return findings;
}

/** @returns {Promise<Finding[]>} */
async function ofSamples() {
  /** @type {[{spans: Total[], sampled_ns: number}, {lines: Total[]}]} */
  const [{ spans, sampled_ns }, { lines }] = await Promise.all([
    totals({ samples: "" }),
    run("annotate", { samples: "" }),
  ]);
  const [line] = lines
    .filter((row) => row.line && row.self_ns)
    .sort((a, b) => b.self_ns - a.self_ns);
  /** @param {Total} row */
  const shareOf = (row) => `${percent(row.self_ns / sampled_ns)} of the samples`;
  /** @type {Finding[]} */
  const findings = spans
    .slice(0, 1)
    .map((row) => [
      `The hottest function is ${row.name}, with ${shareOf(row)}`,
      showing({ tab: "callers", callee: row.name, module: row.module ?? "", measure: "samples" }),
    ]);
  if (line?.self_ns > (sampled_ns * NOTABLE_SHARE) / 2)
    findings.push([
      `The hottest line is ${placeName(line)}, with ${shareOf(line)}`,
      () => goToSource(line, "samples"),
    ]);
  return findings;
}

/** @returns {Promise<Finding[]>} */
async function ofHeap() {
  /** @type {Heap} */
  const heap = await run("heap", {});
  const [lost] = heap.sites.toSorted(
    (a, b) => (b.unreachable_bytes ?? 0) - (a.unreachable_bytes ?? 0),
  );
  const about = heap.estimated ? "about " : "";
  /** @type {Finding[]} */
  const findings = [];
  if (lost?.unreachable_bytes)
    findings.push([
      `${bytes(heap.unreachable_bytes ?? 0)} were lost, ${bytes(lost.unreachable_bytes)} of them by ${functionAndPlace(lost)}`,
      lost.file ? () => goToSource(lost, "leaks") : showing({ tab: "heap", part: "lost" }),
    ]);
  else if (heap.leaked_bytes && heap.sites.length)
    findings.push([
      `${trace.outline.live ? "So far" : "At the end"}, ${about}${bytes(heap.leaked_bytes)} were live, the most from ${functionAndPlace(heap.sites[0])}`,
      showing({ tab: "heap", part: "live" }),
    ]);
  findings.push([
    `The heap’s peak was ${about}${bytes(heap.peak_bytes)}`,
    showing({ tab: "heap", part: "live", range: { from: 0, to: Math.max(heap.peak_ns, 1) } }),
  ]);
  return findings;
}

/** @returns {Promise<Finding[]>} */
async function ofLocks() {
  /** @type {{locks: Lock[]}} */
  const { locks } = await run("report", { locks: "" });
  return locks
    .filter(({ kind, total_ns }) => /mutex|lock|critical/.test(kind) && isLong(total_ns))
    .slice(0, 1)
    .map((lock) => [
      `The costliest lock is ${lock.name ?? lock.kind}: ${duration(lock.total_ns)} in ${counted(lock.waits, "wait")}`,
      showing({ tab: "locks", part: idOfLock(lock) }),
    ]);
}

/** @returns {Promise<Finding[]>} */
async function ofWaits() {
  /** @type {{blocked: Blocked[]}} */
  const { blocked } = await run("report", { blocked: "" });
  return blocked
    .filter(({ idle, total_ns }) => !idle && isLong(total_ns))
    .slice(0, 1)
    .map((wait) => [
      `Threads were held up for ${duration(wait.total_ns)} in ${functionAndPlace(wait) || wait.syscall}`,
      showing({ tab: "waits" }),
    ]);
}

/**
 * @param {Row} row
 * @returns {Promise<Finding[]>}
 */
async function ofFrames(row) {
  /** @type {FrameSet} */
  const set = await askOnce("frames", { row: row.id });
  const [worst] = set.slowest;
  if (!set.slow) return [];
  const slowest = `the slowest ${duration(worst.end_ns - worst.start_ns)}`;
  const words = `${count(set.slow)} of ${count(set.count)} took over twice the median of ${duration(set.p50_ns)}`;
  return [
    [
      `${frameSetName(row)}: ${words}, ${slowest}`,
      () => goTo(worst, { tab: "selection", frames: row.id }),
    ],
  ];
}

async function findings() {
  const { counts, outline } = trace;
  const sets = outline.rows.filter(({ kind }) => kind === "frames").slice(0, MOST_FRAME_SETS);
  const sources = [
    ...sets.map(ofFrames),
    counts.has("heap") && ofHeap(),
    outline.has_locks && ofLocks(),
    counts.has("samples") && ofSamples(),
    outline.has_waits && ofWaits(),
    counts.has("spans") && ofSpans(),
  ];
  /** @param {Finding} finding */
  const lineOf = ([words, go]) => Object.assign(button(words, go), { className: "finding" });
  return make(
    "div",
    { className: "findings" },
    ...sources.map(
      (source) => source && later(source.then((found) => stacked(...found.map(lineOf)))),
    ),
    outline.old && lineOf(["Compare it with the old run", showing({ tab: "compare" })]),
  );
}

async function coverage() {
  const isSampled = trace.counts.has("samples");
  const answer = await totals(isSampled ? { samples: "" } : { spans: "" });
  const { sampled_ns, cpu_ns, sampling, event, other_events, about_stacks } = answer;
  const covered =
    sampled_ns &&
    cpu_ns &&
    `${percent(Math.min(sampled_ns / cpu_ns, 1))} of ${duration(cpu_ns)} of CPU time`;
  return stacked(
    facts([
      ["Sampled", sampling],
      ["Counting", event],
      ["Also in the file", other_events],
      ["Stacks", about_stacks],
      ["Covering", covered],
    ]),
    warningsOf(answer),
  );
}

function recorded() {
  const { counts, outline } = trace;
  const { processes, tracks, fibers_left_out, has_locks, has_waits, lost } = outline;
  /** @param {string} wanted */
  const tracksOf = (wanted) => tracks.filter(({ kind }) => kind === wanted).length;
  const fibers = tracksOf("fiber") + fibers_left_out;
  const things = [
    ...["span", "sample", "frame", "mark"].map(
      (noun) => counts.has(`${noun}s`) && counted(counts.get(`${noun}s`) ?? 0, noun),
    ),
    counts.has("counter") && "counters",
    counts.has("heap") && "the heap",
    has_locks && "waits for locks",
    has_waits && "blocked time",
  ];
  const ran = [
    `${count(processes.length)} ${processes.length === 1 ? "process" : "processes"}`,
    trace.counts.size > Number(counts.has("heap")) && counted(tracksOf("thread"), "thread"),
    fibers && counted(fibers, "fiber"),
  ];
  if (!outline.has_timeline) return facts([["Timeline", "None: the file has only totals"]]);
  return facts([
    ["Program", processes[0]?.command],
    ["Ran", `${duration(outline.duration_ns)}, in ${ran.filter(Boolean).join(", ")}`],
    ["Recorded", things.filter(Boolean).join(", ")],
    ["Missing", lost && counted(lost, "event")],
  ]);
}

export const summaryPanel = () =>
  columns(
    section("Findings", whenWanted(findings)),
    section("This trace", recorded(), !trace.isLarge && later(coverage())),
  );
