"""Flows, loops and directed graphs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse

from ._alignment import aligned
from ._frames import column_names, gathered, index_of
from ._inputs import (
    Data,
    Floats,
    Inputs,
    Names,
    Points,
    doubles,
    flat,
    is_missing,
    is_path,
    names,
)
from ._result import Result, run
from ._run import Options, refuse

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _is_names(given: Any) -> bool:
    listed = isinstance(given, (list, tuple)) and all(
        isinstance(own, str) for own in given
    )
    return given is None or isinstance(given, str) or listed


def _numbered(tracks: Data) -> Floats:
    """A number for each row's track, and NaN where it has none."""
    cells = np.asarray(tracks, object)
    known = np.array([not is_missing(cell) for cell in cells.flat]).reshape(cells.shape)
    numbers = np.full(cells.shape, np.nan)
    numbers[known] = np.unique(cells[known], return_inverse=True)[1]
    return numbers


def _joined(X: Data, roles: dict[str, Any]) -> tuple[Points, dict[str, Any]]:
    """One table of the positions and the arrays beside them, and each role's columns in it."""
    if is_path(X):
        raise ValueError(
            "with a file, give vector, track and time as the names of its columns"
        )
    parts = [flat(doubles(X, "X"))]
    axes = column_names(X) or [f"x{k}" for k in range(parts[0].shape[1])]
    columns, named = list(axes), dict(roles)
    for role, given in roles.items():
        if (
            given is None
            or isinstance(given, str)
            or (role == "vector" and _is_names(given))
        ):
            continue
        given = aligned(role, given, X)
        if role == "track":
            given = _numbered(given)
        values = flat(doubles(given, role))
        if len(values) != len(parts[0]) or (role != "vector" and values.shape[1] != 1):
            raise ValueError(
                f"{role} has the shape {values.shape}, but X has {len(parts[0])} rows"
            )
        named[role] = (
            [f"v{k}" for k in range(values.shape[1])] if role == "vector" else role
        )
        parts.append(values)
        columns += names(named[role]) or []
    return Points(np.hstack(parts), columns), named


def flow(
    X: Data,
    vector: Data = None,
    *,
    position: Names = None,
    track: Data = None,
    time: Data = None,
    lon_lat: bool | None = None,
    scale: float | None = None,
    landmarks: int | None = None,
    intrinsic_dim: int | None = None,
    n_eigenvalues: int | None = None,
    eigenflows: bool = False,
    smoothing: float | None = None,
    max_triangles: int | None = None,
    graph: bool | None = None,
    columns: Names = None,
    n_components: int | None = None,
    bandwidth: float | None = None,
    regularize: bool | None = None,
    embed_only: bool = False,
    seed: int = 0,
    drop_incomplete: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Finds the loops of the data, and splits a field on it into gradient, curl and harmonic parts.

    The field is a `vector` at each point, NaN where unknown, or the velocities along each `track`
    in the order of `time`. Each is an array with X's rows, or names columns of X. With `graph`, X is a
    directed graph, as a matrix of weights or a frame of edges. A sparse matrix is taken for a graph.
    `columns` names the edges' source, target and weight. Positions that are named as longitude and
    latitude are on the Earth, unless `lon_lat` is False.
    """
    inputs, roles = Inputs(), {"vector": vector, "track": track, "time": time}
    shared = {"smoothing": smoothing, "max_triangles": max_triangles, "seed": seed}
    on_points = {
        "scale": scale,
        "landmarks": landmarks,
        "intrinsic_dim": intrinsic_dim,
        "n_eigenvalues": n_eigenvalues,
    }
    on_edges = {
        "n_components": n_components,
        "bandwidth": bandwidth,
        "regularize": regularize,
    }
    X = gathered(X)
    graph = scipy.sparse.issparse(X) if graph is None else graph
    if graph:
        switches = {"lon_lat": lon_lat, "eigenflows": eigenflows, "position": position}
        refuse("a graph", **on_points, **roles, **switches)
        return run(
            "graph flow",
            inputs,
            options,
            data=inputs.graph("X", X, directed=True),
            drop_incomplete=drop_incomplete,
            columns=names(columns),
            embedding={**on_edges, "seed": seed},
            decomposition=None if embed_only else shared,
        )
    refuse("points", **on_edges, embed_only=embed_only, columns=columns)
    inputs.index = index_of(X)
    if not (
        _is_names(vector)
        and all(own is None or isinstance(own, str) for own in (track, time))
    ):
        X, roles = _joined(X, roles)
    return run(
        "flow",
        inputs,
        options,
        data=inputs.table("X", X),
        position=names(position),
        vector=names(roles["vector"]),
        track=roles["track"],
        time=roles["time"],
        lon_lat=lon_lat,
        drop_incomplete=drop_incomplete,
        eigenflows=eigenflows,
        settings={**on_points, **shared},
    )
