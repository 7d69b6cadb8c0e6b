// The connection to the engine: /state for where people are, /events for what happens.
// A request waits for the one before it to be drawn, so a slow browser simply asks less often.

const POLL_MS = 80;
const RETRY_MS = 1000;
const LIST_FEEDS_MS = 2000;
const TIMEOUT_MS = 10_000;

const TROUBLE = {
  401: ["no token", "This service needs its token. Open this page as /?token=…"],
  503: ["starting", "The engine is starting…"],
  down: ["disconnected", "No connection to the engine. Trying again…"],
};

class Unreachable extends Error {}

const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const whenVisible = () => new Promise(requestAnimationFrame);

// Trackers use 64-bit ids, which a JavaScript number would round. Those are kept as their digits.
function parse(text) {
  if (!/[[:,\s-]\d{16}/.test(text)) return JSON.parse(text);
  const exact = (_, value, { source } = {}) =>
    Math.abs(value) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(source) ? source : value;
  return JSON.parse(text, exact);
}

async function get(path) {
  let response;
  try {
    response = await fetch(path, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.ok) return parse(await response.text());
  } catch {
    // Reported below, like an answer that is an error.
  }
  throw new Unreachable(response?.status in TROUBLE ? response.status : "down");
}

export class Connection {
  #listener;
  #run = null;
  #listedAt = -Infinity;
  #source = null;
  #openedAt = -Infinity;

  // The listener has onRun(site), onFeeds(feeds), onState(state), onEvent(event) and
  // onTrouble(status, message).
  constructor(listener, feed) {
    this.#listener = listener;
    this.feed = feed;
  }

  choose(feed) {
    this.feed = feed;
    this.#openedAt = -Infinity;
    this.#source?.close();
  }

  async follow() {
    for (;;) {
      await whenVisible();
      try {
        await sleep((await this.#poll()) ? POLL_MS : RETRY_MS / 4);
      } catch (error) {
        if (error instanceof Unreachable) this.#listener.onTrouble(...TROUBLE[error.message]);
        else reportError(error);
        this.#listedAt = -Infinity;
        await sleep(RETRY_MS);
      }
    }
  }

  async #poll() {
    if (performance.now() - this.#listedAt > LIST_FEEDS_MS && !(await this.#listFeeds())) return false;
    const feed = this.feed;
    const query = `?feed=${encodeURIComponent(feed)}`;
    this.#listen(query);
    const { run, feeds } = await get(`state${query}`);
    if (run !== this.#run || !Object.hasOwn(feeds, feed)) this.#listedAt = -Infinity;
    else if (feed === this.feed) this.#listener.onState(feeds[feed]);
    return true;
  }

  async #listFeeds() {
    const { run, feeds } = await get("state?brief=1");
    if (run !== this.#run) {
      this.#listener.onRun(await get("site"));
      this.#run = run;
    }
    this.feed ??= Object.keys(feeds).sort()[0];
    this.#listener.onFeeds(feeds);
    if (this.feed === undefined || !Object.hasOwn(feeds, this.feed)) {
      const whose = this.feed === undefined ? "any tracker" : `“${this.feed}”`;
      this.#listener.onTrouble("waiting", `The engine is running, but has had no frame from ${whose}.`);
      return false;
    }
    this.#listedAt = performance.now();
    return true;
  }

  // EventSource gives up for good on an error status, so reopening is done here instead.
  #listen(query) {
    const closed = !this.#source || this.#source.readyState === EventSource.CLOSED;
    if (!closed || performance.now() - this.#openedAt < RETRY_MS) return;
    this.#openedAt = performance.now();
    const source = (this.#source = new EventSource(`events${query}`));
    source.onerror = () => source.close();
    source.onmessage = ({ data }) => {
      const event = parse(data);
      if (event.run === this.#run && event.feed === this.feed) this.#listener.onEvent(event);
    };
  }
}
