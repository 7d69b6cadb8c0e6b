// What does not move: the grid, and the site's routes, zones and lines.

import { clipped } from "../words.js";

export const sitePoints = ({ zones, lines, routes }) =>
  [zones.map((z) => z.polygon), lines.map((l) => l.points), routes.map((r) => r.path)].flat(2);

export function drawGround(pen, viewport, site, alertingZones, chosenRoute) {
  drawGrid(pen, viewport);
  for (const route of site.routes) drawRoute(pen, viewport, route, route.name === chosenRoute);
  for (const zone of site.zones) {
    const alerting = alertingZones.has(zone.name);
    const style = alerting ? { colour: "alert", width: 2.5, fill: 0.12 } : { colour: "faint", width: 1, fill: 0.06 };
    drawZone(pen, viewport, zone, style);
  }
  for (const line of site.lines) drawLine(pen, viewport, line, { colour: "soft", width: 2 });
}

export function drawZone(pen, viewport, { name, polygon }, style) {
  const corners = polygon.map(viewport.toPixel);
  pen.path(corners, style);
  const [x, y] = corners.reduce((best, c) => (c[0] + 3 * c[1] < best[0] + 3 * best[1] ? c : best));
  pen.caption(clipped(name, 30), [x + 6, y + 11], { align: "left", bold: true, rank: 2 });
}

// Rules name a direction by the line's sides, as seen from its first point.
export function drawLine(pen, viewport, { name, points }, style) {
  const [a, b] = points.map(viewport.toPixel);
  const angle = Math.atan2(b[1] - a[1], b[0] - a[0]);
  pen.path([a, b], style);
  for (const end of [a, b]) pen.circle(end, 3, { ...style, fill: 1 });
  for (const [side, away] of [["L", 10], ["R", -10]]) {
    pen.caption(side, [a[0] + away * Math.sin(angle), a[1] - away * Math.cos(angle)]);
  }
  const right = b[0] >= a[0] ? b : a;
  pen.caption(clipped(name, 30), [right[0] + 14, right[1]], { align: "left", bold: true, rank: 2 });
}

function drawGrid(pen, viewport) {
  const least = 60 / viewport.scale;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
  const [left, top] = viewport.toGround([0, 0]);
  const [right, bottom] = viewport.toGround([viewport.width, viewport.height]);
  const ticks = (from, to) =>
    Array.from({ length: (to - from) / step + 1 }, (_, i) => (Math.ceil(from / step) + i) * step);
  const metres = (value) => `${Number(value.toFixed(2))} m`;
  const style = { colour: "rule", width: 1, alpha: 0.7 };
  for (const value of ticks(left, right)) {
    const x = Math.round(viewport.toPixel([value, 0])[0]) + 0.5;
    pen.path([[x, 0], [x, viewport.height]], style);
    pen.caption(metres(value), [x + 4, viewport.height - 9], { colour: "faint", align: "left", rank: -1 });
  }
  for (const value of ticks(bottom, top)) {
    const y = Math.round(viewport.toPixel([0, value])[1]) + 0.5;
    pen.path([[0, y], [viewport.width, y]], style);
    pen.caption(metres(value), [5, y - 8], { colour: "faint", align: "left", rank: -1 });
  }
}

function drawRoute(pen, viewport, { name, path }, chosen) {
  if (path.length < 2) return;
  const points = path.map(viewport.toPixel);
  const colour = chosen ? "ink" : "faint";
  pen.path(points, { colour, width: 6, alpha: chosen ? 0.25 : 0.16 });
  for (const share of [0.2, 0.8]) {
    const i = Math.min(Math.floor(share * points.length), points.length - 2);
    const angle = Math.atan2(points[i + 1][1] - points[i][1], points[i + 1][0] - points[i][0]);
    const barb = (side) => [points[i][0] - 7 * Math.cos(angle + side), points[i][1] - 7 * Math.sin(angle + side)];
    pen.path([barb(0.6), points[i], barb(-0.6)], { colour, width: 1.5, alpha: 0.7 });
  }
  const at = points[Math.floor(0.6 * points.length)];
  pen.caption(clipped(name, 30), at, { colour, bold: chosen, rank: chosen ? 3 : 0 });
}
