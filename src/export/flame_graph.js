/* Zoom and search for the flame graph that svg.c writes. */
(() => {
  "use strict";

  /**
   * @typedef {object} Box
   * @property {SVGElement} element
   * @property {string} name In lower case.
   * @property {number} y
   * @property {number} start
   * @property {number} end
   */

  const LABELLED_PERCENT = 1.5;
  const page = document.documentElement;
  const status = /** @type {Element} */ (document.getElementById("status"));
  const summary = status.textContent;

  /** @type {Box[]} Depth first, from the one for the whole. */
  const boxes = Array.from(document.querySelectorAll("svg svg svg"), (found) => {
    const element = /** @type {SVGElement} */ (found);
    const start = Number(element.dataset.start);
    return {
      element,
      name: (element.querySelector("text")?.textContent ?? "").toLowerCase(),
      y: Number(element.getAttribute("y")),
      start,
      end: start + Number(element.dataset.amount),
    };
  });
  const whole = boxes[0];

  /** @param {Box} chosen */
  function zoom(chosen) {
    const scale = 100 / (chosen.end - chosen.start);
    if (!Number.isFinite(scale)) return;
    for (const { element, y, start, end } of boxes) {
      const left = Math.max(start, chosen.start);
      const percent = (Math.min(end, chosen.end) - left) * scale;
      element.classList.toggle("hidden", percent <= 0);
      if (percent <= 0) continue;
      element.classList.toggle("above", y < chosen.y);
      element.classList.toggle("narrow", percent < LABELLED_PERCENT);
      element.setAttribute("x", `${(left - chosen.start) * scale}%`);
      element.setAttribute("width", `${percent}%`);
    }
  }

  /** @param {string} typed */
  function search(typed) {
    const wanted = typed.trim().toLowerCase();
    let amount = 0;
    let coveredEnd = 0; // A match under a match counts once.
    for (const box of boxes) {
      const isFound = wanted !== "" && box !== whole && box.name.includes(wanted);
      box.element.classList.toggle("found", isFound);
      if (isFound && box.start >= coveredEnd) {
        amount += box.end - box.start;
        coveredEnd = box.end;
      }
    }
    const share = ((100 * amount) / (whole.end || 1)).toFixed(2);
    const remark = wanted ? `Matches: ${share}%.` : "Click to zoom; Escape goes back.";
    status.textContent = `${summary} ${remark}`;
  }

  function addSearchField() {
    const frame = document.createElementNS("http://www.w3.org/2000/svg", "foreignObject");
    const field = /** @type {HTMLInputElement} */ (
      document.createElementNS("http://www.w3.org/1999/xhtml", "input")
    );
    const place = { x: "77%", y: "10", width: "22%", height: "30" };
    for (const [key, value] of Object.entries(place)) frame.setAttribute(key, value);
    field.type = "search";
    field.placeholder = "Search (/)";
    field.setAttribute("aria-label", "Search");
    field.addEventListener("input", () => search(field.value));
    page.appendChild(frame).appendChild(field);
    return field;
  }

  const field = addSearchField();
  for (const box of boxes) box.element.addEventListener("click", () => zoom(box));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      field.value = "";
      search("");
      zoom(whole);
    } else if (event.key === "/" && event.target !== field) {
      event.preventDefault();
      field.focus();
    }
  });
  page.classList.add("live");
  search("");
})();
