"""Clusterings with proofs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, get_args

import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ._alignment import aligned, by_node
from ._estimator import Estimator
from ._frames import gathered
from ._inputs import (
    Data,
    Inputs,
    Names,
    Path,
    is_path,
    names,
    trajectory_options,
)
from ._result import Result, run
from ._run import Options, refuse

if TYPE_CHECKING:
    from typing_extensions import Unpack

Tier = Literal["spectral", "affine", "sdp"]
Criterion = Literal["ncut", "block-model", "preference-frame", "correlation"]


def span(n_clusters: int | range | None) -> list[int] | None:
    if not isinstance(n_clusters, range):
        return None if n_clusters is None else [n_clusters, n_clusters]
    if n_clusters.step != 1:
        raise ValueError(
            f"n_clusters is {n_clusters}, but a range must have the step 1"
        )
    return [n_clusters.start, n_clusters.stop - 1]


def _subject(
    X: Data, graph: bool | None, columns: Names, inputs: Inputs
) -> tuple[str | None, bool]:
    if scipy.sparse.issparse(X) if graph is None else graph:
        return inputs.graph("X", X, directed=False), True
    return inputs.features("X", X, columns), False


def _labels(labels: Data, X: Data, graph: bool, inputs: Inputs) -> str | None:
    own = by_node(labels, X) if graph else aligned("labels", labels, X)
    return inputs.labels("labels", own)


def certify(
    X: Data,
    labels: Data = None,
    *,
    n_clusters: int | range | None = None,
    slack: float = 0.0,
    slack_share: float = 0.0,
    time_limit: float | None = None,
    graph: bool | None = None,
    criterion: Criterion | None = None,
    degree_correction: bool = True,
    threshold: float | None = None,
    population: bool = False,
    radius: float | None = None,
    centre: ArrayLike | None = None,
    confidence: float | None = None,
    fit_share: float | None = None,
    standardize: bool = False,
    regularize: bool = False,
    remove_outliers: float = 0.0,
    remove_inliers: float = 0.0,
    p_min: float | None = None,
    columns: Names = None,
    atoms: str | None = None,
    features: str | None = None,
    topology: Path | None = None,
    max_tier: Tier = "sdp",
    refine: bool = True,
    fallbacks: bool = True,
    memory_limit: float | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    seed: int = 0,
    drop_incomplete: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Proves that every clustering as good as this one lies within `epsilon` of it.

    Give `labels` from any tool, or `n_clusters`: a number, or a range to choose from. Rows labelled
    -1 beside 0, 1, ... are set aside as noise. X holds points, or with `graph` a symmetric matrix of
    weights or a frame of edges. A sparse matrix is taken for a graph. A rival's loss may be higher
    by `slack`, plus `slack_share` of the loss. `memory_limit` is in gigabytes. The result's
    `epsilon` is None if there is no guarantee.
    With `drop_incomplete`, the claim is about the rows that lack neither a value nor a label.

    With `population`, the claim is about the law behind the rows, which must lie within `radius` of
    `centre`, and it holds with the given `confidence`.
    """
    inputs, X = Inputs(), gathered(X)
    data, graph = _subject(X, graph if criterion is None else True, columns, inputs)
    if criterion not in (None, *get_args(Criterion)):
        raise ValueError(
            f"criterion is {criterion!r}, but must be one of {get_args(Criterion)}"
        )
    limits = {
        "slack": slack,
        "slack_share": slack_share,
        "time_limit": time_limit,
        "memory_limit": memory_limit and 1e9 * memory_limit,
        "seed": seed,
    }
    search = {
        "max_tier": max_tier,
        "refine": refine,
        "fallbacks": fallbacks,
        "tolerance": tolerance,
        "max_iterations": max_iterations,
    }
    of_points = {
        "standardize": standardize,
        "remove_outliers": remove_outliers,
        "remove_inliers": remove_inliers,
        "p_min": p_min,
    }
    of_frames = {"atoms": atoms, "features": features, "topology": topology}
    sampling = {
        "radius": radius,
        "centre": centre,
        "confidence": confidence,
        "fit_share": fit_share,
    }
    if criterion != "correlation":
        refuse("this criterion", threshold=threshold)
    if population:
        refuse("a population", labels=labels, graph=graph, **of_points, **of_frames)
        arguments = {"n_clusters": n_clusters, "columns": names(columns), **sampling}
        return run(
            "population",
            inputs,
            options,
            data=data,
            drop_incomplete=drop_incomplete,
            settings=limits | search,
            **arguments,
        )
    refuse("a sample, without population=True", **sampling)
    shared = {
        "data": data,
        "labels": _labels(labels, X, graph, inputs),
        "n_clusters": span(n_clusters),
        "regularize": regularize,
        "drop_incomplete": drop_incomplete,
    }
    if criterion in ("block-model", "preference-frame"):
        refuse("a graph", **of_points, **of_frames)
        model = {
            "columns": names(columns),
            "preference_frame": criterion != "block-model",
            "degree_correction": degree_correction,
        }
        return run("network", inputs, options, settings=limits, **model, **shared)
    refuse("this criterion", degree_correction=not degree_correction)
    return run(
        "certify",
        inputs,
        options,
        columns=names(columns),
        graph=graph,
        correlation=criterion == "correlation",
        threshold=threshold,
        trajectory=trajectory_options(atoms, features, topology),
        settings=limits | search,
        **of_points,
        **shared,
    )


def verify(
    certificate: Result | Estimator | Path,
    X: Data,
    labels: Data = None,
    *,
    graph: bool | None = None,
    columns: Names = None,
    drop_incomplete: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Proves a certificate's claims again from the data, trusting no number in it.

    `certificate` is a result of `certify`, or the path of a `certificate.json`. With `labels`, it
    must also be about those. A rejection is a result whose `valid` is False.
    """
    inputs = Inputs()
    if isinstance(certificate, Estimator):
        check_is_fitted(certificate, "result_")
        certificate = certificate.result_
    if isinstance(certificate, Result):
        stored = certificate._bytes("certificate.json")
        if stored is None:
            raise ValueError(
                "this result holds no certificate; pass one that certify returned"
            )
        path = inputs.add("certificate", stored)
    elif is_path(certificate):
        path = inputs.table("certificate", certificate) or ""
    else:
        raise ValueError(
            "certificate must be a result of certify, or a certificate.json's path"
        )
    X = gathered(X)
    data, graph = _subject(X, graph, columns, inputs)
    return run(
        "verify",
        inputs,
        options,
        certificate=path,
        drop_incomplete=drop_incomplete,
        data=data,
        labels=_labels(labels, X, graph, inputs),
        columns=names(columns),
    )
