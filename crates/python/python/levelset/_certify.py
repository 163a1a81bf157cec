"""Clusterings with proofs."""

from __future__ import annotations

import json
import pathlib
from contextlib import suppress
from typing import TYPE_CHECKING, cast

import scipy.sparse
from sklearn.utils.validation import check_is_fitted

from ._alignment import aligned, by_node
from ._anndata import Cells
from ._estimator import Estimator
from ._frames import gathered
from ._graphs import is_graph_object, labels_of
from ._inputs import Data, Inputs, Path, is_path
from ._options import function_of
from ._result import Result, run
from ._run import Call

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import CertifyKeywords, VerifyKeywords

GRAPH = "X is a symmetric matrix of weights, or a frame of edges. A graph of networkx or igraph is taken for one, and so is a square sparse matrix."


def _subject(
    call: Call, cells: Cells, labels: Data, graph: bool | None
) -> tuple[str | None, str | None, bool]:
    """The names of the data and the labels among the inputs, and whether the data is a graph."""
    arguments, inputs = call.arguments, call.inputs
    call.rows = X = gathered(cells.rows(arguments, graph=bool(graph)))
    labels = cells.required("labels", labels)
    if graph is None:
        is_square = scipy.sparse.issparse(X) and X.shape[0] == X.shape[-1]
        graph = is_graph_object(X) or (is_square and not arguments.get("pca"))
    if graph and cells.adata is None:
        # The library matches what is shown of a graph by the nodes' names.
        call.rows = None
    if graph and is_graph_object(X):
        data, labels = inputs.graph("X", X, directed=False), labels_of(labels, X)
    elif graph:
        data = inputs.graph("X", X, directed=False)
        labels = (
            by_node(labels, X) if cells.adata is None else aligned("labels", labels, X)
        )
    else:
        data, labels = inputs.features("X", X, arguments), aligned("labels", labels, X)
    if arguments.get("weights") is not None:
        arguments["weights"] = aligned("weights", arguments["weights"], X)
    return data, inputs.labels("labels", labels), graph


@function_of(
    "certify",
    labels="A label for each row, from any tool, or the name of a column of `obs` or of a node attribute. Rows labelled -1 beside 0, 1, ... are noise.",
    n_clusters="Clusters the data first: into this many, or the most stable number in a range.",
    slack="Also covers clusterings whose loss is higher by this much.",
    graph=GRAPH,
)
def certify(
    X: Data,
    labels: Data = None,
    *,
    graph: bool | None = None,
    use_rep: str | None = None,
    key_added: str | None = None,
    **keywords: Unpack[CertifyKeywords],
) -> Result:
    """Proves that every clustering as good as this one lies within `epsilon` of it.

    Give `labels` or `n_clusters`. The result's `epsilon` is None if there is no guarantee.
    With `drop_incomplete`, the claim is about the rows that lack neither a value nor a label.

    With `population`, the claim is about the law behind the rows, which must lie within `radius` of
    `centre`, and it holds with the given `confidence`.
    """
    call, cells = Call("certify", keywords), Cells(X, use_rep, key_added)
    graph = graph if keywords.get("criterion") is None else True
    data, labels, graph = _subject(call, cells, labels, graph)
    return cells.keep(run(call, data=data, labels=labels, graph=graph))


def certificate_among(inputs: Inputs, certificate: Result | Estimator | Path) -> str:
    """Its name among the inputs, or its path."""
    if isinstance(certificate, Estimator):
        check_is_fitted(certificate, "result_")
        certificate = certificate.result_
    if isinstance(certificate, Result):
        stored = certificate._bytes("certificate.json")
        if stored is None:
            raise ValueError(
                "this result holds no certificate; pass one that certify returned"
            )
        return inputs.add("certificate", stored)
    if is_path(certificate):
        return inputs.table("certificate", certificate) or ""
    raise ValueError(
        "certificate must be a result of certify, or a certificate.json's path"
    )


def _follow(certificate: bytes, cells: Cells) -> bool:
    """Has the `cells` give the matrix that the certificate is about. Returns whether that is a graph."""
    # The library names the faults of a damaged certificate.
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        about = json.loads(certificate)
        if about.get("criterion", "kmeans") != "kmeans":
            return True
        cells.use_rep = cells.use_rep or cells.holding(about["features"])
    return False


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
    use_rep: str | None = None,
    **keywords: Unpack[VerifyKeywords],
) -> Result:
    """Proves a certificate's claims again from the data, trusting no number in it.

    A rejection is a result whose `valid` is False. Of an AnnData it takes the graph, or the matrix
    with the certificate's features, unless `use_rep` names another.
    """
    call = Call("verify", keywords)
    path = certificate_among(call.inputs, certificate)
    cells = Cells(X, use_rep)
    if cells.adata is not None:
        held = cast("bytes | None", call.inputs.files.get(path))
        graph = _follow(held or pathlib.Path(path).read_bytes(), cells) or graph
    data, labels, _ = _subject(call, cells, labels, graph)
    return run(call, certificate=path, data=data, labels=labels)
