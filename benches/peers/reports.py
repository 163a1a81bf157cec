"""The size of each kind of report at 100,000 rows, and the time that headless Chromium takes to show it.

    python benches/peers/reports.py

The time is that of the whole browser, from its start to a screenshot, and is given beside that for an empty page.
"""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from command import levelset, measured

ROWS, FEATURES = 100_000, 50
COMMANDS = {
    "embed": "embed sheet.csv",
    "certify": "certify clusters.csv -k 10",
    "flow": "flow wind.csv --vector u,v",
    "disentangle": "disentangle factors.csv --depends depends.csv",
}
DEPENDS = "model,a,b,c\na+b,1,1,0\na-2*b,1,1,0\na+c,1,0,1\na-2*c,1,0,1\nb+c,0,1,1\nb-2*c,0,1,1\n"


def write_inputs() -> None:
    """Each table has a name for every row, as cells have barcodes."""
    random = np.random.default_rng(0)
    names = pd.Index([f"barcode-{row:010}" for row in range(ROWS)], name="name")
    turn = random.normal(size=(3, FEATURES))
    along, across = random.uniform(0, 3, ROWS), random.uniform(0, 2, ROWS)
    centres = 3 * random.normal(size=(10, FEATURES))
    angle, radius = random.uniform(0, 2 * np.pi, ROWS), random.uniform(1, 2, ROWS)
    east, north = np.cos(angle), np.sin(angle)
    wide = [f"x{k}" for k in range(FEATURES)]
    tables = {
        "sheet": (np.c_[np.cos(along), np.sin(along), across] @ turn, wide),
        "clusters": (
            random.choice(centres, ROWS) + random.normal(size=(ROWS, FEATURES)),
            wide,
        ),
        "wind": (np.c_[radius * east, radius * north, -north, east], list("xyuv")),
        "factors": (random.normal(size=(ROWS, 3)), list("abc")),
    }
    for stem, (values, columns) in tables.items():
        pd.DataFrame(values, names, columns).to_csv(f"{stem}.csv", float_format="%.6f")
    Path("depends.csv").write_text(DEPENDS)


def seconds_to_show(page: Path) -> float:
    """The best of three runs."""
    flags = [
        "--headless",
        "--disable-gpu",
        "--window-size=1200,1000",
        "--screenshot=shown.png",
    ]
    flags += ["--no-sandbox"] * (os.getuid() == 0)
    return min(
        measured(["chromium", *flags, page.resolve().as_uri()])[0] for _ in range(3)
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs()
        Path("empty.html").touch()
        print(f"empty page: {seconds_to_show(Path('empty.html')):.2f} s")
        for name, command in COMMANDS.items():
            levelset(*command.split(), "--hover", "name", "--out", name)
            page = Path(name, "report.html")
            print(
                f"{name}: {page.stat().st_size / 1e6:.1f} MB, {seconds_to_show(page):.2f} s"
            )


if __name__ == "__main__":
    main()
