// What has happened: one row for each event, from its start to its end.

import { byId, element, setText, showRows } from "../dom.js";
import { duration, names, phase } from "../words.js";

const SPAN_SECONDS = 60;
const MOST_ROWS = 60;
const MOST_ENDED = 200; // of each kind, so that a flood of routes does not push out the alerts
const MOST_BANNERS = 3;
const ROUTINE = new Set(["group", "route"]);
const URGENCY = { alert: 4, feed: 3, MEET: 2, RUN: 2 };

const urgency = (entry) => (entry.until == null ? (URGENCY[entry.kind] ?? 1) : 0);

// Standing, walking and going somewhere are everyone's lot, and are left to the scene and tree.
function kindOf({ type, label }) {
  if (type === "activity") return label === "MEET" || label === "RUN" ? label : null;
  return type === "route" && label === "unusual" ? label : type;
}

export class Timeline {
  #open = new Map();
  #ended = new Map(); // kind -> id -> entry, oldest first
  #t = 0;
  #seq = 0; // of the last state, which already tells of every event up to it
  #entries = 0;
  #era = 0; // counts restarts and clock resets, across which times cannot be compared

  take(event) {
    const kind = kindOf(event);
    if (!kind) return;
    const known = this.#open.get(event.id) ?? this.#ended.get(kind)?.get(event.id);
    if (event.change !== "end" && event.seq <= (known?.seq ?? this.#seq)) return;
    const entry = { ...event, kind, era: known?.era ?? this.#era, number: known?.number ?? ++this.#entries };
    if (event.change === "end") this.#end(entry);
    else this.#open.set(event.id, entry);
  }

  // The state makes good whatever the event stream missed, or began before the page was opened.
  reconcile({ open, seq, t }) {
    if (t < this.#t) this.#era++;
    this.#t = t;
    this.#seq = 0;
    for (const event of open) this.take(event);
    this.#seq = seq;
    const still = new Set(open.map((event) => event.id));
    for (const entry of this.#open.values()) {
      if (entry.seq <= seq && !still.has(entry.id)) this.#end({ ...entry, until: t });
    }
  }

  // A new run reuses ids and may have another clock. What came before stays, without its bars.
  restart() {
    for (const entry of this.#open.values()) this.#end({ ...entry, until: this.#t, reason: "restart" });
    for (const [kind, ended] of this.#ended) {
      this.#ended.set(kind, new Map([...ended.values()].map((entry) => [entry.number, entry])));
    }
    this.#era++;
    this.#t = -Infinity;
    this.#seq = 0;
  }

  show() {
    const everything = byId("everything").checked;
    const entries = [this.#open, ...this.#ended.values()]
      .flatMap((some) => [...some.values()])
      .filter((entry) => everything || !ROUTINE.has(entry.kind))
      .sort((a, b) => urgency(b) - urgency(a) || b.era - a.era || b.since - a.since);
    showRows(byId("timeline"), entries.slice(0, MOST_ROWS).map((entry) => this.#row(entry)));

    const alerts = entries.filter((entry) => urgency(entry) === URGENCY.alert);
    const banners = alerts.slice(0, MOST_BANNERS).map((alert) => `Alert: ${title(alert)}`);
    if (alerts.length > MOST_BANNERS) banners.push(`and ${alerts.length - MOST_BANNERS} more`);
    showRows(byId("alerts"), banners.map((text) => ({ key: text, make: () => element("p", "", text) })));
  }

  #end(entry) {
    this.#open.delete(entry.id);
    if (!this.#ended.has(entry.kind)) this.#ended.set(entry.kind, new Map());
    const ended = this.#ended.get(entry.kind).set(entry.id, entry);
    if (ended.size > MOST_ENDED) ended.delete(ended.keys().next().value);
  }

  #row(entry) {
    const now = this.#t;
    const { kind, since, until = now } = entry;
    const visible = entry.until == null || (entry.era === this.#era && until > now - SPAN_SECONDS);
    const place = (t) => 100 * Math.min(Math.max(1 - (now - t) / SPAN_SECONDS, 0), 1);
    return {
      key: entry.number,
      make: () => element("li", "", element("span", `label ${kind}`, kind.toUpperCase()),
        element("span", "what"), element("span", "note"), element("div", "track", element("div", `bar ${kind}`))),
      refresh(row) {
        const [, what, note, { firstChild: bar }] = row.children;
        row.className = entry.until == null ? "open" : "ended";
        setText(what, describe(entry));
        what.title = what.textContent; // for when it does not fit
        setText(note, progress(entry, now));
        bar.hidden = !visible;
        bar.style.right = `${100 - place(until)}%`;
        bar.style.width = `${place(until) - place(since)}%`;
      },
    };
  }
}

const title = ({ label, zone }) => (zone ? `${label} in ${zone}` : label);

function describe(entry) {
  const named = ["alert", "route", "feed"].includes(entry.kind);
  return [named && title(entry), names(entry.members) || entry.detail].filter(Boolean).join(": ");
}

function progress(entry, now) {
  if (entry.until == null) {
    return entry.phase === "forming" ? phase(entry, now) : `for ${duration(now - entry.since)}`;
  }
  if (entry.reason === "retracted") return "retracted";
  if (entry.reason === "restart") return "ended by a restart";
  return `lasted ${duration(entry.until - entry.since)}`;
}
