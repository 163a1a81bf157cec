"""From a sparse matrix of cells to a UMAP, against scanpy's PCA, neighbours and UMAP.

    python benches/peers/sparse_cells.py [CELLS [GENES]]

By default there are 100,000 cells of 20,000 genes, with 5% filled. Each program starts from one .h5ad file in its own
process. The peer first runs on a small file in that process, so that its compilation is not timed.
"""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

import anndata
import numpy as np
import scipy.sparse
from command import levelset, measured
from numpy.typing import NDArray
from sklearn.neighbors import KNeighborsClassifier

TYPES, FILLED, COMPONENTS = 30, 0.05, 50
PEER = f"""
import sys, time, numpy, scanpy
for name in ["small", "cells"]:
    start = time.perf_counter()
    cells = scanpy.read_h5ad(f"{{sys.argv[1]}}/{{name}}.h5ad")
    scanpy.pp.pca(cells, {COMPONENTS})
    reduced = time.perf_counter()
    scanpy.pp.neighbors(cells)
    scanpy.tl.umap(cells)
numpy.save(f"{{sys.argv[1]}}/peer.npy", cells.obsm["X_umap"])
print(time.perf_counter() - start, reduced - start, cells.uns["pca"]["variance_ratio"].sum())
"""


def write_cells(path: Path, cells: int, genes: int) -> NDArray[np.int64]:
    """Logged counts. A gene's chance of being seen depends on the cell's type. Returns the types."""
    random = np.random.default_rng(0)
    chances = np.exp(
        random.normal(size=genes) + 0.3 * random.normal(size=(TYPES, genes))
    )
    chances = (chances * FILLED / chances.mean()).astype(np.float32)
    types = random.integers(TYPES, size=cells)
    blocks = [
        scipy.sparse.csr_matrix(
            random.random((len(own), genes), np.float32) < chances[own],
            dtype=np.float32,
        )
        for own in np.array_split(types, max(cells // 1000, 1))
    ]
    X = scipy.sparse.vstack(blocks, "csr")
    X.data = np.log1p(random.integers(1, 4, X.nnz, np.uint8), dtype=np.float32)
    anndata.AnnData(X).write_h5ad(path)
    return types


def accuracy(places: NDArray[np.float64], types: NDArray[np.int64]) -> float:
    """How often a cell's neighbours in the picture tell its type."""
    judge = KNeighborsClassifier(15).fit(places[::2], types[::2])
    return float(judge.score(places[1::2], types[1::2]))


def main(cells: int = 100_000, genes: int = 20_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_cells(folder / "small.h5ad", 9000, 200)
        types = write_cells(folder / "cells.h5ad", cells, genes)
        options = f"--pca {COMPONENTS} --method umap --format npy".split()
        seconds, peak = levelset(
            "embed", folder / "cells.h5ad", *options, "--out", folder
        )
        ours = accuracy(np.load(folder / "embedding.npy"), types)
        prepared = json.loads((folder / "result.json").read_text())["inputs"][
            "prepared"
        ]
        print(
            f"levelset: {seconds:.1f} s, {peak:.0f} MB, accuracy {ours:.3f}. {prepared}",
            flush=True,
        )
        _, peak, printed = measured([sys.executable, "-c", PEER, folder])
        total, reduced, share = map(float, printed.split())
        theirs = accuracy(np.load(folder / "peer.npy"), types)
        print(
            f"scanpy: {total:.1f} s, of which {reduced:.1f} for PCA, {peak:.0f} MB, accuracy {theirs:.3f}, {share:.1%} of the variance"
        )
        print(f"levelset is {total / seconds:.1f} times as fast")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
