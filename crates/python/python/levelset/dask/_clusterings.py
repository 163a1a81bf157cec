"""K-means on all the rows: its certificate, the check of that, and its stability."""

from __future__ import annotations

import json
import operator
import warnings
from dataclasses import dataclass
from pathlib import Path as File
from typing import Any, Literal

import dask
import dask.array as da
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .. import _native
from .._certify import certificate_among
from .._inputs import Data, Floats, Inputs, Path, doubles
from .._kmeans import CertifiedKMeans
from .._result import Result
from .._run import numbered, runner
from ._maps import SAMPLE_ROWS, fit, with_columns
from ._passes import Partitions, whole_numbers
from ._rows import ONE_THREAD, first_rows

KEYWORDS = {
    name: name for name in ("labels", "n_resamples", "slack", "slack_share", "seed")
}


def _count(name: str, value: int) -> int:
    if not 0 <= operator.index(value) < 2**63:
        raise ValueError(f"{name} is {value}, but must be a whole number, 0 or more")
    return operator.index(value)


def _start(X: Any, n_clusters: int, seed: int, verbose: bool | None) -> Floats:
    """The centres of K-means on a sample."""
    kmeans = CertifiedKMeans(
        n_clusters,
        max_tier="spectral",
        n_resamples=0,
        random_state=seed,
        verbose=verbose,
    )
    centres = fit(kmeans, X, rows=SAMPLE_ROWS, seed=seed).cluster_centers_
    return np.asarray(centres, np.float64)


def certify(
    X: Data,
    labels: Data = None,
    *,
    n_clusters: int | None = None,
    slack: float = 0.0,
    slack_share: float = 0.0,
    max_tier: Literal["spectral", "affine"] = "affine",
    refine: bool = True,
    max_iterations: int = 100,
    part_rows: int | None = None,
    seed: int = 0,
    verbose: bool | None = None,
) -> Result:
    """Proves that every K-means clustering as good as this one lies within `epsilon` of it, without gathering the rows.

    `labels` number the clusters from 0. Without them, `n_clusters` centres are fitted on a sample,
    and then take up to `max_iterations` of Lloyd's iterations on all the rows. The result's `stop`
    says whether those converged, and `predict` gives the labels.

    X is computed once for each pass, and must come out the same each time. It is cut into parts of
    `part_rows`, by default about 16 MB, so the result does not depend on its partitions.
    """
    if labels is None and n_clusters is None:
        raise ValueError("give either labels or n_clusters")
    settings = {
        "slack": float(slack),
        "slack_share": float(slack_share),
        "max_tier": max_tier,
        "refine": bool(refine),
        "seed": _count("seed", seed),
    }
    request = json.dumps(settings, allow_nan=False)
    limits = (
        _count("max_iterations", max_iterations),
        None if part_rows is None else _count("part_rows", part_rows),
    )
    rows = Partitions.of(X, labels)
    count = (
        rows.count_clusters()
        if n_clusters is None
        else _count("n_clusters", n_clusters)
    )
    centres = None if rows.has_labels else _start(rows.X, count, seed, verbose)
    with runner({"verbose": verbose}, KEYWORDS) as own:
        result = Result(
            *_native.certify_parts(
                rows, (count, centres), request, limits, rows.names, own
            )
        )
    if result.to_dict().get("stop", "converged") != "converged":
        warnings.warn(result.summary.splitlines()[-1], ConvergenceWarning, stacklevel=2)
    return result


def _features(certificate: bytes) -> Any:
    """The columns that a certificate names. What is wrong with one is left for the check to say."""
    try:
        return json.loads(certificate)["features"]
    except (ValueError, KeyError, TypeError):
        return None


def verify(
    certificate: Result | Path,
    X: Data,
    labels: Data = None,
    *,
    verbose: bool | None = None,
) -> Result:
    """Proves the claims of `levelset.dask.certify` again, by partitions, trusting no number in the certificate.

    `certificate` is that result, or the path of its `certificate.json`. It needs the `labels` if it
    was made from labels. A rejection is a result whose `valid` is False.
    """
    inputs = Inputs()
    name = certificate_among(inputs, certificate)
    stored = inputs.files.get(name)
    stored = stored if isinstance(stored, bytes) else File(name).read_bytes()
    rows = Partitions.of(with_columns(X, _features(stored)), labels)
    with runner({"verbose": verbose}, KEYWORDS) as own:
        summary, files = _native.verify_parts(name, inputs.files, rows, own)
    return Result(summary.rstrip(), files)


@dataclass(frozen=True)
class Stability:
    """How well the clusters come back when K-means is run on part of the rows. Nothing here is proved."""

    clusters: Floats
    """Each cluster's mean Jaccard index. From 0.75 it counts as stable, and up to 0.5 as dissolved."""
    rows: Any
    """A lazy array: for each row, the share of the resamples in which it stays with its cluster."""
    n_resamples: int
    sample_rows: int
    """The rows of each resample."""


def _scores(
    block: Any,
    labels: Any,
    scorer: str,
    starts: list[int],
    block_id: tuple[int, ...] = (),
) -> Floats:
    with numbered(starts[block_id[0]]), runner(ONE_THREAD) as own:
        x = doubles(block, "X")
        return _native.row_scores(scorer, x, whole_numbers(labels), own)[:, None]


def stability(
    X: Data,
    labels: Data,
    *,
    n_resamples: int | None = None,
    seed: int = 0,
    verbose: bool | None = None,
) -> Stability:
    """The stability scores of `levelset.certify` under K-means, without gathering the rows.

    `labels` number the clusters from 0. By default there are 200 resamples, and down to 10 for large data.
    """
    if labels is None:
        raise ValueError("give the labels; levelset.dask.predict makes them of centres")
    n_resamples = None if n_resamples is None else _count("n_resamples", n_resamples)
    rows = Partitions.of(X, labels)
    with runner({"verbose": verbose}, KEYWORDS) as own:
        clusters, n_resamples, sample_rows, scorer = _native.stability_of_parts(
            rows, (rows.count_clusters(), None), n_resamples, _count("seed", seed), own
        )
    scores = da.map_blocks(
        _scores,
        rows.X,
        rows.labels.rechunk((rows.X.chunks[0], -1), method="tasks"),
        dask.delayed(scorer, traverse=False),
        starts=first_rows(rows.X),
        chunks=(rows.X.chunks[0], (1,)),
        meta=np.empty((0, 0)),
    )
    return Stability(np.array(clusters), scores[:, 0], n_resamples, sample_rows)
