/* Runs fractal.c, and records its last minutes. */

/**
 * @typedef {object} Fractal What Emscripten and Wisp add to Module.
 * @property {Uint8Array} HEAPU8
 * @property {(seconds: number) => number} _draw
 * @property {{ start(options: { ring: number }): void, save(): void, replay(since: number): void }} wisp
 */

/** @type {(selector: string) => any} */
const element = (selector) => document.querySelector(selector);

/** @type {(id: string, action: () => string) => void} */
const offer = (id, action) => {
  element(id).disabled = false;
  element(id).onclick = () => (element("[role=status]").textContent = action());
};

/** @param {Fractal} fractal */
function animate(fractal) {
  /** @type {CanvasRenderingContext2D} */
  const context = element("canvas").getContext("2d");
  const image = context.createImageData(context.canvas.width, context.canvas.height);
  /** @param {number} ms */
  function frame(ms) {
    const address = fractal._draw(ms / 1000);
    image.data.set(fractal.HEAPU8.subarray(address, address + image.data.length));
    context.putImageData(image, 0, 0);
    requestAnimationFrame(frame);
  }
  requestAnimationFrame(frame);
}

/** @this {Fractal} */
function onRuntimeInitialized() {
  let replayed = 0;
  this.wisp.start({ ring: 1 << 20 });
  animate(this);
  element("[role=status]").textContent = "Recording.";
  offer("#save", () => {
    this.wisp.save();
    return "Next: wisp frames trace.wisp";
  });
  offer("#replay", () => {
    this.wisp.replay(replayed);
    replayed = performance.now();
    return `The timeline has ${performance.getEntriesByType("measure").length} measures.`;
  });
}

Object.assign(window, { Module: { onRuntimeInitialized } });
