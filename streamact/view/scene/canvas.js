// Drawing on the canvas, in pixels and in the stylesheet's colours.

const HALO = "#f8f9fbdd";

export class Pen {
  #colours = new Map();
  #captions = [];

  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
  }

  clear(width, height) {
    const [wide, high] = [width, height].map((side) => Math.round(side * devicePixelRatio));
    if (this.canvas.width !== wide || this.canvas.height !== high) {
      Object.assign(this.canvas, { width: wide, height: high });
    }
    this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.context.clearRect(0, 0, width, height);
    Object.assign(this.context, { lineJoin: "round", lineCap: "round", textBaseline: "middle" });
    this.#captions = [];
    this.width = width;
  }

  path(points, style) {
    this.context.beginPath();
    for (const point of points) this.context.lineTo(...point);
    if (style.fill) this.context.closePath();
    this.#paint(style);
  }

  circle(centre, radius, style) {
    this.context.beginPath();
    this.context.arc(...centre, radius, 0, 2 * Math.PI);
    this.#paint(style);
  }

  // A regular polygon with one corner in the direction of `angle`.
  polygon([x, y], radius, corners, angle, style) {
    const angles = Array.from({ length: corners }, (_, i) => angle + (2 * Math.PI * i) / corners);
    this.path(angles.map((a) => [x + radius * Math.cos(a), y + radius * Math.sin(a)]), style);
  }

  // The tip of an arrow at `at`, which points towards `to`.
  arrowhead(at, to, style) {
    const angle = Math.atan2(to[1] - at[1], to[0] - at[0]);
    const barb = (side) => [at[0] - 7 * Math.cos(angle + side), at[1] - 7 * Math.sin(angle + side)];
    this.path([barb(0.6), at, barb(-0.6)], style);
  }

  // The outline that keeps `radius` from a convex polygon whose corners run clockwise on screen.
  around(hull, radius, style) {
    const outward = (a, b) => Math.atan2(b[1] - a[1], b[0] - a[0]) - Math.PI / 2;
    this.context.beginPath();
    hull.forEach((corner, i) => {
      const next = hull[(i + 1) % hull.length];
      this.context.arc(...corner, radius, outward(hull.at(i - 1), corner), outward(corner, next));
    });
    this.context.closePath();
    this.#paint(style);
  }

  // Captions are written last, on top of all shapes. Where two collide, the lower rank gives way.
  caption(text, at, { colour = "soft", align = "center", bold = false, rank = 0 } = {}) {
    this.#captions.push({ text, at, colour, align, bold, rank });
  }

  writeCaptions() {
    const { context } = this;
    const taken = [];
    Object.assign(context, { globalAlpha: 1, strokeStyle: HALO, lineWidth: 3, textAlign: "left" });
    context.setLineDash([]);
    for (const { text, at, colour, align, bold } of this.#captions.sort((a, b) => b.rank - a.rank)) {
      context.font = `${bold ? 600 : 400} 11px system-ui, sans-serif`;
      const { width } = context.measureText(text);
      if (at[0] < 0 || at[0] > this.width) continue;
      // A caption that is cut off could be misread, so it is moved in from the edge.
      const wanted = at[0] - width * { left: 0, center: 0.5, right: 1 }[align];
      const [x, y] = [Math.max(Math.min(wanted, this.width - width - 2), 2), at[1]];
      if (taken.some(([l, r, row]) => x < r + 2 && l < x + width + 2 && Math.abs(row - y) < 11)) continue;
      taken.push([x, x + width, y]);
      context.fillStyle = this.#colour(colour);
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
    }
  }

  // `fill` is the opacity of the inside, and `alpha` that of the outline.
  #paint({ colour, width = 0, alpha = 1, fill = 0, dash = [] }) {
    const { context } = this;
    if (fill) {
      context.fillStyle = this.#colour(colour);
      context.globalAlpha = fill;
      context.fill();
    }
    if (width) {
      Object.assign(context, { strokeStyle: this.#colour(colour), globalAlpha: alpha, lineWidth: width });
      context.setLineDash(dash);
      context.stroke();
    }
  }

  #colour(name) {
    if (!this.#colours.has(name)) {
      this.#colours.set(name, getComputedStyle(this.canvas).getPropertyValue(`--${name}`));
    }
    return this.#colours.get(name);
  }
}
