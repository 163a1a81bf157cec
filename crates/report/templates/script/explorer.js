// The explorer of cloud.rs: its menus, its switches and its picture.
const DESCRIBED_COLOURS = 5;

class Explorer {
  constructor(figure) {
    this.find = selector => figure.querySelector(selector);
    this.control = name => this.find(`[name=${name}]`);
    const data = this.data = JSON.parse(this.find("script").textContent);
    for (const part of ["axes", "colours", "spare", "hover"]) this[part] = data[part].map(own => new Column(own, data));
    [this.rows, this.neighbours] = [unpack(data.rows), unpack(data.neighbours)];
    [this.canvas, this.tip, this.overlay] = [this.find("canvas"), this.find(".tip"), this.find(".stage svg")];
    // A scrambled order, so that the last rows do not cover the first.
    const scramble = i => Math.imul(i + 1, 0x9e3779b1) >>> 0;
    this.order = Uint32Array.from(this.rows.keys()).sort((a, b) => scramble(a) - scramble(b));
    this.panel = new SelectionPanel(this);
    for (const part of [".controls", ".stage", ".legend"]) this.find(part).hidden = false;
    this.addMenus();
    this.addSwitches();
    this.reset();
    this.recolour();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    selection.listeners.push(rows => this.showSelection(rows));
  }

  addMenus() {
    const { axes, colours, spare, data } = this, none = { name: "none" };
    const byRow = new Column({ ...data.axes[0], name: "row", values: data.rows }, data);
    Object.assign(byRow, { bar: [byRow.least, byRow.most], fine: 1 });
    const others = [...colours, ...spare].filter(own => !own.labels);
    const places = [...axes, ...distinctByName([...others, byRow]).filter(own => axes.every(axis => axis.name !== own.name))];
    const paints = [...colours.length ? [] : [none], ...distinctByName([...colours, ...spare, ...axes, byRow])];
    this.menus = { colour: [...new Set([...paints, none])], x: places, y: places, z: [none, ...places] };
    const first = { colour: 0, x: 0, y: 1, z: axes.length === 3 && !data.is_stretched ? 3 : 0 };
    for (const [name, entries] of Object.entries(this.menus)) {
      this.control(name).append(...entries.map(entry => new Option(shortened(entry.name))));
      this.control(name).selectedIndex = first[name];
      this.control(name).onchange = () => name === "colour" ? this.recolour() : this.reset();
    }
  }

  addSwitches() {
    this.layers = this.data.layers.map(own => {
      const layer = { ...own, points: unpack(own.points) }, { details, kind, points } = layer;
      for (const part of ["vectors", "metrics"]) details[part] &&= unpack(details[part]);
      const onchange = () => this.explain();
      layer.box = element("input", { type: "checkbox", checked: layer.is_on, onchange });
      const sign = { rings: "○ ", crosses: "× " }[kind], arrow = element("b", {}, kind === "arrows" ? "→ " : "");
      arrow.style.color = this.data.distinct[details.colour % this.data.distinct.length];
      const label = element("label", {}, layer.box, " ", sign ?? arrow, layer.name);
      const onclick = event => this.choose(points, event);
      const picker = sign ? element("button", { onclick }, `Select ${points.length.toLocaleString("en")}`) : "";
      this.find(".layers").append(element("div", {}, label, picker));
      return layer;
    });
    this.find(".layers").hidden = !this.layers.length;
  }

  chosen(menu) {
    const column = this.menus[menu][this.control(menu).selectedIndex];
    return column.values && column;
  }

  recolour() {
    this.colouring = this.chosen("colour");
    this.marks = this.colouring?.marks();
    this.find(".legend").replaceChildren(...this.colouring?.legend((points, event) => this.choose(points, event)) ?? []);
    this.redraw();
  }

  reset() {
    const axes = ["x", "y", "z"].map(menu => this.chosen(menu)).filter(Boolean);
    this.shown = axes.map(axis => this.axes.indexOf(axis));
    const isOwn = !this.shown.includes(-1);
    this.view = new View(axes, this.data.is_stretched || !isOwn);
    this.view.project(this.canvas.clientWidth, this.canvas.clientHeight);
    // Directions and lengths mean something only in the coordinates.
    for (const { box, kind } of this.layers) box.disabled = !isOwn && ["arrows", "ellipses"].includes(kind);
    this.explain();
  }

  layersOn() {
    return this.layers.filter(({ box }) => box.checked && !box.disabled);
  }

  get isLassoing() {
    return this.control("lasso").ariaPressed === "true";
  }

  // Says how to read and use what is on, and draws it.
  explain() {
    const drag = this.isLassoing ? "Draw round rows to select them, and with Shift to add more."
      : this.view.solid ? "Drag to turn, and with Shift to move." : "Drag to move.";
    const hints = [
      ...this.layersOn().map(layer => layer.caption),
      this.neighbours.length ? "Point at a row for lines to its nearest neighbours in the data." : "",
      drag, "Pinch, or click and then scroll, to zoom.",
    ];
    this.find(".hint").textContent = hints.join(" ");
    this.canvas.style.cursor = this.isLassoing ? "crosshair" : "";
    this.redraw();
  }

  choose(points, event) {
    selection.choose(Array.from(points, i => this.rows[i]), event);
  }

  showSelection(rows) {
    const chosen = Uint8Array.from(this.rows, row => rows.has(row));
    const points = [...chosen.keys()].filter(i => chosen[i]);
    this.isChosen = points.length ? chosen : null;
    this.panel.show(points, chosen);
    this.redraw();
  }

  // The columns that describe a row.
  described() {
    const results = this.colours.length ? this.colours : this.axes;
    return distinctByName([...this.hover, this.colouring, ...results.slice(0, DESCRIBED_COLOURS)].filter(Boolean))
      .filter(own => own.name !== "row");
  }

  // The tooltip of the point under `place`, and the lines to its neighbours.
  point(place) {
    const { tip, canvas, view } = this, i = place ? view.pointAt(place) : -1, ties = this.find(".ties");
    tip.hidden = i < 0;
    ties.removeAttribute("d");
    if (i < 0) return;
    const each = this.neighbours.length / this.rows.length, from = view.place(i);
    const others = [...this.neighbours.subarray(i * each, (i + 1) * each)].filter(j => j !== i);
    const ends = others.map(j => view.place(j)).filter(end => end.every(Number.isFinite));
    const ring = (at, radius) => `M${at}m${-radius} 0a${radius} ${radius} 0 1 0 0 -0.01`;
    ties.setAttribute("d", ring(from, 6) + ends.map(end => `M${from}L${end}${ring(end, 3)}`).join(""));
    const lines = this.described().map(own => `${shortened(own.name)}: ${own.text(i)}`);
    const marked = this.layers.filter(own => ["rings", "crosses"].includes(own.kind) && own.points.includes(i));
    lines.splice(this.hover.length, 0, `row ${this.rows[i]}`);
    tip.textContent = [...lines, ...marked.map(own => own.name)].join("\n");
    // It keeps clear of the lines to near neighbours.
    const [x, y] = place, left = x < canvas.clientWidth / 2 ? x + 36 : x - 36 - tip.offsetWidth;
    tip.style.left = `${clamp(left, 0, canvas.clientWidth - tip.offsetWidth)}px`;
    tip.style.top = `${y > tip.offsetHeight + 24 ? y - tip.offsetHeight - 24 : y + 24}px`;
  }

  redraw(isMoving = false) {
    this.point(null);
    cancelAnimationFrame(this.frame);
    clearTimeout(this.settle);
    this.frame = requestAnimationFrame(() => this.draw(isMoving));
    if (isMoving) this.settle = setTimeout(() => this.draw(), 150);
  }

  draw(isMoving = false) {
    cancelAnimationFrame(this.frame);
    const { canvas, view, isChosen, data } = this, [width, height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [width, height].map(length => Math.round(length * devicePixelRatio));
    const pen = canvas.getContext("2d"), layers = this.layersOn();
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    view.project(width, height);
    if (!view.solid) view.drawGrid(pen);
    pen.beginPath();
    pen.rect(...view.box);
    pen.clip();
    if (view.solid) view.drawBox(pen);
    const depth = view.screen[2], isSorted = view.solid && !isMoving;
    const order = isSorted ? this.order.slice().sort((a, b) => depth[a] - depth[b]) : this.order;
    const radius = clamp(0.3 * Math.sqrt(Math.min(width, height) ** 2 * view.zoom / order.length), 0.8, 4);
    const [plain, unchosen] = [data.distinct[0], data.grey].map(fill => ({ fill, shape: 0 }));
    const markOf = i => this.marks?.[i] ?? plain;
    pen.globalAlpha = layers.some(own => own.kind === "arrows") && !isChosen ? 0.45 : 0.85;
    drawPoints(pen, view, order, isChosen ? () => unchosen : markOf, radius, isMoving);
    if (isChosen) drawPoints(pen, view, order.filter(i => isChosen[i]), markOf, Math.max(1.25, radius + 0.4), isMoving);
    pen.globalAlpha = 1;
    drawLabels(pen, view, this.colouring, this.order);
    const scene = { pen, view, radius, shown: this.shown, colours: data.distinct, first: this.axes[0].values };
    for (const layer of layers) {
      pen.save();
      LAYERS[layer.kind](layer, scene);
      pen.restore();
    }
  }
}
