/** A table that sorts by a click on a column's head. */
import { button, make, moveByArrows } from "../dom.js";
import { counted } from "../format.js";
import { hint } from "./parts.js";

/** @import {Child} from "../dom.js" */

/**
 * @template Row
 * @typedef {{title: string, key: keyof Row, show: (value: any, row: Row) => Child,
 *   isText?: boolean, isKept?: boolean}} Column One in which no row has a value is left out, unless
 *   it is kept.
 */

const FIRST_ROWS = 200;

/**
 * @template Row
 * @param {Column<Row>[]} allColumns
 * @param {Row[]} rows In the order to show at first.
 * @param {(row: Row) => unknown} [choose] For a click on a row.
 */
export function table(allColumns, rows, choose) {
  const columns = allColumns.filter(({ key, isKept }) => isKept || rows.some((row) => row[key]));
  const body = make("tbody");
  const more = make("div");
  const sorted = [...rows];
  let limit = FIRST_ROWS;

  /**
   * @param {Row} row
   * @param {number} place
   */
  function lineOf(row, place) {
    const cells = columns.map(({ key, show, isText }) =>
      make("td", { className: isText ? "words" : "" }, row[key] != null && show(row[key], row)),
    );
    const line = make("tr", {}, ...cells);
    if (!choose) return line;
    return Object.assign(line, {
      className: "choosable",
      tabIndex: place ? -1 : 0,
      onclick: () => choose(row),
    });
  }

  function fill() {
    body.replaceChildren(...sorted.slice(0, limit).map(lineOf));
    more.replaceChildren();
    const showMore = button("Show more", () => ((limit *= 3), fill()));
    if (sorted.length > limit)
      more.append(hint(counted(sorted.length - limit, "more row"), showMore));
  }

  /**
   * @param {Column<Row>} column
   * @param {HTMLElement} head
   */
  function sortBy({ key, isText }, head) {
    const rises = head.ariaSort ? head.ariaSort === "descending" : isText;
    heads.forEach((other) => (other.ariaSort = null));
    head.ariaSort = rises ? "ascending" : "descending";
    sorted.sort((a, b) => (rises ? 1 : -1) * (a[key] < b[key] ? -1 : Number(a[key] > b[key])));
    fill();
  }

  const heads = columns.map((column) => {
    const head = make("th", { className: column.isText ? "words" : "" });
    head.append(button(column.title, () => sortBy(column, head)));
    return head;
  });
  moveByArrows(body);
  fill();
  return make(
    "div",
    {},
    make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body),
    more,
  );
}
