// What the marks in the scene mean.

import { byId, element } from "../dom.js";
import { DRAWN_FORMATIONS } from "../scene/formations.js";
import { lookOf, site, wordFor } from "../site.js";

export function showLegend() {
  const entry = (label) => [lookOf(label), wordFor(label)];
  const entries = [
    ...site.gaits.map(entry),
    ["unseen", "hidden"],
    ["group", "together"],
    ...Object.keys(site.formations).map(entry).filter(([look]) => DRAWN_FORMATIONS.includes(look)),
    ...(site.routes.length ? [["route", "route"], ["unusual", "off route"]] : []),
  ];
  byId("legend").replaceChildren(...entries.map(([look, words]) => element("li", "", element("i", look), words)));
}
