"""A manifold or a latent space, in the user's own variables."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._alignment import aligned
from ._anndata import Cells
from ._estimator import Preparing, Transformer
from ._frames import gathered, index_of, is_frame
from ._inputs import (
    Data,
    Floats,
    Inputs,
    Periodic,
    Points,
    Trajectory,
    flat,
    is_path,
    names,
    reals,
)
from ._models import Code, Sample, is_model
from ._options import estimator_of, function_of
from ._result import Result, run
from ._run import Call, runner

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._keywords import ExplainKeywords

# Words as the command takes them, a frame of values, or {name: formula, values or model}.
Dictionary: TypeAlias = Any
MEANINGS = {
    "dictionary": "The candidates, as `{name: function}`, where a function is a formula over X's columns, "
    'an array of values or a model. It may also be a frame of values, or words such as "torsions". '
    "By default it holds a molecule's bonds, or a table's columns.",
    "embedding": "The coordinates to explain: an array with X's rows, or a trained model.",
    "periodic": "The names of the functions that are angles in radians, or `{name: period}`.",
}


def _code(name: str, model: Any, X: Data, inputs: Inputs) -> str:
    if is_path(X) or isinstance(X, Trajectory):
        raise ValueError(f"the Python model '{name}' needs X as an array or a frame")
    inputs.files[name] = Code(name, model, Sample.of(X))
    return name


def _word(name: str, entry: Any, X: Data, inputs: Inputs) -> str:
    if isinstance(entry, str) and not os.path.isfile(entry):
        return f"{name} = {entry}"
    if is_path(entry):
        return str(os.fspath(entry))
    if is_model(entry):
        return _code(name, entry, X, inputs)
    values = flat(reals(entry, name))
    own = (
        [name]
        if values.shape[1] == 1
        else [f"{name}_{k}" for k in range(values.shape[1])]
    )
    return inputs.add(f"values of {name}", Points(values, own))


def _aligned_dictionary(dictionary: Dictionary, X: Data) -> Dictionary:
    """With its tables of values in the order of X's rows."""
    if isinstance(dictionary, Mapping):
        return {name: aligned(str(name), own, X) for name, own in dictionary.items()}
    if isinstance(dictionary, (list, tuple)):
        return [aligned("dictionary", entry, X) for entry in dictionary]
    return aligned("dictionary", dictionary, X)


def _words(dictionary: Dictionary, X: Data, inputs: Inputs) -> list[str] | None:
    if isinstance(dictionary, Mapping):
        return [
            _word(str(name), entry, X, inputs) for name, entry in dictionary.items()
        ]
    if is_frame(dictionary) or isinstance(dictionary, np.ndarray):
        return [inputs.table("dictionary", dictionary) or ""]
    entries = (
        [dictionary] if is_path(dictionary) or is_model(dictionary) else dictionary
    )
    return entries and [
        os.fspath(entry)
        if is_path(entry)
        else _word(f"function_{place}", entry, X, inputs)
        for place, entry in enumerate(entries)
    ]


def _explain(call: Call, X: Data, dictionary: Dictionary, embedding: Data) -> Result:
    inputs, columns = call.inputs, call.arguments.get("columns")
    call.rows = X
    dictionary = _aligned_dictionary(dictionary, X)
    embedding = aligned("embedding", embedding, X)
    data = inputs.table("X", X)
    read = X[names(columns)] if columns is not None and is_frame(X) else X
    if is_model(embedding):
        embedding = _code("embedding", embedding, read, inputs)
    elif isinstance(embedding, np.ndarray):
        width = flat(embedding).shape[1]
        embedding = Points(embedding, [f"embedding_{k}" for k in range(width)])
    words = _words(dictionary, read, inputs)
    return run(call, data=data, dictionary=words, embedding=embedding)


@function_of("explain", **MEANINGS)
def explain(
    X: Data,
    dictionary: Dictionary = None,
    *,
    embedding: Data = None,
    use_rep: str | None = None,
    key_added: str | None = None,
    **keywords: Unpack[ExplainKeywords],
) -> Result:
    """Says which few functions of the `dictionary` parametrise the data, or its `embedding`."""
    call, cells = Call("explain", keywords), Cells(X, use_rep, key_added)
    X, embedding = (
        gathered(cells.rows(call.arguments)),
        cells.required("embedding", embedding),
    )
    return cells.keep(_explain(call, X, dictionary, embedding))


@dataclass(eq=False, repr=False)
class Lasso(Preparing, Transformer):
    dictionary: Dictionary = None
    _: KW_ONLY
    intrinsic_dim: int | None = None
    lag: int | None = None
    n_functions: int | None = None
    n_neighbors: int | None = None
    n_points: int | None = None
    draws: int | None = None
    periodic: Periodic = None
    metric: Literal["euclidean", "cosine"] = "euclidean"
    atoms: str | None = None
    _trained: ClassVar[tuple[str, ...]] = ("dictionary",)
    _method: ClassVar[str]

    def _named(self, X: Data) -> Data:
        """Checked rows, with the names that formulas use."""
        if self._names() is None or not isinstance(X, np.ndarray):
            return X
        return Points(X, self._names())

    def fit(self, X: Data, y: None = None) -> Self:
        """Explains an array, a frame, a `Trajectory` or a file. `y` is ignored."""
        X, call = gathered(X), self._call(method=self._method)
        # The checked rows have no index, so their companions are aligned first.
        embedding = aligned("embedding", call.arguments.get("embedding"), X)
        rows = self._named(self._read(X, Inputs(), allow_nd=True)[0])
        dictionary = _aligned_dictionary(self.dictionary, X)
        self.result_ = _explain(call, rows, dictionary, embedding)
        self.result_._index = index_of(X)
        return self

    @property
    def selected_(self) -> list[str]:
        """The names of the functions that explain the data. There may be none."""
        return [function["name"] for function in self.result_["selected"]]

    def get_feature_names_out(
        self, input_features: object = None
    ) -> NDArray[np.object_]:
        self._check_input_features(input_features)
        return np.array(self.selected_, object)

    def fit_transform(self, X: Data, y: None = None, **arguments: Any) -> Floats:
        result = self.fit(X, y).result_
        return result.to_array() if self.selected_ else np.empty((result.rows, 0))

    def transform(self, X: Data) -> Floats:
        """The selected functions at new rows. They must be columns, formulas, models or of atoms."""
        kept = {name: getattr(self, name) for name in ("atoms", "drop_incomplete")}
        call = Call("explain", {**kept, **self._options()}, {})
        X, inputs = self._named(self._new_rows(X)[0]), call.inputs
        words = _words(gathered(self.dictionary), X, inputs) or []
        # Tables of values belong to the fitted rows.
        formulas = [
            word for word in words if not isinstance(inputs.files.get(word), Points)
        ]
        request = call.request({"data": inputs.table("X", X), "dictionary": formulas})
        with runner(call.options) as threads:
            return _native.function_values(
                request, self.selected_, inputs.files, threads
            )


@estimator_of("explain", **MEANINGS)
class TSLasso(Lasso):
    """Selects the functions of a dictionary that span the data's tangent spaces. It needs no embedding.

    Examples
    --------
    >>> import numpy as np
    >>> from levelset import TSLasso
    >>> angle = np.random.default_rng(0).uniform(-np.pi, np.pi, 500)
    >>> circle = np.column_stack([np.cos(angle), np.sin(angle)])
    >>> model = TSLasso({"product": "x0 * x1", "angle": "atan2(x1, x0)"}).fit(circle)
    >>> model.selected_
    ['angle']
    >>> model.transform([[0.0, 1.0]]).round(2)
    array([[1.57]])
    """

    _method = "tslasso"


@estimator_of("explain", **MEANINGS)
@dataclass(eq=False, repr=False)
class ManifoldLasso(Lasso):
    """Selects the functions of a dictionary that explain an embedding, by default Diffusion Maps.

    Examples
    --------
    >>> import numpy as np
    >>> from levelset import ManifoldLasso
    >>> X = np.random.default_rng(0).uniform(size=(500, 2))
    >>> dictionary = {"sum": "x0 + x1", "difference": "x0 - x1"}
    >>> model = ManifoldLasso(dictionary, np.exp(X[:, 0] + X[:, 1])).fit(X)
    >>> model.selected_
    ['sum']
    """

    embedding: Data = None
    _trained = ("dictionary", "embedding")
    _method = "manifold-lasso"
