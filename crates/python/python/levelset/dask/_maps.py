"""Fits on a sample, and fitted maps on every partition."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._estimator import Transformer
from .._frames import (
    frame_values,
    index_of,
    is_dask,
    is_frame,
    numeric_places,
    take_columns,
)
from .._inputs import Data, Floats, doubles, flat, is_path
from .._kmeans import CertifiedKMeans
from .._models import PROBE_ROWS, Code, PythonModel, Sample
from .._result import Result
from .._run import numbered, row_number, runner
from .._stored import Model, load
from ._rows import (
    ONE_THREAD,
    Header,
    first_rows,
    in_order_of,
    named_rows,
)

Fitted = TypeVar("Fitted")
Apply = Callable[[Any, Any], NDArray[Any]]
SAMPLE_ROWS = 20_000


def _mapped(apply: Apply, model: Any, X: Data, keeps_text: bool = False) -> Any:
    X, header = named_rows(X, keeps_text)
    if not len(X):
        # A row of ones tells the width of the empty answer.
        probe = apply(header.over(np.ones((1, *X.shape[1:]))), model)
        return da.from_array(probe[:0])
    first = apply(header.over(X[:PROBE_ROWS].compute()), model)
    return da.blockwise(
        partial(_of_partition, apply=apply, header=header, empty=first[:0]),
        "i" + "o" * (first.ndim - 1),
        X,
        "ijklmn"[: X.ndim],
        da.from_array(np.array(first_rows(X)), chunks=1),
        "i",
        dask.delayed(model, traverse=False),
        None,
        new_axes={"o": first.shape[1]} if first.ndim > 1 else None,
        adjust_chunks={"i": X.chunks[0]},
        align_arrays=False,
        concatenate=True,
        meta=first[:0],
    )


def _of_partition(
    block: Any,
    first_row: NDArray[np.int64],
    model: Any,
    apply: Apply,
    header: Header,
    empty: NDArray[Any],
) -> Any:
    with numbered(int(first_row[0])):
        return apply(header.over(block), model) if len(block) else empty


def _values(block: Any, model: PythonModel) -> Floats:
    x = doubles(block, "X")
    return Code("model", model, Sample.of(block)).values(flat(x).copy())


def _transformed(block: Any, model: Model, drops: bool) -> Floats:
    def mapped(start: int, end: int) -> Floats:
        return model._transform(block[start:end], None, ONE_THREAD, drops)

    try:
        return mapped(0, len(block))
    except ValueError:
        if not (drops or model._open().has_categories):
            raise
    # These go through a reader, which counts the rows that it is given. Halving finds the first bad one.
    start, end = 0, len(block)
    while end - start > 1:
        middle = (start + end) // 2
        try:
            mapped(start, middle)
            start = middle
        except ValueError:
            end = middle
    try:
        mapped(start, end)
    except ValueError as error:
        place = f"row {row_number(start)} of X (counting from 0)"
        raise ValueError(f"{place} cannot be mapped. Taken alone: {error}") from None
    return mapped(0, len(block))


def _confidence(block: Any, model: Model) -> Floats:
    return model.confidence(block, **ONE_THREAD)


@contextmanager
def _naming_gaps(rows: Any, estimator: Any) -> Iterator[None]:
    """If a gap in the rows makes the estimator fail, its row is named.

    scikit-learn's checks name no row, and the library's readers count those that they are given.
    """
    try:
        yield
    except ValueError as error:
        numbers = take_columns(rows, numeric_places(rows)) if is_frame(rows) else rows
        values = frame_values(numbers) if is_frame(rows) else flat(np.asarray(rows))
        if values.dtype.kind != "f":
            raise
        drops = getattr(estimator, "drop_incomplete", False)
        gaps = np.argwhere(np.isinf(values) if drops else ~np.isfinite(values))
        if not len(gaps):
            raise
        row, column = map(int, gaps[0])
        name = repr(numbers.columns[column]) if is_frame(rows) else column
        raise ValueError(
            f"X has {values[row, column]} at row {row_number(row)}, column {name} "
            "(counting from 0); fill that value in or remove the row"
        ) from error


def _predicted(block: Any, estimator: Any) -> NDArray[Any]:
    with _naming_gaps(block, estimator):
        return np.asarray(estimator.predict(block))


def _nearest(block: Any, centres: Floats) -> NDArray[np.int64]:
    with runner(ONE_THREAD) as own:
        labels = _native.nearest_centres(centres, doubles(block, "X"), own)
    return labels.astype(np.int64)


def _stored(fitted: Any) -> Model:
    if isinstance(fitted, Model):
        return fitted
    if is_path(fitted):
        return load(fitted)
    return fitted._model({}) if isinstance(fitted, Result) else fitted._fitted_model()


def _reads_text(model: Model) -> bool:
    return bool(model._models) or model._open().has_categories


def with_columns(X: Data, names: Any) -> Data:
    """Those columns of a Dask frame, in that order, if it has them all."""
    if not (is_dask(X) and X.ndim == 2 and names and isinstance(names, list)):
        return X
    own = {str(column): column for column in X.columns}
    has_all = all(isinstance(name, str) and name in own for name in names)
    return X[[own[name] for name in names]] if has_all else X


def evaluate(model: PythonModel, X: Data) -> Any:
    """A model's outputs for each partition, as a lazy array. It may be any that `Disentangler` takes but a formula."""
    return transform(model, X) if is_path(model) else _mapped(_values, model, X)


def transform(fitted: Any, X: Data) -> Any:
    """A fitted map applied to each partition, as a lazy array.

    It is a `Disentangler`, an `Eraser`, a `Traverser` or an embedding, the result of one of their
    functions, a `Model`, or the path of one.
    """
    model, drops = _stored(fitted), bool(getattr(fitted, "drop_incomplete", False))
    return _mapped(partial(_transformed, drops=drops), model, X, _reads_text(model))


def confidence(fitted: Any, X: Data) -> Any:
    """The probability of each row's class, as a lazy array with a column for each factor that is classes."""
    model = _stored(fitted)
    return _mapped(_confidence, model, X, _reads_text(model))


def predict(fitted: CertifiedKMeans | Result, X: Data) -> Any:
    """Each row's nearest centre, as a lazy array. For a result of `certify`, these are the labels that it certifies."""
    if not isinstance(fitted, Result):
        return _mapped(
            _predicted, fitted, X, bool(getattr(fitted, "categorical", None))
        )
    values = fitted.to_dict()
    if "cluster_centers" not in values:
        raise ValueError(
            "this result has no centres; pass one of levelset.dask.certify with n_clusters"
        )
    centres = np.array(values["cluster_centers"], np.float64)
    return _mapped(_nearest, centres, with_columns(X, values.get("features")))


def _sample(X: Any, chosen: NDArray[np.int64]) -> Any:
    """These rows, which ascend."""
    starts = first_rows(X)
    places = np.split(chosen, np.searchsorted(chosen, starts[1:]))
    own = [picks - start for picks, start in zip(places, starts, strict=True)]
    return X.map_blocks(
        _picked, places=own, chunks=(tuple(map(len, own)), *X.chunks[1:]), meta=X._meta
    )


def _picked(
    block: Any, places: list[NDArray[np.int64]], block_id: tuple[int, ...] = ()
) -> Any:
    return block[places[block_id[0]]]


def fit(
    estimator: Fitted,
    X: Data,
    y: Data = None,
    *,
    rows: int = SAMPLE_ROWS,
    seed: int = 0,
) -> Fitted:
    """Fits the estimator here, on a uniform sample of `rows` rows that is the same for any partitions.

    `y` has the factors of X's rows, for an `Eraser` or a `Traverser`.
    """
    if rows < 1:
        raise ValueError(f"rows is {rows}, but must be at least 1")
    has_code = isinstance(estimator, Transformer) and bool(estimator._code())
    tables = [named_rows(X, has_code or bool(getattr(estimator, "categorical", None)))]
    count = len(tables[0][0])
    if y is not None:
        y = in_order_of(X, "y", y)
        is_series = (is_dask(y) or index_of(y) is not None) and y.ndim == 1
        tables.append(named_rows(y.to_frame() if is_series else y, keeps_text=True))
        if len(tables[1][0]) != count:
            raise ValueError(f"y has {len(tables[1][0])} rows, but X has {count}")
    chosen = np.sort(
        np.random.default_rng(seed).choice(count, min(rows, count), replace=False)
    )
    samples = dask.compute(*(_sample(own, chosen) for own, _ in tables))
    given = [header.over(own) for own, (_, header) in zip(samples, tables, strict=True)]
    with numbered(chosen.tolist()), _naming_gaps(given[0], estimator):
        estimator.fit(*given)  # type: ignore[attr-defined]
    return estimator


def fit_transform(
    estimator: Any, X: Data, y: Data = None, *, rows: int = SAMPLE_ROWS, seed: int = 0
) -> Any:
    """Fits on a sample, and maps every row lazily."""
    return transform(fit(estimator, X, y, rows=rows, seed=seed), X)
