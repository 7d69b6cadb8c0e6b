// The activity tree as it stands now.

import { byId, element, moveByArrows, setText, showRows, watchPointer } from "../dom.js";
import { lookOf, nameOf, wordFor } from "../site.js";
import { counted, duration, listed, phase } from "../words.js";

const MOST_BRANCHES = 50;
const MOST_MEMBERS = 10;
const INDENT = 14; // pixels

const isAimedAt = watchPointer(byId("tree"));
moveByArrows(byId("tree"));

export const openChildren = (node) => (node?.children ?? []).filter((child) => child.until == null);
export const badge = (label) => element("span", `label ${lookOf(label)}`, wordFor(label));

const isLeaf = (node) => !openChildren(node).length;
const hasRunner = (node) => lookOf(node.label) === "fast" || openChildren(node).some(hasRunner);
const isOrdinary = (node) => isLeaf(node) || lookOf(node.label) === "rank";

// Meetings, queues and the like come first, then runners, then company.
const interest = (node) => (node.members.length > 1 && !isOrdinary(node) ? 3 : hasRunner(node) ? 2 : +(node.members.length > 1));

export function showTree(state, people, selected, select) {
  const list = byId("tree");
  const held = isAimedAt() && list.children.length > 0;
  if (!held) showRows(list, rowsOf(state, people, select));
  for (const chip of list.querySelectorAll("button")) {
    const pressed = String(chip.dataset.key === selected);
    if (chip.ariaPressed !== pressed) chip.ariaPressed = pressed;
  }
  const groups = state.open.filter((event) => event.type === "group").length;
  setText(byId("tree-summary"), held ? "held still while you point at it" : counted(groups, "group"));
}

function rowsOf(state, people, select) {
  // A real tracker leaves many people hidden, and what they were last seen doing goes last.
  const isHidden = (node) => people.membersOf(node).every((person) => person.hidden);
  const branches = openChildren(state.tree).map((node) => [isHidden(node) ? -1 : interest(node), node]);
  branches.sort(([a, one], [b, other]) => b - a || one.since - other.since);
  const rows = [];
  const add = (node, depth) => {
    // A lone gait is written on its parent's line.
    const [only, ...others] = openChildren(node);
    const folded = only && !others.length && isLeaf(only);
    const labels = !folded ? [node.label] : isOrdinary(node) ? [only.label] : [node.label, only.label];
    const shown = people.membersOf(node).slice(0, MOST_MEMBERS).map((member) => [nameOf(member), member.person]);
    const event = people.events.get(node.id);
    const time = event?.phase ? phase(event, state.t) : duration(state.t - node.since);
    rows.push({
      key: JSON.stringify([node.id, depth, labels, shown, node.members.length]),
      make: () => treeRow(depth, ...labels.map(badge), chips(shown, node.members.length, select)),
      refresh: (row) => setText(row.lastChild, listed(role(node, depth), time)),
    });
    // Each person of a long queue or a crowd would take a row, and say little.
    const told = (child) => event?.phase || isOrdinary(node) || !isOrdinary(child);
    if (!folded) for (const child of openChildren(node).filter(told)) add(child, depth + 1);
  };
  for (const [, branch] of branches.slice(0, MOST_BRANCHES)) add(branch, 0);
  if (branches.length > MOST_BRANCHES) {
    const more = `${branches.length - MOST_BRANCHES} more. Choose anyone in the scene to see theirs.`;
    rows.push({ key: "more", make: () => treeRow(0), refresh: (row) => setText(row.lastChild, more) });
  }
  return rows;
}

// The root's children have no role worth telling.
export const role = (node, depth) => (depth > 0 && node.role ? wordFor(node.role) : "");

export function treeRow(depth, ...parts) {
  const row = element("li", depth ? "" : "outermost", ...parts, element("span", "note"));
  row.style.paddingLeft = `${Math.max(depth * INDENT - 10, 0)}px`;
  return row;
}

function chips(shown, total, select) {
  const buttons = shown.map(([id, person]) => {
    const chip = Object.assign(element("button", "", id), { title: id, tabIndex: -1, onclick: () => select(person) });
    chip.dataset.key = person;
    return chip;
  });
  return element("span", "members", ...buttons, total > shown.length ? `+${total - shown.length}` : "");
}
