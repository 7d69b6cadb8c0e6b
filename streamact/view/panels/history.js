// Looking back: one page of the service's history at a time, so its length does not matter.

import { get, NoAnswer } from "../connection.js";
import { byId, element, setText, showRows, watchPointer } from "../dom.js";
import { lookOf, site, wordFor } from "../site.js";
import { listed, moment, names, outcome, title, unixTime, whereabouts } from "../words.js";
import { linkedEvent, linkTo } from "./player.js";

const PAGE_SIZE = 50;
const REFRESH_MS = 900;

export class History {
  #form = byId("filters");
  #isAimedAt = watchPointer(byId("history"));
  #pages = [null]; // the token of each page on the way to this one
  #answer = { events: [], next: null };
  #askedAt = -Infinity;
  #request = null;
  #feeds = new Set();

  constructor() {
    // The filters are kept in the address, so that they outlive a reload.
    for (const [name, value] of new URLSearchParams(location.search)) {
      const field = this.#form.elements[name];
      if (field?.options?.length === 0) field.add(Object.assign(new Option(value), { rowKey: value }));
      if (field) field.value = value;
    }
    this.#form.onchange = ({ target }) => {
      if (target.name === "type") this.#form.elements.label.value = this.#form.elements.severity.value = "";
      const url = new URL(location);
      for (const [name, value] of new FormData(this.#form)) {
        if (value) url.searchParams.set(name, value);
        else url.searchParams.delete(name);
      }
      history.replaceState(null, "", url);
      this.start();
    };
    byId("newer").onclick = () => this.#pages.length > 1 && this.#turnTo(this.#pages.slice(0, -1));
    byId("older").onclick = () => this.#answer.next && this.#turnTo([...this.#pages, this.#answer.next]);
  }

  start() {
    this.#turnTo([null]);
  }

  setFeeds(names) {
    for (const name of names) this.#feeds.add(name);
    offer(this.#form.elements.source, "all feeds", [...this.#feeds].sort());
  }

  refresh() {
    if (!this.#request && performance.now() - this.#askedAt > REFRESH_MS) this.#load(false);
  }

  show() {
    const { events, next } = this.#answer;
    const chosen = linkedEvent() && linkTo(linkedEvent());
    showRows(byId("history"), events.map((entry) => row(entry, linkTo(entry) === chosen, this.#feeds.size > 1)));
    const first = (this.#pages.length - 1) * PAGE_SIZE;
    setText(byId("history-summary"), events.length ? `${first + 1} to ${first + events.length}` : "");
    const none = site.history_days === 0 ? "This service keeps no history." : "Nothing found.";
    setText(byId("history-note"), events.length ? "" : none);
    // A button that is really disabled would lose the focus.
    byId("newer").ariaDisabled = this.#pages.length === 1;
    byId("older").ariaDisabled = !next;
  }

  #turnTo(pages) {
    this.#pages = pages;
    this.#answer.next = null;
    byId("history").scrollTop = 0;
    this.#load(true);
  }

  async #load(askedFor) {
    const { source, since, until, ...filters } = Object.fromEntries(new FormData(this.#form));
    const times = { since: since && unixTime(since), until: until && unixTime(until) };
    const request = get("history", { ...filters, ...times, feed: source, limit: PAGE_SIZE, page: this.#pages.at(-1) });
    [this.#request, this.#askedAt] = [request, performance.now()];
    try {
      const answer = await request;
      if (request !== this.#request || (this.#isAimedAt() && !askedFor && this.#answer.events.length)) return;
      this.#answer = answer;
      this.setFeeds(answer.events.map((entry) => entry.feed));
      this.#offerLabels(filters.type);
      const shown = [...this.#form.elements].filter((field) => field.value);
      setText(byId("filter-summary"), listed(...shown.map((field) => field.selectedOptions?.[0].text ?? `${field.name} ${field.value.replace("T", " ")}`)));
      this.show();
    } catch (error) {
      if (!(error instanceof NoAnswer)) throw error;
      if (askedFor) setText(byId("history-note"), "The history cannot be read just now.");
    } finally {
      if (request === this.#request) this.#request = null;
    }
  }

  #offerLabels(type) {
    const rules = type === "alert" ? site.rules.map((rule) => rule.name) : [];
    const select = this.#form.elements.label;
    const earlier = select.dataset.type === type ? [...select.options].slice(1).map((option) => option.value) : [];
    select.dataset.type = type;
    const labels = [...rules, ...earlier, ...this.#answer.events.map((entry) => entry.label)];
    offer(select, "anything", labels.sort(), type === "alert" ? String : wordFor);
  }
}

// Set a filter's choices, keeping the one that is chosen.
function offer(select, any, values, wording = String) {
  const chosen = select.value;
  showRows(select, [...new Set(["", ...values, chosen])].map((value) => ({
    key: value,
    make: () => new Option("", value),
    refresh: (option) => setText(option, value ? wording(value) : any),
  })));
  if (select.value !== chosen) select.value = chosen;
}

function row(entry, chosen, withFeed) {
  const href = linkTo(entry);
  const look = entry.severity ?? (entry.type === "feed" ? "warning" : lookOf(entry.label));
  return {
    key: href,
    make() {
      const parts = ["what", "when", "detail", "facts"].map((name) => element("span", name));
      const link = element("a", "", element("span", `label ${look}`, entry.severity ?? entry.type), ...parts);
      link.href = link.dataset.key = href;
      return element("li", "", link);
    },
    refresh(item) {
      const [, what, when, detail, facts] = item.firstChild.children;
      item.className = entry.change === "end" ? "ended" : "open";
      item.firstChild.ariaCurrent = chosen;
      setText(what, title(entry));
      setText(when, moment(entry.began));
      setText(detail, entry.detail ?? "");
      setText(facts, listed(outcome(entry), names(entry.members), withFeed && entry.feed, whereabouts(entry)));
    },
  };
}
