// Which part of the ground the canvas shows. It follows the scene until the user pans or zooms.

import { byId } from "../dom.js";
import { select, zoom, zoomIdentity } from "../vendor/d3-zoom.js";
import { Extent } from "./extent.js";

const MARGIN = 0.04; // of the canvas, on each side
const LEAST_SPAN = 8; // metres
const SCALES = [1e-3, 400]; // pixels per metre
const DRAG = 4; // pixels that tell a drag from a click
const [STEP, FINE_STEP] = [40, 5]; // pixels for each press of an arrow
const ZOOM_STEP = 1.4;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Viewport {
  frozen = false; // While someone draws, the ground must not move by itself.
  #following = true;
  #extent = new Extent();
  #transform = zoomIdentity;
  #zoom = zoom().scaleExtent(SCALES).clickDistance(DRAG).touchable(true);
  #canvas;
  #onMove;

  constructor(canvas, onMove) {
    this.#canvas = select(canvas);
    this.#onMove = onMove;
    this.#zoom.on("zoom", ({ transform, sourceEvent }) => {
      // A finger that taps wobbles a little, which is no reason to stop following.
      if (sourceEvent && this.#following && this.#isNear(transform)) return;
      this.#transform = transform;
      if (sourceEvent) this.follow(false);
    });
    this.#canvas.call(this.#zoom).on("dblclick.zoom", null);
    const measure = () => ([this.width, this.height] = [canvas.clientWidth, canvas.clientHeight]);
    new ResizeObserver(() => {
      const centre = this.toGround(this.centre);
      measure();
      this.#show(centre, this.scale);
      onMove();
    }).observe(canvas);
    measure();
    this.#show([0, 0], STEP);

    byId("fit").onclick = () => this.reset();
    byId("zoom-in").onclick = () => this.press({ key: "+" });
    byId("zoom-out").onclick = () => this.press({ key: "-" });
  }

  get scale() {
    return this.#transform.k;
  }

  get centre() {
    return [this.width / 2, this.height / 2];
  }

  get following() {
    return this.#following;
  }

  // The ground's y points up, and the screen's down.
  toPixel = ([x, y]) => this.#transform.apply([x, -y]);

  toGround([x, y]) {
    return [this.#transform.invertX(x), -this.#transform.invertY(y)];
  }

  contains([x, y], margin = 0) {
    return x > -margin && y > -margin && x < this.width + margin && y < this.height + margin;
  }

  follow(following) {
    byId("fit").ariaPressed = this.#following = following;
    this.#onMove();
  }

  reset() {
    this.#extent = new Extent();
    this.follow(true);
  }

  keepInView(fixed, moving) {
    const box = this.#extent.including(fixed, moving);
    if (!box || !this.#following || this.frozen) return;
    const [left, bottom, right, top] = box;
    const fit = (pixels, metres) => Math.max((1 - 2 * MARGIN) * pixels, 1) / Math.max(metres, LEAST_SPAN);
    const scale = Math.min(fit(this.width, right - left), fit(this.height, top - bottom));
    const target = this.#transformFor([(left + right) / 2, (bottom + top) / 2], scale);
    if (String(target) !== String(this.#transform)) this.#canvas.call(this.#zoom.transform, target);
  }

  reveal(point) {
    if (this.contains(this.toPixel(point))) return;
    this.#show(point, this.scale);
    this.follow(false);
  }

  // Act on a key, and say whether it was one of ours.
  press({ key, shiftKey }) {
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[key];
    const step = (shiftKey ? FINE_STEP : STEP) / this.scale;
    if (factor) this.#canvas.call(this.#zoom.scaleBy, factor);
    else if (ARROWS[key]) this.#canvas.call(this.#zoom.translateBy, ...ARROWS[key].map((way) => way * step));
    else return false;
    this.follow(false);
    return true;
  }

  #isNear({ k, x, y }) {
    return k === this.scale && Math.hypot(x - this.#transform.x, y - this.#transform.y) <= DRAG;
  }

  #transformFor([x, y], scale) {
    return zoomIdentity.translate(...this.centre).scale(scale).translate(-x, y);
  }

  #show(centre, scale) {
    this.#canvas.call(this.#zoom.transform, this.#transformFor(centre, scale));
  }
}
