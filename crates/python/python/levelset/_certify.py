"""Clusterings with proofs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import scipy.sparse
from sklearn.utils.validation import check_is_fitted

from ._alignment import aligned, by_node
from ._estimator import Estimator
from ._frames import gathered
from ._inputs import Data, Inputs, Names, Path, is_path
from ._options import function_of
from ._result import Result, run
from ._run import Call

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import CertifyKeywords, VerifyKeywords

GRAPH = "X is a symmetric matrix of weights, or a frame of edges. A sparse matrix is taken for a graph."


def _subject(
    X: Data, graph: bool | None, columns: Names, inputs: Inputs
) -> tuple[str | None, bool]:
    if scipy.sparse.issparse(X) if graph is None else graph:
        return inputs.graph("X", X, directed=False), True
    return inputs.features("X", X, columns), False


def _labels(labels: Data, X: Data, graph: bool, inputs: Inputs) -> str | None:
    own = by_node(labels, X) if graph else aligned("labels", labels, X)
    return inputs.labels("labels", own)


@function_of(
    "certify",
    labels="A label for each row, from any tool. Rows labelled -1 beside 0, 1, ... are noise.",
    n_clusters="Clusters the data first: into this many, or the most stable number in a range.",
    slack="Also covers clusterings whose loss is higher by this much.",
    graph=GRAPH,
)
def certify(
    X: Data,
    labels: Data = None,
    *,
    graph: bool | None = None,
    **keywords: Unpack[CertifyKeywords],
) -> Result:
    """Proves that every clustering as good as this one lies within `epsilon` of it.

    Give `labels` or `n_clusters`. The result's `epsilon` is None if there is no guarantee.
    With `drop_incomplete`, the claim is about the rows that lack neither a value nor a label.

    With `population`, the claim is about the law behind the rows, which must lie within `radius` of
    `centre`, and it holds with the given `confidence`.
    """
    call, X = Call("certify", keywords), gathered(X)
    graph = graph if keywords.get("criterion") is None else True
    data, graph = _subject(X, graph, keywords.get("columns"), call.inputs)
    labels = _labels(labels, X, graph, call.inputs)
    return run(call, data=data, labels=labels, graph=graph)


@function_of(
    "verify",
    certificate="A result of `certify`, a fitted `CertifiedKMeans`, or the path of a `certificate.json`.",
    graph=GRAPH,
)
def verify(
    certificate: Result | Estimator | Path,
    X: Data,
    labels: Data = None,
    *,
    graph: bool | None = None,
    **keywords: Unpack[VerifyKeywords],
) -> Result:
    """Proves a certificate's claims again from the data, trusting no number in it.

    A rejection is a result whose `valid` is False.
    """
    call = Call("verify", keywords)
    inputs = call.inputs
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
    data, graph = _subject(X, graph, keywords.get("columns"), inputs)
    labels = _labels(labels, X, graph, inputs)
    return run(call, certificate=path, data=data, labels=labels)
