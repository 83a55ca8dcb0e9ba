/** Elements. Text from a trace only ever becomes a text node. */

/** @typedef {Node | string | null | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {Child[]} children
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {HTMLElement} Type
 * @param {string} id
 * @param {new () => Type} type
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${id}`);
  return element;
}

/**
 * @param {string} text
 * @param {() => void} onclick
 */
export const button = (text, onclick) => make("button", { type: "button", onclick }, text);

/**
 * Calls `move` until the pointer is let go, and then `end`.
 * @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} move
 * @param {(event: PointerEvent) => void} [end]
 */
export function followDrag(down, move, end) {
  const target = /** @type {HTMLElement} */ (down.currentTarget);
  const done = new AbortController();
  const options = { signal: done.signal };
  target.setPointerCapture(down.pointerId);
  target.addEventListener("pointermove", move, options);
  target.addEventListener("pointerup", (event) => (done.abort(), end?.(event)), options);
  target.addEventListener("pointercancel", () => done.abort(), options);
}

/**
 * Makes many elements one stop of the Tab key. The arrows then move among them.
 * @param {HTMLElement} container Of which they are the children.
 * @param {(current: HTMLElement, key: string) => Element | null | undefined} [next]
 */
export function moveByArrows(container, next = siblingBy) {
  container.addEventListener("keydown", (event) => {
    const current = /** @type {HTMLElement} */ (event.target);
    if (current.parentElement !== container || event.shiftKey) return;
    if (event.key === "Enter") {
      event.preventDefault();
      current.click();
    }
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const target = next(current, event.key);
    if (!(target instanceof HTMLElement)) return;
    [current.tabIndex, target.tabIndex] = [-1, 0];
    target.focus();
  });
}

/**
 * @param {Element} current
 * @param {string} key
 */
const siblingBy = (current, key) =>
  /Up|Left/.test(key) ? current.previousElementSibling : current.nextElementSibling;

const tooltip = byId("tooltip", HTMLElement);

/**
 * @param {MouseEvent} event
 * @param {string} title
 * @param {string} detail
 */
export function showTooltip(event, title, detail) {
  tooltip.replaceChildren(make("b", {}, title), make("div", { className: "quiet" }, detail));
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const isLow = event.clientY + height + 24 > innerHeight;
  tooltip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - width - 8), 0)}px`;
  tooltip.style.top = `${event.clientY + (isLow ? -height - 8 : 16)}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}
