/** Keeps the items that are on the screen, and fetches others as the view moves. */
import { ask } from "./api.js";
import { state } from "./state.js";
import { shadeOf } from "./theme.js";
import { padded, trace } from "./trace.js";

/** @import {Items, Label, Row} from "./api.js" */
/** @import {Range} from "./state.js" */

/**
 * @typedef {Label & {shade: number, width?: number}} ShownLabel
 * @typedef {{row: Row, first: number, end: number}} Wanted Some depths of a row.
 * @typedef {Range & {level: number, first: number, end: number, generation: number,
 *   text: string, items: Float64Array, labels: ShownLabel[]}} Batch Its items' starts count from `from`.
 */

const MOST_KEPT_ROWS = 600;
const MOST_ROWS_A_REQUEST = 400;
const MOST_CELLS = 16000;
const DEPTH_STEP = 16;
const MARGIN = 0.2;

/**
 * On a core, the main threads of several programs are told apart by the programs' names.
 * @param {Label} label
 * @returns {ShownLabel}
 */
function shown(label) {
  const track = trace.tracks.get(label.track ?? 0);
  const isMain = label.name === "main" && track?.name === "main";
  const name = (isMain && trace.processes.get(track.process)?.name) || label.name;
  return { ...label, name, shade: shadeOf(label.group ?? name) };
}

export class ItemCache {
  /** @type {Map<number, Batch>} The most recently wanted come last. */
  #batches = new Map();
  #isAsking = false;
  #onArrival;
  #followsSearch;

  /**
   * @param {() => void} onArrival
   * @param {boolean} [followsSearch] Its items are flagged if the search passes them over.
   */
  constructor(onArrival, followsSearch) {
    this.#onArrival = onArrival;
    this.#followsSearch = followsSearch;
  }

  get #text() {
    return this.#followsSearch ? state.query : "";
  }

  get isBusy() {
    return this.#isAsking;
  }

  /**
   * What there is of a row, even if it was meant for another view.
   * @param {Row} row
   */
  get(row) {
    return this.#batches.get(row.id);
  }

  /**
   * One request is under way at most. Its arrival leads to a drawing, and that to the next.
   * @param {Wanted[]} wanted
   * @param {Range} view
   * @param {number} pixels
   */
  want(wanted, view, pixels) {
    const length = view.to - view.from;
    const cell = Math.max(length / pixels, (length * (2 + 4 * MARGIN)) / MOST_CELLS);
    const level = Math.max(Math.floor(Math.log2(cell)), 0);
    const stale = wanted.filter(({ row, first, end }) => {
      const batch = this.get(row);
      if (batch && this.#batches.delete(row.id)) this.#batches.set(row.id, batch);
      return (
        !batch ||
        batch.generation < trace.outline.generation ||
        batch.level !== level ||
        batch.text !== this.#text ||
        batch.from > view.from ||
        batch.to < view.to ||
        batch.first > first ||
        batch.end < end
      );
    });
    for (const id of this.#batches.keys())
      if (this.#batches.size > MOST_KEPT_ROWS + wanted.length) this.#batches.delete(id);
    if (stale.length && pixels > 0 && !this.#isAsking)
      this.#fetch(stale.slice(0, MOST_ROWS_A_REQUEST), padded(view, MARGIN), level);
  }

  /**
   * @param {Wanted[]} wanted
   * @param {Range} range
   * @param {number} level
   */
  async #fetch(wanted, range, level) {
    const from = Math.floor(range.from);
    const to = Math.ceil(range.to);
    const asked = wanted.map(({ row, first, end }) => ({
      id: row.id,
      first: first - (first % DEPTH_STEP),
      end: end - (end % DEPTH_STEP) + DEPTH_STEP,
    }));
    const rows = asked.map(({ id, first, end }) => `${id}:${first}:${end}`).join();
    const text = this.#text;
    this.#isAsking = true;
    /** @type {?Items} */
    const answer = await ask("items", { rows, from, to, level, text: text || undefined }).catch(
      () => null,
    );
    this.#isAsking = false;
    if (!answer) return;
    const { generation } = answer;
    const labels = answer.labels.map(shown);
    const found = new Map(answer.rows.map(({ id, items }) => [id, items]));
    for (const { id, first, end } of asked) {
      const items = new Float64Array(found.get(id) ?? []);
      this.#batches.set(id, { from, to, level, first, end, generation, text, items, labels });
    }
    this.#onArrival();
  }
}
