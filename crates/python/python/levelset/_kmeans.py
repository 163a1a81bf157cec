"""K-means with a certificate, as an estimator."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import assert_all_finite, check_is_fitted

from ._certify import Tier, span
from ._estimator import Estimator, RandomState
from ._inputs import (
    Data,
    Floats,
    Inputs,
    Trajectory,
    is_path,
)
from ._result import run

if TYPE_CHECKING:
    from typing_extensions import Self


class CertifiedKMeans(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator
):
    """K-means, with a proof that every clustering as good lies within `epsilon_` of it.

    `n_clusters` may be a range, of which the most stable is taken. `n_init` is the least number of
    restarts, 10 by default. `fallbacks` bounds single clusters where the whole has no guarantee. See
    `certify` for the rest.

    After a fit, `epsilon_` is None if there is no guarantee, `optimal_` says that the clustering is
    the unique optimum, and `result_` holds the certificate, unless there is only one cluster.
    """

    labels_: NDArray[np.int64]
    cluster_centers_: Floats
    inertia_: float
    epsilon_: float | None
    optimal_: bool

    def __init__(
        self,
        n_clusters: int | range = 8,
        *,
        n_init: int | Literal["auto"] = "auto",
        slack: float = 0.0,
        slack_share: float = 0.0,
        time_limit: float | None = None,
        max_tier: Tier = "sdp",
        fallbacks: bool = False,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.slack = slack
        self.slack_share = slack_share
        self.time_limit = time_limit
        self.max_tier = max_tier
        self.fallbacks = fallbacks
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Data, y: None = None) -> Self:
        """Clusters and certifies an array or a frame. `y` is ignored."""
        if is_path(X) or isinstance(X, Trajectory):
            raise ValueError(
                "X must be an array or a frame; levelset.certify takes the rest"
            )
        inputs = Inputs()
        X, data = self._read(X, inputs)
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
            own = ("slack", "slack_share", "time_limit", "max_tier", "fallbacks")
            settings = {
                "seed": self._seed(),
                **{name: getattr(self, name) for name in own},
            }
            self.result_ = result = run(
                "certify",
                inputs,
                self._options(),
                data=data,
                n_clusters=span(self.n_clusters),
                n_init=None if self.n_init == "auto" else self.n_init,
                columns=self._every_column(X),
                settings=settings,
            )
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
