// The overview: every feed with its health and its alerts. With one feed, the header says it all.

import { byId, element, setText, showRows } from "../dom.js";
import { wordFor } from "../site.js";
import { counted, listed, people } from "../words.js";
import { bySeverity, currentAlerts } from "./banners.js";
import { statusOf } from "./health.js";

export function showFeeds(feeds, chosen, choose) {
  const names = Object.keys(feeds).sort();
  byId("overview").hidden = names.every((name) => name === chosen);
  showRows(byId("feeds"), names.map((name) => ({
    key: name,
    make() {
      const button = element("button", "", element("bdi", "", name), element("span"), element("span"));
      button.dataset.key = button.title = name;
      button.onclick = () => choose(name);
      return element("li", "", button);
    },
    refresh({ firstChild: button }) {
      const [, health, alarm] = button.children;
      const alerts = currentAlerts(name, feeds[name]).sort(bySeverity);
      const troubles = healthOf(feeds[name]);
      button.ariaCurrent = name === chosen;
      health.className = troubles ? "health worrying" : "health";
      const cameras = Object.keys(feeds[name].cameras ?? {}).length;
      setText(health, listed(troubles || people(feeds[name].health.people), cameras > 1 && `${cameras} cameras`));
      alarm.className = `label ${alerts[0]?.severity}`;
      alarm.hidden = !alerts.length;
      setText(alarm, alerts.length > 1 ? counted(alerts.length, "alert") : (alerts[0]?.label ?? ""));
    },
  })));
}

// Return what is wrong with a feed, if anything.
function healthOf({ health, cameras = {}, open }) {
  if (statusOf(health) !== "live") return statusOf(health);
  const ailing = Object.entries(cameras).filter(([, own]) => statusOf(own) !== "live");
  const flags = open.filter((event) => event.type === "feed").map((event) => wordFor(event.label));
  return listed(...ailing.map(([name, own]) => `${name} ${statusOf(own)}`), ...new Set(flags));
}
