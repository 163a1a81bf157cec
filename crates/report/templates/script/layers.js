// How the points, and each kind of layer.rs, are drawn.
const ELLIPSE_PIXELS = 13, LABELLED_GROUPS = 40, LABEL_POINTS = 4000;
// The corners of each shape of palette.rs but the circle, at about its area.
const CORNERS = [
  null, [[0, -1.5], [1.35, 0.85], [-1.35, 0.85]], [[-0.9, -0.9], [0.9, -0.9], [0.9, 0.9], [-0.9, 0.9]],
  [[0, -1.3], [1.3, 0], [0, 1.3], [-1.3, 0]], [[0, 1.5], [1.35, -0.85], [-1.35, -0.85]],
];

// Tiny or moving points are squares, which are several times faster to draw.
function drawPoints(pen, view, points, markOf, radius, isRough) {
  const [across, down] = view.screen;
  let last;
  for (const i of points) {
    if (!view.isVisible(i)) continue;
    const x = across[i], y = down[i], { fill, shape } = markOf(i);
    if (fill !== last) pen.fillStyle = last = fill;
    if (isRough || radius < 1.3) {
      pen.fillRect(x - 0.9 * radius, y - 0.9 * radius, 1.8 * radius, 1.8 * radius);
      continue;
    }
    pen.beginPath();
    if (shape) for (const [dx, dy] of CORNERS[shape]) pen.lineTo(x + radius * dx, y + radius * dy);
    else pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
  }
}

// Strokes the path with a white edge, so that it shows on any colour.
function outline(pen, colour, width) {
  Object.assign(pen, { strokeStyle: "#ffffffb0", lineWidth: width + 1.6 }).stroke();
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
}

function writeOver(pen, text, [x, y], colour) {
  Object.assign(pen, { font: "600 12px system-ui, sans-serif", strokeStyle: "#fff", lineWidth: 3.5, fillStyle: colour });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

// Names each group that keeps to one part of the plot, so that no one need match colours.
function drawLabels(pen, view, column, order) {
  if (!column?.labels || column.labels.length > LABELLED_GROUPS) return;
  const sample = order.slice(0, LABEL_POINTS).filter(i => view.isVisible(i)), taken = [];
  const middleOf = points => [0, 1].map(side => median(Array.from(points, i => view.screen[side][i])));
  const spread = (points, [x, y]) => median(Array.from(points, i => Math.hypot(view.screen[0][i] - x, view.screen[1][i] - y)));
  const whole = spread(sample, middleOf(sample));
  column.labels.forEach((label, code) => {
    const own = sample.filter(i => column.values[i] === code), [x, y] = middleOf(own);
    const text = shortened(label, 22), half = pen.measureText(text).width * 0.55 + 3;
    const at = [clamp(x, view.box[0] + half, view.box[0] + view.box[2] - half), y];
    const covers = other => Math.abs(other[0] - at[0]) < other[2] + half && Math.abs(other[1] - y) < 14;
    if (!(spread(own, [x, y]) < 0.75 * whole) || taken.some(covers)) return;
    taken.push([...at, half]);
    writeOver(pen, text, at, INK);
  });
}

// A few marks are large and bold, so that they are found. Many are small and faint, so that they bury no point.
function drawEach({ pen, view, radius }, points, trace) {
  const visible = points.filter(i => view.isVisible(i)), rarity = clamp(Math.sqrt(8 / visible.length), 0, 1);
  Object.assign(pen, { strokeStyle: INK, lineWidth: 0.8 + 1.2 * rarity, globalAlpha: clamp(8 * rarity, 0.2, 1) });
  for (const i of visible) {
    pen.beginPath();
    trace(...view.place(i), radius + 5 * rarity);
    pen.stroke();
  }
}

// `shown` has the coordinate on each axis, or −1 for another column.
const LAYERS = {
  rings({ points }, scene) {
    drawEach(scene, points, (x, y, size) => scene.pen.arc(x, y, size + 1, 0, 2 * Math.PI));
  },

  crosses({ points }, scene) {
    drawEach(scene, points, (x, y, size) => [-1, 1].forEach(side => {
      scene.pen.moveTo(x - 0.55 * size, y - 0.55 * size * side);
      scene.pen.lineTo(x + 0.55 * size, y + 0.55 * size * side);
    }));
  },

  arrows({ points, details: { vectors, width, colour } }, { pen, view, shown, colours }) {
    const places = Array.from(points, i => view.place(i));
    const nearest = ([x, y]) => Math.min(...places.map(other => Math.hypot(other[0] - x, other[1] - y) || Infinity));
    const spacing = clamp(median(places.filter((_, k) => k % 10 === 0).map(nearest)) || 20, 14, 36);
    pen.beginPath();
    places.forEach(([x, y], k) => {
      const vector = [0, 1].map(side => dot(view.basis[side], shown.map(axis => vectors[k * width + axis])));
      const size = Math.hypot(...vector), length = spacing * Math.min(1.1 * size, 2);
      if (!(length >= 1)) return;
      const [dx, dy] = vector.map(part => part / size), tip = length / 2;
      const at = (along, aside) => [x + along * dx - aside * dy, y + along * dy + aside * dx];
      const [back, wing] = [tip - Math.min(0.35 * length, 6), Math.min(0.16 * length, 2.8)];
      for (const from of [at(-tip, 0), at(back, wing), at(back, -wing)]) {
        pen.moveTo(...from);
        pen.lineTo(...at(tip, 0));
      }
    });
    outline(pen, colours[colour % colours.length], 1.2);
  },

  loops({ points, details: { lengths, longest_step } }, { pen, view, colours, first }) {
    let start = 0;
    lengths.forEach((length, k) => {
      const path = [...points.subarray(start, start += length)], colour = colours[(k + 1) % colours.length];
      if (!length) return;
      pen.beginPath();
      [...path, path[0]].forEach((i, step) => {
        const leaves = step && Math.abs(first[i] - first[path[step - 1]]) > (longest_step ?? Infinity);
        pen[leaves ? "moveTo" : "lineTo"](...view.place(i));
      });
      outline(pen, colour, 2.4);
      const [x, y] = view.place(path.reduce((top, i) => view.screen[1][i] < view.screen[1][top] ? i : top));
      writeOver(pen, k + 1, [x, y - 9], colour);
    });
  },

  // A circle maps to the ellipse of H. Seen through the basis B, that is the ellipse of B H Bᵀ.
  ellipses({ points, details: { metrics, width, typical_radius } }, { pen, view, shown }) {
    const { basis, box } = view, entry = (e, i, j) => i < width && j < width ? metrics[(e * width + i) * width + j] : 0;
    const unit = ELLIPSE_PIXELS * Math.min(1, box[2] / 600) * Math.min(2, view.zoom ** 0.5) / typical_radius;
    const ellipse = (place, long, short, angle) => {
      pen.beginPath();
      pen.ellipse(...place, Math.min(long, 1e4), Math.min(short, 1e4), angle, 0, 2 * Math.PI);
      outline(pen, INK, 1.1);
    };
    points.forEach((i, e) => {
      const form = (u, v) => dot(basis[u], shown.map(i => dot(basis[v], shown.map(j => entry(e, i, j)))));
      const [a, b, c] = [form(0, 0), form(0, 1), form(1, 1)], gap = Math.hypot((a - c) / 2, b);
      const [long, short] = [gap, -gap].map(shift => unit * Math.sqrt(Math.max(0, (a + c) / 2 + shift)));
      ellipse(view.place(i), long, short, Math.atan2(2 * b, a - c) / 2);
    });
    if (unit < 2 || unit > 40) return;
    const [x, y] = [box[0] + box[2] - unit - 10, box[1] + unit + 10];
    Object.assign(pen, { fillStyle: "#ffffffd0" }).fillRect(x - unit - 96, y - unit - 6, 2 * unit + 102, 2 * unit + 12);
    ellipse([x, y], unit, width > 1 ? unit : 0, 0);
    Object.assign(pen, { fillStyle: FAINT, textAlign: "right" }).fillText("no distortion", x - unit - 8, y);
  },
};
