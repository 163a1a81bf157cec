"""Flows, loops and directed graphs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse

from ._alignment import aligned
from ._anndata import Cells
from ._frames import column_names, gathered, index_of
from ._graphs import is_graph_object
from ._inputs import (
    Data,
    Floats,
    Points,
    doubles,
    flat,
    is_missing,
    is_path,
    names,
)
from ._options import function_of
from ._result import Result, run
from ._run import Call

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import FlowKeywords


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


@function_of(
    "flow",
    vector="The field at each row, NaN where it is unknown: an array, or the names of columns of X.",
    track="Each row's trajectory, whose velocities are the field: an array, or the name of a column.",
    time="What orders a track: an array, or the name of a column.",
    graph="X is a matrix of weights, or a frame of edges. A sparse matrix, or a graph of networkx or igraph, is taken for one.",
)
def flow(
    X: Data,
    vector: Data = None,
    *,
    track: Data = None,
    time: Data = None,
    graph: bool | None = None,
    use_rep: str | None = None,
    key_added: str | None = None,
    **keywords: Unpack[FlowKeywords],
) -> Result:
    """Finds the loops of the data, and splits a field on it into gradient, curl and harmonic parts.

    The field is a `vector` at each point, or the velocities along each `track`. With `graph`, X is a
    directed graph, and `columns` names its edges' source, target and weight.
    """
    call, cells = Call("flow", keywords), Cells(X, use_rep, key_added)
    call.rows = X = gathered(cells.rows(call.arguments, graph=bool(graph)))
    roles = {"vector": vector, "track": track, "time": time}
    roles = {role: cells.required(role, given) for role, given in roles.items()}
    vector, track, time = roles.values()
    if (scipy.sparse.issparse(X) or is_graph_object(X)) if graph is None else graph:
        if cells.adata is None:
            # The library matches what is shown of a graph by the nodes' names.
            call.rows = None
        # The library refuses these for a graph, whatever they hold.
        given = {role: role for role, values in roles.items() if values is not None}
        data = call.inputs.graph("X", X, directed=True)
        return cells.keep(run(call, data=data, graph=True, **given))
    call.inputs.index = index_of(X)
    if not (
        _is_names(vector)
        and all(role is None or isinstance(role, str) for role in (track, time))
    ):
        X, roles = _joined(X, roles)
    return cells.keep(run(call, data=call.inputs.table("X", X), **roles))
