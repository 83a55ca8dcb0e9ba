/** The messages between the ranks of an MPI job. */
import { hideTooltip, make, showTooltip } from "../dom.js";
import { bytes, count, counted } from "../format.js";
import { scrollTo } from "../timeline/moves.js";
import { trace } from "../trace.js";
import {
  columns,
  hint,
  runOnRange,
  scopeName,
  section,
  stacked,
  warningsOf,
  whenWanted,
} from "./parts.js";
import { table } from "./table.js";

/** @typedef {{from_rank: number, to_rank: number, messages: number, bytes: number, max_bytes: number}} Route */

const MOST_CELLS = 32;

/** @param {Route[]} routes Past so many ranks, a cell stands for several. */
function matrixOf(routes) {
  const ranks =
    1 + routes.reduce((most, route) => Math.max(most, route.from_rank, route.to_rank), 0);
  const each = Math.ceil(ranks / MOST_CELLS);
  const side = Math.ceil(ranks / each);
  const sums = Array.from({ length: side * side }, () => ({ bytes: 0, messages: 0 }));
  for (const route of routes) {
    const sum = sums[Math.floor(route.from_rank / each) * side + Math.floor(route.to_rank / each)];
    sum.bytes += route.bytes;
    sum.messages += route.messages;
  }
  const most = Math.max(...sums.map((sum) => sum.bytes), 1);
  /** @param {number} place */
  const nameOf = (place) =>
    each > 1 ? `${place * each}–${Math.min((place + 1) * each, ranks) - 1}` : place;
  const cells = sums.map((sum, i) => {
    const title = `From ${nameOf(Math.floor(i / side))} to ${nameOf(i % side)}`;
    const detail = `${bytes(sum.bytes)} in ${counted(sum.messages, "message")}`;
    const cell = make("i", { onpointermove: (event) => showTooltip(event, title, detail) });
    cell.style.setProperty("--share", `${sum.messages && 15 + 85 * Math.sqrt(sum.bytes / most)}%`);
    return cell;
  });
  const matrix = make("div", { className: "matrix", onpointerleave: hideTooltip }, ...cells);
  matrix.style.setProperty("--side", String(side));
  return matrix;
}

async function traffic() {
  const answer = await runOnRange("report", { traffic: "" });
  /** @type {Route[]} */
  const routes = answer.traffic ?? [];
  if (!routes.length) return hint(`No rank sent a message in ${scopeName()}.`);
  const listed = table(
    [
      { title: "From", key: "from_rank", show: String, isKept: true },
      { title: "To", key: "to_rank", show: String, isKept: true },
      { title: "Messages", key: "messages", show: count },
      { title: "Bytes", key: "bytes", show: bytes },
      { title: "Largest", key: "max_bytes", show: bytes },
    ],
    routes,
    ({ from_rank }) =>
      scrollTo(trace.outline.tracks.find(({ name }) => name === `rank ${from_rank}`)?.id ?? 0, 0),
  );
  return stacked(
    warningsOf(answer),
    columns(
      section("Routes, without collectives", listed),
      section("Bytes, from each row’s rank to each column’s", matrixOf(routes)),
    ),
  );
}

export const trafficPanel = () => whenWanted(traffic);
