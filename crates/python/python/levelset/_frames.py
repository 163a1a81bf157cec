"""pandas and Polars frames behind one set of functions. Neither package is required."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._sparse import NamedSparse

NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?|True|False")


def is_instance(data: object, module: str, *classes: str) -> bool:
    # Nobody has such an object without having imported its package.
    package = sys.modules.get(module)
    return any(isinstance(data, getattr(package, name, ())) for name in classes)


def is_polars(data: object) -> bool:
    return is_instance(data, "polars", "DataFrame")


def is_frame(data: object) -> bool:
    """Whether it is a pandas or Polars frame in memory."""
    return is_instance(data, "pandas", "DataFrame") or is_polars(data)


def is_dask(data: object) -> bool:
    """Whether it is a Dask frame or series."""
    return is_instance(data, "dask.dataframe", "DataFrame", "Series")


def gathered(data: Any) -> Any:
    """A lazy frame or an Arrow table as a frame in memory. Anything else is left as it is."""
    if is_dask(data):
        return data.compute()
    if is_instance(data, "polars", "LazyFrame"):
        return data.collect()
    if is_instance(data, "pyarrow", "Table"):
        return data.to_pandas()
    return data


def index_of(data: Any) -> Any:
    """The index of a pandas frame or series, or of their sparse equal, and otherwise None."""
    if isinstance(data, NamedSparse):
        return data.index
    return data.index if is_instance(data, "pandas", "DataFrame", "Series") else None


def column_names(data: Any) -> list[str] | None:
    """A frame's, unless its columns are only numbered."""
    if not (is_frame(data) or is_instance(data, "dask.dataframe", "DataFrame")):
        return None
    columns = list(data.columns)
    return None if columns == list(range(len(columns))) else list(map(str, columns))


def numeric_places(frame: Any) -> list[int]:
    """The columns that hold numbers or booleans."""
    if is_polars(frame):
        boolean = sys.modules["polars"].Boolean
        holds = [dtype.is_numeric() or dtype == boolean for dtype in frame.dtypes]
    else:
        holds = [dtype.kind in "biuf" for dtype in frame.dtypes]
    return [place for place, is_numeric in enumerate(holds) if is_numeric]


def is_numeric(frame: Any) -> bool:
    return len(numeric_places(frame)) == len(frame.columns)


def take_columns(data: Any, places: Sequence[int]) -> Any:
    """These columns of a frame or an array."""
    return data.iloc[:, places] if hasattr(data, "iloc") else data[:, places]


def take_rows(data: Any, places: NDArray[np.intp]) -> Any:
    """These rows of a frame, an array or a sparse matrix."""
    if isinstance(data, NamedSparse):
        return NamedSparse(data.matrix.tocsr()[places], data.names)
    return data.iloc[places] if hasattr(data, "iloc") else data[places]


def without_numbered_categories(frame: Any, kept: Sequence[str]) -> Any:
    """Without the categorical columns whose values would be read as numbers, such as cluster labels, but those `kept`."""

    def is_numbered(place: int) -> bool:
        if is_polars(frame):
            column, polars = frame.to_series(place), sys.modules["polars"]
            is_category = column.dtype in (polars.Categorical, polars.Enum)
            values = column.drop_nulls().unique() if is_category else []
        else:
            values = getattr(frame.dtypes.iloc[place], "categories", [])
        return any(NUMBER.fullmatch(str(value)) for value in values)

    places = [
        place
        for place, name in enumerate(frame.columns)
        if str(name) in kept or not is_numbered(place)
    ]
    return frame if len(places) == len(frame.columns) else take_columns(frame, places)


def frame_values(frame: Any) -> NDArray[np.floating[Any]]:
    """A numeric frame as floats, with NaN for what is missing."""
    if is_polars(frame):
        polars = sys.modules["polars"]
        single = all(dtype == polars.Float32 for dtype in frame.dtypes)
        return np.asarray((frame if single else frame.cast(polars.Float64)).to_numpy())
    single = all(dtype == np.float32 for dtype in frame.dtypes)
    precision = np.float32 if single else np.float64
    return np.asarray(frame.to_numpy(precision, na_value=np.nan))


def frame_csv(frame: Any, name: str) -> bytes:
    if not is_polars(frame):
        return str(frame.to_csv(index=False)).encode()
    for column, dtype in frame.schema.items():
        if dtype.is_nested():
            raise ValueError(
                f"the column '{column}' of {name} holds {dtype}; "
                "give each of its numbers a column"
            )
    return str(frame.write_csv()).encode()


def frame_of(values: NDArray[Any], names: Sequence[str]) -> Any:
    """A pandas frame, or a Polars one for those who have only that."""
    if "polars" in sys.modules and find_spec("pandas") is None:
        return sys.modules["polars"].DataFrame(values, list(names), orient="row")
    import pandas as pd

    return pd.DataFrame(values, columns=list(names))
