"""K-means with a certificate, as an estimator."""

from __future__ import annotations

import numbers
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import assert_all_finite, check_is_fitted

from ._estimator import Estimator
from ._inputs import Data, Floats, Trajectory, is_path
from ._options import estimator_of
from ._result import run

if TYPE_CHECKING:
    from typing_extensions import Self


@estimator_of(
    "certify",
    n_clusters="The number of clusters, or a range of which the most stable is taken.",
    n_init='The least number of starts of K-means. "auto" is 10.',
    slack="Also covers clusterings whose loss is higher by this much.",
    labels_="Each fitted row's cluster.",
    cluster_centers_="The mean of each cluster.",
    inertia_="The sum of squared distances to those means.",
    epsilon_="Every clustering as good differs in at most this share of the rows. None is no guarantee.",
    optimal_="Whether the clustering is proved to be the unique optimum.",
    result_="The evidence, with the certificate. A fit of one cluster has none.",
)
@dataclass(eq=False, repr=False)
class CertifiedKMeans(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator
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

    def fit(self, X: Data, y: None = None) -> Self:
        """Clusters and certifies an array or a frame. `y` is ignored."""
        if is_path(X) or isinstance(X, Trajectory):
            raise ValueError(
                "X must be an array or a frame; levelset.certify takes the rest"
            )
        call = self._call(n_init=None if self.n_init == "auto" else self.n_init)
        X, data = self._read(X, call.inputs)
        if isinstance(self.n_clusters, numbers.Integral) and self.n_clusters == 1:
            # There is only one way to make one cluster.
            assert_all_finite(X)
            self.__dict__.pop("result_", None)
            self.labels_, self.epsilon_, self.optimal_ = (
                np.zeros(len(X), np.int64),
                0.0,
                True,
            )
            self.inertia_ = float(X.var(axis=0, dtype=np.float64).sum() * len(X))
        else:
            self.result_ = result = run(call, data=data, columns=self._every_column(X))
            self.labels_, self.inertia_ = result.labels, result.loss
            self.epsilon_, self.optimal_ = result.epsilon, result.optimal
        clusters = range(self.labels_.max() + 1)
        means = [X[self.labels_ == k].mean(axis=0, dtype=np.float64) for k in clusters]
        self.cluster_centers_ = np.array(means)
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _distances(self, X: Data) -> Floats:
        check_is_fitted(self, "cluster_centers_")
        X = self._validated(X, reset=False)
        assert_all_finite(X)
        return np.asarray(cdist(X, self.cluster_centers_))

    def transform(self, X: Data) -> Floats:
        """Each row's distance to each centre."""
        return self._distances(X)

    def predict(self, X: Data) -> NDArray[np.int64]:
        """Each row's nearest centre. The certificate covers only the fitted rows."""
        return np.asarray(self._distances(X).argmin(axis=1), np.int64)

    def score(self, X: Data, y: None = None) -> float:
        """Minus the sum of squared distances to the nearest centres."""
        return -float(np.square(self._distances(X).min(axis=1)).sum())
