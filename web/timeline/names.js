/** The names to the left of the lanes, with their buttons. Only those in sight exist. */
import { byId, make } from "../dom.js";
import { moment } from "../format.js";
import { change, state, toggledIn } from "../state.js";

/** @import {Lane} from "./lanes.js" */

const container = byId("names", HTMLElement);
const origin = container.appendChild(make("div", { id: "origin", className: "quiet" }));

/** @type {Map<number, HTMLElement>} */
let shown = new Map();

/** @param {Lane} lane */
function nameOf({ id, isHeading }) {
  const fold = () => change({ toggled: toggledIn(state.toggled, id) });
  const pin = () => change({ pinned: toggledIn(state.pinned, id) });
  return make(
    "div",
    { className: isHeading ? "name heading" : "name" },
    make("button", { className: "fold", onclick: fold }),
    make("span", { className: "text", ondblclick: fold }),
    make("span", { className: "quiet" }),
    make("button", { className: "pin", onclick: pin, hidden: isHeading }),
  );
}

/**
 * @param {Element} element
 * @param {string} text
 */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {{lane: Lane, top: number, bottom: number}[]} places The part of each that is in sight.
 * @param {number} originNs
 */
export function showNames(places, originNs) {
  const before = shown;
  shown = new Map();
  for (const { lane, top, bottom } of places) {
    const element = before.get(lane.id) ?? container.appendChild(nameOf(lane));
    const [fold, text, remark, pin] = element.children;
    const y = Math.min(top, bottom - 22);
    shown.set(lane.id, element);
    element.style.top = `${y}px`;
    element.style.height = `${bottom - y}px`;
    element.title = `${lane.name} ${lane.remark}`;
    element.classList.toggle("pinned", lane.isPinned);
    fold.toggleAttribute("disabled", !lane.canFold);
    fold.ariaExpanded = String(!lane.isFolded);
    fold.ariaLabel = `Fold ${lane.name}`;
    setText(text, lane.name);
    setText(remark, lane.remark);
    setText(pin, lane.isPinned ? "unpin" : "pin");
  }
  for (const [id, element] of before) if (!shown.has(id)) element.remove();
  setText(origin, originNs ? moment(originNs) : "");
}
