// One event of the history: what it was, and its clip, with pause and scrubbing.

import { get, NoAnswer } from "../connection.js";
import { byId, setHidden, setText } from "../dom.js";
import { listed, moment, names, outcome, percent, title, whereabouts } from "../words.js";

const RETRY_MS = 1000;
const RECORDING_SECONDS = 30; // for which a new alert's clip, or the alert itself, may yet come

export const linkTo = ({ run, feed, id }) => `#${new URLSearchParams({ run, feed, id })}`;

export function linkedEvent() {
  const { run, feed, id } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return run && feed && id ? { run, feed, id } : null;
}

export class Player {
  #show;
  #key = null;
  #event = null;
  #clip = null;
  #t = 0; // seconds after the alert's start
  #animation = null;
  #slider = byId("clip-time");

  // `show` takes {event, tracks, t} for the scene to draw, or null for the live scene.
  constructor(show) {
    this.#show = show;
    byId("clip-close").onclick = () => (location.hash = "");
    byId("clip-play").onclick = () => (this.#animation ? this.#pause() : this.#play());
    this.#slider.oninput = () => {
      this.#pause();
      this.#seek(this.#slider.valueAsNumber);
    };
  }

  open(key) {
    this.#pause();
    [this.#key, this.#event, this.#clip] = [key, null, null];
    setHidden(byId("player"), !key);
    document.body.classList.toggle("looking-back", Boolean(key));
    this.#show(null);
    if (!key) return;
    byId("clip-link").href = linkTo(key);
    this.#describe("Loading…");
    byId("stage").scrollIntoView({ block: "nearest" });
    this.#load(key, performance.now());
  }

  async #load(key, openedAt) {
    if (key !== this.#key) return;
    let settled = false;
    try {
      const [event] = (await get("history", key)).events;
      const clip = event?.clip && !this.#clip ? await get("history/clip", key) : null;
      if (key !== this.#key) return;
      this.#event = event;
      if (clip?.tracks.length) this.#start(clip);
      const young = performance.now() - openedAt < 1000 * RECORDING_SECONDS;
      const expected = event?.type === "alert" && event.position && !event.clip && Date.now() / 1000 - event.time < RECORDING_SECONDS;
      if (!event) this.#describe("This event is not in the history. It may be older than the history is kept.");
      else if (this.#clip) this.#describe("");
      else this.#describe(expected ? "Its clip is still being recorded." : "It has no clip.");
      if (event && !this.#clip && !expected) this.#show({ event, tracks: [], t: 0 });
      settled = event ? event.change === "end" && !expected : !young;
    } catch (error) {
      if (!(error instanceof NoAnswer)) throw error;
    }
    if (!settled) setTimeout(() => this.#load(key, openedAt), RETRY_MS);
  }

  #describe(note) {
    const event = this.#event;
    setText(byId("clip-title"), event ? listed(moment(event.began), title(event)) : "Looking back");
    const sure = event?.members.length && `${percent(event.p)} sure`;
    setText(byId("clip-facts"), event ? listed(event.detail, outcome(event), names(event.members, 12), whereabouts(event), sure) : "");
    setText(byId("clip-note"), note);
    byId("clip-controls").classList.toggle("empty", !this.#clip);
  }

  #start(clip) {
    this.#clip = clip;
    this.#slider.min = (Math.min(...clip.tracks.map(({ t }) => t[0])) - clip.t).toFixed(1);
    this.#slider.max = (Math.max(...clip.tracks.map(({ t }) => t.at(-1))) - clip.t).toFixed(1);
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return this.#seek(0);
    this.#t = Infinity;
    this.#play();
  }

  #play() {
    const [first, last] = [Number(this.#slider.min), Number(this.#slider.max)];
    const [from, startedAt] = [this.#t < last ? this.#t : first, performance.now()];
    const step = () => {
      this.#seek(Math.min(from + (performance.now() - startedAt) / 1000, last));
      if (this.#t < last) this.#animation = requestAnimationFrame(step);
      else this.#pause();
    };
    setText(byId("clip-play"), "Pause");
    step();
  }

  #pause() {
    cancelAnimationFrame(this.#animation);
    this.#animation = null;
    setText(byId("clip-play"), "Play");
  }

  #seek(t) {
    this.#slider.value = this.#t = t;
    const words = `${Math.abs(t).toFixed(1)} s ${t < 0 ? "before" : "after"}`;
    setText(byId("clip-clock"), words);
    this.#slider.ariaValueText = `${words} the alert`;
    this.#show({ event: this.#event, tracks: this.#clip.tracks, t: this.#clip.t + t });
  }
}
