// The page. It knows only what any client can read: /site, /state, /events and /history.

import { Connection } from "./connection.js";
import { byId, setText } from "./dom.js";
import { flashAlert, showBanners } from "./panels/banners.js";
import { showFeeds } from "./panels/feeds.js";
import { forgetHealth, showHealth, showStatus } from "./panels/health.js";
import { History } from "./panels/history.js";
import { showLegend } from "./panels/legend.js";
import { showPerson } from "./panels/person.js";
import { Player, linkedEvent } from "./panels/player.js";
import { showTree } from "./panels/tree.js";
import { Scene } from "./scene/scene.js";
import { setFeed, site } from "./site.js";

const NOBODY = { t: 0, open: [], people: [], tree: null };

let state = NOBODY;

const scene = new Scene(showSelection);
const past = new History();
const player = new Player((clip) => scene.showClip(clip));

const connection = new Connection({
  onSite(answer) {
    Object.assign(site, answer);
    showLegend();
    past.start();
  },
  onRun() {
    clearScene();
    followLink();
  },
  onOverview(feeds, run) {
    setText(byId("feed"), connection.feed ?? "");
    setFeed(connection.feed, feeds[connection.feed]?.cameras);
    scene.showPlans();
    showFeeds(feeds, connection.feed, (feed) => {
      location.hash = "";
      chooseFeed(feed);
    });
    showBanners(feeds, connection.feed, run);
    past.setFeeds(Object.keys(feeds));
    past.refresh();
  },
  onAlert: flashAlert,
  onState(newState) {
    state = { ...NOBODY, ...newState };
    scene.update(state);
    showHealth(state);
    showSelection();
  },
  onTrouble(status, message) {
    if (status !== "waiting") showBanners({}, connection.feed);
    forgetHealth();
    showStatus(status, message);
  },
});

function showSelection() {
  showTree(state, scene.people, scene.selected, (person) => scene.select(person));
  showPerson(state, scene.people, scene.selected);
}

function clearScene() {
  state = NOBODY;
  scene.clear();
  forgetHealth();
}

function chooseFeed(feed) {
  if (feed === connection.feed) return;
  connection.choose(feed);
  const url = new URL(location);
  url.searchParams.set("feed", feed);
  history.replaceState(null, "", url);
  clearScene();
  scene.viewport.reset();
}

// The address says which event is being played, so that each has a link and Back works.
function followLink() {
  const key = linkedEvent();
  if (key) chooseFeed(key.feed);
  player.open(key);
  past.show();
}

addEventListener("hashchange", followLink);
byId("person-close").onclick = () => scene.select(null);
connection.choose(linkedEvent()?.feed ?? new URLSearchParams(location.search).get("feed"));
connection.follow();
