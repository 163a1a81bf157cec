"""Each row's 15 nearest others. An answer is the lists of the first rows, judged by brute force."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from sklearn.neighbors import NearestNeighbors

from .contest import Array, Contest

K, JUDGED, RECALL = 15, 500, 0.95
# FAISS holds a table for each query of a batch.
FAISS_BATCH = 50_000


def normal(columns: int, folder: Path, rows: int) -> None:
    dtype = np.float64 if columns <= 3 else np.float32
    np.save(
        folder / "x.npy",
        np.random.default_rng(0).normal(size=(rows, columns)).astype(dtype),
    )


def mixture(folder: Path, rows: int) -> None:
    """Ten overlapping Gaussians of dimension 20 in 100 columns, with a little noise in all."""
    random, x = np.random.default_rng(0), np.empty((rows, 100), np.float32)
    for part in range(10):
        axes = random.normal(size=(21, 100)) / 10
        x[part::10] = (
            3 * axes[0] + random.normal(size=(len(x[part::10]), 20)) @ axes[1:]
        )
    np.save(folder / "x.npy", x + 0.03 * random.standard_normal(x.shape, np.float32))


def truth(x: Array) -> Array:
    search = NearestNeighbors(n_neighbors=K + 1, algorithm="brute").fit(x)
    return np.asarray(search.kneighbors(x[:JUDGED], return_distance=False)[:, 1:])


def recall(found: Array, true: Array) -> float:
    return float((found[:JUDGED, :, None] == true[:, None]).any(axis=1).mean())


def recalls(least: float, folder: Path, ours: Array, theirs: Array) -> tuple[bool, str]:
    true = truth(np.load(folder / "x.npy"))
    own, peer = recall(ours, true), recall(theirs, true)
    return own >= min(least, peer), f"Recall {own:.3f} against {peer:.3f}"


def kd_tree(folder: Path) -> Callable[[], Array]:
    x = np.load(folder / "x.npy")
    return lambda: KDTree(x, balanced_tree=False).query(x, K + 1, workers=-1)[1][
        :JUDGED, 1:
    ]


def flat(folder: Path) -> Callable[[], Array]:
    import faiss

    x = np.load(folder / "x.npy")
    return lambda: faiss.knn(x, x, K + 1)[1][:JUDGED, 1:]


def least_effort(x: Array, true: Array, search: Callable[[Array, int], Array]) -> Array:
    """Searches from every row, with the least effort that reaches the recall on the first ones."""
    for effort in (*range(8, 32, 2), *range(32, 257, 8)):
        if recall(search(x[:JUDGED], effort)[:, 1:], true) >= RECALL:
            break
    return search(x, effort)[:JUDGED, 1:]


def inverted_file(folder: Path) -> Callable[[], Array]:
    """FAISS's fastest here: cells of four-bit codes, and a second look at the best candidates.

    Its HNSW, its flat cells and its codes of residuals are slower.
    """
    import faiss

    x = np.load(folder / "x.npy")
    true, cells = truth(x), round(len(x) ** 0.5)

    def work() -> Array:
        index = faiss.index_factory(x.shape[1], f"IVF{cells},PQ50x4fs,RFlat")
        index.k_factor, lists = 6, faiss.extract_index_ivf(index)
        lists.cp.niter = 5
        index.train(x[: 40 * cells])
        index.add(x)

        def search(rows: Array, probes: int) -> Array:
            lists.nprobe = probes
            batches = np.array_split(rows, -(-len(rows) // FAISS_BATCH))
            return np.vstack([index.search(batch, K + 1)[1] for batch in batches])

        return least_effort(x, true, search)

    return work


def small_world(folder: Path) -> Callable[[], Array]:
    """With little care in building: at half as much, no breadth of search reaches the recall."""
    import hnswlib

    x = np.load(folder / "x.npy")
    true = truth(x)

    def work() -> Array:
        index = hnswlib.Index("l2", x.shape[1])
        index.init_index(len(x), M=16, ef_construction=64)
        index.add_items(x)

        def search(rows: Array, breadth: int) -> Array:
            index.set_ef(breadth)
            return np.asarray(index.knn_query(rows, K + 1)[0], np.int64)

        return least_effort(x, true, search)

    return work


def descent(folder: Path) -> Callable[[], Array]:
    """With lists of 21: at a million rows, 20 fall just short of the recall."""
    from pynndescent import NNDescent

    x = np.load(folder / "x.npy")
    NNDescent(x[:3000], n_jobs=-1)
    return lambda: NNDescent(x, n_neighbors=21, n_jobs=-1).neighbor_graph[0][
        :JUDGED, 1 : K + 1
    ]


EXACT = partial(recalls, 0.999)
CONTESTS = {
    "tree": Contest(
        "Exact neighbours, D = 3",
        1_000_000,
        partial(normal, 3),
        ["neighbors", "auto"],
        {"SciPy": kd_tree},
        EXACT,
        1.5,
    ),
    "scan": Contest(
        "Exact neighbours, D = 100",
        50_000,
        partial(normal, 100),
        ["neighbors", "scan"],
        {"FAISS": flat},
        EXACT,
        1,
        scales=False,
    ),
    "approximate": Contest(
        "Approximate neighbours, D = 100",
        1_000_000,
        mixture,
        ["neighbors", "approximate"],
        {"PyNNDescent": descent, "FAISS": inverted_file, "hnswlib": small_world},
        # Both sides estimate their recall on a sample.
        partial(recalls, RECALL - 0.01),
        2,
    ),
}
