"""Embeddings, and their distortion."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._alignment import aligned
from ._anndata import Cells
from ._estimator import Metric, Preparing, Transformer
from ._frames import gathered
from ._inputs import Data, Floats
from ._options import estimator_of, function_of
from ._result import Result, run
from ._run import Call

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._keywords import DistortionKeywords, EmbedKeywords

Components = Literal["auto", "each", "largest"]
Search = Literal["auto", "brute", "kd_tree", "ball_tree", "approximate"]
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


@dataclass(eq=False, repr=False, kw_only=True)
class Embedder(Preparing, Transformer):
    n_neighbors: int | None = None
    n_components: int = 2
    metric: Metric = "euclidean"
    neighbors_algorithm: Search = "auto"
    components: Components = "auto"
    relax: int = 0
    geometry: bool = True

    def _method(self) -> str:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    def fit(self, X: Data, y: None = None) -> Self:
        """Embeds an array, a frame, a sparse matrix, an AnnData's X, a `Trajectory` or a file. `y` is ignored."""
        search = _choice("neighbors_algorithm", self.neighbors_algorithm, SEARCHES)
        call = self._call(method=self._method(), search=search)
        # A message's `method` is the command's, whose values are not an estimator's.
        call.keywords.pop("method", None)
        precomputed = self.metric == "precomputed"
        X, data = self._read(X, call.inputs)
        columns = None if precomputed else self._every_column(X)
        self.result_ = run(call, data=data, columns=columns)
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
        """The data's dimension, as given or estimated. None without `geometry`."""
        return self.result_["intrinsic_dim"]  # type: ignore[no-any-return]


@estimator_of("embed")
@dataclass(eq=False, repr=False)
class DiffusionMap(Embedder):
    """Diffusion Maps: robust, and independent of the sample's density.

    A parameter left at None is chosen from the data, and reported in `result_`.

    Examples
    --------
    >>> from levelset import DiffusionMap
    >>> from sklearn.datasets import make_s_curve
    >>> X, _ = make_s_curve(500, random_state=0)
    >>> model = DiffusionMap(2).fit(X)
    >>> model.embedding_.shape, model.intrinsic_dim_
    ((500, 2), 2)
    >>> model.transform(X[:3]).shape
    (3, 2)
    """

    n_components: int = 2
    _: KW_ONLY
    radius: float | None = None
    bandwidth: float | None = None
    intrinsic_dim: int | None = None
    selection: bool | None = None
    n_eigenvectors: int | None = None

    def _method(self) -> str:
        return "diffusion"

    @property
    def eigenvalues_(self) -> Floats:
        """The Laplacian's, ascending, without the zero."""
        return np.array(self.result_["eigenvalues"], np.float64)


@estimator_of("embed")
@dataclass(eq=False, repr=False, kw_only=True)
class Isomap(Embedder):
    """Isomap: keeps distances along a flat, convex manifold.

    Examples
    --------
    >>> from levelset import Isomap
    >>> from sklearn.datasets import make_s_curve
    >>> X, _ = make_s_curve(500, random_state=0)
    >>> model = Isomap(n_neighbors=10).fit(X)
    >>> model.embedding_.shape, model.intrinsic_dim_
    ((500, 2), 2)
    >>> model.transform(X[:3]).shape
    (3, 2)
    """

    radius: float | None = None
    landmarks: int | None = None

    def _method(self) -> str:
        return "isomap"


@estimator_of(
    "embed", method="LLE itself, local tangent space alignment, or Hessian eigenmaps."
)
@dataclass(eq=False, repr=False, kw_only=True)
class LocallyLinearEmbedding(Embedder):
    """Embeddings that keep each neighbourhood's linear structure.

    Examples
    --------
    >>> from levelset import LocallyLinearEmbedding
    >>> from sklearn.datasets import make_s_curve
    >>> X, _ = make_s_curve(500, random_state=0)
    >>> model = LocallyLinearEmbedding(n_neighbors=12, method="ltsa").fit(X)
    >>> model.embedding_.shape, model.intrinsic_dim_
    ((500, 2), 2)
    >>> model.transform(X[:3]).shape
    (3, 2)
    """

    reg: float = 1e-3
    method: Literal["standard", "ltsa", "hessian"] = "standard"

    def _method(self) -> str:
        return _choice("method", self.method, LOCAL_METHODS)


@estimator_of("embed")
@dataclass(eq=False, repr=False)
class UMAP(Embedder):
    """UMAP: keeps neighbours together, but not lengths. A seed gives one picture on any threads.

    The parameters are named as umap-learn's. Separate clusters are laid side by side.

    Examples
    --------
    >>> from levelset import UMAP
    >>> from sklearn.datasets import make_s_curve
    >>> X, _ = make_s_curve(500, random_state=0)
    >>> model = UMAP(15, n_epochs=50).fit(X)
    >>> model.embedding_.shape, model.intrinsic_dim_
    ((500, 2), 2)
    >>> model.transform(X[:3]).shape
    (3, 2)
    """

    n_neighbors: int | None = None
    n_components: int = 2
    metric: Metric = "euclidean"
    _: KW_ONLY
    n_epochs: int | None = None
    learning_rate: float = 1.0
    min_dist: float = 0.1
    spread: float = 1.0
    repulsion_strength: float = 1.0
    negative_sample_rate: int = 5
    components: Components = "each"

    def _method(self) -> str:
        return "umap"


def _data(call: Call, cells: Cells) -> str | None:
    call.rows = gathered(cells.rows(call.arguments))
    return call.inputs.features("X", call.rows, call.arguments)


@function_of("embed")
def embed(
    X: Data,
    *,
    use_rep: str | None = None,
    key_added: str | None = None,
    **keywords: Unpack[EmbedKeywords],
) -> Result:
    """Embeds X by any method, with every option of the command. `to_frame` gives the coordinates.

    The estimators, such as `DiffusionMap`, also map new rows.
    """
    call, cells = Call("embed", keywords), Cells(X, use_rep, key_added)
    return cells.keep(run(call, data=_data(call, cells)))


@function_of(
    "distortion",
    embedding="The coordinates of X's rows, or for an AnnData their key in `obsm`.",
)
def distortion(
    X: Data,
    embedding: Data,
    *,
    use_rep: str | None = None,
    key_added: str | None = None,
    **keywords: Unpack[DistortionKeywords],
) -> Result:
    """Judges anyone's `embedding` of X: whether it is `better_than_chance`, and its `distortion`.

    `color` and `hover` name columns of X for the report, which holds no others but the features.
    """
    call, cells = Call("distortion", keywords), Cells(X, use_rep, key_added)
    data = _data(call, cells)
    embedding = aligned("embedding", cells.required("embedding", embedding), call.rows)
    return cells.keep(run(call, data=data, embedding=embedding))
