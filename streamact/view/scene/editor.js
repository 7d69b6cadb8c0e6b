// Drawing a zone or a line on the scene, and writing it as TOML for the site file.

import { byId, setHidden, setText } from "../dom.js";
import { site } from "../site.js";
import { distance, turn } from "./geometry.js";
import { drawLine, drawZone } from "./ground.js";

const STYLE = { colour: "ink", width: 2 };

export class Editor {
  kind = null; // "zone", "line", or null when nothing is being drawn
  #points = [];
  #finished = false;
  #wasFollowing = true;

  constructor(viewport, redraw) {
    Object.assign(this, { viewport, redraw });
    for (const kind of ["zone", "line"]) byId(`draw-${kind}`).onclick = () => this.#begin(kind);
    byId("editor-close").onclick = () => this.#begin(null);
    byId("editor-undo").onclick = () => this.#undo();
    byId("editor-finish").onclick = () => this.#finish();
    byId("editor-name").oninput = () => this.#show();
    byId("editor-copy").onclick = () => {
      // navigator.clipboard is missing from pages served over plain HTTP from another machine.
      byId("editor-toml").select();
      document.execCommand("copy");
    };
    addEventListener("keydown", ({ key, target }) => {
      if (key === "Escape" && this.kind) this.#begin(null);
      if (key === "Backspace" && this.kind && !target.matches("input")) this.#undo();
    });
  }

  get drawing() {
    return this.kind !== null && !this.#finished;
  }

  // Within `snap` pixels, a click counts as being on a corner.
  click(point, snap) {
    const on = (corner) => corner && distance(corner, point) * this.viewport.scale < snap;
    if (on(this.#points[0]) || on(this.#points.at(-1))) return this.#finish();
    this.#points.push(point.map((metres) => Number(metres.toFixed(2))));
    this.#finished = this.kind === "line" && this.#points.length === 2;
    this.#show();
  }

  #finish() {
    this.#finished ||= this.#points.length >= 3;
    this.#show();
  }

  #undo() {
    this.#points.pop();
    this.#finished = false;
    this.#show();
  }

  draw(pen, pointer) {
    if (!this.#points.length) return;
    const name = byId("editor-name").value;
    const points = this.drawing && pointer ? [...this.#points, pointer] : this.#points;
    const style = { ...STYLE, dash: this.drawing ? [6, 5] : [] };
    if (this.kind === "zone") drawZone(pen, this.viewport, { name, polygon: points }, { ...style, fill: 0.07 });
    else if (points.length === 2) drawLine(pen, this.viewport, { name, points }, style);
    for (const corner of this.#points) pen.circle(this.viewport.toPixel(corner), 4, { ...STYLE, fill: 1 });
  }

  #begin(kind) {
    this.kind = kind;
    this.#points = [];
    this.#finished = false;
    if (kind) {
      byId("scene").focus();
      let number = 1;
      while (this.#taken(`${kind}-${number}`)) number++;
      byId("editor-name").value = `${kind}-${number}`;
    }
    this.#show();
  }

  #taken(name) {
    return site[`${this.kind}s`].some((other) => other.name.toLowerCase() === name.toLowerCase());
  }

  #show() {
    // The view holds still during the drawing, and afterwards follows the scene if it did before.
    if (this.drawing && !this.viewport.frozen) this.#wasFollowing = this.viewport.following;
    if (!this.drawing && this.viewport.frozen) this.viewport.follow(this.#wasFollowing);
    this.viewport.frozen = this.drawing;
    setHidden(byId("editor"), !this.kind);
    byId("scene").classList.toggle("drawing", this.drawing);
    for (const kind of ["zone", "line"]) byId(`draw-${kind}`).ariaPressed = kind === this.kind;
    if (this.kind) {
      const name = byId("editor-name").value.trim();
      const fault = this.#fault(name);
      const next = this.drawing ? "Add corners, or choose the first or last again to finish." : "Paste this into the site file.";
      setText(byId("editor-title"), `New ${this.kind}`);
      setText(byId("editor-hint"), fault ?? next);
      byId("editor-toml").value = fault ? "" : toml(this.kind, name, this.#points);
      byId("editor-finish").ariaDisabled = !this.drawing || Boolean(fault);
      byId("editor-copy").disabled = Boolean(fault);
    }
    this.redraw();
  }

  // No TOML is offered for what the site file would refuse.
  #fault(name) {
    const points = this.#points;
    if (!name) return "Give it a name.";
    if (this.#taken(name)) return `The site already has a ${this.kind} of that name.`;
    if (this.kind === "line") return points.length < 2 ? "Choose its two ends in the scene." : null;
    if (points.length < 3) return "Choose its corners in the scene, in order.";
    const edges = points.map((corner, i) => [corner, points[(i + 1) % points.length]]);
    if (edges.every((edge) => Math.abs(turn(points[0], ...edge)) < 1e-6)) return "Its corners lie on one line.";
    const straddles = ([a, b], [c, d]) => turn(a, b, c) * turn(a, b, d) < 0;
    if (edges.some((one) => edges.some((other) => straddles(one, other) && straddles(other, one)))) {
      return "Its edges cross. Undo takes back the last corner.";
    }
    return null;
  }
}

function toml(kind, name, points) {
  // A JSON string is a TOML string, but for DEL and half a surrogate pair.
  const quoted = JSON.stringify(name.toWellFormed()).replaceAll("\x7f", "\\u007f");
  const list = points.map(([x, y]) => `[${x}, ${y}]`).join(", ");
  return `[[${kind}s]]\nname = ${quoted}\n${kind === "zone" ? "polygon" : "points"} = [${list}]\n`;
}
