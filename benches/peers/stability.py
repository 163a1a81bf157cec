"""Stability scores against subsampled `leidenalg`, and the time of each.

    python benches/peers/stability.py POINTS.csv

The graph joins each row of the table's numeric columns to its 15 nearest. A number in place of the table makes that many
points in 20 overlapping groups.
"""

from __future__ import annotations

import sys
import time

import igraph
import leidenalg
import levelset
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.neighbors import kneighbors_graph

Labels = NDArray[np.int64]


def leiden(graph: igraph.Graph, resolution: float, seed: int) -> Labels:
    # Iterating until nothing changes takes many minutes on a large graph.
    iterations = -1 if graph.vcount() < 5000 else 2
    kind = leidenalg.RBConfigurationVertexPartition
    found = leidenalg.find_partition(
        graph, kind, resolution_parameter=resolution, seed=seed, n_iterations=iterations
    )
    return np.array(found.membership)


def jaccards(
    graph: igraph.Graph, labels: Labels, resolution: float, seed: int
) -> NDArray[np.float64]:
    """Each cluster's best Jaccard index in four fifths of the nodes."""
    nodes = np.sort(
        np.random.default_rng(seed).permutation(len(labels))[len(labels) // 5 :]
    )
    found = leiden(graph.subgraph(nodes), resolution, seed)
    shared = np.zeros((labels.max() + 1, found.max() + 1))
    np.add.at(shared, (labels[nodes], found), 1)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.asarray((shared / either).max(axis=1))


def main(source: str) -> None:
    if source.isdigit():
        random = np.random.default_rng(0)
        groups = random.integers(20, size=int(source))
        points = 1.5 * random.normal(size=(20, 8))[groups] + random.normal(
            size=(len(groups), 8)
        )
    else:
        points = pd.read_csv(source).select_dtypes("number").to_numpy()
    nearest = kneighbors_graph(points, 15)
    weights = nearest.maximum(nearest.T)
    graph = igraph.Graph(
        n=len(points), edges=[(i, j) for i, j in zip(*weights.nonzero()) if i < j]
    )
    resamples = 400 if len(points) < 5000 else 2
    for resolution in [1.0, 0.5, 2.0] if len(points) < 5000 else [1.0]:
        labels = leiden(graph, resolution, 0)
        start = time.perf_counter()
        theirs = np.mean(
            [jaccards(graph, labels, resolution, seed) for seed in range(resamples)],
            axis=0,
        )
        each, start = (time.perf_counter() - start) / resamples, time.perf_counter()
        result = levelset.certify(
            weights, labels, max_tier="separation", fallbacks=False
        )
        seconds = time.perf_counter() - start
        ours = {int(own["name"]): own["jaccard"] for own in result.stability}
        worst = max(abs(ours[k] - theirs[k]) for k in ours)
        print(
            f"resolution {resolution}: {len(ours)} clusters differ by at most {worst:.3f}"
        )
        print(
            f"  {result.resamples}, and the rivals, in {seconds:.1f} s; leidenalg takes {each:.3f} s a resample"
        )


if __name__ == "__main__":
    main(sys.argv[1])
