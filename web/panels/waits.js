/** Locks with their holders and waiters, and where threads were blocked. */
import { button } from "../dom.js";
import { count, duration } from "../format.js";
import { change, state } from "../state.js";
import { scrollTo } from "../timeline/moves.js";
import { trackCalled } from "../trace.js";
import { functionAndPlace, goToLongest, goToSource } from "./links.js";
import {
  columns,
  hint,
  quiet,
  runOnRange,
  scopeName,
  section,
  spring,
  stacked,
  toolbar,
  warningsOf,
  whenWanted,
} from "./parts.js";
import { table } from "./table.js";

/** @import {Answer} from "../api.js" */

/**
 * @typedef {{function: ?string, file: ?string, line: ?number, total_ns: number}} Wait
 * @typedef {Wait & {kind: string, name: ?string, address: ?string, pid: number, waits: number,
 *   max_ns: number, waker_thread: ?string, waker_function: ?string, waker_file: ?string,
 *   waker_line: ?number, max_end_ns: number, max_thread_id: number}} Lock
 * @typedef {Wait & {lock: number, thread: string, pid: number, tid: ?number}} Waiter
 * @typedef {Wait & {syscall: ?string, threads: number, target: ?string, callers: ?string,
 *   idle: boolean}} Blocked
 */

/** @param {Lock} lock */
const holderOf = (lock) => ({
  function: lock.waker_function,
  file: lock.waker_file,
  line: lock.waker_line,
});

/** @param {Lock} lock */
export const idOfLock = ({ pid, kind, address }) => `${pid} ${kind} ${address}`;

/**
 * @param {Lock} lock
 * @param {Waiter[]} waiters
 */
function waitersOf(lock, waiters) {
  const holder = holderOf(lock);
  const { kind: group, max_thread_id: thread_id, max_end_ns: to } = lock;
  const listed = table(
    [
      {
        title: "Waited in",
        key: "function",
        show: (_, row) => functionAndPlace(row),
        isText: true,
      },
      { title: "Thread", key: "thread", show: String, isText: true },
      { title: "Total", key: "total_ns", show: duration },
    ],
    waiters,
    (waiter) => {
      scrollTo(trackCalled(waiter)?.id ?? 0, 0);
      goToSource(waiter, "locks");
    },
  );
  return stacked(
    toolbar(
      button("‹ All locks", () => change({ part: "" })),
      quiet(`${lock.kind} ${lock.name ?? ""}: ${duration(lock.total_ns)} of waiting`),
      spring(),
      holder.file &&
        button(`Held in ${functionAndPlace(holder)}`, () => goToSource(holder, "locks")),
      button(`The longest wait: ${duration(lock.max_ns)}`, () =>
        goToLongest({ group, thread_id, from: Math.max(to - lock.max_ns, 0), to }),
      ),
    ),
    listed,
  );
}

async function locks() {
  /** @type {Answer & {locks: Lock[], waiters: Waiter[]}} */
  const answer = await runOnRange("report", { locks: "" });
  const chosen = answer.locks.findIndex((lock) => idOfLock(lock) === state.part);
  if (!answer.locks.length) return hint(`No thread waited for a lock in ${scopeName()}.`);
  if (chosen >= 0)
    return waitersOf(
      answer.locks[chosen],
      answer.waiters.filter(({ lock }) => lock === chosen),
    );
  const listed = table(
    [
      {
        title: "Lock",
        key: "kind",
        show: (kind, { name }) => `${kind} ${name ?? ""}`,
        isText: true,
      },
      { title: "Waits", key: "waits", show: count },
      { title: "Total", key: "total_ns", show: duration },
      { title: "Max", key: "max_ns", show: duration },
      {
        title: "Mostly waited for in",
        key: "function",
        show: (_, row) => functionAndPlace(row),
        isText: true,
      },
      {
        title: "Held or woken in",
        key: "waker_function",
        show: (_, row) => functionAndPlace(holderOf(row)),
        isText: true,
      },
      { title: "By", key: "waker_thread", show: String, isText: true },
    ],
    answer.locks,
    (lock) => change({ part: idOfLock(lock) }),
  );
  return stacked(warningsOf(answer), listed);
}

/**
 * @param {string} title
 * @param {Blocked[]} rows
 */
const blockedTable = (title, rows) =>
  rows.length > 0 &&
  columns(
    section(
      title,
      table(
        [
          { title: "In", key: "function", show: (_, row) => functionAndPlace(row), isText: true },
          { title: "Total", key: "total_ns", show: duration },
          { title: "Threads", key: "threads", show: count },
          { title: "Call", key: "syscall", show: String, isText: true },
          { title: "For", key: "target", show: String, isText: true },
          { title: "Called by", key: "callers", show: String, isText: true },
        ],
        rows,
        (row) => goToSource(row, "blocked"),
      ),
    ),
  );

async function waits() {
  /** @type {Answer & {blocked: Blocked[]}} */
  const answer = await runOnRange("report", { blocked: "" });
  if (!answer.blocked.length) return hint(`No thread was seen blocked in ${scopeName()}.`);
  return stacked(
    toolbar(
      quiet("Times are added over threads."),
      spring(),
      button("Blocked, by stack", () => change({ tab: "flame", measure: "blocked" })),
      button("Wall time, by stack", () => change({ tab: "flame", measure: "wall" })),
    ),
    warningsOf(answer),
    blockedTable(
      "Held up",
      answer.blocked.filter(({ idle }) => !idle),
    ),
    blockedTable(
      "Seemingly waiting for work",
      answer.blocked.filter(({ idle }) => idle),
    ),
  );
}

export const locksPanel = () => whenWanted(locks);
export const waitsPanel = () => whenWanted(waits);
