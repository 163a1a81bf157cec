"""Any array or frame as a Dask array of whole rows, with what makes a partition a frame again."""

from __future__ import annotations

from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .._alignment import aligned
from .._frames import (
    column_names,
    frame_of,
    frame_values,
    gathered,
    index_of,
    is_dask,
    is_frame,
    is_numeric,
    is_polars,
    numeric_places,
    take_columns,
)
from .._inputs import Data
from .._run import Options

ONE_THREAD: Options = {"threads": 1, "verbose": False}


class Header(NamedTuple):
    """A frame's names, and its columns' types if some are not numbers."""

    names: list[str] | None = None
    dtypes: list[Any] | None = None

    def over(self, block: Any) -> Any:
        """A partition, as a frame if it came from one."""
        if not self.names:
            return block
        frame = frame_of(block, self.names)
        if not self.dtypes:
            return frame
        return frame.astype(dict(zip(self.names, self.dtypes, strict=True)))


def by_rows(X: Data) -> Any:
    """Partitions of whole rows, whose sizes are known."""
    # Dask would keep the parts of a pandas series as series.
    X = X if index_of(X) is None else X.to_numpy()
    X = X.to_dask_array() if is_dask(X) else da.asarray(X)
    X = X.compute_chunk_sizes() if np.isnan(X.shape).any() else X
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))


def _cells(frame: Any) -> NDArray[np.object_]:
    return np.asarray(frame.to_numpy(object))


def named_rows(X: Data, keeps_text: bool = False) -> tuple[Any, Header]:
    """The same, with a frame's header. Its columns of text are left out, unless they are kept."""
    X = X if is_dask(X) else gathered(X)
    if not (is_frame(X) or (is_dask(X) and X.ndim == 2)):
        return by_rows(X), Header()
    if keeps_text and column_names(X) and not is_numeric(X):
        X = X.to_pandas() if is_polars(X) else X
        # Dask may not know a column's categories, so each partition finds its own.
        dtypes = ["category" if own == "category" else own for own in X.dtypes]
        if is_dask(X):
            cells = by_rows(X.map_partitions(_cells, meta=_cells(X._meta)))
        else:
            cells = da.from_array(_cells(X), chunks=-1)
        return cells, Header(column_names(X), dtypes)
    numeric = take_columns(X, numeric_places(X))
    if is_dask(X):
        values = numeric.map_partitions(frame_values, meta=frame_values(numeric._meta))
    else:
        values = frame_values(numeric)
    return by_rows(values), Header(column_names(X) and column_names(numeric))


def first_rows(X: Any) -> list[int]:
    """The number of each partition's first row."""
    return [0, *np.cumsum(X.chunks[0][:-1], dtype=np.int64).tolist()]


def in_order_of(X: Data, name: str, values: Data) -> Data:
    """The values called `name`, if their index does not show their rows to be in another order than X's."""
    if not (is_dask(X) or is_dask(values)):
        return aligned(name, values, X)
    if not all(is_dask(own) or index_of(own) is not None for own in (X, values)):
        return values
    ours, theirs = (
        by_rows(own.index if is_dask(own) else own.index.to_numpy())
        for own in (X, values)
    )
    if ours.shape != theirs.shape or not (ours == theirs).all().compute():
        raise ValueError(
            f"X and {name} have different indexes; take both from one frame, or pass "
            f"{name}.values if they are in one order"
        )
    return values
