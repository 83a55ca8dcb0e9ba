/** The lines around a place in the source. */
import { ask, messageOf } from "../api.js";
import { make } from "../dom.js";
import { fileName } from "../format.js";
import { hint, later, section } from "./parts.js";

const LINES_BEFORE = 2;
const LINES_AFTER = 30;

/**
 * @param {string} file
 * @param {number} line
 */
async function listing(file, line) {
  /** @type {{lines: {line: number, text: string}[]}} */
  const { lines } = await ask("source", {
    file,
    first: Math.max(line - LINES_BEFORE, 1),
    last: line + LINES_AFTER,
  });
  const shown = lines.map((each) =>
    make(
      "div",
      { className: each.line === line ? "own" : "" },
      make("span", {}, `${each.line}`),
      each.text,
    ),
  );
  return shown.length
    ? make("pre", { className: "source" }, ...shown)
    : hint("The file has no such line.");
}

/** @param {{file: ?string, line: ?number}} place */
export function sourceAt({ file, line }) {
  if (!file || !line) return null;
  const title = make("span", { className: "plain", title: file }, `${fileName(file)}:${line}`);
  return section(
    make("span", {}, "Source ", title),
    later(listing(file, line).catch((error) => hint(messageOf(error)))),
  );
}
