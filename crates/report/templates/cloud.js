"use strict";
// Draws each figure.cloud from the data that cloud.rs and colouring.rs put inside it.
const INK = "#1d2430", FAINT = "#5d6877", GRID = "#edf0f3", EDGE = "#c3c9d1";
const MARGIN = { left: 62, right: 14, top: 14, bottom: 42 };
const LEGEND_ENTRIES = 20, ELLIPSE_PIXELS = 13;

const unpack = (text, Type) => new Type(Uint8Array.from(atob(text), c => c.charCodeAt(0)).buffer);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const dot = (a, b) => a.reduce((sum, value, k) => sum + value * b[k], 0);

// The digits of `value` down to the place of `step`.
function format(value, step) {
  if (Math.abs(value) < step / 2 || value === 0) return "0";
  const place = size => Math.floor(Math.log10(Math.abs(size)) + 1e-9);
  const rounded = Number(value.toPrecision(clamp(place(value) - place(step) + 1, 1, 15)));
  const size = Math.abs(rounded);
  return (size < 1e-4 || size >= 1e12 ? rounded.toExponential() : String(rounded)).replace(/^-/, "−");
}

// Round numbers between `low` and `high`, at least `gap` apart, with their labels.
function ticks(low, high, gap) {
  const power = 10 ** Math.floor(Math.log10(gap));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= gap);
  const first = Math.ceil(low / step), length = clamp(Math.floor(high / step) - first + 1, 0, 50);
  return Array.from({ length }, (_, k) => [(first + k) * step, format((first + k) * step, step)]);
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function swatch(background, className = "") {
  const made = Object.assign(element("i"), { className });
  made.style.background = background;
  return made;
}

function blend(stops, share) {
  const at = clamp(share, 0, 1) * (stops.length - 1), k = Math.min(Math.floor(at), stops.length - 2);
  const part = (stop, c) => parseInt(stop.slice(c, c + 2), 16);
  const mix = c => Math.round(part(stops[k], c) * (k + 1 - at) + part(stops[k + 1], c) * (at - k));
  return `rgb(${[1, 3, 5].map(mix)})`;
}

// A colouring as each point's fill, the parts of its legend, and a description of a point.
function paint(colouring, { missing, grey, steps }) {
  const { name, kind, palette, labels, knots, low, high } = colouring;
  const codes = unpack(colouring.codes, Uint16Array), legend = [element("b", name)];
  let fill, text;
  if (kind === "text") {
    fill = code => palette[code % palette.length];
    text = code => labels[code];
    const shown = labels.slice(0, LEGEND_ENTRIES).map((label, code) => [label, code]);
    shown.sort((a, b) => a[0].localeCompare(b[0], "en", { numeric: true }));
    legend.push(...shown.map(([label, code]) => element("span", swatch(fill(code)), label)));
    const more = labels.length - shown.length;
    if (more) legend.push(element("span", `and ${more} more, in the same colours`));
  } else {
    const width = code => knots[Math.floor(code / steps) + 1] - knots[Math.floor(code / steps)];
    const value = code => knots[Math.floor(code / steps)] + (code % steps && width(code) * (code % steps) / steps);
    const ramp = Array.from({ length: 256 }, (_, k) => blend(palette, k / 255));
    const share = code => high > low ? clamp((value(code) - low) / (high - low), 0, 1) : 0.5;
    const unit = kind === "angles" ? "°" : "", fine = (high - low || Math.abs(high)) / 100;
    const exact = number => format(number, Number.isInteger(number) ? 1 : Math.min(fine, Math.abs(number) / 1e3));
    fill = code => ramp[Math.round(255 * share(code))];
    text = code => (code % steps ? "≈ " + format(value(code), 2 * width(code) / steps) : exact(value(code))) + unit;
    if (knots.length) legend.push(element("span",
      (knots[0] < low ? "≤ " : "") + format(low, fine) + unit,
      swatch(`linear-gradient(to right, ${palette})`, "ramp"),
      (knots.at(-1) > high ? "≥ " : "") + format(high, fine) + unit));
  }
  if (codes.includes(missing)) legend.push(element("span", swatch(grey), "no value"));
  return {
    fills: Array.from(codes, code => code === missing ? grey : fill(code)),
    describe: i => `${name}: ${codes[i] === missing ? "no value" : text(codes[i])}`,
    legend,
  };
}

class Cloud {
  constructor(figure) {
    this.find = selector => figure.querySelector(selector);
    this.control = name => this.find(`[name=${name}]`);
    const data = this.data = JSON.parse(this.find("script").textContent);
    this.axes = data.axes.map(axis => ({ ...axis, values: unpack(axis.values, Float32Array) }));
    this.metrics = unpack(data.metrics, Float32Array);
    [this.canvas, this.tip] = [this.find("canvas"), this.find(".tip")];
    this.pen = this.canvas.getContext("2d");
    this.screen = [0, 1, 2].map(() => new Float32Array(data.rows.length));
    this.hover = data.hover.map(column => paint(column, data));
    // A scrambled order, so that the last rows do not cover the first.
    const scramble = i => Math.imul(i + 1, 0x9e3779b1) >>> 0;
    this.order = Uint32Array.from(data.rows.keys()).sort((a, b) => scramble(a) - scramble(b));

    for (const part of [".controls", ".stage", ".legend"]) this.find(part).hidden = false;
    const menu = (name, entries, chosen, shown) => {
      this.control(name).append(...entries.map(entry => new Option(entry.name)));
      this.control(name).selectedIndex = chosen;
      this.control(name).parentNode.hidden = !shown;
      this.control(name).onchange = () => name === "colour" ? this.recolour() : this.reset();
    };
    const count = this.axes.length;
    menu("colour", data.colours, 0, data.colours.length > 0);
    menu("x", this.axes, 0, count > 2);
    menu("y", this.axes, 1, count > 2);
    menu("z", [{ name: "none" }, ...this.axes], count === 3 ? 3 : 0, count > 2);
    this.control("ellipses").parentNode.hidden = !data.ellipses.length;
    this.listen();
    this.reset();
    this.recolour();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  recolour() {
    const colouring = this.data.colours[this.control("colour").selectedIndex];
    this.painted = colouring && paint(colouring, this.data);
    this.find(".legend").replaceChildren(...this.painted?.legend ?? []);
    this.redraw();
  }

  reset() {
    const [x, y, z] = ["x", "y", "z"].map(name => this.control(name).selectedIndex);
    [this.solid, this.shown] = [z > 0, z > 0 ? [x, y, z - 1] : [x, y]];
    Object.assign(this, { zoom: 1, pan: [0, 0], yaw: this.solid ? -0.5 : 0, pitch: this.solid ? 0.4 : 0 });
    this.find(".hint").textContent = (this.solid ? "Drag to turn, and with Shift to move." : "Drag to move.")
      + " Pinch, or click and then scroll, to zoom.";
    this.redraw();
  }

  listen() {
    const { canvas } = this, pointers = new Map();
    const place = event => [event.offsetX, event.offsetY];
    const spread = ([a, b]) => Math.hypot(a[0] - b[0], a[1] - b[1]) || 1;
    canvas.onpointerdown = event => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, place(event));
      this.hover(place(event));
    };
    canvas.onpointerup = canvas.onpointercancel = event => pointers.delete(event.pointerId);
    canvas.onpointerleave = event => { if (event.pointerType === "mouse") this.tip.hidden = true; };
    canvas.onpointermove = event => {
      const before = pointers.get(event.pointerId), now = place(event);
      if (!before) return this.hover(now);
      const apart = pointers.size > 1 && spread(pointers.values());
      pointers.set(event.pointerId, now);
      this.drag(now.map((value, k) => (value - before[k]) / pointers.size), event.shiftKey || apart);
      if (apart) this.magnify(spread(pointers.values()) / apart, now);
    };
    // Until the plot is clicked, the wheel scrolls the page.
    canvas.addEventListener("wheel", event => {
      if (document.activeElement !== canvas && !event.ctrlKey) return;
      event.preventDefault();
      this.magnify(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -100, 100) / 400), place(event));
    }, { passive: false });
    canvas.onkeydown = event => {
      const move = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] }[event.key];
      if (!move) return;
      event.preventDefault();
      this.drag(move, event.shiftKey);
    };
    this.control("in").onclick = () => this.magnify(1.5, this.centre);
    this.control("out").onclick = () => this.magnify(1 / 1.5, this.centre);
    this.control("reset").onclick = canvas.ondblclick = () => this.reset();
    this.control("ellipses").onchange = () => this.redraw();
  }

  drag([dx, dy], moves) {
    if (this.solid && !moves) {
      this.yaw += dx / 150;
      this.pitch = clamp(this.pitch + dy / 150, -Math.PI / 2, Math.PI / 2);
    } else this.pan = [this.pan[0] + dx, this.pan[1] + dy];
    this.redraw(true);
  }

  // Zooms, keeping the point under `fixed` in its place.
  magnify(factor, fixed) {
    const zoom = clamp(this.zoom * factor, 0.3, 1e5), from = fixed.map((value, k) => value - this.centre[k]);
    this.pan = this.pan.map((value, k) => from[k] + (value - from[k]) * zoom / this.zoom);
    this.zoom = zoom;
    this.redraw(true);
  }

  hover([x, y]) {
    const [across, down, depth] = this.screen, { tip, canvas } = this;
    let [best, least] = [-1, Infinity];
    for (let i = 0; i < across.length; i++) {
      // Among the points under the pointer, the one in front.
      const distance = Math.hypot(across[i] - x, down[i] - y);
      const score = this.solid && distance < 3 ? -2 - depth[i] : distance;
      if (distance < 14 && score < least) [best, least] = [i, score];
    }
    tip.hidden = best < 0;
    if (best < 0) return;
    const lines = [this.painted, ...this.hover].map(painted => painted?.describe(best) ?? "");
    tip.textContent = [`row ${this.data.rows[best]}`, ...new Set(lines)].join("\n");
    const left = x < canvas.clientWidth / 2 ? x + 14 : x - 14 - tip.offsetWidth;
    Object.assign(tip.style, { left: `${left}px`, top: `${Math.max(0, y - tip.offsetHeight - 6)}px` });
  }

  // While the view moves, points are squares, which are several times faster to draw.
  redraw(moving = false) {
    this.tip.hidden = true;
    cancelAnimationFrame(this.frame);
    clearTimeout(this.settle);
    this.frame = requestAnimationFrame(() => this.draw(moving));
    if (moving) this.settle = setTimeout(() => this.draw(), 150);
  }

  // Sets `basis`, whose rows give right, down and towards the viewer, and the points on the screen.
  project(width, height) {
    const { solid } = this, axes = this.shown.map(k => this.axes[k]);
    const { left, right, top, bottom } = solid ? { left: 0, right: 0, top: 0, bottom: 0 } : MARGIN;
    this.box = [left, top, Math.max(1, width - left - right), Math.max(1, height - top - bottom)];
    const room = this.box.slice(2), halves = axes.map(axis => axis.half);
    this.centre = [left + room[0] / 2, top + room[1] / 2];
    this.origin = this.centre.map((value, k) => value + this.pan[k]);
    const fits = room.map((length, k) => 0.46 * length / halves[k]), finite = fit => fit < Infinity ? fit : 1;
    const fit = solid ? 0.5 * Math.min(...room) / Math.hypot(...halves) : Math.min(...fits);
    this.scales = (this.data.stretched ? fits : [fit, fit]).map(fit => finite(fit) * this.zoom);
    const [cy, sy, cp, sp] = [this.yaw, this.pitch].flatMap(angle => [Math.cos(angle), Math.sin(angle)]);
    this.basis = [[cy, 0, sy], [-sp * sy, -cp, sp * cy], [-cp * sy, sp, cp * cy]].map(row => row.slice(0, axes.length));
    this.screen.forEach((places, side) => {
      places.fill(this.origin[side] ?? 0);
      axes.forEach(({ values }, k) => {
        const weight = this.basis[side][k] * (this.scales[side] ?? 0.5 / (Math.hypot(...halves) || 1));
        for (let i = 0; i < places.length; i++) places[i] += weight * values[i];
      });
    });
  }

  draw(moving = false) {
    const { canvas, pen } = this, [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width, height].map(length => Math.round(length * devicePixelRatio));
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    this.project(width, height);
    if (!this.solid) this.drawGrid();
    pen.save();
    pen.beginPath();
    pen.rect(...this.box);
    pen.clip();
    if (this.solid) this.drawBox();
    const [across, down, depth] = this.screen;
    const order = this.solid ? this.order.slice().sort((a, b) => depth[a] - depth[b]) : this.order;
    const radius = clamp(0.3 * Math.sqrt(Math.min(width, height) ** 2 * this.zoom / order.length), 1.1, 4);
    pen.globalAlpha = 0.85;
    for (const i of order) {
      const x = across[i], y = down[i];
      if (!(x > -5 && x < width + 5 && y > -5 && y < height + 5)) continue;
      pen.fillStyle = this.painted?.fills[i] ?? "#1f63b5";
      if (moving) pen.fillRect(x - 0.9 * radius, y - 0.9 * radius, 1.8 * radius, 1.8 * radius);
      else {
        pen.beginPath();
        pen.arc(x, y, radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
    pen.globalAlpha = 1;
    if (this.data.ellipses.length && this.control("ellipses").checked) this.drawEllipses();
    pen.restore();
  }

  line(from, to, colour) {
    this.pen.strokeStyle = colour;
    this.pen.beginPath();
    this.pen.moveTo(...from);
    this.pen.lineTo(...to);
    this.pen.stroke();
  }

  drawGrid() {
    const { pen, box: [left, top, width, height] } = this, bottom = top + height;
    const [x, y] = this.shown.map(k => this.axes[k]);
    const marks = (axis, side, from, to, gap) => {
      const scale = this.scales[side] / axis.unit * (side ? -1 : 1), origin = this.origin[side];
      const value = at => axis.middle + (at - origin) / scale;
      return ticks(value(from), value(to), gap / Math.abs(scale))
        .map(([value, label]) => [origin + (value - axis.middle) * scale, label]);
    };
    pen.fillStyle = FAINT;
    for (const [at, label] of marks(x, 0, left, left + width, 60)) {
      this.line([at, top], [at, bottom], GRID);
      pen.fillText(label, at, bottom + 12, 56);
    }
    pen.textAlign = "right";
    for (const [at, label] of marks(y, 1, bottom, top, 60)) {
      this.line([left, at], [left + width, at], GRID);
      pen.fillText(label, left - 5, at, 38);
    }
    Object.assign(pen, { textAlign: "center", strokeStyle: EDGE, fillStyle: INK });
    pen.strokeRect(...this.box);
    pen.fillText(x.name, this.centre[0], bottom + 31);
    pen.rotate(-Math.PI / 2);
    pen.fillText(y.name, -this.centre[1], 11);
    pen.rotate(Math.PI / 2);
  }

  // The box around the points, and in a corner the directions of the axes.
  drawBox() {
    const { pen, basis } = this, axes = this.shown.map(k => this.axes[k]);
    const corner = bits => {
      const point = axes.map((axis, k) => bits >> k & 1 ? axis.half : -axis.half);
      return [0, 1].map(side => this.origin[side] + this.scales[side] * dot(basis[side], point));
    };
    for (let bits = 0; bits < 8; bits++) {
      for (const bit of [1, 2, 4]) if (!(bits & bit)) this.line(corner(bits), corner(bits | bit), "#d8dde4");
    }
    const from = [64, this.box[3] - 56];
    pen.fillStyle = INK;
    axes.forEach(({ name }, k) => {
      const along = length => from.map((value, side) => value + length * basis[side][k]);
      this.line(from, along(28), FAINT);
      pen.fillText(name, ...along(44), 70);
    });
  }

  // A circle maps to the ellipse of H. Seen through the basis B, that is the ellipse of B H Bᵀ.
  drawEllipses() {
    const { pen, shown, basis, data } = this, m = data.metric_size;
    const entry = (e, i, j) => i < m && j < m ? this.metrics[(e * m + i) * m + j] : 0;
    const pixels = ELLIPSE_PIXELS * Math.min(1, this.box[2] / 600) * Math.min(2, this.zoom ** 0.5);
    const unit = pixels / data.typical_radius;
    const outline = (x, y, long, short, angle) => {
      pen.beginPath();
      pen.ellipse(x, y, Math.min(long, 1e4), Math.min(short, 1e4), angle, 0, 2 * Math.PI);
      for (const [strokeStyle, lineWidth] of [["#ffffffb0", 3], [INK, 1.1]]) {
        Object.assign(pen, { strokeStyle, lineWidth }).stroke();
      }
    };
    data.ellipses.forEach((i, e) => {
      const form = (u, v) => dot(basis[u], shown.map(i => dot(basis[v], shown.map(j => entry(e, i, j)))));
      const [a, b, c] = [form(0, 0), form(0, 1), form(1, 1)], gap = Math.hypot((a - c) / 2, b);
      const [long, short] = [gap, -gap].map(shift => unit * Math.sqrt(Math.max(0, (a + c) / 2 + shift)));
      outline(this.screen[0][i], this.screen[1][i], long, short, Math.atan2(2 * b, a - c) / 2);
    });
    if (unit < 2 || unit > 40) return;
    const [x, y] = [this.box[0] + this.box[2] - unit - 10, this.box[1] + unit + 10];
    Object.assign(pen, { fillStyle: "#ffffffd0" }).fillRect(x - unit - 96, y - unit - 6, 2 * unit + 102, 2 * unit + 12);
    outline(x, y, unit, m > 1 ? unit : 0, 0);
    Object.assign(pen, { fillStyle: FAINT, textAlign: "right" }).fillText("no distortion", x - unit - 8, y);
  }
}

for (const figure of document.querySelectorAll("figure.cloud")) new Cloud(figure);
