/** What the panels are made of. */
import { ask, asOption, latestOnly, messageOf } from "../api.js";
import { button, make } from "../dom.js";
import { percent } from "../format.js";
import { state } from "../state.js";
import { cssColourOf } from "../theme.js";
import { trace } from "../trace.js";

/** @import {Parameters} from "../api.js" */
/** @import {Child} from "../dom.js" */

/** @param {Child[]} children */
export const hint = (...children) => make("p", { className: "hint" }, ...children);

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

/** @type {Map<string, Promise<any>>} */
const answers = new Map();
const MOST_ANSWERS = 8;

/**
 * As `ask`, but an answer that was given a moment ago is not worked out again.
 * @param {string} route
 * @param {Parameters} parameters
 * @param {AbortSignal} [signal]
 */
export function askOnce(route, parameters, signal) {
  const key = JSON.stringify([route, parameters, trace.outline.generation]);
  const answer = answers.get(key) ?? ask(route, parameters, signal);
  answers.delete(key);
  answers.set(key, answer);
  answer.catch(() => answers.delete(key));
  for (const old of answers.keys()) if (answers.size > MOST_ANSWERS) answers.delete(old);
  return answer;
}

const signalOfRange = latestOnly();

/**
 * Runs one of the tool's commands on the selected range, or on the whole trace. What is still being
 * worked out for another range is cancelled.
 * @param {string} command
 * @param {Parameters} options
 */
export function runOnRange(command, options) {
  const [from, until] = [state.range?.from, state.range?.to].map(asOption);
  return askOnce("run", { command, from, until, ...options }, signalOfRange(`${from} ${until}`));
}
