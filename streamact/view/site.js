// What /site last said. Activities are known to the page only by what the grammar says of them.

export const site = {
  zones: [], lines: [], routes: [], rules: [], plans: [], gaits: [], labels: {}, formations: {}, timezone: null,
};

const PACES = ["still", "slow", "fast"]; // in the order of the grammar's gaits

export const wordFor = (label) => site.labels[label] ?? label.toLowerCase().replaceAll("_", " ");

// The stylesheet's name for how a label looks: a gait's pace, or an activity's formation.
export const lookOf = (label) => PACES[site.gaits.indexOf(label)] ?? site.formations[label] ?? "plain";

export const placeOf = (alert) => alert.zone ?? alert.line;

const folded = (name) => name.normalize("NFKC").toLowerCase().trim().split(/\s+/).join(" ");

export const sameFeed = (one, other) => folded(one) === folded(other);

let feedNames = [];

export function setFeed(feed, cameras = {}) {
  feedNames = [feed ?? "", ...Object.keys(cameras)];
}

// A scene's ids are long and change from camera to camera, so its people go by `person`.
export const nameOf = ({ id, person }) => (feedNames.some((name) => !sameFeed(name, feedNames[0])) ? person : String(id));

// Keep the zones, lines or plans that belong to the feed on show, or to one of its cameras.
export const here = (things) => things.filter(({ feed }) => feed == null || feedNames.some((name) => sameFeed(name, feed)));
