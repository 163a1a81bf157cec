"""The graphs of networkx and igraph, and matrices of weights. Neither package is required."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse

from ._frames import is_instance
from ._sparse import NamedSparse

# The share by which a pair's two weights may differ, from rounding in single precision.
ROUNDING = 1e-5


def _is_igraph(data: object) -> bool:
    return is_instance(data, "igraph", "Graph")


def is_graph_object(data: object) -> bool:
    return is_instance(data, "networkx", "Graph") or _is_igraph(data)


def _nodes(graph: Any) -> list[Any]:
    if not _is_igraph(graph):
        return list(graph)
    has_names = "name" in graph.vs.attributes()
    return list(graph.vs["name"] if has_names else range(graph.vcount()))


def matrix_of(graph: Any) -> NamedSparse:
    """The attribute `weight`, which is 1 where it is absent. Parallel edges add up."""
    nodes = _nodes(graph)
    if _is_igraph(graph):
        ends = graph.get_edgelist()
        has_weights = "weight" in graph.es.attributes()
        weights = graph.es["weight"] if has_weights else [1] * len(ends)
    else:
        place = {node: at for at, node in enumerate(nodes)}
        ends = [(place[source], place[target]) for source, target in graph.edges()]
        weights = [weight for *_, weight in graph.edges(data="weight")]
    if not ends:
        raise ValueError("the graph has no edges")
    try:
        values = np.array([1 if own is None else own for own in weights], np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"an edge's weight must be a number: {error}") from None
    matrix = scipy.sparse.csr_array(
        (values, tuple(np.array(ends).T)), shape=(len(nodes), len(nodes))
    )
    if not graph.is_directed():
        matrix = (
            matrix + scipy.sparse.triu(matrix, 1).T + scipy.sparse.tril(matrix, -1).T
        )
    return NamedSparse(matrix, [str(node) for node in nodes], nodes)


def upper_triangle(weights: Any, name: str) -> Any:
    """Of a matrix that must be symmetric, but for rounding."""
    weights = weights.astype(np.float64)
    excess = abs(weights - weights.T) - ROUNDING * abs(weights).maximum(abs(weights.T))
    for row, column in zip(*(excess > 0).nonzero(), strict=True):
        raise ValueError(
            f"the entries ({row}, {column}) and ({column}, {row}) of {name} differ, "
            "but the graph must be undirected; pass (A + A.T) / 2"
        )
    return scipy.sparse.triu(weights)


def labels_of(labels: Any, graph: Any) -> Any:
    """One for each node, from an attribute's name, a mapping, sets of nodes or igraph's clustering."""
    if is_instance(labels, "igraph", "Clustering"):
        return labels.membership
    nodes = _nodes(graph)
    if isinstance(labels, str):
        if _is_igraph(graph):
            return graph.vs[labels] if labels in graph.vs.attributes() else labels
        found = [value for _, value in graph.nodes(data=labels)]
        return labels if all(value is None for value in found) else found
    if isinstance(labels, (list, tuple)) and all(
        isinstance(own, (set, frozenset)) for own in labels
    ):
        groups = labels
        labels = {node: at for at, group in enumerate(groups) for node in group}
        if len(labels) != sum(map(len, groups)):
            raise ValueError("the sets of labels overlap; put each node in one")
    elif is_instance(labels, "pandas", "Series") and labels.index.isin(nodes).all():
        labels = labels.to_dict()
    if isinstance(labels, Mapping):
        return np.array([labels.get(node) for node in nodes], object)
    return labels
