/** A canvas that is sharp on any screen, and is drawn once a frame at most. */

/** @import {Range} from "./state.js" */

export class Surface {
  width = 0;
  height = 0;
  /** The size of a device's pixel. */
  dot = 1;
  #isDue = false;
  #draw;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {() => void} draw
   */
  constructor(canvas, draw) {
    this.canvas = canvas;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
    this.#draw = draw;
    new ResizeObserver(this.redraw).observe(canvas);
    addEventListener("resize", this.redraw);
  }

  redraw = () => {
    if (!this.#isDue) requestAnimationFrame(() => this.#drawNow());
    this.#isDue = true;
  };

  #drawNow() {
    const { canvas } = this;
    const { width, height } = canvas.getBoundingClientRect();
    const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    this.#isDue = false;
    if (!across || !down) return;
    if (canvas.width !== across || canvas.height !== down)
      [canvas.width, canvas.height] = [across, down];
    Object.assign(this, { width, height, dot: 1 / devicePixelRatio });
    this.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
    this.pen.textBaseline = "middle";
    this.#draw();
  }

  /** @param {number} place */
  snap(place) {
    return Math.round(place / this.dot) * this.dot;
  }

  /**
   * @param {string | CanvasPattern} colour
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  box(colour, x, y, width, height) {
    const left = this.snap(Math.max(x, -2));
    const right = this.snap(Math.min(x + width, this.width + 2));
    if (right < left) return;
    this.pen.fillStyle = colour;
    this.pen.fillRect(left, this.snap(y), Math.max(right - left, this.dot), this.snap(height));
  }

  /**
   * @param {Range} view
   * @param {number} ns
   */
  xOf(view, ns) {
    return ((ns - view.from) / (view.to - view.from)) * this.width;
  }

  /**
   * @param {Range} view
   * @param {number} x
   */
  timeAt(view, x) {
    return view.from + (x / this.width) * (view.to - view.from);
  }
}
