/** The server's routes, as docs/reference/view-api.md describes them. */

/**
 * @typedef {{ready: boolean, progress: number, generation: number, live: boolean, changed: boolean,
 *   failure: ?string}} Status
 * @typedef {{id: number, pid: number, name: ?string, command: ?string, file: number}} Process
 * @typedef {{id: number, process: number, kind: string, name: string, tid: ?number,
 *   thread_id: number, matches: boolean}} Track
 * @typedef {{id: number, kind: string, track: ?number, process: ?number, name: ?string,
 *   number: ?number, depths: number, count: number, from_ns: number, to_ns: number}} Row
 * @typedef {{generation: number, live: boolean, duration_ns: number, lost: number, damaged: boolean,
 *   files: {path: string, signal: ?number}[], processes: Process[],
 *   tracks: Track[], rows: Row[], fibers_left_out: number, matching_tracks: number,
 *   sums: {kind: string, count: number, from_ns: number, to_ns: number}[],
 *   first_names: {name: string}[], has_locks: boolean, has_waits: boolean, has_ranks: boolean,
 *   has_timeline: boolean, event: ?string, unit: ?string, old: ?string}} Outline
 * @typedef {{name: string, group: ?string, category: ?string, track: ?number}} Label
 * @typedef {{rows: {id: number, items: number[]}[], labels: Label[], generation: number}} Items
 * @typedef {{row: number, depth: number, start_ns: number, ordinal: number, end_ns: number}} Hit
 * @typedef {{warnings?: {text: string}[]}} Answer
 * @typedef {Record<string, string | number | undefined>} Parameters
 */

/** The fields of an item. */
export const START = 0,
  DURATION = 1,
  DEPTH = 2,
  LABEL = 3,
  FLAGS = 4,
  VALUE = 5,
  FIELDS = 6;

/** Some of a span's flags. */
export const UNFINISHED = 1 | 4,
  WAIT = 512,
  SUSPENDED = 1024,
  FIBER_RUN = 2048,
  PASSED_OVER = 4096;

/** These may read the whole trace. A browser has six connections, and the timeline needs some. */
const SLOW_ROUTES = ["run", "kind", "causes", "count", "frames", "sql", "diff"];
const MOST_SLOW = 3;

let slowUnderWay = 0;

/** @type {(() => void)[]} */
const slowInLine = [];

/** Gets "trouble" when the server is gone or busy, so that its status is worth asking. */
export const connection = new EventTarget();

/**
 * @param {string} route
 * @param {Parameters} [parameters] Those that are undefined are left out.
 * @param {AbortSignal} [signal] Closes the connection, which makes the server stop work on it.
 * @returns {Promise<any>}
 */
export async function ask(route, parameters = {}, signal) {
  if (!SLOW_ROUTES.includes(route)) return askNow(route, parameters, signal);
  if (slowUnderWay++ >= MOST_SLOW)
    await new Promise((resolve) => slowInLine.push(() => resolve(0)));
  try {
    return await askNow(route, parameters, signal);
  } finally {
    slowUnderWay--;
    slowInLine.shift()?.();
  }
}

/** @param {string} text JSON, whose integers may have more digits than a number keeps. */
const parseExactly = (text) =>
  JSON.parse(text, (_, value, /** @type {{source?: string}} */ { source = "" } = {}) =>
    /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value,
  );

/**
 * Samples that count an event have keys of their own. The panels take any amount by its key as time.
 * @param {object} answer
 * @returns {any}
 */
const withPlainKeys = (answer) =>
  Object.fromEntries(
    Object.entries(answer).map(([key, value]) => [
      key.replace(/(?<=self|total|sampled)_events$/, "_ns"),
      Array.isArray(value) ? value.map(withPlainKeys) : value,
    ]),
  );

/**
 * @param {string} route
 * @param {Parameters} parameters
 * @param {AbortSignal} [signal]
 */
async function askNow(route, parameters, signal) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters))
    if (value !== undefined) query.append(name, String(value));
  const response = await fetch(`api/${route}?${query}`, { signal }).catch(() => null);
  signal?.throwIfAborted();
  if (route !== "status" && (!response || response.status === 503 || response.status === 403))
    connection.dispatchEvent(new Event("trouble"));
  if (!response) throw new Error("The viewer is no longer running");
  const answer = await (route === "sql" ? response.text().then(parseExactly) : response.json());
  if (!response.ok) throw new Error(answer.error);
  return answer.event ? withPlainKeys(answer) : answer;
}

/** Returns a function that gives a subject's signal, and aborts that of the subject before. */
export function latestOnly() {
  let latest = { subject: "", controller: new AbortController() };
  return (/** @type {string} */ subject) => {
    if (subject !== latest.subject) {
      latest.controller.abort();
      latest = { subject, controller: new AbortController() };
    }
    return latest.controller.signal;
  };
}

/**
 * A time as the tool's options take it.
 * @param {number | undefined} ns
 */
export const asOption = (ns) => (ns === undefined ? ns : `${Math.round(ns)}ns`);

/**
 * The tool's messages are written for a terminal. This leaves out their advice about its options.
 * @param {string} text
 */
export function inOwnWords(text) {
  const clauses = text.replace(/^--[\w-]+: /, "").split(/(?<=[.;]) /);
  const kept = clauses.filter((clause) => !/(^|\s)--[a-z]|`wisp /.test(clause)).join(" ");
  return kept
    .replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase())
    .replace(/(?<=[^.;])[.;]?$/, ".");
}

/** @param {unknown} error */
export const messageOf = (error) =>
  inOwnWords(error instanceof Error ? error.message : String(error)) ||
  "The trace does not have what this needs.";
