// The people in the scene, by `person`, which unlike a tracker's id is never used for someone else.

import { lookOf, nameOf } from "../site.js";
import { clipped } from "../words.js";
import { DRAWN_FORMATIONS, drawFormation, drawGroup } from "./formations.js";
import { between, distance, middle } from "./geometry.js";

const TRAIL_SECONDS = 4;
const TRAIL_STEP = 0.3; // seconds; finer steps would show only the tracker's jitter
const JUMP_METRES = 3; // beyond a sprint, after which a trail starts afresh
const SPRINT = 8; // metres a second
const LONGEST_GLIDE_MS = 400;
const MENDED_SECONDS = 5; // for which a new id is shown beside the old one
const MOST_FORMER_IDS = 5;
const NAMED_SCALE = 11; // pixels per metre from which there is room for ids
const MOST_NAMED = 80;
const CROWDED = 300; // people in view, above which trails and outlines would hide them and slow the page

export class People extends Map {
  events = new Map(); // those that are open, by id
  #t = null;
  #movedAt = -Infinity;
  #glideMs = 1;

  update({ people, open, t }) {
    const before = new Map(this);
    const [moved, glided] = [t !== this.#t, this.#glided()];
    const unusual = new Set(open.filter((e) => e.type === "route" && e.label === "unusual").flatMap((e) => e.persons));
    this.clear();
    for (const seen of people) {
      const [key, at] = [String(seen.person), [seen.x, seen.y]];
      const old = before.get(key);
      const last = old?.trail.at(-1);
      const continues = last && t >= last.t && distance(last.at, at) < JUMP_METRES + SPRINT * (t - last.t);
      const trail = continues ? old.trail : [];
      if (!continues || t - last.t >= TRAIL_STEP) trail.push({ t, at });
      while (trail[0].t < t - TRAIL_SECONDS) trail.shift();
      const mended = old && old.id !== seen.id;
      this.set(key, Object.assign(seen, {
        at,
        trail,
        from: !continues ? at : moved ? between(old.from, old.at, glided) : old.from,
        unusual: unusual.has(seen.person),
        formerIds: mended ? [...old.formerIds, old.id].slice(-MOST_FORMER_IDS) : (old?.formerIds ?? []),
        mendedAt: mended ? t : old?.mendedAt,
      }));
    }
    if (moved) {
      this.#glideMs = Math.min(performance.now() - this.#movedAt, LONGEST_GLIDE_MS);
      this.#movedAt = performance.now();
    }
    [this.events, this.#t] = [new Map(open.map((event) => [event.id, event])), t];
  }

  // Of an open event or its node in the tree. Ids would not do: someone hidden may share theirs.
  membersOf({ id }) {
    return (this.events.get(id)?.persons ?? []).flatMap((person) => this.get(String(person)) ?? []);
  }

  // States come about ten times a second. Between them, people glide to their latest place.
  get gliding() {
    return this.#glided() < 1;
  }

  #glided() {
    return Math.min((performance.now() - this.#movedAt) / this.#glideMs, 1);
  }

  nearest(point, within) {
    let found = null;
    for (const [key, { at }] of this) {
      if (distance(at, point) < within) [found, within] = [key, distance(at, point)];
    }
    return found;
  }

  draw(pen, viewport, selected) {
    const [size, glided] = [markSize(viewport), this.#glided()];
    for (const person of this.values()) person.pixel = viewport.toPixel(between(person.from, person.at, glided));
    const shown = [...this.values()].filter((person) => viewport.contains(person.pixel, size));
    const inSight = shown.filter((person) => !person.hidden);
    const roomy = viewport.scale >= NAMED_SCALE && inSight.length <= MOST_NAMED;
    const crowded = shown.length > CROWDED;

    if (!crowded) {
      for (const { trail, pixel, gait } of inSight) {
        const points = trail.slice(0, -1).map(({ at }) => viewport.toPixel(at));
        drawTrail(pen, [...points, pixel], gait ? lookOf(gait) : "faint", size);
      }
    }
    const centres = new Map(); // Each person's id is written on the side away from this point.
    const formed = new Set(); // Someone in a meeting or a queue needs no further mark.
    const packed = new Set(); // In a crowd, ids would hide the people.
    for (const event of this.events.values()) {
      if (event.type !== "activity" || !DRAWN_FORMATIONS.includes(lookOf(event.label))) continue;
      const people = this.membersOf(event);
      drawFormation(pen, viewport, event, people.map(({ pixel }) => pixel), size, this.#t, crowded);
      for (const person of people) {
        if (lookOf(person.gait) === "still") formed.add(person);
        if (lookOf(event.label) === "mass") packed.add(person);
        if (lookOf(event.label) === "file") centres.set(person, [person.pixel[0], person.pixel[1] + 1]);
      }
    }
    for (const event of this.events.values()) {
      if (event.type !== "group") continue;
      const people = this.membersOf(event);
      const points = people.map(({ pixel }) => pixel);
      if (roomy) for (const person of people) centres.set(person, middle(points));
      if (!people.every((person) => formed.has(person))) drawGroup(pen, points, size, crowded);
    }
    const chosen = this.get(selected);
    for (const person of shown) {
      if (person.unusual && !person.hidden && !formed.has(person)) pen.polygon(person.pixel, 1.7 * size + 2, 4, 0, { colour: "ink", width: 1.2, fill: 0.04 });
      drawPerson(pen, person, size);
      if (person === chosen) pen.circle(person.pixel, size + 6, { colour: "ink", width: 2.5 });
      if ((roomy && !person.hidden && !packed.has(person)) || person === chosen) {
        const former = this.#t - person.mendedAt < MENDED_SECONDS ? [{ ...person, id: person.formerIds.at(-1) }] : [];
        drawIds(pen, person.pixel, [...new Set([...former, person].map(nameOf))], centres.get(person), size, person === chosen);
      }
    }
  }
}

export const markSize = ({ scale }) => Math.min(Math.max(0.21 * scale, 3), 9);

export function drawTrail(pen, points, colour, size) {
  const style = { colour, width: Math.max(size / 3, 1), alpha: 0.22 };
  pen.path(points, style);
  pen.path(points.slice(points.length >> 1), style);
}

function drawPerson(pen, { pixel, gait, trail, hidden }, size) {
  const colour = gait ? lookOf(gait) : "faint";
  if (hidden) {
    pen.circle(pixel, size, { colour: "soft", width: 1.2, alpha: 0.55, dash: [2, 3] });
  } else if (colour === "still") {
    pen.polygon(pixel, 1.25 * size, 4, Math.PI / 4, { colour, fill: 1 });
  } else if (colour === "fast") {
    const [from, to] = [trail[Math.max(trail.length - 3, 0)].at, trail.at(-1).at];
    pen.polygon(pixel, 1.6 * size, 3, Math.atan2(from[1] - to[1], to[0] - from[0]), { colour, fill: 1 });
  } else {
    pen.circle(pixel, gait ? size : 0.7 * size, { colour, fill: 1 });
  }
}

export function drawIds(pen, [x, y], ids, centre, size, chosen) {
  const angle = centre ? Math.atan2(y - centre[1], x - centre[0]) : -0.6;
  const [across, down, gap] = [Math.cos(angle), Math.sin(angle), size + (chosen ? 11 : 6)];
  const align = across > 0.4 ? "left" : across < -0.4 ? "right" : "center";
  const bold = chosen || ids.length > 1;
  const text = ids.map((id) => clipped(String(id), 12)).join(" → ");
  pen.caption(text, [x + gap * across, y + (gap + 4) * down], { colour: "ink", align, bold, rank: bold ? 5 : 1 });
}
