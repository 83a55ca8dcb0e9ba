/** What the panels are made of. */
import { ask, asOption, inOwnWords, messageOf } from "../api.js";
import { button, make } from "../dom.js";
import { percent } from "../format.js";
import { state } from "../state.js";
import { cssColourOf } from "../theme.js";
import { trace } from "../trace.js";

/** @import {Answer, Parameters} from "../api.js" */
/** @import {Child} from "../dom.js" */

/** @param {Child[]} children */
export const hint = (...children) => make("p", { className: "hint" }, ...children);

/** @param {Answer} answer */
export const warningsOf = ({ warnings = [] }) =>
  make(
    "div",
    {},
    ...warnings
      .map(({ text }) => inOwnWords(text))
      .map((text) => text && make("p", { className: "hint caution" }, text)),
  );

/** @param {Child[]} children */
export const quiet = (...children) => make("span", { className: "quiet" }, ...children);

/** @param {Child[]} children */
export const stacked = (...children) => make("div", {}, ...children);

export const spring = () => make("span", { className: "spring" });

export const scopeName = () => (state.range ? "this range" : "the trace");

/** @param {Child[]} children */
export const toolbar = (...children) => make("div", { className: "toolbar" }, ...children);

/** @param {Child[]} children */
export const columns = (...children) => make("div", { className: "columns" }, ...children);

/**
 * @param {Child} title
 * @param {Child[]} children
 */
export const section = (title, ...children) => make("div", {}, make("h3", {}, title), ...children);

/**
 * @param {string} name
 * @param {?string} [group] What gives it its colour. Null is for a wait.
 */
export function coloured(name, group = name) {
  const swatch = make("i", { className: "swatch" });
  swatch.style.background = group === null ? "var(--dim)" : cssColourOf(group);
  return make("span", { title: name }, swatch, name);
}

/** @param {number} share */
export function shareBar(share) {
  const bar = make("i", { className: "share" });
  bar.style.setProperty("--share", percent(Math.min(share, 1)));
  return make("span", {}, percent(share), bar);
}

/** @param {[string, Child | 0][]} pairs Those with no value are left out. */
export function facts(pairs) {
  const list = make("dl", { className: "facts" });
  for (const [name, value] of pairs)
    if (value) list.append(make("dt", {}, name), make("dd", {}, value));
  return list;
}

/**
 * @param {Record<string, string>} titles By value.
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function choices(titles, chosen, choose) {
  const buttons = Object.entries(titles).map(([value, title]) =>
    Object.assign(
      button(title, () => choose(value)),
      { ariaPressed: String(value === chosen) },
    ),
  );
  return buttons.length > 1 && make("span", { className: "choices" }, ...buttons);
}

/**
 * Stands in for what the server has yet to answer.
 * @param {Promise<Node>} promise
 */
export function later(promise) {
  const holder = make("div", { ariaBusy: "true" });
  const timer = setTimeout(() => holder.append(hint("Reading the trace…")), 150);
  promise
    .catch((error) => make("p", { className: "hint error" }, messageOf(error)))
    .then((node) => {
      clearTimeout(timer);
      holder.replaceChildren(node);
      holder.ariaBusy = "false";
    });
  return holder;
}

/**
 * For an answer that reads the whole trace. If that is large, it waits for a click.
 * @param {() => Promise<Node>} load
 * @param {boolean} [isCheap]
 */
export function whenWanted(load, isCheap) {
  if (isCheap || !trace.isLarge) return later(load());
  const offer = hint(
    "This reads the whole trace, which takes a while.",
    button("Read it", () => offer.replaceWith(later(load()))),
  );
  return offer;
}

/** @typedef {{answer: Promise<any>, signal?: AbortSignal}} Kept Its signal goes once it is done. */

/** @type {Map<string, Kept>} */
const answers = new Map();
const MOST_ANSWERS = 12;

let filling = new AbortController();

/** Stops the server's work on what the panel has asked for. */
export function cancelQuestions() {
  filling.abort();
  filling = new AbortController();
}

/**
 * As `ask`, but an answer that was given a moment ago is not worked out again.
 * @param {string} route
 * @param {Parameters} parameters
 * @param {AbortSignal} [signal] By default, it lasts while the panel's content does.
 */
export function askOnce(route, parameters, signal = filling.signal) {
  const key = JSON.stringify([route, parameters, trace.outline.generation]);
  const known = answers.get(key);
  /** @type {Kept} */
  const entry =
    known && !known.signal?.aborted ? known : { answer: ask(route, parameters, signal), signal };
  answers.delete(key);
  answers.set(key, entry);
  entry.answer.then(
    () => (entry.signal = undefined),
    () => answers.get(key) === entry && answers.delete(key),
  );
  for (const old of answers.keys()) if (answers.size > MOST_ANSWERS) answers.delete(old);
  return entry.answer;
}

export const rangeOptions = () => ({
  from: asOption(state.range?.from),
  until: asOption(state.range?.to),
});

/**
 * Runs one of the tool's commands on the selected range, or on the whole trace.
 * @param {string} command
 * @param {Parameters} options
 * @param {AbortSignal} [signal]
 */
export const runOnRange = (command, options, signal) =>
  askOnce("run", { command, ...rangeOptions(), ...options }, signal);
