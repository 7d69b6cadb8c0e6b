// The connection to the engine: /state for what is so now, and /events for alerts as they happen.
// A request waits for the one before it to be drawn, so a slow browser simply asks less often.

import { sameFeed } from "./site.js";

const POLL_MS = 80;
const RETRY_MS = 1000;
const OVERVIEW_MS = 1000;
const TIMEOUT_MS = 10_000;

const TROUBLE = {
  401: ["no token", "This service needs its token. Open this page as /?token=…"],
  503: ["starting", "The engine is starting…"],
  down: ["disconnected", "No connection to the engine. Trying again…"],
  finished: ["finished", "The demo's recording has ended. To play it without end, run: streamact demo --loop"],
};

// Its message is the HTTP status, or "down".
export class NoAnswer extends Error {}

const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const whenVisible = () => new Promise(requestAnimationFrame);

// Trackers use 64-bit ids, which a JavaScript number would round. Those are kept as their digits.
function parse(text) {
  if (!/[[:,\s-]\d{16}/.test(text)) return JSON.parse(text);
  const exact = (_, value, { source } = {}) =>
    Math.abs(value) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(source) ? source : value;
  return JSON.parse(text, exact);
}

// Empty parameters are left out.
export async function get(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  let response;
  try {
    response = await fetch(`${path}?${query}`, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.ok) return parse(await response.text());
  } catch {
    // It is reported below, like an answer that is an error.
  }
  throw new NoAnswer(response && !response.ok ? response.status : "down");
}

export class Connection {
  feed = null;
  #listener;
  #run = null;
  #siteNumber = null;
  #overviewAt = -Infinity;
  #source = null;
  #finished = false;

  // The listener has onRun(), onSite(site), onOverview(feeds, run), onState(state), onAlert(event) and
  // onTrouble(status, message).
  constructor(listener) {
    this.#listener = listener;
  }

  choose(feed) {
    this.feed = feed;
    this.#overviewAt = -Infinity;
  }

  async follow() {
    for (;;) {
      await whenVisible();
      try {
        await sleep((await this.#poll()) ? POLL_MS : RETRY_MS / 4);
      } catch (error) {
        if (!(error instanceof NoAnswer)) reportError(error);
        else this.#listener.onTrouble(...(TROUBLE[this.#finished ? "finished" : error.message] ?? TROUBLE.down));
        this.#overviewAt = -Infinity;
        await sleep(RETRY_MS);
      }
    }
  }

  async #poll() {
    if (performance.now() - this.#overviewAt > OVERVIEW_MS && !(await this.#readOverview())) return false;
    const feed = this.feed;
    const { run, feeds } = await get("state", { feed });
    if (run !== this.#run || !Object.hasOwn(feeds, feed)) this.#overviewAt = -Infinity;
    else if (feed === this.feed) this.#listener.onState(feeds[feed]);
    return true;
  }

  async #readOverview() {
    const { run, site, feeds } = await get("state", { brief: "alerts" });
    if (run !== this.#run || site !== this.#siteNumber) this.#listener.onSite(await get("site"));
    if (run !== this.#run) {
      this.#finished = false;
      this.#listener.onRun();
    }
    [this.#run, this.#siteNumber] = [run, site];
    this.#listen();
    // A camera's name leads to its scene.
    const shows = (name) => [name, ...Object.keys(feeds[name].cameras ?? {})].some((own) => sameFeed(own, this.feed));
    const names = Object.keys(feeds).sort();
    if (!names.includes(this.feed)) this.feed = (this.feed === null ? names[0] : names.find(shows)) ?? this.feed;
    this.#listener.onOverview(feeds, run);
    if (!names.includes(this.feed)) {
      const whose = this.feed === null ? "any tracker" : `“${this.feed}”`;
      this.#listener.onTrouble("waiting", `The engine is running, but has had no frame from ${whose}.`);
      return false;
    }
    this.#overviewAt = performance.now();
    return true;
  }

  // EventSource gives up for good on an error status, so reopening is done here instead.
  #listen() {
    if (this.#source && this.#source.readyState !== EventSource.CLOSED) return;
    const source = (this.#source = new EventSource("events?type=alert"));
    source.onerror = () => source.close();
    source.onmessage = ({ data }) => {
      const event = parse(data);
      if (event.type !== "alert") return;
      this.#overviewAt = -Infinity;
      this.#listener.onAlert(event);
    };
    source.addEventListener("recording_ended", () => {
      this.#finished = true;
      this.#listener.onTrouble(...TROUBLE.finished);
    });
  }
}
