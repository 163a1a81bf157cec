// What the mouse, fingers and keys do in the explorer.
const CLICK_PIXELS = 4;
const KEY_MOVES = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };

function listenToPointers(explorer) {
  const { canvas } = explorer, pointers = new Map(), place = event => [event.offsetX, event.offsetY];
  const apart = ([a, b]) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  let lasso, travelled;
  canvas.onpointerdown = event => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, place(event));
    travelled = 0;
    if (explorer.isLassoing) (lasso ??= new Lasso(explorer.overlay)).add(place(event));
  };
  canvas.onpointermove = event => {
    const before = pointers.get(event.pointerId), now = place(event);
    if (!before) return explorer.point(now);
    const spread = pointers.size > 1 && apart(pointers.values());
    pointers.set(event.pointerId, now);
    travelled += apart([before, now]);
    if (lasso) return lasso.add(now);
    explorer.view.drag(now.map((value, k) => (value - before[k]) / pointers.size), event.shiftKey || spread);
    if (spread) explorer.view.magnify(apart(pointers.values()) / spread, now);
    explorer.redraw(true);
  };
  canvas.onpointerup = canvas.onpointercancel = event => {
    if (!pointers.delete(event.pointerId)) return;
    const inside = lasso?.close(...explorer.view.screen), under = explorer.view.pointAt(place(event));
    lasso = null;
    if (travelled >= CLICK_PIXELS) return inside && explorer.choose(inside, event);
    if (inside) explorer.choose(under < 0 ? [] : [under], event);
    explorer.point(place(event));
  };
  canvas.onpointerleave = event => event.pointerType === "mouse" && explorer.point(null);
}

function listen(explorer) {
  const { canvas, control } = explorer;
  const magnify = (factor, fixed) => {
    explorer.view.magnify(factor, fixed);
    explorer.redraw(true);
  };
  listenToPointers(explorer);
  // Until the plot is clicked, the wheel scrolls the page.
  canvas.addEventListener("wheel", event => {
    if (document.activeElement !== canvas && !event.ctrlKey) return;
    event.preventDefault();
    const turn = clamp(event.deltaY * (event.deltaMode ? 30 : 1), -100, 100);
    magnify(Math.exp(-turn / 400), [event.offsetX, event.offsetY]);
  }, { passive: false });
  canvas.onkeydown = event => {
    if (event.key === "Escape") selection.choose([]);
    if (!KEY_MOVES[event.key]) return;
    event.preventDefault();
    explorer.view.drag(KEY_MOVES[event.key], event.shiftKey);
    explorer.redraw(true);
  };
  control("in").onclick = () => magnify(1.5);
  control("out").onclick = () => magnify(1 / 1.5);
  control("reset").onclick = canvas.ondblclick = () => explorer.reset();
  control("lasso").onclick = () => {
    control("lasso").ariaPressed = String(!explorer.isLassoing);
    explorer.explain();
  };
}
