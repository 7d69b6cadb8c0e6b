// The canvas: what is drawn on it in which order, and what a pointer or a key does there.

import { byId, setText } from "../dom.js";
import { currentAlerts } from "../panels/banners.js";
import { placeOf } from "../site.js";
import { people } from "../words.js";
import { Pen } from "./canvas.js";
import { clipPoints, drawClip } from "./clip.js";
import { Editor } from "./editor.js";
import { drawGround, sitePoints } from "./ground.js";
import { People } from "./people.js";
import { placePlans, planPoints, showPlans } from "./plans.js";
import { Viewport } from "./viewport.js";

const REACH = { mouse: 16, touch: 28 }; // pixels within which a click selects someone
const CROSS = 9; // pixels

export class Scene {
  people = new People();
  selected = null; // a `person`, as text
  #canvas = byId("scene");
  #pen = new Pen(this.#canvas);
  #state = { open: [] };
  #clip = null;
  #pointer = null; // in pixels
  #byKeyboard = false;
  #drawPending = false;
  #fitPending = true;
  #onSelect;

  constructor(onSelect) {
    const canvas = this.#canvas;
    this.#onSelect = onSelect;
    this.viewport = new Viewport(canvas, () => this.redraw(true));
    this.editor = new Editor(this.viewport, () => this.redraw(true));
    const aim = (pixel, byKeyboard) => {
      [this.#pointer, this.#byKeyboard] = [pixel, byKeyboard];
      if (this.editor.drawing) this.redraw();
      else this.#showPointer();
    };
    canvas.onpointermove = ({ offsetX, offsetY }) => aim([offsetX, offsetY], false);
    canvas.onpointerleave = () => aim(null, false);
    canvas.onclick = ({ offsetX, offsetY, pointerType }) => this.#click([offsetX, offsetY], REACH[pointerType] ?? REACH.touch);
    canvas.onfocus = canvas.onblur = () => {
      this.#byKeyboard = canvas.matches(":focus-visible");
      this.redraw();
    };
    canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !this.#press(event)) return;
      event.preventDefault();
      aim(null, true);
    };
  }

  update(state) {
    const changed = state.t !== this.#state.t || state.seq !== this.#state.seq;
    this.#state = state;
    this.people.update(state);
    if (changed && !this.#clip) this.redraw(true);
  }

  clear() {
    this.update({ t: null, open: [], people: [] });
    this.select(null);
  }

  select(person) {
    this.selected = person;
    if (this.people.has(person)) this.viewport.reveal(this.people.get(person).at);
    this.#onSelect();
    this.redraw();
  }

  showPlans() {
    showPlans();
    this.redraw(true);
  }

  showClip(clip) {
    const another = clip?.tracks !== this.#clip?.tracks;
    this.#clip = clip;
    this.redraw(another);
  }

  // Several calls before the next frame draw once. The view is fitted only when there is news.
  redraw(fit = false) {
    this.#fitPending ||= fit;
    if (this.#drawPending) return;
    this.#drawPending = true;
    requestAnimationFrame(() => {
      this.#drawPending = false;
      this.#draw();
      if (!this.#clip && this.people.gliding) this.redraw();
    });
  }

  #press(event) {
    const key = event.key.toLowerCase();
    if (key === "enter" || key === " ") this.#click(this.viewport.centre, REACH.touch);
    else if (key === "f") this.viewport.reset();
    else if (key === "escape") this.select(null);
    else if (key === "n" || key === "p") {
      const all = [...this.people.keys()];
      const place = all.indexOf(this.selected);
      this.select(all.at(key === "n" ? (place + 1) % all.length : Math.max(place, 0) - 1) ?? null);
    } else return this.viewport.press(event);
    return true;
  }

  #click(pixel, reach) {
    const point = this.viewport.toGround(pixel);
    if (this.editor.drawing) this.editor.click(point, reach / 2);
    else if (!this.#clip) this.select(this.people.nearest(point, reach / this.viewport.scale));
  }

  // Return the place on the ground that the mouse or the keyboard's cross is at, if any.
  #showPointer() {
    const pixel = this.#byKeyboard ? this.viewport.centre : this.#pointer;
    const point = pixel && this.viewport.toGround(pixel);
    setText(byId("pointer"), point ? `x ${point[0].toFixed(2)}, y ${point[1].toFixed(2)}` : "");
    return point;
  }

  #draw() {
    const [pen, viewport, clip, state] = [this.#pen, this.viewport, this.#clip, this.#state];
    const points = Array.from(this.people.values(), ({ at }) => at);
    if (this.#fitPending) viewport.keepInView([...sitePoints(), ...planPoints()], clip ? clipPoints(clip) : points);
    this.#fitPending = false;
    placePlans(viewport);
    pen.clear(viewport.width, viewport.height);

    const chosen = this.people.get(this.selected);
    drawGround(pen, viewport, {
      alerting: new Set((clip ? [clip.event] : currentAlerts(state.feed, state)).map(placeOf)),
      counts: clip ? null : state.counts,
      route: !chosen?.unusual && chosen?.route,
      hasPlan: byId("plans").children.length > 0,
    });
    if (clip) drawClip(pen, viewport, clip);
    else this.people.draw(pen, viewport, this.selected);
    this.editor.draw(pen, this.#showPointer());

    const [x, y] = viewport.centre;
    if (this.#byKeyboard) {
      pen.path([[x - CROSS, y], [x + CROSS, y]], { colour: "ink", width: 1.5 });
      pen.path([[x, y - CROSS], [x, y + CROSS]], { colour: "ink", width: 1.5 });
    }
    const outside = clip ? 0 : points.filter((point) => !viewport.contains(viewport.toPixel(point))).length;
    if (outside) pen.caption(`${people(outside)} out of view`, [x, viewport.height - 28], { bold: true, rank: 6 });
    pen.writeCaptions();
  }
}
