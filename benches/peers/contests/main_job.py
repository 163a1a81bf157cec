"""The whole main job, from a CSV file of predictions to the folder with its report. It has no peer."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from .contest import Array, Contest

NOISE = 0.1


def ring(factors: int, outputs_each: int, folder: Path, rows: int) -> None:
    """Each neighbouring pair of a ring of factors has so many noisy, smooth outputs."""
    random = np.random.default_rng(0)
    z, outputs = random.normal(size=(rows, factors)), list[Array]()
    table = [",".join(["model", *(f"z{j}" for j in range(factors))])]
    for first in np.repeat(np.arange(factors), outputs_each):
        pair = [first, (first + 1) % factors]
        slopes = random.uniform(0.4, 1, 2) * random.choice([-1, 1], 2)
        hidden = np.tanh(0.7 * z[:, pair] @ random.normal(size=(2, 6)))
        bend = 0.2 * hidden @ random.normal(size=6)
        cells = (str(int(j in pair)) for j in range(factors))
        table.append(",".join([f"y{len(outputs)}", *cells]))
        outputs.append(z[:, pair] @ slopes + bend + NOISE * random.normal(size=rows))
    header = ",".join(f"y{k}" for k in range(len(outputs)))
    values = np.column_stack(outputs)
    np.savetxt(folder / "y.csv", values, "%.6g", ",", header=header, comments="")
    (folder / "depends.csv").write_text("\n".join(table) + "\n")
    np.save(folder / "truth.npy", z)


def recovered(folder: Path, trusted: Array, _: Array) -> tuple[bool, str]:
    found = np.loadtxt(folder / "out" / "factors.csv", delimiter=",", skiprows=1)
    pairs = zip(found.T, np.load(folder / "truth.npy").T, strict=True)
    least = min(spearmanr(*pair)[0] ** 2 for pair in pairs)
    return (
        bool(trusted.all()) and least > 1 - NOISE**2 * 5,
        f"{trusted.sum():.0f} trusted; the least squared rank correlation is {least:.3f}",
    )


CONTESTS = {
    "main": Contest(
        "The whole main job, 50 factors",
        100_000,
        partial(ring, 50, 4),
        ["main"],
        {},
        recovered,
        target=None,
        budget=(30, 1000),
    )
}
