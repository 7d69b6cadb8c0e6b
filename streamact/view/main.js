// The live view. It knows only what any client can read: /state, /site and /events.

import { Camera } from "./camera.js";
import { Crowd } from "./crowd.js";
import { byId, setText } from "./dom.js";
import { drawGround, sitePoints } from "./ground.js";
import { forgetHealth, showFeeds, showHealth, showStatus } from "./health.js";
import { Link } from "./link.js";
import { Pen } from "./pen.js";
import { Sketch } from "./sketch.js";
import { Timeline } from "./timeline.js";
import { showPerson, showTree } from "./tree.js";

const NOBODY = { t: 0, seq: 0, open: [], people: [], tree: null };
const REACH = 16; // pixels within which a click selects someone

const site = { zones: [], lines: [], routes: [] };
const crowd = new Crowd();
const pen = new Pen(byId("scene"));
let timeline = new Timeline();
let state = NOBODY;
let selected = null;
let pointer = null;
let drawPending = false;

const camera = new Camera(byId("scene"), {
  onMove: redraw,
  onHover(point) {
    pointer = point;
    setText(byId("pointer"), point ? `x ${point[0].toFixed(2)}, y ${point[1].toFixed(2)}` : "");
    if (sketch.drawing) redraw();
  },
  onClick(point) {
    if (sketch.drawing) sketch.click(point);
    else select(crowd.nearest(point, REACH / camera.scale));
  },
});
const sketch = new Sketch(camera, site, redraw);

const link = new Link({
  onRun(newSite) {
    Object.assign(site, newSite);
    timeline.restart();
    clearScene();
  },
  onFeeds: (feeds) => showFeeds(feeds, link.feed),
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
    camera.measure();
    camera.keepInView([...sitePoints(site), ...crowd.points]);
    pen.clear(camera.width, camera.height);
    const alerting = new Set(state.open.filter((event) => event.type === "alert").map((event) => event.zone));
    drawGround(pen, camera, site, alerting, crowd.people.get(selected)?.route);
    crowd.draw(pen, camera, selected);
    sketch.draw(pen, pointer);
    pen.writeCaptions();
  });
}

byId("feed").onchange = ({ target }) => {
  link.choose(target.value);
  history.replaceState(null, "", `?feed=${encodeURIComponent(target.value)}`);
  timeline = new Timeline();
  camera.reset();
  clearScene();
};
byId("fit").onclick = () => {
  camera.reset();
  redraw();
};
byId("everything").onchange = show;
byId("person-close").onclick = () => select(null);
link.follow();
