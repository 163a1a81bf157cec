// A column of colouring.rs: its values as words, as colours and as a legend.
const LEGEND_ENTRIES = 40, SHADES = 64;

function blend(stops, share) {
  const at = share * (stops.length - 1), k = Math.min(Math.floor(at), stops.length - 2);
  const part = (stop, c) => parseInt(stop.slice(c, c + 2), 16);
  const mix = c => Math.round(part(stops[k], c) * (k + 1 - at) + part(stops[k + 1], c) * (at - k));
  return `rgb(${[1, 3, 5].map(mix)})`;
}

class Column {
  constructor(data, { grey, shapes }) {
    Object.assign(this, data, { grey, shapes, values: unpack(data.values) });
    let [least, most] = [Infinity, -Infinity];
    for (const value of this.values) {
      if (Number.isFinite(value)) [least, most] = [Math.min(least, value), Math.max(most, value)];
    }
    if (least > most) least = most = 0;
    Object.assign(this, { least, most, middle: least / 2 + most / 2, half: most / 2 - least / 2 });
    this.fine = (this.bar[1] - this.bar[0] || Math.abs(this.bar[1])) / 100;
    this.unit = this.is_angle ? "°" : "";
  }

  has(i) {
    return this.labels ? this.values[i] < this.labels.length : Number.isFinite(this.values[i]);
  }

  // Point `i` as a cell of a file: text, a number, or nothing.
  cell(i) {
    const value = this.values[i];
    if (!this.has(i)) return "";
    if (this.labels) return this.labels[value];
    return this.values instanceof Float32Array && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value;
  }

  text(i) {
    const value = this.values[i];
    if (!this.has(i)) return "no value";
    if (this.labels) return shortened(this.labels[value], 60);
    return format(value, Number.isInteger(value) ? 1 : Math.min(this.fine, Math.abs(value) / 100)) + this.unit;
  }

  pointsOf(label) {
    const code = this.labels.indexOf(label), points = [];
    this.values.forEach((value, i) => value === code && points.push(i));
    return points;
  }

  groupMark(code) {
    const { palette, shapes } = this;
    return { fill: palette[code % palette.length], shape: Math.floor(code / palette.length) % shapes.length };
  }

  // The fill and the shape of each point.
  marks() {
    const { labels, palette, bar: [low, high] } = this, missing = { fill: this.grey, shape: 0 };
    const shade = k => ({ fill: blend(palette, k / (SHADES - 1)), shape: 0 });
    const length = labels ? palette.length * this.shapes.length : SHADES;
    const known = Array.from({ length }, (_, k) => labels ? this.groupMark(k) : shade(k));
    const share = value => high > low ? clamp((value - low) / (high - low), 0, 1) : 0.5;
    const at = value => labels ? value % length : Math.round(share(value) * (SHADES - 1));
    return Array.from(this.values, (value, i) => this.has(i) ? known[at(value)] : missing);
  }

  // `choose` is given the points of a group that is clicked.
  legend(choose) {
    const { labels, palette, fine, unit, bar: [low, high] } = this, parts = [element("b", {}, this.name)];
    const swatch = ({ fill, shape }) => element("span", { style: `color: ${fill}` }, `${this.shapes[shape]} `);
    if (labels) {
      const entry = (label, code) => element("button",
        { title: "Select this group", onclick: event => choose(this.pointsOf(label), event) },
        swatch(this.groupMark(code)), shortened(label, 60),
        element("span", { className: "faint" }, this.remarks[code] ? ` (${this.remarks[code]})` : ""));
      const inOrder = (a, b) => a[0].localeCompare(b[0], "en", { numeric: true });
      const listed = labels.slice(0, LEGEND_ENTRIES).map((label, code) => [label, code]).sort(inOrder);
      parts.push(...listed.map(own => entry(...own)));
      const more = labels.length - LEGEND_ENTRIES;
      if (more > 0) parts.push(element("span", {}, `and ${more} more, with the same marks`));
    } else {
      parts.push(element("span", {},
        (this.least < low ? "≤ " : "") + format(low, fine) + unit,
        element("i", { className: "ramp", style: `background: linear-gradient(to right, ${palette})` }),
        (this.most > high ? "≥ " : "") + format(high, fine) + unit));
    }
    if (this.values.some((_, i) => !this.has(i))) {
      parts.push(element("span", {}, swatch({ fill: this.grey, shape: 0 }), "no value"));
    }
    return parts;
  }

  // The mean of the `chosen` points less that of the others, in standard deviations of all.
  contrast(chosen) {
    const [counts, sums] = [[0, 0], [0, 0]];
    let squares = 0;
    this.values.forEach((value, i) => {
      if (!Number.isFinite(value)) return;
      const scaled = (value - this.middle) / this.half;
      counts[chosen[i]]++;
      sums[chosen[i]] += scaled;
      squares += scaled ** 2;
    });
    const count = counts[0] + counts[1], mean = (sums[0] + sums[1]) / count;
    return (sums[1] / counts[1] - sums[0] / counts[0]) / Math.sqrt(squares / count - mean ** 2) || 0;
  }
}
