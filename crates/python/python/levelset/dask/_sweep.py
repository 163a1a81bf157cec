"""Many runs on data that fits in one worker."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import dask
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid

from .._inputs import Data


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
