"""Sparse matrices, with names for their rows and columns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class NamedSparse:
    """What a sparse frame would be. The columns of a graph's matrix are its nodes."""

    matrix: Any
    names: list[str] | None
    index: Any = None


class Sparse(NamedTuple):
    """Compressed rows, as the library takes them."""

    width: int
    starts: NDArray[np.uintp]
    columns: NDArray[np.uint32]
    entries: NDArray[np.floating[Any]]
    names: list[str] | None


def is_sparse(data: object) -> bool:
    return isinstance(data, NamedSparse) or bool(scipy.sparse.issparse(data))


def named(data: Any) -> NamedSparse:
    return data if isinstance(data, NamedSparse) else NamedSparse(data, None)


def compressed(data: NamedSparse, name: str) -> Sparse:
    """The arrays of a CSR matrix of floats are not copied. Repeated entries add up, as in SciPy."""
    if data.matrix.ndim != 2 or data.matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be a two-dimensional matrix of real numbers")
    own = scipy.sparse.csr_array(data.matrix)
    if not own.has_canonical_format:
        own = own.copy()
        own.sum_duplicates()
    is_narrow = own.indices.dtype == np.int32
    columns = (
        own.indices.view(np.uint32) if is_narrow else own.indices.astype(np.uint32)
    )
    entries = own.data if own.dtype == np.float32 else np.asarray(own.data, np.float64)
    starts = own.indptr.astype(np.uintp)
    return Sparse(own.shape[1], starts, columns, entries, data.names)
