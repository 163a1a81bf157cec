// Where two or three columns put each point on the canvas, and the grid or the box behind them.
const MARGIN = { left: 62, right: 14, top: 14, bottom: 42 }, NO_MARGIN = { left: 0, right: 0, top: 0, bottom: 0 };

function line(pen, from, to, colour) {
  pen.strokeStyle = colour;
  pen.beginPath();
  pen.moveTo(...from);
  pen.lineTo(...to);
  pen.stroke();
}

class View {
  // Unless it `isStretched`, all `axes` have one scale.
  constructor(axes, isStretched) {
    const solid = axes.length > 2, longest = Math.max(...axes.map(axis => axis.half));
    Object.assign(this, { axes, solid, isStretched, zoom: 1, pan: [0, 0], yaw: solid ? -0.5 : 0, pitch: solid ? 0.4 : 0 });
    this.units = axes.map(axis => (isStretched ? axis.half : longest) || 1);
    this.halves = axes.map((axis, k) => axis.half / this.units[k]);
    this.screen = [0, 1, 2].map(() => new Float32Array(axes[0].values.length));
  }

  drag([dx, dy], moves) {
    if (this.solid && !moves) {
      this.yaw += dx / 150;
      this.pitch = clamp(this.pitch + dy / 150, -Math.PI / 2, Math.PI / 2);
    } else this.pan = [this.pan[0] + dx, this.pan[1] + dy];
  }

  // Zooms, keeping the point under `fixed` in its place.
  magnify(factor, fixed = this.centre) {
    const zoom = clamp(this.zoom * factor, 0.3, 1e5), from = fixed.map((value, k) => value - this.centre[k]);
    this.pan = this.pan.map((value, k) => from[k] + (value - from[k]) * zoom / this.zoom);
    this.zoom = zoom;
  }

  // Sets `basis`, whose rows give right, down and towards the viewer, and the points on the screen.
  project(width, height) {
    const { solid, axes, halves } = this, { left, right, top, bottom } = solid ? NO_MARGIN : MARGIN;
    this.box = [left, top, Math.max(1, width - left - right), Math.max(1, height - top - bottom)];
    const room = this.box.slice(2), diagonal = Math.hypot(...halves) || 1;
    this.centre = [left + room[0] / 2, top + room[1] / 2];
    this.origin = this.centre.map((value, k) => value + this.pan[k]);
    const fits = room.map((length, k) => 0.46 * length / halves[k]), finite = fit => fit < Infinity ? fit : 1;
    const fit = solid ? 0.55 * Math.min(...room) / diagonal : Math.min(...fits);
    this.scales = (this.isStretched && !solid ? fits : [fit, fit]).map(fit => finite(fit) * this.zoom);
    const [cy, sy, cp, sp] = [this.yaw, this.pitch].flatMap(angle => [Math.cos(angle), Math.sin(angle)]);
    this.basis = [[cy, 0, sy], [-sp * sy, -cp, sp * cy], [-cp * sy, sp, cp * cy]].map(row => row.slice(0, axes.length));
    this.screen.forEach((places, side) => {
      places.fill(this.origin[side] ?? 0);
      axes.forEach(({ values, middle }, k) => {
        const weight = this.basis[side][k] * (this.scales[side] ?? 0.5 / diagonal) / this.units[k];
        for (let i = 0; i < places.length; i++) places[i] += weight * (values[i] - middle);
      });
    });
  }

  place(i) {
    return [this.screen[0][i], this.screen[1][i]];
  }

  isVisible(i) {
    const { box, screen } = this, x = screen[0][i] - box[0], y = screen[1][i] - box[1];
    return x >= 0 && x <= box[2] && y >= 0 && y <= box[3];
  }

  // The point under the pointer, or −1. Of several, it is the one in front.
  pointAt([x, y]) {
    const [across, down, depth] = this.screen;
    let [best, least] = [-1, Infinity];
    for (let i = 0; i < across.length; i++) {
      const squared = (across[i] - x) ** 2 + (down[i] - y) ** 2;
      const score = this.solid && squared < 9 ? -2 - depth[i] : squared;
      if (squared < 200 && score < least && this.isVisible(i)) [best, least] = [i, score];
    }
    return best;
  }

  drawGrid(pen) {
    const { axes, box: [left, top, width, height] } = this, bottom = top + height;
    const marks = (side, from, to) => {
      const scale = this.scales[side] / this.units[side] * (side ? -1 : 1), origin = this.origin[side];
      const { middle } = axes[side], value = at => middle + (at - origin) / scale;
      return ticks(value(from), value(to), 60 / Math.abs(scale))
        .map(([value, label]) => [origin + (value - middle) * scale, label]);
    };
    pen.fillStyle = FAINT;
    for (const [at, label] of marks(0, left, left + width)) {
      line(pen, [at, top], [at, bottom], GRID);
      pen.fillText(label, at, bottom + 12, 56);
    }
    pen.textAlign = "right";
    for (const [at, label] of marks(1, bottom, top)) {
      line(pen, [left, at], [left + width, at], GRID);
      pen.fillText(label, left - 5, at, 38);
    }
    Object.assign(pen, { textAlign: "center", strokeStyle: EDGE, fillStyle: INK });
    pen.strokeRect(...this.box);
    pen.fillText(axes[0].name, this.centre[0], bottom + 31, width);
    pen.rotate(-Math.PI / 2);
    pen.fillText(axes[1].name, -this.centre[1], 11, height);
    pen.rotate(Math.PI / 2);
  }

  // The box around the points, and in a corner the directions of the axes.
  drawBox(pen) {
    const { basis } = this, from = [80, this.box[3] - 56];
    const corner = bits => {
      const point = this.halves.map((half, k) => bits >> k & 1 ? half : -half);
      return [0, 1].map(side => this.origin[side] + this.scales[side] * dot(basis[side], point));
    };
    for (let bits = 0; bits < 8; bits++) {
      for (const bit of [1, 2, 4]) if (!(bits & bit)) line(pen, corner(bits), corner(bits | bit), "#d8dde4");
    }
    pen.fillStyle = INK;
    this.axes.forEach(({ name }, k) => {
      const along = length => from.map((value, side) => value + length * basis[side][k]);
      line(pen, from, along(28), FAINT);
      pen.fillText(name, ...along(44), 70);
    });
  }
}
