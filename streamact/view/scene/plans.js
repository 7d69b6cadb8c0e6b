// The floor plans and camera stills under the scene. They are images that CSS puts in place, since
// a canvas cannot draw in perspective.

import { byId, element, showRows } from "../dom.js";
import { here, site } from "../site.js";
import { cornersOf } from "./geometry.js";

const WIDTH = 2000; // pixels at which a plan is laid out, whatever size it says it has

let shown = [];

export function showPlans() {
  shown = here(site.plans);
  showRows(byId("plans"), shown.map((plan) => ({
    key: plan, // A reload gives new objects, and so fetches the pictures again.
    make: () => Object.assign(element("img"), { src: `${plan.url}?at=${Date.now()}`, alt: "" }, plan.bounds && { width: WIDTH, height: heightOf(plan.bounds) }),
  })));
}

export const planPoints = () => shown.flatMap(({ bounds }) => (bounds ? cornersOf(bounds) : []));

export function placePlans(viewport) {
  const [x, y] = viewport.toPixel([0, 0]);
  const k = viewport.scale;
  shown.forEach((plan, index) => {
    // Each row is a matrix's row, from the picture's pixels to the ground and then to the screen.
    const [across, up, w] = plan.homography ?? matrixOf(plan.bounds);
    const rows = [across.map((v, i) => k * v + x * w[i]), up.map((v, i) => -k * v + y * w[i]), w];
    const column = (i) => [rows[0][i], rows[1][i], 0, rows[2][i]];
    const transform = `matrix3d(${[column(0), column(1), [0, 0, 1, 0], column(2)]})`;
    const image = byId("plans").children[index];
    if (image.placed !== transform) image.style.transform = image.placed = transform;
  });
}

// An SVG keeps its proportions in any box, so the box must have them too.
const heightOf = ([left, bottom, right, top]) => Math.ceil(WIDTH * Math.abs((top - bottom) / (right - left)));

function matrixOf(bounds) {
  const [left, bottom, right, top] = bounds;
  return [[(right - left) / WIDTH, 0, left], [0, (bottom - top) / heightOf(bounds), top], [0, 0, 1]];
}
