"""What the estimators share."""

from __future__ import annotations

import inspect
import numbers
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ._anndata import element, is_anndata
from ._frames import (
    column_names,
    gathered,
    index_of,
    is_frame,
    numeric_places,
    take_columns,
)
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
    reals,
)
from ._options import RENAMED, keywords_of
from ._result import Result
from ._run import Call, Options
from ._sparse import NamedSparse
from ._stored import PICKLE_VERSION, Model, check_version

Metric = Literal["euclidean", "cosine", "precomputed"]
RandomState = int | np.random.RandomState | None


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(BaseEstimator):
    """Its fields are its parameters. Those that are named as options of its command are passed on."""

    random_state: RandomState = None
    n_jobs: int | None = None
    verbose: bool | None = None
    result_: Result = field(init=False)
    _command: ClassVar[str]
    # Parameters that hold trained models, which `clone` must not reset.
    _trained: ClassVar[tuple[str, ...]] = ()

    def __sklearn_clone__(self) -> Any:
        kept = {name: getattr(self, name) for name in self._trained}
        bare = type(self).__new__(type(self))
        bare.__dict__.update(vars(self), **dict.fromkeys(kept))
        clone = BaseEstimator.__sklearn_clone__(bare)
        clone.__dict__.update(kept)
        return clone

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "format_version": PICKLE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version(state)
        # A parameter that came after the pickle has its default.
        parameters = inspect.signature(type(self)).parameters.values()
        self.__dict__.update({own.name: own.default for own in parameters}, **state)
        del self.__dict__["format_version"]

    def _seed(self) -> int:
        """None is the command line's default seed, so that a fit repeats."""
        if self.random_state is None or isinstance(self.random_state, numbers.Integral):
            return int(self.random_state or 0)
        return int(check_random_state(self.random_state).randint(2**31))

    def _options(self) -> Options:
        threads = None if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        return {"threads": threads, "verbose": self.verbose}

    def _call(self, **changed: Any) -> Call:
        """A call of its command with its parameters. Options that it has in another form are `changed`."""
        options = keywords_of(self._command)
        names = {RENAMED.get(name, name): name for name in self.get_params(deep=False)}
        keywords = {option: name for option, name in names.items() if option in options}
        given = {option: getattr(self, name) for option, name in keywords.items()}
        given |= {"seed": self._seed(), **self._options(), **changed}
        return Call(self._command, given, keywords)

    def _validated(self, X: Data, *, reset: bool, **checks: Any) -> Any:
        """As scikit-learn checks it. Missing values are left to the library, which names their row."""
        if isinstance(X, np.ma.MaskedArray):
            X = reals(X, "X")
        X = gathered(element(X, "X") if is_anndata(X) else X)
        X = X if reset else self._fitted_columns(X)
        if isinstance(X, NamedSparse):
            if reset:
                self.n_features_in_, self.feature_names_in_ = (
                    X.matrix.shape[1],
                    np.array(X.names, object),
                )
            return X
        if getattr(self, "categorical", None) and is_frame(X):
            # Its text is left to the library.
            return validate_data(self, X, reset=reset, skip_check_array=True)
        checks["accept_sparse"] = self.__sklearn_tags__().input_tags.sparse and "csr"
        dtype = [np.float64, np.float32]
        try:
            return validate_data(
                self, X, reset=reset, dtype=dtype, ensure_all_finite=False, **checks
            )
        except ValueError as error:
            if not is_frame(X) or "could not convert" not in str(error):
                raise
            numeric = numeric_places(X)
            text = [own for at, own in enumerate(X.columns) if at not in numeric]
            raise ValueError(
                f"X must hold numbers, but its columns {text} do not ({error}); drop them, make an "
                "identifier the index, and give a classifier's probabilities in place of its classes"
            ) from None

    def _fitted_columns(self, X: Data) -> Data:
        """Those of a frame, in the order of the fit. If it lacks one, scikit-learn says which."""
        given, fitted = column_names(X), self._names()
        if not given or not fitted or given == fitted:
            return X
        counts = Counter(given)
        if any(counts[name] != 1 for name in fitted):
            return X
        place = {name: place for place, name in enumerate(given)}
        return take_columns(X, [place[name] for name in fitted])

    def _names(self) -> list[str] | None:
        names = getattr(self, "feature_names_in_", None)
        return None if names is None else list(names)

    def _every_column(self, X: Data) -> list[str] | None:
        """An estimator takes every column of an array as a feature, as scikit-learn's do."""
        if not isinstance(X, np.ndarray) and not is_frame(X):
            return None
        return self._names() or [
            str(place) for place in range(flat(np.asarray(X)).shape[1])
        ]

    def _forget_columns(self) -> None:
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)

    def _read(self, X: Data, inputs: Inputs, **checks: Any) -> tuple[Data, str | None]:
        """The checked data, and its name among the inputs."""
        if is_path(X) or isinstance(X, Trajectory):
            self._forget_columns()
            return X, inputs.table("X", X)
        X = gathered(element(X, "X") if is_anndata(X) else X)
        inputs.index = index_of(X)
        X = self._validated(X, reset=True, ensure_min_samples=2, **checks)
        if not isinstance(X, np.ndarray):
            return X, inputs.table("X", X)
        return X, inputs.table("X", Points(X, self._names()))

    def save(self, folder: Path) -> None:
        """Writes what the command writes with `--out`: tables, model, result and report."""
        check_is_fitted(self, "result_")
        self.result_.save(folder)


@dataclass(eq=False, repr=False, kw_only=True)
class Preparing(Estimator):
    """An estimator that compares rows by distance, and prepares them as the commands do.

    Each kind declares its own `metric`, whose place among the parameters differs.
    """

    categorical: Names = None
    normalize_counts: bool = False
    standardize: bool = False
    pca: int | None = None
    drop_incomplete: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self.drop_incomplete
        return tags


class Transformer(TransformerMixin, Estimator):
    """An estimator whose fit holds a `model.json`."""

    def _code(self) -> dict[str, Any]:
        return {}

    def _fitted_model(self) -> Model:
        check_is_fitted(self, "result_")
        return self.result_._model(self._code())

    def _new_rows(self, X: Data) -> tuple[Data, list[str] | None]:
        """The checked rows, and the names of their columns if they no longer carry them."""
        check_is_fitted(self, "result_")
        if is_path(X) or isinstance(X, Trajectory):
            return X, None
        X = gathered(X)
        # After a fit on a file, only the stored model knows the columns' names.
        if not hasattr(self, "n_features_in_") and column_names(X):
            return X, None
        return self._validated(
            X, reset=False, allow_nd=bool(self._trained)
        ), self._names()

    def transform(self, X: Data) -> Floats:
        """Maps new rows, each independently of the others."""
        drops = bool(getattr(self, "drop_incomplete", False))
        return self._fitted_model()._transform(
            *self._new_rows(X), self._options(), drops
        )

    def fit_transform(self, X: Data, y: None = None, **arguments: Any) -> Floats:
        return self.fit(X, y, **arguments).result_.to_array()  # type: ignore[no-any-return]

    def _check_input_features(self, given: Any) -> None:
        """In the words that scikit-learn's checks look for."""
        check_is_fitted(self, "result_")
        if given is None:
            return
        if (fitted := self._names()) is not None and list(given) != fitted:
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(given) != (count := getattr(self, "n_features_in_", len(given))):
            raise ValueError(
                f"input_features should have length equal to number of features ({count}), got {len(given)}"
            )

    def get_feature_names_out(
        self, input_features: object = None
    ) -> NDArray[np.object_]:
        self._check_input_features(input_features)
        return np.array(self.result_._table(None).names, object)
