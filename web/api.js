/** The server's routes, as docs/reference/view-api.md describes them. */

/**
 * @typedef {{ready: boolean, progress: number, generation: number, live: boolean, changed: boolean,
 *   failure: ?string}} Status
 * @typedef {{id: number, pid: number, name: ?string, command: ?string, file: number}} Process
 * @typedef {{id: number, process: number, kind: string, name: string, tid: ?number}} Track
 * @typedef {{id: number, kind: string, track: ?number, process: ?number, name: ?string,
 *   number: ?number, depths: number, count: number, from_ns: number, to_ns: number}} Row
 * @typedef {{generation: number, live: boolean, duration_ns: number, lost: number, damaged: boolean,
 *   files: {path: string, signal: ?number}[], processes: Process[],
 *   tracks: Track[], rows: Row[]}} Outline
 * @typedef {{name: string, group: ?string, category: ?string, track: ?number}} Label
 * @typedef {{rows: {id: number, items: number[]}[], labels: Label[], generation: number}} Items
 * @typedef {{row: number, depth: number, start_ns: number, end_ns: number}} Hit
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
  SUSPENDED = 1024;

/** Gets "trouble" when the server is gone or busy, so that its status is worth asking. */
export const connection = new EventTarget();

/**
 * @param {string} route
 * @param {Parameters} [parameters] Those that are undefined are left out.
 * @param {AbortSignal} [signal] Closes the connection, which makes the server stop work on it.
 * @returns {Promise<any>}
 */
export async function ask(route, parameters = {}, signal) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters))
    if (value !== undefined) query.append(name, String(value));
  const response = await fetch(`api/${route}?${query}`, { signal }).catch(() => null);
  signal?.throwIfAborted();
  if (route !== "status" && (!response || response.status === 503 || response.status === 403))
    connection.dispatchEvent(new Event("trouble"));
  if (!response) throw new Error("wisp view is no longer running");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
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

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
