// The header: how the chosen feed is doing.

import { byId, element, setText, showRows } from "../dom.js";
import { duration, percent } from "../words.js";

const RATE_MS = 3000;
const IDLE_SECONDS = 3;

let counts = []; // of frames, over the last few seconds

export const statusOf = ({ status, idle_seconds }) => (status !== "waiting" && idle_seconds > IDLE_SECONDS ? "silent" : status);

export function showStatus(status, notice = "") {
  setText(byId("status"), status);
  byId("status").className = ["live", "finished"].includes(status) ? status : "";
  setText(byId("notice"), notice);
  byId("notice").hidden = !notice;
  document.body.classList.toggle("stale", Boolean(notice));
}

export function forgetHealth() {
  counts = [];
  showRows(byId("health"), []);
}

export function showHealth({ health, people }) {
  const notices = { waiting: "This feed has sent no frame yet.", silent: `No frame for ${duration(health.idle_seconds)}.` };
  showStatus(statusOf(health), notices[statusOf(health)]);

  const figures = [
    ["people", people.filter((person) => !person.hidden).length.toLocaleString()],
    ["frames a second", frameRate(health.frames).toFixed(0)],
    ["delay", `${Math.round(1000 * health.lag_seconds)} ms`, health.lag_seconds > 1],
  ];
  // These are shown only when they are bad news.
  if (health.effort < 1) figures.push(["analysis cut to", percent(health.effort), true]);
  const losses = { lost: "frames lost on the way", dropped: "frames skipped to keep up", rejected: "unusable frames" };
  for (const [key, name] of Object.entries(losses)) {
    if (health[key]) figures.push([name, health[key].toLocaleString(), true]);
  }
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
