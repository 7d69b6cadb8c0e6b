// The selected person: their company, their path through the tree, and their likeliest routes.

import { byId, element, setHidden, setText, showRows } from "../dom.js";
import { nameOf } from "../site.js";
import { duration, listed, people, percent } from "../words.js";
import { badge, openChildren, role, treeRow } from "./tree.js";

const MOST_ROUTES = 5;

export function showPerson(state, everyone, selected) {
  setHidden(byId("person"), !selected);
  if (!selected) return;
  const person = everyone.get(selected); // missing once they have gone
  if (person) setText(byId("person-id"), nameOf(person));
  setText(byId("person-summary"), person ? summary(state, person) : "No longer in view.");

  const path = [];
  const next = (node) => openChildren(node).find((child) => everyone.membersOf(child).includes(person));
  for (let node = person && next(state.tree); node; node = next(node)) path.push(node);
  showRows(byId("person-path"), path.map((node, depth) => ({
    key: JSON.stringify([node.id, node.label, depth]),
    make: () => treeRow(depth, badge(node.label), element("span")),
    refresh(row) {
      setText(row.children[1], listed(people(node.members.length), role(node, depth)));
      setText(row.lastChild, duration(state.t - node.since));
    },
  })));

  // The shares always add up to 100%, even when no route fits at all.
  const routes = Object.entries((!person?.unusual && person?.routes) || {}).sort((a, b) => b[1] - a[1]);
  showRows(byId("person-routes"), routes.slice(0, MOST_ROUTES).filter(([, p]) => p >= 0.005).map(([name, p]) => ({
    key: name,
    make: () => element("li", "",
      element("span", "name", name), element("div", "track", element("div", "bar")), element("span", "note")),
    refresh(row) {
      row.querySelector(".bar").style.width = percent(p);
      setText(row.lastChild, percent(p));
    },
  })));
}

function summary(state, { id, person, hidden, unusual, formerIds }) {
  const group = state.open.find((event) => event.type === "group" && event.persons.includes(person));
  return [
    hidden && "Hidden just now.",
    group ? `In a group of ${group.members.length} (${percent(group.p)} sure).` : "Alone.",
    unusual && "Fits no known route.",
    nameOf({ id, person }) === person && `Their track is ${id}.`,
    formerIds.length && `The tracker called them ${formerIds.join(", ")} before.`,
  ].filter(Boolean).join(" ");
}
