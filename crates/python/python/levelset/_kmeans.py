"""K-means with a certificate, as an estimator."""

from __future__ import annotations

import numbers
import warnings
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import assert_all_finite, check_is_fitted

from . import _native
from ._alignment import aligned
from ._estimator import Preparing
from ._frames import take_rows
from ._inputs import Data, Floats, Points, Trajectory, doubles, is_path
from ._options import estimator_of
from ._result import run
from ._run import Call, runner
from ._sparse import is_sparse, named

if TYPE_CHECKING:
    from typing_extensions import Self


PREPARATION = (
    "categorical",
    "normalize_counts",
    "standardize",
    "metric",
    "pca",
    "drop_incomplete",
)


def _weights(given: Data, rows: int) -> Floats:
    weights = doubles(1.0 if given is None else given, "sample_weight")
    if weights.shape not in [(), (rows,)]:
        raise ValueError(
            f"sample_weight has the shape {weights.shape}; give one weight for each of the {rows} rows"
        )
    if not (weights >= 0).all() or not weights.any():
        raise ValueError(
            "sample_weight must hold numbers that are 0 or more, and at least one non-zero weight"
        )
    return np.broadcast_to(weights, rows)


def _nearest(distances: Floats) -> NDArray[np.int64]:
    """An incomplete row has no distances, and gets -1."""
    return np.where(np.isnan(distances[:, 0]), -1, distances.argmin(axis=1)).astype(
        np.int64
    )


@estimator_of(
    "certify",
    n_clusters="The number of clusters, or a range of which the most stable is taken.",
    n_init='The least number of starts of K-means. "auto" is 10.',
    slack="Also covers clusterings whose loss is higher by this much.",
    labels_="Each fitted row's cluster. One that was dropped as incomplete has -1.",
    cluster_centers_="The mean of each cluster, among the prepared rows.",
    inertia_="The sum of squared distances to those means.",
    epsilon_="Every clustering as good differs in at most this share of the rows, or of their weight. None is no guarantee.",
    optimal_="Whether the clustering is proved to be the unique optimum.",
    result_="The evidence, with the certificate. A fit of one cluster has none.",
)
@dataclass(eq=False, repr=False)
class CertifiedKMeans(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Preparing
):
    """K-means, with a proof that every clustering as good lies within `epsilon_` of it.

    Examples
    --------
    >>> from levelset import CertifiedKMeans
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(150, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    >>> model = CertifiedKMeans(3).fit(X)
    >>> model.epsilon_, model.optimal_
    (0.0, True)
    """

    n_clusters: int | range = 8
    _: KW_ONLY
    n_init: int | Literal["auto"] = "auto"
    metric: Literal["euclidean", "cosine"] = "euclidean"
    slack: float = 0.0
    slack_share: float = 0.0
    time_limit: float | None = None
    max_tier: Literal["separation", "spectral", "affine", "sdp", "triangles"] = (
        "triangles"
    )
    fallbacks: bool = False
    n_resamples: int | None = None
    labels_: NDArray[np.int64] = field(init=False)
    cluster_centers_: Floats = field(init=False)
    inertia_: float = field(init=False)
    epsilon_: float | None = field(init=False)
    optimal_: bool = field(init=False)

    def fit(self, X: Data, y: None = None, sample_weight: Data = None) -> Self:
        """Clusters and certifies an array, a frame or a sparse matrix. `y` is ignored.

        A row with the weight 0 is not fitted or certified, and joins its nearest centre.
        """
        if is_path(X) or isinstance(X, Trajectory):
            raise ValueError(
                "X must be an array or a frame; levelset.certify takes the rest"
            )
        call = self._call(n_init=None if self.n_init == "auto" else self.n_init)
        given = aligned("sample_weight", sample_weight, X)
        X, data = self._read(X, call.inputs)
        weights = _weights(given, named(X).matrix.shape[0])
        fitted = X
        if not (has_weight := weights > 0).all():
            fitted, weights = (
                take_rows(X, np.flatnonzero(has_weight)),
                weights[has_weight],
            )
            data, call.inputs.index = call.inputs.table("X", self._named(fitted)), None
        rows, self._preparation = self._prepared(fitted, None)
        is_complete = ~np.isnan(rows).any(axis=1)
        call.arguments["n_clusters"] = count = self._count(
            rows if is_complete.all() else rows[is_complete]
        )
        if isinstance(count, numbers.Integral) and count == 1:
            # There is only one way to make one cluster.
            assert_all_finite(rows, allow_nan=self.drop_incomplete)
            self.__dict__.pop("result_", None)
            labels, self.epsilon_, self.optimal_ = (
                np.where(is_complete, 0, -1),
                0.0,
                True,
            )
        else:
            call.keywords["weights"] = "sample_weight"
            own = None if given is None else weights
            self.result_ = run(
                call, data=data, columns=self._every_column(X), weights=own
            )
            labels = np.nan_to_num(self.result_.labels, nan=-1).astype(np.int64)
            self.epsilon_, self.optimal_ = self.result_.epsilon, self.result_.optimal
        members = [labels == k for k in range(labels.max() + 1)]
        self.cluster_centers_ = np.array(
            [np.average(rows[own], 0, weights[own]) for own in members]
        )
        if "result_" in vars(self):
            self.inertia_ = self.result_.loss
        else:
            squares = np.square(rows[is_complete] - self.cluster_centers_).sum(axis=1)
            self.inertia_ = float(weights[is_complete] @ squares)
        self.labels_ = labels
        if fitted is not X:
            self.labels_ = _nearest(
                cdist(self._prepared(X, self._preparation)[0], self.cluster_centers_)
            )
            self.labels_[has_weight] = labels
        return self

    def _count(self, rows: Any) -> Any:
        """`n_clusters`, or as scikit-learn has it the number of distinct rows if that is lower."""
        wanted = self.n_clusters
        if not isinstance(wanted, numbers.Integral) or not 1 < int(wanted) <= len(rows):
            return wanted
        # The first rows nearly always settle it.
        for some in (rows[: 100 * int(wanted)], rows):
            if (distinct := len(np.unique(some, axis=0))) >= int(wanted):
                return wanted
        message = f"n_clusters is {wanted}, but there are only {distinct} distinct rows, and as many clusters"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return distinct

    def _named(self, X: Data) -> Data:
        return Points(X, self._names()) if isinstance(X, np.ndarray) else X

    def _prepared(self, X: Data, stored: str | None) -> tuple[Any, str | None]:
        """Checked rows as they are clustered, and their preparation, which is fitted unless it is `stored`."""
        steps = (
            self.categorical or self.normalize_counts or self.standardize or self.pca
        )
        if not (steps or self.metric != "euclidean" or is_sparse(X)):
            return X, stored
        given = {name: getattr(self, name) for name in PREPARATION}
        call = Call(
            "certify", {**given, **self._options()}, {name: name for name in given}
        )
        data = call.inputs.table("X", self._named(X))
        request = call.request({"data": data, "columns": self._every_column(X)})
        with runner(call.options, call.keywords) as threads:
            return _native.prepared_rows(request, stored, call.inputs.files, threads)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _distances(self, X: Data) -> Floats:
        check_is_fitted(self, "cluster_centers_")
        stored = getattr(self, "_preparation", None)
        rows, _ = self._prepared(self._validated(X, reset=False), stored)
        assert_all_finite(rows, allow_nan=self.drop_incomplete)
        return np.asarray(cdist(rows, self.cluster_centers_))

    def transform(self, X: Data) -> Floats:
        """Each row's distance to each centre."""
        return self._distances(X)

    def predict(self, X: Data) -> NDArray[np.int64]:
        """Each row's nearest centre. The certificate covers only the fitted rows."""
        return _nearest(self._distances(X))

    def score(self, X: Data, y: None = None, sample_weight: Data = None) -> float:
        """Minus the weighted sum of squared distances to the nearest centres."""
        squares = np.square(self._distances(X).min(axis=1))
        weights = _weights(aligned("sample_weight", sample_weight, X), len(squares))
        return -float(np.nansum(weights * squares))
