"""A frame's columns of any type as numbers, and back. The library holds only numbers, and an estimator needs the frame."""

from __future__ import annotations

import hashlib
import numbers
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._frames import frame_of, is_polars, numeric_places
from ._inputs import Floats, is_missing

# It keeps a formula from taking the codes of a column for its values.
CODED = " (coded)"


def _is_gap(value: object) -> bool:
    return is_missing(value) or value is getattr(sys.modules.get("pandas"), "NaT", None)


def _digest(value: object) -> float:
    """A number from 1 to 2. It depends on the value alone, so new rows get the codes of the fit."""
    return (
        1
        + int.from_bytes(
            hashlib.blake2b(str(value).encode(), digest_size=6).digest(), "big"
        )
        / 2**48
    )


@dataclass(frozen=True)
class Column:
    """What one column was, before it became numbers."""

    name: str
    dtype: Any
    # The value of each code, unless the column held numbers.
    values: dict[float, object] | None = None

    def restore(self, numbers: Floats, polars: bool) -> Any:
        cells: Any = numbers
        if self.values is not None:
            cells = [self.values.get(code) for code in numbers.tolist()]
        if polars:
            series = sys.modules["polars"].Series
            if self.values is not None:
                return series(cells, dtype=self.dtype)
            own = series(cells, nan_to_null=True)
            cast = own.cast(self.dtype, strict=False)
            return (
                cast
                if self.dtype.is_float() or cast.cast(own.dtype).equals(own)
                else own
            )
        pandas = sys.modules["pandas"]
        if self.values is not None:
            return pandas.Series(
                [np.nan if cell is None else cell for cell in cells], dtype=self.dtype
            )
        is_whole = np.array_equal(
            numbers, np.round(numbers), equal_nan=not isinstance(self.dtype, np.dtype)
        )
        return pandas.Series(cells).astype(
            self.dtype if is_whole or self.dtype.kind == "f" else float
        )


@dataclass(frozen=True)
class Coding:
    """The columns of a frame that the library is given, by the names that they have there."""

    columns: dict[str, Column]
    polars: bool

    @classmethod
    def encode(cls, frame: Any, wanted: Collection[int]) -> tuple[Any, Coding]:
        """The frame with numbers in the columns at the places `wanted`, and the way back."""
        polars, numeric = is_polars(frame), set(numeric_places(frame))
        columns: dict[str, Column] = {}
        coded: dict[int, tuple[str, list[float]]] = {}
        for place, (label, dtype) in enumerate(
            zip(frame.columns, frame.dtypes, strict=True)
        ):
            name = str(label)
            if place in numeric:
                columns[name] = Column(name, dtype)
            elif place in wanted:
                cells = (
                    frame.to_series(place) if polars else frame.iloc[:, place]
                ).to_list()
                present = {cell for cell in cells if not _is_gap(cell)}
                are_numbers = all(isinstance(cell, numbers.Real) for cell in present)
                codes = {
                    cell: float(cell) if are_numbers else _digest(cell)
                    for cell in present
                }
                given = name if are_numbers else name + CODED
                columns[given] = Column(
                    name, dtype, {code: cell for cell, code in codes.items()}
                )
                coded[place] = (
                    given,
                    [np.nan if _is_gap(cell) else codes[cell] for cell in cells],
                )
        if coded and not polars:
            frame = frame.copy(deep=False)
        for place, (given, own) in coded.items():
            label = frame.columns[place]
            if polars:
                frame = frame.with_columns(
                    sys.modules["polars"].Series(label, own)
                ).rename({label: given})
            else:
                frame.isetitem(place, own)
                frame = frame.rename(columns={label: given})
        return frame, cls(columns, polars)

    @property
    def has_codes(self) -> bool:
        return any(column.values is not None for column in self.columns.values())

    def own_name(self, name: str) -> str:
        return self.columns[name].name if name in self.columns else name

    def restore(self, x: Floats, names: Sequence[str], called: Sequence[str]) -> Any:
        """The frame whose columns with these `names` are `x`. They are then `called` otherwise."""
        if any(name not in self.columns for name in names):
            return frame_of(x, called)
        columns = [
            self.columns[name].restore(x[:, place], self.polars)
            for place, name in enumerate(names)
        ]
        return sys.modules["polars" if self.polars else "pandas"].DataFrame(
            dict(zip(called, columns, strict=True))
        )
