// Points are [x, y], and boxes are [left, bottom, right, top].

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export const between = (a, b, share) => [a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])];

export const middle = (points) => [0, 1].map((axis) => points.reduce((sum, p) => sum + p[axis], 0) / points.length);

// Positive when going from a through b to c turns anticlockwise.
export const turn = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);

export const cornersOf = ([left, bottom, right, top]) => [[left, bottom], [right, bottom], [right, top], [left, top]];

export function boxAround(points) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const point of points) {
    for (const axis of [0, 1]) {
      box[axis] = Math.min(box[axis], point[axis]);
      box[axis + 2] = Math.max(box[axis + 2], point[axis]);
    }
  }
  return box;
}

// The convex hull, by Andrew's monotone chain.
export function hull(points) {
  const sorted = points.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
  const half = (ordered) => {
    const chain = [];
    for (const point of ordered) {
      while (chain.length > 1 && turn(chain.at(-2), chain.at(-1), point) <= 0) chain.pop();
      chain.push(point);
    }
    return chain.slice(0, -1);
  };
  return [...half(sorted), ...half(sorted.toReversed())];
}
