"""levelset alone, on ten times the columns, clusters or factors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import make_swiss_roll

from .kmeans import blobs
from .main_job import ring


@dataclass(frozen=True)
class Growth:
    title: str
    # What there is ten times as much of, and how much there is at first.
    noun: str
    least: int
    # Writes the input for a size, and gives the arguments of the Rust program `contest`.
    make: Callable[[Path, int], Sequence[str]]


def clusters(
    job: str, rows: int, columns: int, count: int, apart: float, folder: Path
) -> list[str]:
    blobs(columns, count, folder, rows, apart)
    return [job, str(count)]


def main_job(factors: int, outputs_each: int, folder: Path) -> list[str]:
    ring(factors, outputs_each, folder, 10_000)
    return ["main"]


def turned_roll(job: list[str], columns: int, folder: Path) -> list[str]:
    """With noise of length 0.1 in all directions together."""
    random, roll = np.random.default_rng(0), make_swiss_roll(50_000, random_state=0)[0]
    x = roll @ np.linalg.qr(random.normal(size=(columns, 3)))[0].T
    np.save(folder / "x.npy", x + random.normal(0, 0.1 / np.sqrt(columns), x.shape))
    return job


def in_columns(title: str, *job: str) -> Growth:
    return Growth(
        f"{title}, 50,000 rows", "columns", 50, lambda f, n: turned_roll([*job], n, f)
    )


KMEANS, CERTIFICATE = "K-means, 200,000 rows", "Certificate, 50,000 rows"
MAIN = "The whole main job, 10,000 rows"
GROWTHS = {
    "main-factors": Growth(MAIN, "factors", 5, lambda f, n: main_job(n, 4, f)),
    "main-columns": Growth(MAIN, "outputs", 20, lambda f, n: main_job(5, n // 5, f)),
    "kmeans-columns": Growth(
        KMEANS, "columns", 20, lambda f, n: clusters("kmeans", 200_000, n, 10, 8, f)
    ),
    "kmeans-clusters": Growth(
        KMEANS, "clusters", 10, lambda f, n: clusters("kmeans", 200_000, 20, n, 8, f)
    ),
    "certificate-columns": Growth(
        CERTIFICATE,
        "columns",
        20,
        lambda f, n: clusters("certify", 50_000, n, 5, 40, f),
    ),
    "certificate-clusters": Growth(
        CERTIFICATE,
        "clusters",
        5,
        lambda f, n: clusters("certify", 50_000, 20, n, 40, f),
    ),
    "neighbors-columns": in_columns("Neighbours", "neighbors", "auto"),
    "diffusion-columns": in_columns("Diffusion Maps", "embed", "diffusion"),
    "umap-columns": in_columns("UMAP", "embed", "umap"),
}
