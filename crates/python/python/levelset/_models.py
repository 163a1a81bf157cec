"""Any Python model in the form that the library calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from . import _native
from ._batches import Named, is_module, unbatched
from ._coding import CODED, Coding
from ._frames import (
    column_names,
    frame_of,
    gathered,
    is_frame,
    numeric_places,
    take_columns,
)
from ._inputs import Data, Floats, Points, doubles, flat, names, reals

# A callable, a Function, a fitted estimator or a PyTorch module.
PythonModel: TypeAlias = Any
PROBE_ROWS = 2
# In order of preference: probabilities say more than a class does.
ESTIMATOR_METHODS = ("predict_proba", "decision_function", "predict", "transform")
# Where scikit-learn and XGBoost, LightGBM's two interfaces, and CatBoost keep their columns' names.
NAME_ATTRIBUTES = (
    "feature_names_in_",
    "feature_name_",
    "feature_name",
    "feature_names_",
)
# For an array, LightGBM and CatBoost make names up from one of these and a number.
MADE_UP = ("Column_", "")


@dataclass(frozen=True)
class Function:
    """A function of a batch of rows, with its derivatives.

    `jacobian` returns the shape (rows, outputs, inputs). "differences" takes central differences,
    which suits smooth functions in double precision.
    """

    values: Callable[[Floats], ArrayLike]
    jacobian: Callable[[Floats], ArrayLike] | Literal["differences"] = "differences"


@dataclass(frozen=True)
class Sample:
    """The first rows of some data, in their own shape, to try a model on."""

    rows: Floats
    names: list[str] | None
    # How the rows become the frame or the dict that the user gave.
    form: Coding | Named | None = None

    @classmethod
    def of(cls, data: Data, form: Coding | Named | None = None) -> Sample:
        if isinstance(data, Points):
            return cls(doubles(data.points[:PROBE_ROWS], "X"), data.names, form)
        if is_frame(data):
            data = take_columns(data.head(PROBE_ROWS), numeric_places(data))
        return cls(
            doubles(reals(data, "X")[:PROBE_ROWS], "X"), column_names(data), form
        )


def as_numbers(
    X: Data, models: Iterable[PythonModel]
) -> tuple[Data, Coding | Named | None]:
    """X as the library takes it, and the way back for the `models`. Of a frame's text and categories,
    only the columns that some estimator was fitted on become numbers."""
    X = unbatched(gathered(X))
    if isinstance(X, Mapping):
        return Named.flatten(X)
    if not (columns := column_names(X)):
        return X, None
    wanted: set[int] = set()
    for own in filter(None, map(_fitted_names, models)):
        # A column that is lacking is reported with its model's name, later.
        with suppress(ValueError):
            wanted.update(_native.find_columns(own, columns) or [])
    return Coding.encode(X, wanted)


def is_model(thing: object) -> bool:
    # A pandas frame or series has a `transform` too.
    fitted = any(
        hasattr(thing, method) for method in ESTIMATOR_METHODS
    ) and not hasattr(thing, "__array__")
    return fitted or callable(thing) or isinstance(thing, Function)


def _fitted_names(model: Any) -> list[str] | None:
    """The columns that an estimator was fitted on, if they had names."""
    for attribute in NAME_ATTRIBUTES:
        given = getattr(model, attribute, None)
        own = names(given() if callable(given) else given)
        if own:
            numbered = ([f"{stem}{k}" for k in range(len(own))] for stem in MADE_UP)
            return None if own in numbered else own
    return None


class Fitted:
    """A fitted estimator as a function of all the data's columns, among which it finds its own."""

    def __init__(self, name: str, model: Any, sample: Sample) -> None:
        self._model, self.names, self._given = model, _fitted_names(model), sample.names
        self._coding = sample.form if isinstance(sample.form, Coding) else None
        self._method = next(
            getattr(model, own) for own in ESTIMATOR_METHODS if hasattr(model, own)
        )
        try:
            self.places = self._find_columns(sample)
        except ValueError as error:
            raise ValueError(f"{name} ({type(model).__name__}): {error}") from None

    def _find_columns(self, sample: Sample) -> list[int] | None:
        if sample.names and hasattr(self._model, "_find_columns"):
            return self._model._find_columns(sample.names)  # type: ignore[no-any-return]
        if self.names is None:
            return None
        if sample.names:
            own = (
                map(self._coding.own_name, sample.names)
                if self._coding
                else sample.names
            )
            places = _native.find_columns(self.names, list(own))
            if places is None:
                raise ValueError(
                    f"it was fitted on the column '{self.names[0]}', which the data lacks"
                )
            return places
        if sample.rows.shape[1:] != (len(self.names),):
            raise ValueError(
                f"it was fitted on the columns {self.names}, but the data's "
                f"{flat(sample.rows).shape[1]} have no names; give X as a frame"
            )
        return None

    def _own(self, x: Floats) -> Any:
        x = x if self.places is None else x[:, self.places]
        if self.names is None:
            return x
        if (
            self._coding is None
            or self._given is None
            or self.places is None
            or len(self.places) != len(self.names)
        ):
            return frame_of(x, self.names)
        return self._coding.restore(
            x, [self._given[place] for place in self.places], self.names
        )

    def values(self, x: Floats) -> Any:
        answer = self._method(self._own(x))
        # A classifier of several targets gives a matrix for each.
        if isinstance(answer, list) and np.ndim(answer[0]) == 2:
            return np.hstack(answer)
        return answer.toarray() if scipy.sparse.issparse(answer) else answer

    def jacobian(self, x: Floats) -> Any:
        own = self._model.jacobian(self._own(x))
        return own if self.places is None else widened(own, self.places, x.shape[1])

    def has_jacobian(self, sample: Sample) -> bool:
        """levelset's own fitted models have the method, but not all have derivatives."""
        try:
            has_method = getattr(self._model, "jacobian", None) is not None
            return has_method and np.size(self.jacobian(sample.rows)) > 0
        except ValueError:
            return False


def widened(jacobian: ArrayLike, places: list[int], width: int) -> Floats:
    """Derivatives by the columns at `places`, with zeros for the rest of the `width`."""
    own = np.asarray(jacobian, np.float64)
    whole = np.zeros((*own.shape[:-1], width))
    whole[..., places] = own
    return whole


def check_orders_agree(models: Iterable[Code]) -> None:
    """Fails if two estimators would take a column of one name from different places."""
    first_seen: dict[str, tuple[int, str]] = {}
    for model in models:
        for place, column in enumerate(model.assumed_names):
            other_place, other = first_seen.setdefault(column, (place, model.name))
            if other_place != place:
                raise ValueError(
                    f"'{column}' is column {place} of {model.name} but column {other_place} of "
                    f"{other}, so no one order suits both; give X as a frame with their names"
                )


class Code:
    """A model as a function of flat rows, with the shapes of its answers checked."""

    def __init__(self, name: str, model: PythonModel, sample: Sample) -> None:
        self.name, self.row_shape = name, sample.rows.shape[1:] or (1,)
        self._values: Callable[[Floats], Any]
        self._jacobian: Any = None
        self._vjp: Any = None
        self.by_name = False
        # What an estimator takes the data's columns for, if only it has names for them.
        self.assumed_names: list[str] = []
        named = sample.form if isinstance(sample.form, Named) else None
        # Codes for text go only to the estimators that read it.
        self._places = [
            place
            for place, own in enumerate(sample.names or [])
            if not own.endswith(CODED)
        ]
        if is_module(model):
            from ._torch import Autograd

            module = Autograd(model, named, sample.rows)
            self._values, self.by_name = module.values, named is not None
            if module.has_gradients:
                self._jacobian, self._vjp = module.jacobian, module.vjp
        elif isinstance(model, Function):
            self._values, self._jacobian = model.values, model.jacobian
        elif any(hasattr(model, method) for method in ESTIMATOR_METHODS):
            fitted = Fitted(name, model, sample)
            self._values, self.by_name = fitted.values, fitted.places is not None
            self._jacobian = fitted.jacobian if fitted.has_jacobian(sample) else None
            self.assumed_names = [] if self.by_name else fitted.names or []
            self._places = [] if self.by_name else self._places
        elif callable(model) and named:
            self._values, self.by_name = lambda x: model(named.restore(x)), True
        elif callable(model):
            self._values = model
        else:
            raise ValueError(
                f"the model '{name}' is {type(model).__name__}, but must be a callable, a fitted "
                "estimator, a PyTorch module, a formula or the path of an .onnx file"
            )
        self._is_narrowed = 0 < len(self._places) < len(sample.names or [])
        if self._is_narrowed:
            self._jacobian = None
        self.gradients = (
            "exact" if callable(self._jacobian) else self._jacobian or "none"
        )
        if self.gradients not in ("exact", "differences", "none"):
            raise ValueError(
                f"the jacobian of '{name}' must be a callable, or 'differences'"
            )
        # A copy, since a model may write to its input.
        rows = flat(sample.rows).copy()
        self.input_dim: int = rows.shape[1]
        self.output_dim: int = self._read(self._values(self._shaped(rows))).shape[1]
        self.values(rows[:1])

    def _shaped(self, x: Floats) -> Floats:
        if self._is_narrowed:
            return x[:, self._places]
        return x.reshape(len(x), *self.row_shape)

    def _read(self, answer: Any) -> Floats:
        return flat(doubles(answer, f"the output of '{self.name}'"))

    def _checked(self, what: str, answer: Any, *shape: int) -> Floats:
        array = self._read(answer)
        if len(array) != shape[0] or array.size != np.prod(shape):
            raise ValueError(
                f"the {what} of '{self.name}' has the shape {np.shape(answer)} for {shape[0]} "
                f"row(s), but must have {shape}; a model takes a batch of rows"
            )
        return array.reshape(shape)

    def values(self, x: Floats) -> Floats:
        return self._checked(
            "output", self._values(self._shaped(x)), len(x), self.output_dim
        )

    def jacobian(self, x: Floats) -> Floats:
        answer = self._jacobian(self._shaped(x))
        return self._checked(
            "Jacobian", answer, len(x), self.output_dim, self.input_dim
        )

    def vjp(self, x: Floats, cotangent: Floats) -> Floats:
        if self._vjp is None:
            return self._read(np.einsum("no,noi->ni", cotangent, self.jacobian(x)))
        return self._checked(
            "gradient", self._vjp(self._shaped(x), cotangent), *x.shape
        )
