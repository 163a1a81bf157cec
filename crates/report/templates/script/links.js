// The tables and the small plots, which show the selection and make one.

function linkTableRow(line, explorer) {
  const { group, rows: listed } = JSON.parse(line.dataset.selection);
  // A column of the user's own may have the same name, and comes first.
  const column = group && explorer.colours.findLast(own => own.name === group[0]);
  let found = listed;
  const rows = () => found ??= column.pointsOf(group[1]).map(i => explorer.rows[i]);
  const count = line.cells[0].appendChild(element("span", { className: "count" }));
  Object.assign(line, { tabIndex: 0, title: "Select these rows", className: "linked" });
  line.onclick = event => selection.choose(rows(), event);
  line.onkeydown = event => event.key === "Enter" && line.onclick(event);
  selection.listeners.push(selected => {
    const shared = rows().filter(row => selected.has(row)).length;
    count.textContent = shared ? `${shared.toLocaleString("en")} selected` : "";
    line.classList.toggle("chosen", shared > 0);
  });
}

// The path `.dots` has a move for each of the `rows`.
function linkPicture(svg, rows) {
  const picked = addPath(svg, "picked"), moves = () => svg.querySelector(".dots").getAttribute("d").split("M").slice(1);
  const place = event => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    return [x, y];
  };
  let lasso;
  // A finger scrolls the page.
  svg.onpointerdown = event => {
    if (event.pointerType === "touch") return;
    svg.setPointerCapture(event.pointerId);
    (lasso ??= new Lasso(svg)).add(place(event));
  };
  svg.onpointermove = event => lasso?.add(place(event));
  svg.onpointerup = svg.onpointercancel = event => {
    if (!lasso) return;
    const places = moves().map(move => move.split(" ").map(parseFloat));
    const inside = lasso.close(...[0, 1].map(side => places.map(own => own[side])));
    lasso = null;
    selection.choose(inside.map(i => rows[i]), event);
  };
  selection.listeners.push(selected => {
    picked.setAttribute("d", moves().filter((_, i) => selected.has(rows[i])).map(move => `M${move}h0`).join(""));
    svg.classList.toggle("dimmed", selected.size > 0);
  });
}
