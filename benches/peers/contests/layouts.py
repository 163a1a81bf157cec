"""UMAP from 15 neighbours. Every time includes the neighbour search.

The images are Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017; MIT licence): 70,000 photographs of
clothes, in 28 × 28 shades of grey. They are fetched once, into target/peers.
"""

import gzip
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import urlretrieve

import numpy as np
from sklearn.neighbors import NearestNeighbors

from .contest import Array, Contest, Peer
from .embeddings import JUDGED_ROWS, NEIGHBORS, contest, fitting

IMAGES = Path(__file__).resolve().parents[3] / "target" / "peers" / "fashion-mnist"
IMAGE_FILES = ["train-images-idx3-ubyte.gz", "t10k-images-idx3-ubyte.gz"]
DEBIAN_PACKAGE = "dataset-fashion-mnist"
UPSTREAM = "https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion"


def fetch_images() -> None:
    """From Debian's package where apt has it, which needs no root, and otherwise from the authors."""
    IMAGES.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as place:
        download = ["apt-get", "download", DEBIAN_PACKAGE]
        if shutil.which("apt-get"):
            subprocess.run(download, cwd=place, check=False, capture_output=True)
        if package := next(Path(place).glob("*.deb"), None):
            subprocess.run(["dpkg-deb", "--extract", package, place], check=True)
            files = Path(place, "usr/share/datasets/fashion-mnist")
        else:
            (files := Path(place, "files")).mkdir()
            for name in IMAGE_FILES:
                urlretrieve(f"{UPSTREAM}/{name}", files / name)
        shutil.move(files, IMAGES)


def images(folder: Path, rows: int) -> None:
    if not IMAGES.exists():
        fetch_images()
    # A file has a header of 16 bytes, then a byte for each pixel.
    pixels = b"".join(
        gzip.decompress((IMAGES / name).read_bytes())[16:] for name in IMAGE_FILES
    )
    x = np.frombuffer(pixels, np.uint8).reshape(-1, 28 * 28)
    np.save(folder / "x.npy", x[:rows].astype(np.float32))


def trustworthiness(points: Array, coordinates: Array) -> float:
    """scikit-learn's measure over the first rows alone, since all would take n² numbers."""
    n, k = len(points), NEIGHBORS
    search = NearestNeighbors(n_neighbors=k + 1).fit(coordinates)
    shown = search.kneighbors(coordinates[:JUDGED_ROWS], return_distance=False)[:, 1:]
    points = points - points.mean(axis=0, dtype=np.float64)
    norms, excess = np.einsum("ij,ij->i", points, points), 0
    for first in range(0, len(shown), 100):
        batch = shown[first : first + 100]
        # Each row of these lacks its own norm, which changes no rank.
        table = norms - 2 * points[first : first + len(batch)] @ points.T
        for squares, neighbors in zip(table, batch, strict=True):
            ranks = np.searchsorted(np.sort(squares), squares[neighbors])
            excess += int(np.maximum(ranks - k, 0).sum())
    return 1 - 2 * excess / (len(shown) * k * (2 * n - 3 * k - 1))


def as_trustworthy(folder: Path, ours: Array, theirs: Array) -> tuple[bool, str]:
    own, peer = (trustworthiness(np.load(folder / "x.npy"), y) for y in (ours, theirs))
    return own >= peer - 0.005, f"Trustworthiness {own:.3f} against {peer:.3f}"


def umap(**options: Any) -> Peer:
    def estimator() -> Any:
        from umap import UMAP

        # Without a seed it runs in parallel.
        return UMAP(n_neighbors=NEIGHBORS, n_jobs=-1, **options)

    return partial(fitting, estimator, warm_up=True)


# Its fastest mode. The default takes many times as long.
UMAPS = {"umap-learn, Adam": umap(optimizer="adam")}
CONTESTS = {
    "umap": contest("UMAP", "umap", 100_000, UMAPS, 4, as_trustworthy),
    "umap-images": Contest(
        "UMAP, D = 784", 70_000, images, ["embed", "umap"], UMAPS, as_trustworthy, 4
    ),
}
