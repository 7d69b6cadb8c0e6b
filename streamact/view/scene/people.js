// What moves: people with their trails, groups and meetings.

import { distance, turn } from "./viewport.js";
import { clipped, phase } from "../words.js";

const TRAIL_SECONDS = 4;
const TRAIL_STEP = 0.3; // seconds; finer steps would show only the tracker's jitter
const JUMP = 3; // metres beyond running pace, after which a trail starts afresh
const NAMED_SCALE = 18; // pixels per metre from which there is room for captions
const MOST_NAMED = 80;

export class People {
  people = new Map(); // by id as text
  #open = [];
  #t = 0;

  update({ people, open, t }) {
    const before = this.people;
    this.people = new Map();
    for (const person of people) {
      const at = [person.x, person.y];
      let trail = before.get(String(person.id))?.trail ?? [];
      const last = trail.at(-1);
      if (last && (t < last.t || distance(last.at, at) > JUMP + 8 * (t - last.t))) trail = [];
      if (!trail.length || t - last.t >= TRAIL_STEP) trail.push({ t, at });
      while (trail[0].t < t - TRAIL_SECONDS) trail.shift();
      this.people.set(String(person.id), { ...person, at, trail });
    }
    this.#open = open;
    this.#t = t;
  }

  get points() {
    return Array.from(this.people.values(), (person) => person.at);
  }

  nearest(point, within) {
    let found = null;
    for (const [id, { at }] of this.people) {
      if (distance(at, point) < within) [found, within] = [id, distance(at, point)];
    }
    return found;
  }

  draw(pen, viewport, selected) {
    const size = Math.min(Math.max(0.21 * viewport.scale, 2.6), 9);
    const inView = (point) => {
      const [x, y] = viewport.toPixel(point);
      return x > -80 && y > -80 && x < viewport.width + 80 && y < viewport.height + 80;
    };
    const shown = [...this.people.values()].filter((person) => inView(person.at));
    const roomy = viewport.scale >= NAMED_SCALE && shown.length <= MOST_NAMED;
    const members = (event) => event.members.flatMap((id) => this.people.get(String(id)) ?? []);
    const pixels = (people) => people.map((person) => viewport.toPixel(person.at));
    // A ring of people at a meeting is marked once, by the meeting's own circle.
    const atMeeting = (person) => person.gait === "STAND" && person.activities.endsWith("MEET");

    const centres = new Map(); // of each person's group, away from which their id is written
    for (const person of shown) drawTrail(pen, viewport, person, size, roomy);
    for (const event of this.#open) {
      if (event.type === "group") {
        const people = members(event);
        const centre = middle(pixels(people));
        for (const person of people) centres.set(person, centre);
        if (!people.every(atMeeting)) drawGroup(pen, pixels(people), size);
      } else if (event.type === "activity" && event.label === "MEET" && event.position) {
        drawMeeting(pen, viewport, event, pixels(members(event)), roomy && this.#caption(event));
      } else if (event.type === "route" && event.label === "unusual") {
        const astray = members(event).filter((person) => !atMeeting(person));
        for (const at of pixels(astray)) pen.polygon(at, 1.7 * size + 2, 4, 0, UNUSUAL);
      }
    }
    for (const person of shown) {
      const chosen = String(person.id) === selected;
      const at = viewport.toPixel(person.at);
      drawPerson(pen, at, person, size);
      if (chosen) pen.circle(at, size + 6, { colour: "ink", width: 2.5 });
      if (roomy || chosen) drawId(pen, at, person, centres.get(person), size + (chosen ? 11 : 6), chosen);
    }
  }

  #caption(meeting) {
    return meeting.phase === "forming" ? `MEET ${phase(meeting, this.#t)}` : "MEET";
  }
}

const UNUSUAL = { colour: "ink", width: 1.2, fill: 0.04 };

function drawTrail(pen, viewport, { at, trail, gait }, size, roomy) {
  const recent = trail.slice(roomy ? 0 : trail.length >> 1);
  const points = [...recent.map((step) => step.at), at].map(viewport.toPixel);
  const style = { colour: gait || "faint", width: Math.max(size / 3, 1), alpha: 0.22 };
  pen.path(points, style);
  pen.path(points.slice(points.length >> 1), style);
}

function drawPerson(pen, at, { gait, trail }, size) {
  const style = { colour: gait || "faint", fill: 1 };
  if (gait === "STAND") {
    pen.polygon(at, 1.25 * size, 4, Math.PI / 4, style);
  } else if (gait === "RUN") {
    const [from, to] = [trail[Math.max(trail.length - 3, 0)].at, trail.at(-1).at];
    pen.polygon(at, 1.6 * size, 3, Math.atan2(from[1] - to[1], to[0] - from[0]), style);
  } else {
    pen.circle(at, gait ? size : 0.7 * size, style);
  }
}

function drawId(pen, [x, y], { id }, centre, gap, chosen) {
  const angle = centre ? Math.atan2(y - centre[1], x - centre[0]) : -0.6;
  const [across, down] = [Math.cos(angle), Math.sin(angle)];
  const align = across > 0.4 ? "left" : across < -0.4 ? "right" : "center";
  const style = { colour: "ink", align, bold: chosen, rank: chosen ? 5 : 1 };
  pen.caption(clipped(String(id), 10), [x + gap * across, y + (gap + 4) * down], style);
}

const middle = (points) => [0, 1].map((axis) => points.reduce((sum, p) => sum + p[axis], 0) / points.length);

function drawGroup(pen, points, size) {
  if (points.length > 1) pen.around(hull(points), 1.5 * size + 1.5, { colour: "group", width: 1.2, fill: 0.22 });
}

function drawMeeting(pen, viewport, meeting, members, caption) {
  const at = viewport.toPixel(meeting.position);
  const forming = meeting.phase === "forming";
  const arrived = members.map((member) => distance(member, at)).filter((d) => d < 2 * viewport.scale);
  const radius = Math.max(0.45 * viewport.scale, 4, ...(forming ? [] : arrived)) + 0.55 * viewport.scale;
  const line = { colour: "MEET", width: viewport.scale < NAMED_SCALE ? 1.2 : 1.8 };
  pen.circle(at, radius, forming ? { ...line, dash: [5, 5] } : { ...line, fill: 0.12 });
  if (forming) pen.circle(at, 2.5, { colour: "MEET", fill: 1 });
  for (const member of members) {
    const share = radius / distance(member, at);
    const rim = at.map((value, axis) => value + share * (member[axis] - value));
    if (share < 1) pen.path([member, rim], { ...line, dash: [1, 5] });
  }
  if (caption) pen.caption(caption, [at[0], at[1] + radius + 16], { colour: "MEET", bold: true, rank: 4 });
}

// Andrew's monotone chain.
function hull(points) {
  const sorted = points.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
  const half = (ordered) => {
    const chain = [];
    for (const point of ordered) {
      while (chain.length > 1 && turn(chain.at(-2), chain.at(-1), point) <= 0) chain.pop();
      chain.push(point);
    }
    return chain.slice(0, -1);
  };
  return [...half(sorted), ...half(sorted.toReversed())];
}
