"""levelset on Dask arrays, frames and clusters. It needs `levelset[dask]`.

Work goes to the current Dask client, or to Dask's local threads if there is none. Each task uses
one thread and depends only on its arguments, so a lost task is simply run again.
"""

from __future__ import annotations

import json
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid

from . import _native
from ._alignment import aligned
from ._frames import (
    column_names,
    frame_of,
    frame_values,
    gathered,
    index_of,
    is_dask,
    is_frame,
    numeric_places,
    take_columns,
)
from ._inputs import Data, Floats, doubles, flat, is_path
from ._kmeans import CertifiedKMeans
from ._models import PROBE_ROWS, Code, PythonModel, Sample
from ._result import Result
from ._run import Options, runner
from ._stored import Model, load

__all__ = [
    "certify",
    "evaluate",
    "fit",
    "fit_transform",
    "predict",
    "sweep",
    "transform",
]

Fitted = TypeVar("Fitted")
ONE_THREAD: Options = {"threads": 1, "verbose": False}
SAMPLE_ROWS = 20_000


def _by_rows(X: Data) -> Any:
    """Partitions of whole rows, whose sizes are known."""
    # Dask would keep the parts of a pandas series as series.
    X = X if index_of(X) is None else X.to_numpy()
    X = X.to_dask_array() if is_dask(X) else da.asarray(X)
    X = X.compute_chunk_sizes() if np.isnan(X.shape).any() else X
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1))


def _named_rows(X: Data) -> tuple[Any, list[str] | None]:
    """The same, with a frame's names. Its columns of text are left out."""
    X = X if is_dask(X) else gathered(X)
    if is_frame(X):
        numeric = take_columns(X, numeric_places(X))
        return _by_rows(frame_values(numeric)), column_names(X) and column_names(
            numeric
        )
    if not (is_dask(X) and X.ndim == 2):
        return _by_rows(X), None
    numeric = take_columns(X, numeric_places(X))
    meta = frame_values(numeric._meta)
    values = numeric.map_partitions(frame_values, meta=meta)
    return _by_rows(values), column_names(X) and column_names(numeric)


def _with_names(block: Any, names: list[str] | None) -> Any:
    return frame_of(block, names) if names else block


def _mapped(apply: Callable[[Any, Any], NDArray[Any]], model: Any, X: Data) -> Any:
    X, names = _named_rows(X)
    if not len(X):
        # A row of ones tells the width of the empty answer.
        probe = apply(_with_names(np.ones((1, *X.shape[1:])), names), model)
        return da.from_array(probe[:0])
    first = apply(_with_names(X[:PROBE_ROWS].compute(), names), model)
    return da.blockwise(
        _unless_empty,
        "i" + "o" * (first.ndim - 1),
        X,
        "ijklmn"[: X.ndim],
        dask.delayed(model, traverse=False),
        None,
        new_axes={"o": first.shape[1]} if first.ndim > 1 else None,
        concatenate=True,
        meta=first[:0],
        apply=apply,
        names=names,
        empty=first[:0],
    )


def _unless_empty(
    block: Any,
    model: Any,
    apply: Callable[..., Any],
    names: list[str] | None,
    empty: NDArray[Any],
) -> Any:
    return apply(_with_names(block, names), model) if len(block) else empty


def _values(block: Any, model: PythonModel) -> Floats:
    x = doubles(block, "X")
    return Code("model", model, Sample.of(block)).values(flat(x).copy())


def _transformed(block: Any, model: Model) -> Floats:
    return model.transform(block, **ONE_THREAD)


def _predicted(block: Any, estimator: Any) -> NDArray[Any]:
    return np.asarray(estimator.predict(block))


def evaluate(model: PythonModel, X: Data) -> Any:
    """A model's outputs for each partition, as a lazy array. It may be any that `Disentangler` takes but a formula."""
    return transform(load(model), X) if is_path(model) else _mapped(_values, model, X)


def transform(fitted: Any, X: Data) -> Any:
    """A fitted `Disentangler` or embedding, or a `Model`, applied to each partition, as a lazy array."""
    if not isinstance(fitted, Model):
        fitted = fitted._fitted_model()
    return _mapped(_transformed, fitted, X)


def predict(fitted: CertifiedKMeans, X: Data) -> Any:
    """Each row's nearest centre, as a lazy array."""
    return _mapped(_predicted, fitted, X)


def fit(
    estimator: Fitted, X: Data, *, rows: int = SAMPLE_ROWS, seed: int = 0
) -> Fitted:
    """Fits the estimator here, on a uniform sample of `rows` rows that is the same for any partitions."""
    X, names = _named_rows(X)
    if rows < 1:
        raise ValueError(f"rows is {rows}, but must be at least 1")
    chosen = np.sort(
        np.random.default_rng(seed).choice(len(X), min(rows, len(X)), replace=False)
    )
    starts = np.cumsum([0, *X.chunks[0]])
    places = np.split(chosen, np.searchsorted(chosen, starts[1:-1]))
    own = [picks - start for picks, start in zip(places, starts, strict=False)]
    sample = X.map_blocks(
        _picked, places=own, chunks=(tuple(map(len, own)), *X.chunks[1:]), meta=X._meta
    )
    estimator.fit(_with_names(sample.compute(), names))  # type: ignore[attr-defined]
    return estimator


def _picked(
    block: Any, places: list[NDArray[np.int64]], block_id: tuple[int, ...] = ()
) -> Any:
    return block[places[block_id[0]]]


def fit_transform(
    estimator: Any, X: Data, *, rows: int = SAMPLE_ROWS, seed: int = 0
) -> Any:
    """Fits on a sample, and maps every row lazily."""
    return transform(fit(estimator, X, rows=rows, seed=seed), X)


def _attempt(job: Any, X: Data, parameters: Mapping[str, Any]) -> Any:
    if isinstance(job, BaseEstimator):
        return clone(job).set_params(**parameters).fit(X)
    return job(X, **parameters)


def sweep(job: Any, X: Data, **grid: Iterable[Any]) -> list[tuple[dict[str, Any], Any]]:
    """Runs a function or fits an estimator for every combination of the keywords' values.

    `sweep(levelset.certify, X, n_clusters=range(2, 9), seed=[0, 1])` returns each combination with
    its result. X is sent to each worker once, and must fit in one's memory.
    """
    combinations = list(
        ParameterGrid({name: list(values) for name, values in grid.items()})
    )
    shared = [dask.delayed(own, traverse=False) for own in (job, X)]
    tasks = [dask.delayed(_attempt)(*shared, parameters) for parameters in combinations]
    return list(zip(combinations, dask.compute(*tasks), strict=True))


def _answer(
    block: Any, labels: Any, requests: list[str], block_id: tuple[int, ...] = ()
) -> NDArray[np.object_]:
    labels = np.asarray(labels).ravel()
    if len(labels) and not 0 <= labels.min() <= labels.max() < 2**32:
        raise ValueError(
            f"there is the label {labels.min()}; number the clusters from 0"
        )
    try:
        with runner(ONE_THREAD) as own:
            x = doubles(block, "X")
            answer = _native.answer(
                requests[block_id[0]], x, labels.astype(np.uint32), own
            )
    except ValueError as error:
        raise ValueError(f"partition {block_id[0]}: {error}") from None
    return np.array([[answer]], object)


def _in_order_of(X: Data, labels: Data) -> Data:
    """The labels, if their index does not show their rows to be in another order than X's."""
    if not (is_dask(X) or is_dask(labels)):
        return aligned("labels", labels, X)
    if not all(is_dask(own) or index_of(own) is not None for own in (X, labels)):
        return labels
    ours, theirs = (
        _by_rows(own.index if is_dask(own) else own.index.to_numpy())
        for own in (X, labels)
    )
    if ours.shape != theirs.shape or not (ours == theirs).all().compute():
        raise ValueError(
            "X and labels have different indexes; take both from one frame, or pass "
            "labels.values if they are in one order"
        )
    return labels


def certify(
    X: Data,
    labels: Data = None,
    *,
    n_clusters: int | None = None,
    slack: float = 0.0,
    slack_share: float = 0.0,
    max_tier: Literal["spectral", "affine"] = "affine",
    seed: int = 0,
) -> Result:
    """The linear-time certificate of a K-means clustering, without gathering the rows.

    `labels` number the clusters from 0. Without them, each row goes to the nearest of `n_clusters`
    centres fitted on a sample; the result's `cluster_centers` has those. X is computed up to
    five times, and must come out the same each time.
    """
    labels = _in_order_of(X, labels)
    X, centres = _named_rows(X)[0], {}
    if X.ndim != 2:
        raise ValueError(f"X has the shape {X.shape}, but must have rows and columns")
    if labels is None:
        if n_clusters is None:
            raise ValueError("give either labels or n_clusters")
        kmeans = CertifiedKMeans(
            n_clusters, max_tier="spectral", n_resamples=0, random_state=seed
        )
        labels = predict(fit(kmeans, X, seed=seed), X)
        centres = {"cluster_centers": kmeans.cluster_centers_.tolist()}
    labels = _by_rows(labels)
    if labels.shape != X.shape[:1] or labels.dtype.kind not in "biu":
        raise ValueError(
            f"labels is {labels.dtype} of the shape {labels.shape}; "
            f"give a whole number for each of the {len(X)} rows"
        )
    column = labels.rechunk(X.chunks[:1])[:, None]
    clusters = int(labels.max().compute()) + 1 if n_clusters is None else n_clusters
    settings = {
        "slack": float(slack),
        "slack_share": float(slack_share),
        "max_tier": max_tier,
        "seed": operator.index(seed),
    }
    request = json.dumps(settings, allow_nan=False)
    parts, outcome = X.numblocks[0], None
    with runner({}) as own:
        certifier = _native.PartitionedCertifier(request, max(clusters, 0))
        while outcome is None:
            answers = da.map_blocks(
                _answer,
                X,
                column,
                requests=[certifier.request(part) for part in range(parts)],
                chunks=((1,) * parts, (1,)),
                meta=np.empty((0, 0), object),
            )
            outcome = certifier.advance(answers.compute().ravel().tolist(), own)
    claims, statement = outcome
    values = {
        "format": "levelset-partitioned-result",
        "format_version": 1,
        "levelset": _native.VERSION,
        **json.loads(claims),
        **centres,
        "statement": statement,
        "settings": settings,
    }
    return Result(statement, {"result.json": json.dumps(values, indent=2).encode()})
