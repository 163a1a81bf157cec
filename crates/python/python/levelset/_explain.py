"""A manifold or a latent space, in the user's own variables."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._alignment import aligned
from ._disentangle import Periodic, periods
from ._estimator import RandomState, Transformer
from ._frames import gathered, index_of, is_frame
from ._inputs import (
    Data,
    Floats,
    Inputs,
    Names,
    Path,
    Points,
    Trajectory,
    flat,
    is_path,
    names,
    reals,
    trajectory_options,
)
from ._models import Code, Sample, is_model
from ._result import Result, run
from ._run import Options, request, runner

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

# Words as the command takes them, a frame of values, or {name: formula, values or model}.
Dictionary: TypeAlias = Any
SETTINGS = (
    "intrinsic_dim",
    "n_functions",
    "n_neighbors",
    "n_points",
    "draws",
    "standardize",
)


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


def explain(
    X: Data,
    dictionary: Dictionary = None,
    *,
    embedding: Data = None,
    method: Literal["tslasso", "manifold-lasso"] | None = None,
    intrinsic_dim: int | None = None,
    periodic: Periodic = None,
    standardize: bool = False,
    columns: Names = None,
    embedding_columns: Names = None,
    atoms: str | None = None,
    features: str | None = None,
    topology: Path | None = None,
    n_functions: int | None = None,
    n_neighbors: int | None = None,
    n_points: int | None = None,
    draws: int | None = None,
    screen: bool | None = None,
    refine: bool | None = None,
    seed: int = 0,
    drop_incomplete: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Says which few functions of the `dictionary` parametrise the data, or its `embedding`.

    The dictionary is `{name: function}`, where a function is a formula over X's columns, an array of
    values or a model. It may also be a frame of values, or words such as "torsions". By default it
    holds a molecule's bonds, or a table's columns. The embedding is an array, or a model.
    """
    inputs, X = Inputs(), gathered(X)
    dictionary = _aligned_dictionary(dictionary, X)
    embedding = aligned("embedding", embedding, X)
    data = inputs.table("X", X)
    read = X[names(columns)] if columns is not None and is_frame(X) else X
    if is_model(embedding):
        embedding = _code("embedding", embedding, read, inputs)
    elif isinstance(embedding, np.ndarray):
        width = flat(embedding).shape[1]
        embedding = Points(embedding, [f"embedding_{k}" for k in range(width)])
    return run(
        "explain",
        inputs,
        options,
        data=data,
        columns=names(columns),
        trajectory=trajectory_options(atoms, features, topology),
        method=method,
        dictionary=_words(dictionary, read, inputs),
        periodic=periods(periodic),
        embedding=inputs.table("embedding", embedding),
        embedding_columns=names(embedding_columns),
        drop_incomplete=drop_incomplete,
        settings={
            "intrinsic_dim": intrinsic_dim,
            "n_functions": n_functions,
            "n_neighbors": n_neighbors,
            "n_points": n_points,
            "draws": draws,
            "standardize": standardize,
            "screen": screen,
            "refine": refine,
            "seed": seed,
        },
    )


class Lasso(Transformer):
    _trained: tuple[str, ...] = ("dictionary",)
    dictionary: Dictionary
    periodic: Periodic
    atoms: str | None

    def _method(self) -> dict[str, Any]:
        raise NotImplementedError

    def _named(self, X: Data) -> Data:
        """Checked rows, with the names that formulas use."""
        if self._names() is None or not isinstance(X, np.ndarray):
            return X
        return Points(X, self._names())

    def fit(self, X: Data, y: None = None) -> Self:
        """Explains an array, a frame, a `Trajectory` or a file. `y` is ignored."""
        X, method = gathered(X), self._method()
        # The checked rows have no index, so their companions are aligned first.
        method["embedding"] = aligned("embedding", method.get("embedding"), X)
        self.result_ = explain(
            self._named(self._read(X, Inputs(), allow_nd=True)[0]),
            _aligned_dictionary(self.dictionary, X),
            periodic=self.periodic,
            atoms=self.atoms,
            seed=self._seed(),
            **{name: getattr(self, name) for name in SETTINGS},
            **method,
            **self._options(),
        )
        self.result_._index = index_of(X)
        return self

    @property
    def selected_(self) -> list[str]:
        """The names of the functions that explain the data. There may be none."""
        return [function["name"] for function in self.result_["selected"]]

    def get_feature_names_out(
        self, input_features: object = None
    ) -> NDArray[np.object_]:
        check_is_fitted(self, "result_")
        return np.array(self.selected_, object)

    def fit_transform(self, X: Data, y: None = None, **arguments: Any) -> Floats:
        result = self.fit(X, y).result_
        return result.to_array() if self.selected_ else np.empty((result.rows, 0))

    def transform(self, X: Data) -> Floats:
        """The selected functions at new rows. They must be columns, formulas, models or of atoms."""
        X, inputs = self._named(self._new_rows(X)), Inputs()
        words = _words(gathered(self.dictionary), X, inputs) or []
        # Tables of values belong to the fitted rows.
        formulas = [
            word for word in words if not isinstance(inputs.files.get(word), Points)
        ]
        arguments = {
            "data": inputs.table("X", X),
            "dictionary": formulas,
            "trajectory": trajectory_options(self.atoms, None, None),
        }
        with runner(self._options()) as own:
            return _native.function_values(
                request(arguments), self.selected_, inputs.files, own
            )


class TSLasso(Lasso):
    """Selects the functions of a dictionary that span the data's tangent spaces.

    It needs no embedding. See `explain` for the parameters. After a fit, `selected_` has the names,
    `result_` the evidence, and `transform` gives their values.
    """

    def __init__(
        self,
        dictionary: Dictionary = None,
        *,
        intrinsic_dim: int | None = None,
        n_functions: int | None = None,
        n_neighbors: int | None = None,
        n_points: int | None = None,
        draws: int | None = None,
        periodic: Periodic = None,
        standardize: bool = False,
        atoms: str | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.intrinsic_dim = intrinsic_dim
        self.n_functions = n_functions
        self.n_neighbors = n_neighbors
        self.n_points = n_points
        self.draws = draws
        self.periodic = periodic
        self.standardize = standardize
        self.atoms = atoms
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _method(self) -> dict[str, Any]:
        return {"method": "tslasso"}


class ManifoldLasso(Lasso):
    """Selects the functions of a dictionary that explain an embedding.

    `embedding` is an array with X's rows or a trained model, and by default Diffusion Maps. See
    `TSLasso` for the rest.
    """

    _trained = ("dictionary", "embedding")

    def __init__(
        self,
        dictionary: Dictionary = None,
        embedding: Data = None,
        *,
        intrinsic_dim: int | None = None,
        n_functions: int | None = None,
        n_neighbors: int | None = None,
        n_points: int | None = None,
        draws: int | None = None,
        periodic: Periodic = None,
        standardize: bool = False,
        atoms: str | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.dictionary = dictionary
        self.embedding = embedding
        self.intrinsic_dim = intrinsic_dim
        self.n_functions = n_functions
        self.n_neighbors = n_neighbors
        self.n_points = n_points
        self.draws = draws
        self.periodic = periodic
        self.standardize = standardize
        self.atoms = atoms
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _method(self) -> dict[str, Any]:
        return {"method": "manifold-lasso", "embedding": self.embedding}
