// The activity tree as it stands now, and one person's path through it.

import { byId, element, setText, showRows } from "../dom.js";
import { counted, duration, percent, phase } from "../words.js";

const MOST_BRANCHES = 50;
const MOST_MEMBERS = 10;
const MOST_ROUTES = 5;
const INDENT = 14;

const openChildren = (node) => (node?.children ?? []).filter((child) => child.until == null);
const has = (node, id) => node.members.some((member) => String(member) === id);
const contains = (node, label) => node.label === label || openChildren(node).some((c) => contains(c, label));
const badge = (label) => element("span", `label ${label}`, label);

// Meetings come first, then runners, then company. Within a kind the order holds still.
const interest = (node) => (node.label === "MEET" ? 3 : contains(node, "RUN") ? 2 : +(node.members.length > 1));

export function showTree(state, selected, select) {
  const meetings = new Map(state.open.filter((e) => e.phase).map((e) => [e.id, e]));
  const branches = openChildren(state.tree).sort((a, b) => interest(b) - interest(a) || a.since - b.since);
  const rows = [];
  const add = (node, depth) => {
    // A lone child with the same people is written on its parent's line: MOVE_TO WALK.
    const [only, ...others] = openChildren(node);
    const folded = only && !others.length && !openChildren(only).length;
    const labels = folded ? [node.label, only.label] : [node.label];
    const doing = meetings.has(node.id) ? phase(meetings.get(node.id), state.t) : role(node, depth);
    rows.push({
      key: JSON.stringify([node.id, depth, labels, node.members]),
      make: () => treeRow(depth, ...labels.map(badge), chips(node.members, select)),
      refresh(row) {
        setText(row.lastChild, [doing, duration(state.t - node.since)].filter(Boolean).join(" · "));
        for (const chip of row.querySelectorAll("button")) chip.ariaPressed = chip.textContent === selected;
      },
    });
    if (!folded) for (const child of openChildren(node)) add(child, depth + 1);
  };
  for (const branch of branches.slice(0, MOST_BRANCHES)) add(branch, 0);
  if (branches.length > MOST_BRANCHES) {
    const more = `${branches.length - MOST_BRANCHES} more. Click anyone in the scene to see theirs.`;
    rows.push({ key: "more", make: () => treeRow(0), refresh: (row) => setText(row.lastChild, more) });
  }
  showRows(byId("tree"), rows);
  const met = branches.filter((node) => node.label === "MEET").length;
  const groups = state.open.filter((event) => event.type === "group").length;
  setText(byId("tree-summary"), `${counted(met, "meeting")}, ${counted(groups, "group")}`);
}

export function showPerson(state, id, person) {
  byId("person").hidden = id === null;
  if (id === null) return;
  setText(byId("person-id"), id);
  const own = state.open.filter((event) => has(event, id));
  const group = own.find((event) => event.type === "group");
  const facts = [group ? `In a group of ${group.members.length} (${percent(group.p)} sure).` : "Alone."];
  if (own.some((event) => event.type === "route" && event.label === "unusual")) facts.push("Fits no known route.");
  setText(byId("person-summary"), person ? facts.join(" ") : "No longer in view.");

  const path = [];
  for (let node = person && state.tree; node; node = openChildren(node).find((child) => has(child, id))) {
    path.push(node);
  }
  showRows(byId("person-path"), path.map((node, depth) => ({
    key: JSON.stringify([node.id, node.label, depth]),
    make: () => treeRow(depth, badge(node.label), element("span")),
    refresh(row) {
      const who = depth ? counted(node.members.length, "person", "people") : "everyone";
      setText(row.children[1], [who, role(node, depth - 1)].filter(Boolean).join(", as "));
      setText(row.lastChild, depth ? duration(state.t - node.since) : "");
    },
  })));

  const routes = Object.entries(person?.routes ?? {}).sort((a, b) => b[1] - a[1]);
  showRows(byId("person-routes"), routes.slice(0, MOST_ROUTES).map(([name, p]) => ({
    key: name,
    make: () => element("li", "",
      element("span", "name", name), element("div", "track", element("div", "bar")), element("span", "note")),
    refresh(row) {
      row.querySelector(".bar").style.width = percent(p);
      setText(row.lastChild, percent(p));
    },
  })));
}

// The root's children have no role worth telling.
const role = (node, depth) => (depth > 0 && node.role ? node.role.toLowerCase() : "");

function treeRow(depth, ...parts) {
  const row = element("li", depth ? "" : "outermost", ...parts, element("span", "note"));
  row.style.paddingLeft = `${Math.max(depth * INDENT - 10, 0)}px`;
  return row;
}

function chips(members, select) {
  const buttons = members.slice(0, MOST_MEMBERS).map(String).map((id) =>
    Object.assign(element("button", "", id), { title: id, onclick: () => select(id) }));
  const more = members.length > MOST_MEMBERS ? [`+${members.length - MOST_MEMBERS}`] : [];
  return element("span", "members", ...buttons, ...more);
}
