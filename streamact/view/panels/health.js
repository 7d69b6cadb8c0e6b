// The header: which feeds there are, and how the chosen one is doing.

import { byId, element, setText, showRows } from "../dom.js";
import { duration, percent } from "../words.js";

const RATE_MS = 3000;
const IDLE_SECONDS = 3;

let counts = []; // of frames, over the last few seconds

export function showFeeds(feeds, chosen) {
  const known = new Map(Object.entries(feeds).map(([name, feed]) => [name, feed.health.status]));
  if (chosen != null && !known.has(chosen)) known.set(chosen, "waiting");
  showRows(byId("feed"), [...known.keys()].sort().map((name) => ({
    key: name,
    make: () => new Option(name, name),
    refresh: (option) => setText(option, known.get(name) === "live" ? name : `${name} (${known.get(name)})`),
  })));
  if (byId("feed").value !== chosen) byId("feed").value = chosen;
}

export function showStatus(status, notice = "") {
  setText(byId("status"), status);
  byId("status").className = status === "live" ? "live" : "";
  setText(byId("notice"), notice);
  byId("notice").hidden = !notice;
  document.body.classList.toggle("stale", Boolean(notice));
}

export function forgetHealth() {
  counts = [];
  showRows(byId("health"), []);
}

export function showHealth({ health, people }) {
  if (health.status === "waiting") showStatus("waiting", "This feed has sent no frame yet.");
  else if (health.status === "silent" || health.idle_seconds > IDLE_SECONDS) {
    showStatus("silent", `No frame for ${duration(health.idle_seconds)}.`);
  } else showStatus(health.status);

  const figures = [
    ["people", people.length.toLocaleString()],
    ["frames/s", frameRate(health.frames).toFixed(0)],
    ["lag", `${Math.round(1000 * health.lag_seconds)} ms`, health.lag_seconds > 1],
    ["effort", percent(health.effort), health.effort < 1],
    ...["lost", "dropped", "rejected"].map((name) => [name, health[name].toLocaleString(), health[name] > 0]),
  ];
  showRows(byId("health"), figures.map(([name, value, worrying = false]) => ({
    key: name,
    make: () => element("div", "", element("dt", "", name), element("dd")),
    refresh(row) {
      setText(row.lastChild, value);
      row.classList.toggle("worrying", worrying);
    },
  })));
}

function frameRate(frames) {
  const now = performance.now();
  counts = [...counts.filter((count) => count.now > now - RATE_MS && count.frames <= frames), { now, frames }];
  return (1000 * (frames - counts[0].frames)) / Math.max(now - counts[0].now, 1);
}
