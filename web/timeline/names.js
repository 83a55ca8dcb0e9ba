/** The names to the left of the lanes, with their buttons. Only those in sight exist. */
import { byId, make } from "../dom.js";
import { moment } from "../format.js";
import { findInTrack } from "../search.js";
import { change, state, toggledIn } from "../state.js";
import { FIRST_FIBERS } from "../trace.js";
import { MORE_FIBERS_ID } from "./lanes.js";
import { scrollTo } from "./moves.js";
import { scrollPinned } from "./pins.js";

/** @import {Lane} from "./lanes.js" */

const container = byId("names", HTMLElement);
const origin = container.appendChild(make("div", { id: "origin", className: "quiet" }));

/** @type {Map<number, HTMLElement>} */
let shown = new Map();

const ARROW_PIXELS = 54;

/**
 * @param {number} id
 * @param {WheelEvent | KeyboardEvent} event
 * @param {number} pixels
 */
function scrollIfPinned(id, event, pixels) {
  if (!pixels || !state.pinned.includes(id)) return;
  event.preventDefault();
  scrollPinned(id, pixels);
}

/** @param {Lane} lane */
function nameOf({ id, isHeading }) {
  const fold = () =>
    change(
      id === MORE_FIBERS_ID
        ? { fibers: 2 * (state.fibers || FIRST_FIBERS) }
        : { toggled: toggledIn(state.toggled, id) },
    );
  const pin = () => change({ pinned: toggledIn(state.pinned, id) });
  const text = make("span", { className: "text", ondblclick: fold, tabIndex: isHeading ? -1 : 0 });
  const element = make(
    "div",
    { className: isHeading ? "name heading" : "name" },
    make("button", { className: "fold", onclick: fold }),
    text,
    make("span", { className: "quiet" }),
    make("button", { className: "pin", onclick: pin, hidden: isHeading }),
  );
  text.addEventListener("keydown", ({ key }) => key === "Enter" && findInTrack(id));
  element.addEventListener("focusin", () => {
    if (element.querySelector(":focus-visible")) scrollTo(id, 0, true);
  });
  element.addEventListener("wheel", (event) => scrollIfPinned(id, event, event.deltaY));
  element.addEventListener("keydown", (event) => {
    const step = Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
    if (!event.shiftKey) scrollIfPinned(id, event, step * ARROW_PIXELS);
  });
  return element;
}

/**
 * Puts them in the order of the lanes, which is that of the Tab key. To move the one with the focus
 * would take that away, so the others go round it.
 * @param {HTMLElement[]} elements
 */
function putInOrder(elements) {
  if (elements.every((element, i) => container.children[i + 1] === element)) return;
  const focused = elements.findIndex((element) => element.contains(document.activeElement));
  elements[focused]?.before(...elements.slice(0, focused));
  container.append(...elements.slice(focused + 1));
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
    const element = before.get(lane.id) ?? nameOf(lane);
    const [fold, text, remark, pin] = element.children;
    const y = lane.isPinned ? top : Math.min(top, bottom - 22);
    shown.set(lane.id, element);
    element.style.top = `${y}px`;
    element.style.height = `${bottom - y}px`;
    element.title = `${lane.name} ${lane.remark}`;
    element.classList.toggle("pinned", lane.isPinned);
    element.classList.toggle("match", Boolean(lane.matches));
    fold.toggleAttribute("disabled", !lane.canFold);
    fold.ariaExpanded = String(!lane.isFolded);
    fold.ariaLabel = `Fold ${lane.name}`;
    setText(text, lane.name);
    setText(remark, lane.remark);
    setText(pin, lane.isPinned ? "unpin" : "pin");
  }
  for (const [id, element] of before) if (!shown.has(id)) element.remove();
  putInOrder([...shown.values()]);
  setText(origin, originNs ? moment(originNs) : "");
}
