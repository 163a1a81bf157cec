"""The holes of evenly spread landmarks, from the least scale to the one where `flow` stops.

Our time includes finding the edges. Ripser gets them untimed, and works modulo 2, its fastest.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_matrix
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from .contest import Array, Contest

Shape = Callable[[np.random.Generator, int], Array]

# What `flow` follows by default, unless that is over half of all pairs.
EDGES = 1_000_000
ROWS_PER_LANDMARK = 2
PROBES = 200
# Ripser rounds lengths to single precision. This is a share of the scale.
ROUNDING = 1e-6


def torus(random: np.random.Generator, rows: int) -> Array:
    around, tube = random.uniform(0, 2 * np.pi, (2, rows))
    radius = 2 + np.cos(tube)
    x = np.c_[radius * np.cos(around), radius * np.sin(around), np.sin(tube)]
    return np.asarray(x + random.normal(0, 0.05, x.shape))


def gaussian(random: np.random.Generator, rows: int) -> Array:
    return random.normal(size=(rows, 10))


def farthest_points(x: Array, count: int) -> Array:
    chosen, nearest = [0], np.full(len(x), np.inf)
    while len(chosen) < count:
        np.minimum(nearest, cdist(x[chosen[-1:]], x, "sqeuclidean")[0], out=nearest)
        chosen.append(int(nearest.argmax()))
    return x[chosen]


def make(shape: Shape, folder: Path, landmarks: int) -> None:
    rows = shape(np.random.default_rng(0), ROWS_PER_LANDMARK * landmarks)
    x = farthest_points(rows, landmarks)
    share = min(2 * EDGES / landmarks**2, 0.5)
    np.save(folder / "x.npy", x)
    np.save(folder / "scale.npy", [[np.quantile(cdist(x[-PROBES:], x), share)]])


def ripser(folder: Path, sparse: bool) -> Callable[[], Array]:
    from ripser import ripser

    x, scale = np.load(folder / "x.npy"), np.load(folder / "scale.npy").item()
    if sparse:
        i, j = KDTree(x).query_pairs(scale, output_type="ndarray").T
        lengths = np.linalg.norm(x[i] - x[j], axis=1).astype(np.float32)
        edges = coo_matrix((lengths, (i, j)), (len(x), len(x))).tocsr().tocoo()
    else:
        edges = cdist(x, x).astype(np.float32)
    return lambda: ripser(edges, thresh=scale, distance_matrix=True)["dgms"][1]


def same_bars(folder: Path, ours: Array, theirs: Array) -> tuple[bool, str]:
    """Each bar must have a partner, unless it is so short that rounding can remove it."""
    scale = np.load(folder / "scale.npy").item()
    # A hole that is still open differs from every one that was filled.
    own, peer = (np.minimum(bars / scale, 2) for bars in (ours, theirs))
    apart = cdist(own, peer, "chebyshev") > ROUNDING
    pairs = np.array(linear_sum_assignment(apart))
    pairs = pairs[:, ~apart[pairs[0], pairs[1]]]
    alone = np.r_[np.delete(own, pairs[0], 0), np.delete(peer, pairs[1], 0)]
    wrong = int((alone[:, 1] - alone[:, 0] > 2 * ROUNDING).sum())
    if wrong:
        return False, f"{wrong:,} bars have no partner"
    return True, f"The same {pairs.shape[1]:,} bars"


def contest(title: str, shape: Shape, landmarks: int, dense: bool = True) -> Contest:
    peers = {"Ripser, sparse": partial(ripser, sparse=True)}
    if dense:
        peers["Ripser, threshold"] = partial(ripser, sparse=False)
    # The edges are held to a budget, so they do not grow with the rows.
    return Contest(
        title, landmarks, partial(make, shape), ["holes"], peers, same_bars, 1, False
    )


CONTESTS = {
    "holes": contest("Holes, torus", torus, 2_000),
    "holes-many": contest("Holes, torus, many landmarks", torus, 20_000, dense=False),
    "holes-noise": contest("Holes, Gaussian, D = 10", gaussian, 2_000),
}
