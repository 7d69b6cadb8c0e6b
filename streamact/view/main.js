// The live view. It knows only what any client can read: /state, /site and /events.

import { Viewport } from "./scene/viewport.js";
import { People } from "./scene/people.js";
import { byId, setText } from "./dom.js";
import { drawGround, sitePoints } from "./scene/ground.js";
import { forgetHealth, showFeeds, showHealth, showStatus } from "./panels/health.js";
import { Connection } from "./connection.js";
import { Pen } from "./scene/canvas.js";
import { Editor } from "./scene/editor.js";
import { Timeline } from "./panels/timeline.js";
import { showPerson, showTree } from "./panels/tree.js";

const NOBODY = { t: 0, seq: 0, open: [], people: [], tree: null };
const REACH = 16; // pixels within which a click selects someone

const site = { zones: [], lines: [], routes: [] };
const crowd = new People();
const pen = new Pen(byId("scene"));
let timeline = new Timeline();
let state = NOBODY;
let selected = null;
let pointer = null;
let drawPending = false;

const viewport = new Viewport(byId("scene"), {
  onMove: redraw,
  onHover(point) {
    pointer = point;
    setText(byId("pointer"), point ? `x ${point[0].toFixed(2)}, y ${point[1].toFixed(2)}` : "");
    if (editor.drawing) redraw();
  },
  onClick(point) {
    if (editor.drawing) editor.click(point);
    else select(crowd.nearest(point, REACH / viewport.scale));
  },
});
const editor = new Editor(viewport, site, redraw);

const connection = new Connection({
  onRun(newSite) {
    Object.assign(site, newSite);
    timeline.restart();
    clearScene();
  },
  onFeeds: (feeds) => showFeeds(feeds, connection.feed),
  onEvent: (event) => timeline.take(event),
  onState(newState) {
    state = { ...NOBODY, ...newState };
    crowd.update(state);
    timeline.reconcile(state);
    showHealth(state);
    show();
  },
  onTrouble(status, message) {
    forgetHealth();
    showStatus(status, message);
    timeline.show();
  },
}, new URLSearchParams(location.search).get("feed") ?? undefined);

function clearScene() {
  state = NOBODY;
  selected = null;
  crowd.update(state);
  forgetHealth();
  show();
}

function select(id) {
  selected = id;
  show();
}

function show() {
  showTree(state, selected, select);
  showPerson(state, selected, crowd.people.get(selected));
  timeline.show();
  redraw();
}

function redraw() {
  if (drawPending) return;
  drawPending = true;
  requestAnimationFrame(() => {
    drawPending = false;
    viewport.measure();
    viewport.keepInView([...sitePoints(site), ...crowd.points]);
    pen.clear(viewport.width, viewport.height);
    const alerting = new Set(state.open.filter((event) => event.type === "alert").map((event) => event.zone));
    drawGround(pen, viewport, site, alerting, crowd.people.get(selected)?.route);
    crowd.draw(pen, viewport, selected);
    editor.draw(pen, pointer);
    pen.writeCaptions();
  });
}

byId("feed").onchange = ({ target }) => {
  connection.choose(target.value);
  history.replaceState(null, "", `?feed=${encodeURIComponent(target.value)}`);
  timeline = new Timeline();
  viewport.reset();
  clearScene();
};
byId("fit").onclick = () => {
  viewport.reset();
  redraw();
};
byId("everything").onchange = show;
byId("person-close").onclick = () => select(null);
connection.follow();
