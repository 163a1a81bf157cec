// Sets the page going.
const all = selector => document.querySelectorAll(selector);
const explorer = all("figure.cloud").length ? new Explorer(all("figure.cloud")[0]) : null;
if (explorer) {
  listen(explorer);
  all("tr[data-selection]").forEach(line => linkTableRow(line, explorer));
  for (const grid of all("[data-rows]")) {
    const rows = JSON.parse(grid.dataset.rows);
    grid.querySelectorAll("svg").forEach(svg => linkPicture(svg, rows));
  }
}
const fitTables = () => all("table").forEach(fit);
fitTables();
addEventListener("resize", fitTables);
selection.listeners.push(fitTables);
