"""UMAP from 15 neighbours. Every time includes the neighbour search."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from .contest import Array, Peer
from .embeddings import JUDGED_ROWS, NEIGHBORS, contest, fitting


def trustworthiness(points: Array, coordinates: Array) -> float:
    """scikit-learn's measure over the first rows alone, since all would take n² numbers."""
    n, k = len(points), NEIGHBORS
    search = NearestNeighbors(n_neighbors=k + 1).fit(coordinates)
    shown = search.kneighbors(coordinates[:JUDGED_ROWS], return_distance=False)[:, 1:]
    excess = 0
    for point, neighbors in zip(points, shown, strict=False):
        squares = np.square(points - point).sum(axis=1)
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


UMAPS = {
    "umap-learn": umap(compatibility_layout=True),
    "umap-learn, Adam": umap(optimizer="adam"),
}
CONTESTS = {
    "umap": contest("UMAP", "umap", 100_000, UMAPS, 3, as_trustworthy),
}
