// The banners over the scene: the open alerts of every feed, the most severe first and then the newest.

import { byId, element, showRows } from "../dom.js";
import { title } from "../words.js";
import { linkTo } from "./player.js";

const MOST_BANNERS = 3;
const FLASH_MS = 8000; // A line's alert is over as it starts, so each banner stays for this long.
const SEVERITIES = ["critical", "warning", "info"];

const recent = new Map(); // by link

export const bySeverity = (a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);

export function flashAlert(alert) {
  if (alert.change !== "start") return;
  recent.set(linkTo(alert), alert);
  setTimeout(() => recent.delete(linkTo(alert)), FLASH_MS);
}

// Return a feed's alerts that are open or have only just happened.
export function currentAlerts(name, { open }) {
  const alerts = [...recent.values(), ...open].filter(({ type, feed }) => type === "alert" && feed === name);
  return [...new Map(alerts.map((alert) => [alert.id, alert])).values()];
}

export function showBanners(feeds, chosen, run) {
  const alerts = Object.entries(feeds).flatMap(([name, feed]) => currentAlerts(name, feed));
  const isNew = (alert) => recent.has(linkTo({ run, ...alert }));
  alerts.sort((a, b) => bySeverity(a, b) || isNew(b) - isNew(a));
  // Alerts that would read alike share a banner, which leads to the first of them.
  const alike = [...Map.groupBy(alerts, (alert) => `${title(alert)}${alert.feed === chosen ? "" : ` (${alert.feed})`}`)];
  const rows = alike.slice(0, MOST_BANNERS).map(([words, [alert, ...others]]) => {
    const text = others.length ? `${words} × ${others.length + 1}` : words;
    const href = linkTo({ run, ...alert });
    const make = () => {
      const banner = element("a", `banner ${alert.severity}`, element("strong", "", alert.severity), " ", text);
      banner.href = banner.dataset.key = href;
      return banner;
    };
    return { key: href + text, make };
  });
  const more = `and ${alike.slice(MOST_BANNERS).flatMap(([, some]) => some).length} more`;
  if (alike.length > MOST_BANNERS) rows.push({ key: more, make: () => element("span", "banner", more) });
  showRows(byId("alerts"), rows);
  document.title = alerts.length ? `(${alerts.length}) streamact` : "streamact";
}
