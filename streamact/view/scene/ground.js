// What does not move: the grid, and the site's routes, zones and lines.

import { here, site } from "../site.js";
import { clipped, listed, people } from "../words.js";

const GRID_PIXELS = 60; // the least distance between its lines

export const sitePoints = () =>
  [here(site.zones).map((z) => z.polygon), here(site.lines).map((l) => l.points), site.routes.map((r) => r.path)].flat(2);

// `alerting` has the names of the places with an alert, and `route` is the selected person's.
export function drawGround(pen, viewport, { alerting, counts, route: chosen, hasPlan }) {
  drawGrid(pen, viewport, hasPlan);
  for (const route of site.routes) drawRoute(pen, viewport, route, route.name === chosen);
  for (const zone of here(site.zones)) {
    const quiet = zone.exclude ? { colour: "soft", width: 1, fill: 0.2, dash: [4, 4] } : { colour: "faint", width: 1, fill: 0.06 };
    const style = alerting.has(zone.name) ? { colour: "alert", width: 2.5, fill: 0.12 } : quiet;
    drawZone(pen, viewport, zone, style, counts?.zones[zone.name]);
  }
  for (const line of here(site.lines)) {
    const style = alerting.has(line.name) ? { colour: "alert", width: 5 } : { colour: "soft", width: 2 };
    drawLine(pen, viewport, line, style, counts?.lines[line.name]);
  }
}

export function drawZone(pen, viewport, { name, polygon, exclude }, style, counts) {
  const corners = polygon.map(viewport.toPixel);
  pen.path(corners, style);
  const [x, y] = corners.reduce((best, c) => (c[0] + 3 * c[1] < best[0] + 3 * best[1] ? c : best));
  const text = listed(clipped(name, 30), exclude && "ignored", counts && people(Math.round(counts.occupancy ?? 0)));
  pen.caption(text, [x + 6, y + 11], { colour: "ink", align: "left", bold: true, rank: 3 });
}

// Rules name a direction by the line's sides, as seen from its first point.
export function drawLine(pen, viewport, { name, points }, style, counts) {
  const [a, b] = points.map(viewport.toPixel);
  const angle = Math.atan2(b[1] - a[1], b[0] - a[0]);
  pen.path([a, b], style);
  for (const end of [a, b]) pen.circle(end, 3, { ...style, fill: 1 });
  for (const [side, away] of [["L", 11], ["R", -11]]) {
    pen.caption(side, [a[0] + away * Math.sin(angle), a[1] - away * Math.cos(angle)], { rank: 2 });
  }
  const [x, y] = b[0] >= a[0] ? b : a;
  const words = { colour: "ink", align: "left", rank: 3 };
  pen.caption(clipped(name, 30), [x + 14, y], { ...words, bold: true });
  const crossings = (way) => (counts[way] ?? 0).toLocaleString();
  if (counts) pen.caption(`L→R ${crossings("left-to-right")} · R→L ${crossings("right-to-left")}`, [x + 14, y + 14], words);
}

function drawGrid(pen, viewport, hasPlan) {
  const least = GRID_PIXELS / viewport.scale;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
  const [left, top] = viewport.toGround([0, 0]);
  const [right, bottom] = viewport.toGround([viewport.width, viewport.height]);
  const ticks = (from, to) =>
    Array.from({ length: (to - from) / step + 1 }, (_, i) => (Math.ceil(from / step) + i) * step);
  const metres = (value) => `${Number(value.toFixed(2))} m`;
  const style = { colour: "rule", width: 1, alpha: hasPlan ? 0.3 : 0.7 };
  for (const value of ticks(left, right)) {
    const x = Math.round(viewport.toPixel([value, 0])[0]) + 0.5;
    pen.path([[x, 0], [x, viewport.height]], style);
    pen.caption(metres(value), [x + 4, viewport.height - 9], { align: "left", rank: -1 });
  }
  for (const value of ticks(bottom, top)) {
    const y = Math.round(viewport.toPixel([0, value])[1]) + 0.5;
    pen.path([[0, y], [viewport.width, y]], style);
    pen.caption(metres(value), [5, y - 8], { align: "left", rank: -1 });
  }
}

function drawRoute(pen, viewport, { name, path }, chosen) {
  if (path.length < 2) return;
  const points = path.map(viewport.toPixel);
  const colour = chosen ? "ink" : "faint";
  pen.path(points, { colour, width: 6, alpha: chosen ? 0.25 : 0.16 });
  for (const share of [0.2, 0.8]) {
    const i = Math.min(Math.floor(share * points.length), points.length - 2);
    pen.arrowhead(points[i], points[i + 1], { colour, width: 1.5, alpha: 0.7 });
  }
  const at = points[Math.floor(0.6 * points.length)];
  pen.caption(clipped(name, 30), at, { colour: chosen ? "ink" : "soft", bold: chosen, rank: chosen ? 3 : 0 });
}
