// How times, people and events are written.

import { placeOf, site, wordFor } from "./site.js";

export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 120) return `${whole} s`;
  return whole < 7200 ? `${Math.round(whole / 60)} min` : `${(whole / 3600).toFixed(1)} h`;
}

export const percent = (p) => `${Math.round(100 * p)}%`;

export const counted = (n, one, many = `${one}s`) => `${n.toLocaleString()} ${n === 1 ? one : many}`;

export const people = (n) => counted(n, "person", "people");

export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export const listed = (...parts) => parts.filter(Boolean).join(" · ");

export function names(ids, most = 5) {
  if (!ids.length) return "";
  const shown = ids.slice(0, most).map((id) => clipped(String(id), 16)).join(", ");
  const more = ids.length > most ? ` and ${ids.length - most} more` : "";
  return `${ids.length > 1 ? "people" : "person"} ${shown}${more}`;
}

// Once a meeting has gathered, `eta` is when it did. Its `since` includes the approach.
export function phase(meeting, now) {
  if (meeting.phase !== "forming") return `gathered for ${duration(now - (meeting.eta ?? meeting.since))}`;
  return meeting.eta > now + 0.5 ? `forming, due in ${duration(meeting.eta - now)}` : "forming";
}

export function title(event) {
  const name = event.type === "alert" ? event.label : wordFor(event.label);
  const place = placeOf(event);
  return place ? `${name} ${event.zone ? "in" : "at"} ${place}` : name;
}

const REASONS = {
  retracted: "then withdrawn as mistaken",
  shutdown: "until the service stopped",
  restarted: "until the service was restarted",
  reloaded: "until its rule changed",
};

// Of an entry in the history.
export function outcome(entry) {
  if (entry.change !== "end") return "going on";
  if (entry.phase) return entry.phase === "forming" ? "never gathered" : phase(entry, entry.until);
  // A feed's clock stands still during an outage, so trouble with no people goes by the wall clock.
  const onFeed = entry.until - entry.since;
  const seconds = entry.members.length && onFeed ? onFeed : entry.ended - entry.began;
  return [seconds >= 0.5 && `lasted ${duration(seconds)}`, REASONS[entry.reason]].filter(Boolean).join(", ");
}

export function whereabouts({ position }) {
  return position ? `at x ${position[0].toFixed(1)}, y ${position[1].toFixed(1)} m`.replaceAll(" ", "\u00a0") : "";
}

const formats = new Map(); // They are slow to make.

function format(milliseconds, options) {
  const all = { ...options, timeZone: site.timezone ?? undefined };
  const key = JSON.stringify(all);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat("en-GB", all));
  return formats.get(key).format(milliseconds);
}

// In the site's time zone, with the date unless that is today.
export function moment(seconds) {
  const day = (milliseconds) => format(milliseconds, { dateStyle: "medium" });
  const time = format(1000 * seconds, { timeStyle: "medium" });
  return day(1000 * seconds) === day(Date.now()) ? time : `${day(1000 * seconds)}, ${time}`;
}

// Read "2026-07-01T14:00" in the site's time zone, as Unix time.
export function unixTime(local) {
  const withOffsetAt = (guess) => Date.parse(local + (format(guess, { timeZoneName: "longOffset" }).split("GMT")[1] || "Z"));
  return withOffsetAt(withOffsetAt(Date.parse(`${local}Z`))) / 1000;
}
