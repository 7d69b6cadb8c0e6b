// How times, probabilities and people are written.

export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 120) return `${whole} s`;
  return whole < 7200 ? `${Math.round(whole / 60)} min` : `${(whole / 3600).toFixed(1)} h`;
}

export const percent = (p) => `${Math.round(100 * p)}%`;

export const counted = (n, one, many = `${one}s`) => `${n.toLocaleString()} ${n === 1 ? one : many}`;

export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export function names(ids, most = 5) {
  if (!ids.length) return "";
  const shown = ids.slice(0, most).map((id) => clipped(String(id), 12)).join(", ");
  const more = ids.length > most ? ` and ${ids.length - most} more` : "";
  return `${ids.length > 1 ? "people" : "person"} ${shown}${more}`;
}

export function phase(meeting, now) {
  if (meeting.phase !== "forming") return "gathered";
  return meeting.eta > now + 0.5 ? `forming, in ${duration(meeting.eta - now)}` : "forming";
}
