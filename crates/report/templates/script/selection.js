// The one selection of a page: rows of the input, which every plot and table shows.
const LISTED_ROWS = 8, NAMED_CONTRASTS = 4, NOTABLE_CONTRAST = 0.5;

const selection = {
  rows: new Set(),
  listeners: [],
  // With Shift, the `rows` join those that were selected.
  choose(rows, event) {
    this.rows = new Set(event?.shiftKey ? [...this.rows, ...rows] : rows);
    this.listeners.forEach(listen => listen(this.rows));
  },
};

// A loop that is drawn with the pointer over an SVG picture.
class Lasso {
  constructor(svg) {
    [this.path, this.corners] = [addPath(svg, "lasso"), []];
  }

  add(corner) {
    this.corners.push(corner);
    this.path.setAttribute("d", `M${this.corners.join(" ")}z`);
  }

  // Takes it off the picture, and gives the points inside, by the count of edges to their right.
  close(across, down) {
    const { corners } = this, inside = [];
    this.path.remove();
    for (let i = 0; i < across.length; i++) {
      let isInside = false;
      for (let k = 0, before = corners.at(-1); k < corners.length; before = corners[k++]) {
        const now = corners[k];
        if ((now[1] > down[i]) === (before[1] > down[i])) continue;
        const crossing = now[0] + (down[i] - now[1]) * (before[0] - now[0]) / (before[1] - now[1]);
        if (across[i] < crossing) isInside = !isInside;
      }
      if (isInside) inside.push(i);
    }
    return inside;
  }
}

// A spreadsheet runs text that starts like a formula, also after a separator of its own. An apostrophe stops that,
// as in the tables that the command writes.
function csvCell(cell) {
  if (typeof cell === "number" || /^[+-]?\d+(\.\d+)?$/.test(cell)) return String(cell);
  const guarded = cell.replace(/(^|[;\t\r\n])(?=[\s"'\p{Cc}]*[=+\-@＝＋－＠])/gu, "$1'");
  return /[",;\t\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

// The panel below the explorer: how many rows are selected, what sets them apart, and which they are.
class SelectionPanel {
  constructor(explorer) {
    Object.assign(this, { explorer, panel: explorer.find(".selection"), points: [] });
    explorer.control("clear").onclick = () => selection.choose([]);
    explorer.control("save").onclick = () => this.save();
  }

  show(points, chosen) {
    const { explorer, panel } = this, table = panel.querySelector("table");
    [this.points, panel.hidden] = [points, !points.length];
    if (!points.length) return;
    const first = points.length > LISTED_ROWS ? `; the first ${LISTED_ROWS} are listed` : "";
    panel.querySelector("b").textContent = `${counted(points.length, "row")} selected${first}`;
    panel.querySelector("p").textContent = this.contrasts(chosen);
    const columns = explorer.described();
    const line = (tag, cells) => element("tr", {}, ...cells.map(cell => element(tag, {}, cell)));
    const listed = points.slice(0, LISTED_ROWS).map(i => [explorer.rows[i], ...columns.map(own => own.text(i))]);
    const headings = ["row", ...columns.map(own => shortened(own.name))];
    table.replaceChildren(line("th", headings), ...listed.map(cells => line("td", cells)));
    fit(table);
  }

  contrasts(chosen) {
    const { colours, spare, axes } = this.explorer;
    const numbers = [...colours, ...spare, ...spare.length ? [] : axes].filter(own => !own.labels && !own.is_angle);
    const found = numbers.map(own => [own, own.contrast(chosen)]).filter(own => Math.abs(own[1]) >= NOTABLE_CONTRAST);
    found.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
    const said = ([{ name }, size]) => `${name} is ${size > 0 ? "higher" : "lower"} by ${format(Math.abs(size), 0.1)}`;
    const named = found.slice(0, NAMED_CONTRASTS).map(said).join("; ");
    return named && `Against the other rows, in standard deviations: ${named}.`;
  }

  save() {
    const { rows, hover, colours, axes, spare } = this.explorer;
    const columns = distinctByName([...hover, ...colours, ...axes, ...spare]).filter(own => own.name !== "row");
    const names = ["row", ...columns.map(own => own.name + (own.is_angle ? " (degrees)" : ""))];
    const lines = [names, ...this.points.map(i => [rows[i], ...columns.map(own => own.cell(i))])];
    const file = new Blob(lines.map(cells => cells.map(csvCell).join(",") + "\n"), { type: "text/csv" });
    URL.revokeObjectURL(this.address);
    this.address = URL.createObjectURL(file);
    element("a", { href: this.address, download: "selection.csv" }).click();
  }
}

function distinctByName(columns) {
  return columns.filter((own, k) => columns.findIndex(other => other.name === own.name) === k);
}
