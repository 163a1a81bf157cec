"""Embeddings, and their distortion."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._alignment import aligned
from ._estimator import RandomState, Transformer
from ._frames import gathered
from ._inputs import Data, Floats, Inputs, Names, names
from ._result import Result, run
from ._run import Options

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Metric = Literal["euclidean", "cosine", "precomputed"]
Components = Literal["auto", "each", "largest"]
Search = Literal["auto", "brute", "kd_tree", "ball_tree", "approximate"]
DISTANCES = {"euclidean": "euclidean", "cosine": "cosine", "precomputed": "euclidean"}
SEARCHES = {
    "auto": "auto",
    "brute": "scan",
    "kd_tree": "tree",
    "ball_tree": "tree",
    "approximate": "approximate",
}
LOCAL_METHODS = {"standard": "lle", "ltsa": "ltsa", "hessian": "hessian"}


def _choice(name: str, value: str, choices: Mapping[str, str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(
            f"{name} is {value!r}, but must be one of {', '.join(choices)}"
        )
    return choices[value]


class Embedder(Transformer):
    n_components: int
    n_neighbors: int | None
    metric: Metric
    neighbors_algorithm: Search
    components: Components
    geometry: bool
    relax: int

    def _settings(self) -> dict[str, Any]:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = self.metric == "precomputed"
        return tags

    def fit(self, X: Data, y: None = None) -> Self:
        """Embeds an array, a frame, a `Trajectory` or a file. `y` is ignored."""
        inputs, precomputed = Inputs(), self.metric == "precomputed"
        settings = {
            "n_components": self.n_components,
            "n_neighbors": self.n_neighbors,
            "distance": _choice("metric", self.metric, DISTANCES),
            "search": _choice(
                "neighbors_algorithm", self.neighbors_algorithm, SEARCHES
            ),
            "components": self.components,
            "geometry": self.geometry,
            "relaxation": self.relax,
            "seed": self._seed(),
            **self._settings(),
        }
        X, data = self._read(X, inputs, accept_sparse=precomputed)
        options = self._options()
        self.result_ = run(
            "embed",
            inputs,
            options,
            data=data,
            columns=None if precomputed else self._every_column(X),
            precomputed=precomputed,
            settings=settings,
        )
        return self

    @property
    def embedding_(self) -> Floats:
        """The coordinates of the fitted rows."""
        return self.result_.to_array("embedding")

    @property
    def distortion_(self) -> float | None:
        """The mean local distortion: 0 for an isometry, and None without `geometry`."""
        return self.result_["distortion"]  # type: ignore[no-any-return]

    @property
    def intrinsic_dim_(self) -> int | None:
        return self.result_["intrinsic_dim"]  # type: ignore[no-any-return]


class DiffusionMap(Embedder):
    """Diffusion Maps: robust, and independent of the sample's density.

    A parameter left at None is chosen from the data, and reported in `result_`. `bandwidth` is the
    h of exp(−d²/h²), and `selection` picks independent coordinates. `components` says what to do
    with a graph that falls apart, `relax` is a number of steps towards an isometry, and
    `geometry=False` skips every diagnostic.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_neighbors: int | None = None,
        radius: float | None = None,
        bandwidth: float | None = None,
        intrinsic_dim: int | None = None,
        selection: bool | None = None,
        n_eigenvectors: int | None = None,
        metric: Metric = "euclidean",
        neighbors_algorithm: Search = "auto",
        components: Components = "auto",
        relax: int = 0,
        geometry: bool = True,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.bandwidth = bandwidth
        self.intrinsic_dim = intrinsic_dim
        self.selection = selection
        self.n_eigenvectors = n_eigenvectors
        self.metric = metric
        self.neighbors_algorithm = neighbors_algorithm
        self.components = components
        self.relax = relax
        self.geometry = geometry
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        own = ("radius", "bandwidth", "intrinsic_dim", "selection", "n_eigenvectors")
        return {"method": "diffusion", **{name: getattr(self, name) for name in own}}

    @property
    def eigenvalues_(self) -> Floats:
        """The Laplacian's, ascending, without the zero."""
        return np.array(self.result_["eigenvalues"], np.float64)


class Isomap(Embedder):
    """Isomap: keeps distances along a flat, convex manifold.

    It is exact on small data, and otherwise uses `landmarks`. See `DiffusionMap` for the rest.
    """

    def __init__(
        self,
        *,
        n_neighbors: int | None = None,
        radius: float | None = None,
        n_components: int = 2,
        landmarks: int | None = None,
        metric: Metric = "euclidean",
        neighbors_algorithm: Search = "auto",
        components: Components = "auto",
        relax: int = 0,
        geometry: bool = True,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.n_components = n_components
        self.landmarks = landmarks
        self.metric = metric
        self.neighbors_algorithm = neighbors_algorithm
        self.components = components
        self.relax = relax
        self.geometry = geometry
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        return {"method": "isomap", "radius": self.radius, "landmarks": self.landmarks}


class LocallyLinearEmbedding(Embedder):
    """Locally linear embedding, local tangent space alignment or Hessian eigenmaps.

    `reg` is the ridge, as a share of a neighbourhood's trace. See `DiffusionMap` for the rest.
    """

    def __init__(
        self,
        *,
        n_neighbors: int | None = None,
        n_components: int = 2,
        reg: float = 1e-3,
        method: Literal["standard", "ltsa", "hessian"] = "standard",
        metric: Literal["euclidean", "cosine"] = "euclidean",
        neighbors_algorithm: Search = "auto",
        components: Components = "auto",
        relax: int = 0,
        geometry: bool = True,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.reg = reg
        self.method = method
        self.metric = metric
        self.neighbors_algorithm = neighbors_algorithm
        self.components = components
        self.relax = relax
        self.geometry = geometry
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        method = _choice("method", self.method, LOCAL_METHODS)
        return {"method": method, "regularization": self.reg}


class UMAP(Embedder):
    """UMAP: keeps neighbours together, but not lengths. A seed gives one picture on any threads.

    The parameters are umap-learn's, and `n_neighbors` counts the row itself. Separate clusters
    are laid side by side. See `DiffusionMap` for the rest.
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        n_components: int = 2,
        metric: Metric = "euclidean",
        *,
        n_epochs: int | None = None,
        learning_rate: float = 1.0,
        min_dist: float = 0.1,
        spread: float = 1.0,
        repulsion_strength: float = 1.0,
        negative_sample_rate: int = 5,
        neighbors_algorithm: Search = "auto",
        components: Components = "each",
        relax: int = 0,
        geometry: bool = True,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_components = n_components
        self.metric = metric
        self.n_epochs = n_epochs
        self.learning_rate = learning_rate
        self.min_dist = min_dist
        self.spread = spread
        self.repulsion_strength = repulsion_strength
        self.negative_sample_rate = negative_sample_rate
        self.neighbors_algorithm = neighbors_algorithm
        self.components = components
        self.relax = relax
        self.geometry = geometry
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _settings(self) -> dict[str, Any]:
        own = (
            "n_epochs",
            "learning_rate",
            "min_dist",
            "spread",
            "repulsion_strength",
            "negative_sample_rate",
        )
        return {"method": "umap", "umap": {name: getattr(self, name) for name in own}}


def distortion(
    X: Data,
    embedding: Data,
    *,
    metric: Metric = "euclidean",
    n_neighbors: int | None = None,
    intrinsic_dim: int | None = None,
    columns: Names = None,
    color: Names = None,
    hover: Names = None,
    seed: int = 0,
    drop_incomplete: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Judges anyone's `embedding` of X: whether it is `better_than_chance`, and its `distortion`.

    `color` and `hover` name columns of X for the report, which holds no others but the features.
    """
    inputs, distance = Inputs(), _choice("metric", metric, DISTANCES)
    X = gathered(X)
    data = (
        inputs.matrix("X", X)
        if metric == "precomputed"
        else inputs.features("X", X, columns)
    )
    return run(
        "distortion",
        inputs,
        options,
        data=data,
        color=names(color),
        hover=names(hover),
        embedding=inputs.table("embedding", aligned("embedding", embedding, X)),
        drop_incomplete=drop_incomplete,
        columns=names(columns),
        precomputed=metric == "precomputed",
        settings={"distance": distance, "intrinsic_dim": intrinsic_dim, "seed": seed},
        preservation={"n_neighbors": n_neighbors, "seed": seed},
    )
