// How much ground the scene covers. It is remembered for a while, so that the view holds still as
// people come and go, and a tracker's stray points are left out.

import { boxAround, cornersOf, distance } from "./geometry.js";

const MEMORY_MINUTES = 5;
const STRAY_SHARE = 0.2; // More points than this that lie far out are part of the scene.
const STRAY_FACTOR = 3; // times the reach of the rest
const STRAY_METRES = 20; // beyond that

export class Extent {
  #boxes = new Map(); // where people were, by the minute

  // Return the box around the site's points and the people's, or null if there are none.
  including(fixed, moving) {
    const minute = Math.floor(performance.now() / 60_000);
    for (const old of this.#boxes.keys()) if (old < minute - MEMORY_MINUTES) this.#boxes.delete(old);
    const known = [...fixed, ...[...this.#boxes.values()].flatMap(cornersOf)];
    const seen = withoutStrays(moving, known.length ? cornersOf(boxAround(known)) : []);
    const earlier = this.#boxes.has(minute) ? cornersOf(this.#boxes.get(minute)) : [];
    if (seen.length) this.#boxes.set(minute, boxAround([...seen, ...earlier]));
    return known.length || seen.length ? boxAround([...known, ...seen]) : null;
  }
}

function withoutStrays(points, known) {
  const all = [...points, ...known];
  if (all.length < 3) return points;
  const sorted = (measure) => Float64Array.from(all, measure).sort();
  const median = [0, 1].map((axis) => sorted((point) => point[axis])[all.length >> 1]);
  const reach = sorted((point) => distance(point, median)).at(-1 - Math.ceil(STRAY_SHARE * all.length));
  return points.filter((point) => distance(point, median) <= STRAY_FACTOR * reach + STRAY_METRES);
}
