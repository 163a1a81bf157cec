// Numbers and elements.
const INK = "#1d2430", FAINT = "#5d6877", GRID = "#edf0f3", EDGE = "#c3c9d1";

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const dot = (a, b) => a.reduce((sum, value, k) => sum + value * b[k], 0);
const median = values => Float64Array.from(values).sort()[values.length >> 1];
const shortened = (text, most = 40) => text.length > most ? text.slice(0, most) + "…" : text;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// The typed array that packed.rs wrote.
function unpack({ kind, bytes }) {
  const text = atob(bytes), raw = new Uint8Array(text.length);
  for (let k = 0; k < raw.length; k++) raw[k] = text.charCodeAt(k);
  return new globalThis[`${kind}Array`](raw.buffer);
}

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

// Text among the `children` stays text.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function addPath(svg, className) {
  const made = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
  made.classList.add(className);
  return made;
}

// A table that is too wide for the page sets each row as a card, with the headings beside the cells.
function fit(table) {
  table.classList.remove("stacked");
  const room = table.parentNode.clientWidth, isCramped = table.querySelector(".track") && room < 80 * table.rows[0].cells.length;
  if (table.offsetWidth <= room && !isCramped) return;
  const headings = [...table.querySelectorAll("th")].map(heading => heading.innerText.replace(/\n/g, " "));
  for (const cell of table.querySelectorAll("td")) cell.dataset.heading = headings[cell.cellIndex] ?? "";
  table.classList.add("stacked");
}
