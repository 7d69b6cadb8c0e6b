// One moment of an alert's clip. The alert's own people stand out from those around them.

import { nameOf } from "../site.js";
import { between } from "./geometry.js";
import { drawIds, drawTrail, markSize } from "./people.js";

const TRAIL_SECONDS = 4;
const LONGEST_STEP_SECONDS = 1; // In a longer gap between two samples, the person was not seen.
const EDGE_SECONDS = 0.1; // The slider rounds the clip's ends to this.

export function clipPoints({ event, tracks }) {
  const points = tracks.flatMap(({ x, y }) => x.map((_, i) => [x[i], y[i]]));
  return event.position ? [...points, event.position] : points;
}

export function drawClip(pen, viewport, { event, tracks, t }) {
  const size = markSize(viewport);
  if (event.position) pen.circle(viewport.toPixel(event.position), 5 * size, { colour: "alert", width: 2, dash: [6, 5] });
  for (const track of tracks.toSorted((a, b) => a.member - b.member)) {
    const last = track.t.findLastIndex((sampled) => sampled <= t + EDGE_SECONDS);
    if (last < 0 || t > track.t.at(-1) + EDGE_SECONDS) continue;
    const pixelOf = (i) => viewport.toPixel([track.x[i], track.y[i]]);
    const next = Math.min(last + 1, track.t.length - 1);
    const step = track.t[next] - track.t[last];
    const at = between(pixelOf(last), pixelOf(next), step && (t - track.t[last]) / step);
    const colour = track.member ? "alert" : "faint";
    const trail = track.t.flatMap((sampled, i) => (sampled < t && sampled > t - TRAIL_SECONDS ? [pixelOf(i)] : []));
    drawTrail(pen, [...trail, at], colour, size);
    const unseen = step > LONGEST_STEP_SECONDS;
    pen.circle(at, track.member ? size : 0.8 * size, unseen ? { colour, width: 1.5, dash: [2, 3] } : { colour, fill: 1 });
    if (track.member) drawIds(pen, at, [nameOf(track)], null, size, false);
  }
}
