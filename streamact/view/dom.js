// Building the page's lists. Text is only ever set as text, so ids and names cannot be markup.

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

// Make `list` show `rows`, each {key, make, refresh}. A row whose key is unchanged keeps its
// element, so that focus, clicks and selected text survive ten updates a second.
export function showRows(list, rows) {
  const wanted = new Set(rows.map((row) => row.key));
  const kept = new Map();
  for (const node of [...list.children]) {
    if (wanted.has(node.rowKey)) kept.set(node.rowKey, node);
    else node.remove();
  }
  rows.forEach((row, place) => {
    const node = kept.get(row.key) ?? Object.assign(row.make(), { rowKey: row.key });
    kept.delete(row.key);
    if (list.children[place] !== node) list.insertBefore(node, list.children[place] ?? null);
    row.refresh?.(node);
  });
  for (const unused of kept.values()) unused.remove();
}
