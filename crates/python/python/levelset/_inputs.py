"""Arrays, frames, graphs and trajectories as the inputs of a job."""

from __future__ import annotations

import csv
import io
import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from ._alignment import has_key_column
from ._anndata import element, is_anndata
from ._frames import (
    column_names,
    frame_csv,
    frame_values,
    gathered,
    index_of,
    is_frame,
    is_numeric,
    without_numbered_categories,
)
from ._graphs import is_graph_object, matrix_of, upper_triangle
from ._sparse import compressed, is_sparse, named

Floats: TypeAlias = NDArray[np.float64]
Path: TypeAlias = str | os.PathLike[str]
# An array, a frame, a sparse matrix, a Trajectory or a path: whichever the argument takes.
Data: TypeAlias = Any
Names: TypeAlias = str | Iterable[str] | None
# The names of angles in radians, or each name's period.
Periodic: TypeAlias = Mapping[str, float] | Names
# Names, or each name's number.
Counts: TypeAlias = Mapping[str, int | None] | Names


class Points(NamedTuple):
    points: NDArray[np.floating[Any]]
    names: list[str] | None
    # The arrays that the columns are flattened from: each one's name, and the shape of one row of it.
    arrays: tuple[tuple[str, tuple[int, ...]], ...] = ()

    def flattened(self, name: str) -> Points:
        points = reals(self.points, name)
        return Points(
            flat(points), self.names, self.arrays or (("", points.shape[1:]),)
        )


class Table(NamedTuple):
    identifiers: list[tuple[str, list[str]]]
    names: list[str]
    values: Floats


class Frames(NamedTuple):
    symbols: list[str]
    positions: Floats
    cells: Floats | None
    atom_names: list[str] | None
    residues: list[str] | None


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A molecule's frames, in ångström.

    `positions` has the shape (frames, atoms, 3), and `elements` a symbol for each atom. `cell`
    holds a periodic box's three vectors as rows: (3, 3), or (frames, 3, 3).
    """

    positions: ArrayLike
    elements: Sequence[str]
    cell: ArrayLike | None = None
    atom_names: Sequence[str] | None = None
    residues: Sequence[str] | None = None

    def _frames(self) -> Frames:
        positions, cells = doubles(self.positions, "positions"), None
        if positions.shape[1:] != (len(self.elements), 3):
            raise ValueError(
                f"positions has the shape {positions.shape}, but must have "
                f"(frames, {len(self.elements)}, 3), with one atom for each element"
            )
        if self.cell is not None:
            cell = doubles(self.cell, "cell")
            if cell.shape not in [(3, 3), (len(positions), 3, 3)]:
                raise ValueError(
                    f"cell has the shape {cell.shape}, but must have (3, 3) or (frames, 3, 3)"
                )
            cells = flat(np.broadcast_to(cell, (len(positions), 3, 3)))
        return Frames(
            names(self.elements) or [],
            flat(positions),
            cells,
            names(self.atom_names),
            names(self.residues),
        )


def is_path(data: object) -> bool:
    return isinstance(data, (str, os.PathLike))


def is_missing(cell: object) -> bool:
    """Whether it is None, a NaN or pandas' NA."""
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    return (
        cell is None or cell is absent or (isinstance(cell, float) and math.isnan(cell))
    )


def names(given: Names) -> list[str] | None:
    if given is None:
        return None
    return [given] if isinstance(given, str) else [str(name) for name in given]


def reals(data: Data, name: str) -> NDArray[np.floating[Any]]:
    """Single or double precision, in any layout. Only other types are copied."""
    if is_anndata(data):
        data = element(data, "X")
    if is_sparse(data):
        raise ValueError(f"{name} is sparse, but must be dense; pass its .toarray()")
    # NumPy would take a graph for the list of its nodes.
    if is_graph_object(data):
        raise ValueError(
            f"{name} is a graph, but must be rows of numbers; certify and flow take graphs"
        )
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    data = gathered(data)
    if is_frame(data) and is_numeric(data):
        data = frame_values(data)
    array = np.asarray(data)
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} holds {array.dtype}, but must hold real numbers")
    single = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    try:
        return np.require(array, np.float32 if single else np.float64, "A")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None


def doubles(data: Data, name: str) -> Floats:
    return np.asarray(reals(data, name), np.float64)


def flat(array: NDArray[Any]) -> NDArray[Any]:
    """One row for each observation: a vector is a column, and an image is unrolled."""
    array = np.atleast_1d(array)
    return array.reshape(len(array), math.prod(array.shape[1:]))


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode()


class Inputs:
    """What a job is given in memory. Each method returns the name that stands for it in a request."""

    def __init__(self) -> None:
        self.files: dict[str, object] = {}
        # The index of the first frame with rows of data, which the results' frames then share.
        self.index: Any = None

    def add(self, name: str, contents: object) -> str:
        self.files[f"<{name}>"] = contents
        return f"<{name}>"

    def table(self, name: str, data: Data) -> str | None:
        if data is None or is_path(data):
            return data and os.fspath(data)
        if isinstance(data, Trajectory):
            return self.add(name, data._frames())
        if isinstance(data, Points):
            return self.add(name, data.flattened(name))
        data = element(data, "X") if is_anndata(data) else gathered(data)
        if is_sparse(data):
            self.index = index_of(data) if self.index is None else self.index
            return self.add(name, compressed(named(data), name))
        if is_frame(data):
            self.index = index_of(data) if self.index is None else self.index
            if not is_numeric(data):
                # The reader tells identifiers and dates from features, as it does in a file.
                return self.add(name, frame_csv(data, name))
        return self.add(
            name, Points(reals(data, name), column_names(data)).flattened(name)
        )

    def features(
        self, name: str, data: Data, arguments: Mapping[str, Any]
    ) -> str | None:
        """Rows that are compared by distance. Categories are no features unless the `arguments` name them."""
        data = gathered(data)
        if arguments.get("columns") is None and is_frame(data):
            data = without_numbered_categories(
                data, names(arguments.get("categorical")) or []
            )
        return self.table(name, data)

    def known_factors(self, name: str, data: Data) -> str | None:
        """Only the reader of text knows that a column `row` is no feature."""
        if has_key_column(data):
            return self.add(name, frame_csv(data, name))
        return self.table(name, data)

    def column(self, name: str, data: Data) -> str | None:
        """Values for each row, which keep the name of their series. They may be text."""
        if is_path(data) or is_frame(data):
            return self.table(name, data)
        values = np.asarray(data)
        own = str(getattr(data, "name", None) or name)
        if values.dtype.kind in "biuf":
            return self.table(name, Points(values, [own] if values.ndim == 1 else None))
        cells = ([""] if is_missing(cell) else [cell] for cell in values.tolist())
        return self.add(name, csv_bytes([[own], *cells]))

    def graph(self, name: str, data: Data, *, directed: bool) -> str | None:
        """A graph object, a square matrix of weights, or edges in a frame or a file."""
        if is_path(data):
            return self.table(name, data)
        if is_frame(data):
            return self.add(name, frame_csv(data, name))
        if is_graph_object(data):
            directed, data = directed or data.is_directed(), matrix_of(data)
        own = named(data if is_sparse(data) else flat(doubles(data, name)))
        weights = scipy.sparse.csr_array(own.matrix)
        if weights.shape[0] != weights.shape[1]:
            raise ValueError(
                f"{name} has the shape {weights.shape}, but a graph's matrix must be square; "
                "give a list of edges as a frame with the columns source and target"
            )
        # A NaN differs from itself, and has a better message from the reader.
        if not directed and not np.isnan(weights.data).any():
            weights = upper_triangle(weights, name)
        return self.table(name, replace(own, matrix=weights))

    def labels(self, name: str, labels: Data) -> str | None:
        if labels is None or is_path(labels):
            return self.table(name, labels)
        if is_frame(labels):
            return self.add(name, frame_csv(labels, name))
        array = np.asarray(labels)
        if array.ndim != 1:
            raise ValueError(
                f"{name} has the shape {array.shape}; give one label for each row"
            )
        if array.dtype.kind in "biuf":
            return self.table(name, array)
        given = ("" if is_missing(label) else label for label in array.tolist())
        cells = [label if isinstance(label, (str, int)) else None for label in given]
        if None in cells:
            row = cells.index(None)
            raise ValueError(
                f"row {row} (counting from 0) of {name} is {array[row]!r}; "
                "give each row a text or a whole number"
            )
        return self.add(name, csv_bytes([["label"], *([cell] for cell in cells)]))
