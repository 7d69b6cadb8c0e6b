// Building the page's lists. Text is only ever set as text, so ids and names cannot be markup.

const HOLD_MS = 15_000; // after the pointer last moved, so that a parked mouse hides no news

export const byId = (id) => document.getElementById(id);

export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Hiding the part that has the focus would send the focus to the top of the page.
export function setHidden(node, hidden) {
  if (hidden && node.contains(document.activeElement)) byId("scene").focus({ preventScroll: true });
  node.hidden = hidden;
}

// Make `list` show `rows`, each {key, make, refresh}. A row whose key is unchanged keeps its
// element. If the focus is lost all the same, it goes to whatever now has its `data-key`.
export function showRows(list, rows) {
  const focused = list.contains(document.activeElement) ? document.activeElement : null;
  const wanted = new Set(rows.map((row) => row.key));
  const kept = new Map();
  for (const node of [...list.children]) {
    if (wanted.has(node.rowKey) && !kept.has(node.rowKey)) kept.set(node.rowKey, node);
    else node.remove();
  }
  rows.forEach((row, place) => {
    const node = kept.get(row.key) ?? Object.assign(row.make(), { rowKey: row.key });
    kept.delete(row.key);
    if (list.children[place] !== node) list.insertBefore(node, list.children[place] ?? null);
    row.refresh?.(node);
  });
  if (focused && focused !== document.activeElement) {
    if (!list.hasAttribute("tabindex")) list.tabIndex = -1;
    const same = [...list.querySelectorAll("[data-key]")].find((node) => node.dataset.key === focused.dataset.key);
    (same ?? list).focus({ preventScroll: true });
  }
}

// Return a function that says whether someone is aiming at the list, whose rows must then stay put.
export function watchPointer(list) {
  let movedAt = -Infinity;
  list.onpointermove = list.onpointerdown = () => (movedAt = performance.now());
  list.onpointerleave = () => (movedAt = -Infinity);
  return () => performance.now() - movedAt < HOLD_MS;
}

// Give a long list of buttons one stop in the tab order, with arrow keys inside it.
export function moveByArrows(list) {
  list.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    const buttons = [...list.querySelectorAll("button")];
    buttons[buttons.indexOf(document.activeElement) + step]?.focus();
    event.preventDefault();
  };
}
