// Which part of the ground the canvas shows. It follows the scene until the user pans or zooms.

const MARGIN = 38; // pixels
const LEAST_SPAN = 8; // metres
const DRAG = 4; // pixels that tell a drag from a click

export class Viewport {
  centre = [0, 0];
  scale = 40; // pixels per metre
  following = true;
  #bounds = null;

  // The listener has onMove(), onHover(point) and onClick(point).
  constructor(canvas, listener) {
    this.canvas = canvas;
    const pixel = (event) => [event.offsetX, event.offsetY];
    let held = null;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      held = { pixel: pixel(event), point: this.toGround(pixel(event)), dragged: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (held && (held.dragged ||= distance(held.pixel, pixel(event)) > DRAG)) {
        this.#pin(held.point, pixel(event));
        listener.onMove();
      }
      listener.onHover(this.toGround(pixel(event)));
    };
    canvas.onpointerup = () => {
      if (held && !held.dragged) listener.onClick(held.point);
      held = null;
    };
    canvas.onpointercancel = () => (held = null);
    canvas.onpointerleave = () => listener.onHover(null);
    const zoom = (event) => {
      event.preventDefault();
      const point = this.toGround(pixel(event));
      this.scale = Math.min(Math.max(this.scale * Math.exp(-event.deltaY / 500), 1e-3), 400);
      this.#pin(point, pixel(event));
      listener.onMove();
    };
    canvas.addEventListener("wheel", zoom, { passive: false });
    new ResizeObserver(() => listener.onMove()).observe(canvas);
    this.measure();
  }

  measure() {
    this.width = this.canvas.clientWidth;
    this.height = this.canvas.clientHeight;
  }

  reset() {
    this.#bounds = null;
    this.following = true;
  }

  // The bounds only grow, so that the ground holds still while people come and go.
  keepInView(points) {
    for (const [x, y] of points) {
      const [left, bottom, right, top] = this.#bounds ?? [x, y, x, y];
      this.#bounds = [Math.min(left, x), Math.min(bottom, y), Math.max(right, x), Math.max(top, y)];
    }
    if (!this.following || !this.#bounds) return;
    const [left, bottom, right, top] = this.#bounds;
    const fit = (pixels, metres) => Math.max(pixels - 2 * MARGIN, 1) / Math.max(metres, LEAST_SPAN);
    this.centre = [(left + right) / 2, (bottom + top) / 2];
    this.scale = Math.min(fit(this.width, right - left), fit(this.height, top - bottom));
  }

  toPixel = ([x, y]) => [
    this.width / 2 + (x - this.centre[0]) * this.scale,
    this.height / 2 - (y - this.centre[1]) * this.scale,
  ];

  toGround = ([x, y]) => [
    this.centre[0] + (x - this.width / 2) / this.scale,
    this.centre[1] - (y - this.height / 2) / this.scale,
  ];

  #pin(point, pixel) {
    const now = this.toGround(pixel);
    this.centre = [this.centre[0] + point[0] - now[0], this.centre[1] + point[1] - now[1]];
    this.following = false;
  }
}

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

// Positive when going from a through b to c turns anticlockwise.
export const turn = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
