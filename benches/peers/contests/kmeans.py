"""K-means against each peer's cheapest setting that comes within a thousandth of our loss.

The setting is found untimed, and the peers get single precision. Every side labels all rows.
"""

import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import clusters
from .contest import Array, Contest

TOLERANCE = 1e-3
# A peer that has not matched the loss after so many seconds is timed at its best setting so far.
PATIENCE = 20
Clustering = Callable[[], Array]


def blobs(columns: int, count: int, folder: Path, rows: int, apart: float = 8) -> None:
    """Unit Gaussians of unequal sizes, whose centres lie about so far `apart`."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(count, columns)) * apart / np.sqrt(2 * columns)
    labels = random.choice(count, rows, p=random.dirichlet(np.full(count, 5.0)))
    np.save(folder / "x.npy", centres[labels] + random.normal(size=(rows, columns)))


def cloud(folder: Path, rows: int) -> None:
    """No clusters, as when quantising embeddings: one Gaussian with variances 1, 1/2, 1/3..."""
    x = np.random.default_rng(0).normal(size=(rows, 128))
    np.save(folder / "x.npy", x / np.sqrt(np.arange(1, 129)))


def loss(x: Array, labels: Array) -> float:
    members = (x[labels == label] for label in np.unique(labels))
    return float(sum(len(own) * own.var(axis=0).sum() for own in members))


def cheapest(folder: Path, x: Array, ladder: Iterable[Clustering]) -> Clustering:
    """The first of ever dearer settings that is good enough, or else the best."""
    wanted, start = np.load(folder / "ours.npy")[0, 0], time.perf_counter()
    tried = list[tuple[float, Clustering]]()
    for setting in ladder:
        tried.append((loss(x, setting()), setting))
        is_good = tried[-1][0] <= wanted * (1 + TOLERANCE)
        if is_good or time.perf_counter() - start > PATIENCE:
            break
    return min(tried, key=lambda entry: entry[0])[1]


def faiss_kmeans(k: int, folder: Path) -> Clustering:
    import faiss

    x = np.load(folder / "x.npy")
    single = x.astype(np.float32)

    def work(rows_each: int, iterations: int, restarts: int) -> Array:
        search = faiss.Kmeans(
            x.shape[1],
            k,
            niter=iterations,
            nredo=restarts,
            max_points_per_centroid=rows_each,
        )
        search.train(single)
        return np.asarray(search.index.search(single, 1)[1][:, 0])

    ladder = [
        (256, 25, 1),
        (1024, 25, 1),
        (256, 25, 10),
        (4096, 100, 1),
        (1024, 25, 10),
    ]
    return cheapest(folder, x, (partial(work, *own) for own in ladder))


def estimated(estimator: Any, k: int, folder: Path) -> Clustering:
    x = np.load(folder / "x.npy")
    single = x.astype(np.float32)

    def work(restarts: int, iterations: int) -> Array:
        search = estimator(k, n_init=restarts, max_iter=iterations, random_state=0)
        return np.asarray(search.fit(single).labels_)

    ladder = [(1, 10), (1, 30), (1, 100), (1, 300), (3, 300), (10, 300)]
    return cheapest(folder, x, (partial(work, *own) for own in ladder))


def intel(k: int, folder: Path) -> Clustering:
    from sklearnex.cluster import KMeans

    return estimated(KMeans, k, folder)


def plain(k: int, folder: Path) -> Clustering:
    from sklearn.cluster import KMeans

    return estimated(KMeans, k, folder)


def as_low(folder: Path, ours: Array, theirs: Array) -> tuple[bool, str]:
    excess = loss(np.load(folder / "x.npy"), theirs) / ours[0, 0] - 1
    verdict = (
        f"Its loss is {100 * abs(excess):.2g}% {'higher' if excess > 0 else 'lower'}"
    )
    return excess > -TOLERANCE, verdict if abs(excess) > 1e-7 else "The same loss"


def contest(
    title: str, rows: int, make: Callable[[Path, int], None], k: int
) -> Contest:
    peers = {
        "FAISS": faiss_kmeans,
        "scikit-learn-intelex": intel,
        "scikit-learn": plain,
    }
    return Contest(
        f"K-means, {title}",
        rows,
        make,
        ["kmeans", str(k)],
        {name: partial(peer, k) for name, peer in peers.items()},
        as_low,
        1.5,
    )


CONTESTS = {
    "kmeans": contest(
        "K = 4, D = 15", 1_000_000, partial(clusters.make, 0.8), clusters.K
    ),
    "kmeans-blobs": contest("K = 100, D = 128", 200_000, partial(blobs, 128, 100), 100),
    "kmeans-cloud": contest("the same without clusters", 200_000, cloud, 100),
}
