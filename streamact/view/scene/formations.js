// What people do together: groups, and each formation that the grammar gives an activity.

import { lookOf, wordFor } from "../site.js";
import { duration, listed, phase } from "../words.js";
import { between, distance, hull, middle } from "./geometry.js";

const ARRIVED_METRES = 2;
const BODY_METRES = 0.5;

const PAINTERS = { ring: drawRing, file: drawFile, mass: drawMass, trail: drawTrail };
export const DRAWN_FORMATIONS = Object.keys(PAINTERS);

// `points` are the members' pixels, and `size` is a person's radius.
export function drawGroup(pen, points, size, crowded) {
  const style = crowded ? { colour: "group", fill: 0.4 } : { colour: "group", width: 1.2, fill: 0.22 };
  if (points.length > 1) pen.around(hull(points), 1.5 * size + 1.5, style);
}

export function drawFormation(pen, viewport, event, points, size, now, crowded) {
  const colour = lookOf(event.label);
  const below = points.length && PAINTERS[colour]?.(pen, points, size, viewport, event);
  if (!below || (crowded && event.phase)) return;
  const facts = listed(
    event.phase === "forming" && phase(event, now),
    event.length && `${event.length} long`,
    event.wait && `wait ${duration(event.wait)}`,
    event.density && `${event.density.toFixed(1)} per m²`,
  );
  pen.caption(listed(wordFor(event.label), facts), [below[0], below[1] + 12], { colour, bold: true, rank: 4 });
}

// Each painter returns the point below which the caption goes.
const underside = (points, gap) => [middle(points)[0], Math.max(...points.map(([, y]) => y)) + gap];

function drawRing(pen, points, size, { scale, toPixel }, event) {
  const at = event.position ? toPixel(event.position) : middle(points);
  const forming = event.phase === "forming";
  const arrived = forming ? [] : points.map((point) => distance(point, at)).filter((d) => d < ARRIVED_METRES * scale);
  const radius = Math.max(BODY_METRES * scale, 4, ...arrived) + BODY_METRES * scale;
  const line = { colour: "ring", width: 1.6 };
  pen.circle(at, radius, forming ? { ...line, dash: [5, 5] } : { ...line, fill: 0.12 });
  if (forming) pen.circle(at, 2.5, { colour: "ring", fill: 1 });
  for (const point of points) {
    const share = radius / distance(point, at);
    if (share < 1) pen.path([point, between(at, point, share)], { ...line, dash: [1, 5] });
  }
  return [at[0], at[1] + radius];
}

// The head comes first, and is ringed.
function drawFile(pen, points, size) {
  pen.path(points, { colour: "file", width: 4 * size, alpha: 0.25 });
  pen.circle(points[0], 2 * size, { colour: "file", width: 2 });
  return underside(points, 2 * size);
}

function drawMass(pen, points, size) {
  if (points.length > 1) pen.around(hull(points), 2.5 * size, { colour: "mass", width: 2, fill: 0.16 });
  return underside(points, 2.5 * size);
}

// The leader comes first. An arrow points from each follower to the one ahead.
function drawTrail(pen, points, size) {
  const line = { colour: "trail", width: 2 };
  points.slice(1).forEach((follower, ahead) => {
    pen.path([follower, points[ahead]], { ...line, dash: [6, 5] });
    pen.arrowhead(between(follower, points[ahead], 0.55), points[ahead], line);
  });
  return underside(points.slice(-1), 2 * size);
}
