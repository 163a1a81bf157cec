"""Named factors from models that are already trained."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from sklearn.utils.validation import validate_data

from ._alignment import aligned
from ._batches import Named, unbatched
from ._coding import Coding
from ._estimator import Transformer
from ._frames import column_names, gathered, index_of, is_frame, is_numeric
from ._inputs import (
    Counts,
    Data,
    Floats,
    Inputs,
    Names,
    Path,
    Periodic,
    Points,
    csv_bytes,
    doubles,
    is_path,
    names,
)
from ._models import Code, PythonModel, Sample, as_numbers, check_orders_agree, widened
from ._options import estimator_of, function_of, keywords_of, python_name
from ._result import Result, run
from ._run import Call
from ._stored import Precision

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._keywords import DisentangleKeywords

# {name: factors}, [(model, factors)], [model], a frame of 0s, 1s and ?s, or the path of the command's table.
Depends: TypeAlias = Any
MEANINGS = {
    "X": "The rows that the models read: an array, a frame, a dict of arrays or tensors, a DataLoader or the path of a file.",
    "depends": 'Which factors each model depends on: `[(model, ["length", "width"]), ...]`, or '
    "`{name: factors}`, or a frame of 0s and 1s, or the path of a table. A model is a callable, a fitted "
    "estimator, a PyTorch module, a formula over X's columns or the path of an ONNX file. In place of a "
    'list of factors, `{"length": 1, "width": "?"}` marks a cell as unknown. With only a list of models, or '
    "with predictions and None, the factors and their table are found.",
    "models": "The models that `depends` names, as `{name: model}`.",
    "predictions": "X holds the models' outputs, and `depends` names its columns.",
    "periodic": "The names of the factors that are angles in radians, or `{name: period}`.",
    "classes": "The names of the factors that are classes, or `{name: number of classes}`.",
    "block": "The factors of several dimensions, such as a position, as `{name: dimension}`.",
}


def _cells(factors: Any) -> dict[str, object]:
    """One row of the table, from a list of factors or from `{factor: cell}`."""
    if isinstance(factors, Mapping):
        return {str(name): cell for name, cell in factors.items()}
    return dict.fromkeys(names(factors) or [], 1)


def _named(
    depends: Depends, models: Mapping[str, Any] | None
) -> tuple[Depends, dict[str, Any]]:
    """Gives each Python model in a list a name, by its first place there."""
    depends, named = gathered(depends), dict(models or {})
    if depends is None and named:
        depends = list(named)
    if depends is None or is_path(depends) or is_frame(depends):
        return depends, named
    entries = list(depends.items() if isinstance(depends, Mapping) else depends)
    if not any(isinstance(entry, (tuple, list)) for entry in entries):
        entries = [(model, None) for model in entries]
    rows: list[tuple[str, dict[str, object]]] = []
    for place, pair in enumerate(entries):
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise ValueError(
                f"entry {place} of depends must be a pair, (model, factors)"
            )
        model, factors = pair
        if not is_path(model):
            same = (name for name, own in named.items() if own is model)
            name = next(same, f"model_{place}")
            named[name], model = model, name
        rows.append((os.fspath(model), _cells(factors)))
    return rows, named


def _table(depends: Depends, models: Mapping[str, Any], inputs: Inputs) -> str | None:
    """The command's table. A name that stands for a file or a formula is replaced by that."""
    if depends is None or is_path(depends):
        return inputs.table("depends", depends)
    if is_frame(depends) and index_of(depends) is None:
        # A Polars frame has no index, so its models are in a column.
        first = "model" if "model" in depends.columns else depends.columns[0]
        factors = [name for name in depends.columns if name != first]
        rows = depends[[first, *factors]].rows()
    elif is_frame(depends):
        frame = depends.set_index("model") if "model" in depends.columns else depends
        factors, rows = names(frame.columns) or [], list(frame.itertuples(name=None))
    else:
        factors = list(dict.fromkeys(factor for _, own in depends for factor in own))
        rows = [
            (name, *(own.get(factor, 0) for factor in factors)) for name, own in depends
        ]

    def resolved(cell: str) -> str:
        name, bracket, selector = cell.partition("[")
        model: Any = models.get(name)
        return os.fspath(model) + bracket + selector if is_path(model) else cell

    body = [(resolved(str(name)), *marks) for name, *marks in rows]
    return inputs.add("depends", csv_bytes([("model", *factors), *body]))


def audit(depends: Depends, *, block: Counts = None) -> Result:
    """Which factors a table identifies and can test, and which models to add. No model is run.

    `block` has the factors of several dimensions, as `{name: dimension}`.
    """
    call = Call("audit", {"block": block}, {"block": "block"})
    return run(call, depends=_table(_named(depends, None)[0], {}, call.inputs))


def _python_models(
    depends: Depends, models: Mapping[str, Any] | None
) -> dict[str, Any]:
    named = _named(depends, models)[1]
    return {name: model for name, model in named.items() if not is_path(model)}


def _is_mixed(form: Coding | Named | None) -> bool:
    """Whether the rows were more than one block of numbers, which is all that scikit-learn can check."""
    return isinstance(form, Named) or (form is not None and form.has_codes)


def _disentangle(
    call: Call,
    rows: Data,
    data: str | None,
    depends: Depends,
    models: Mapping[str, Any] | None,
    form: Coding | Named | None,
) -> Result:
    """`data` is the name of the `rows` among the call's inputs, and `form` their way back to what the user gave."""
    inputs, python_models = call.inputs, _python_models(depends, models)
    if python_models and is_path(rows):
        raise ValueError("Python models need X as an array or a frame, not as a path")
    code = {
        name: Code(name, model, Sample.of(rows, form))
        for name, model in python_models.items()
    }
    check_orders_agree(code.values())
    inputs.files.update(code)
    predicted = call.arguments.get("predictions")
    return run(
        call,
        depends=_table(*_named(depends, models), inputs),
        data=None if predicted else data,
        predictions=data if predicted else None,
        truth=inputs.known_factors("truth", call.arguments.get("truth")),
        calibrate=inputs.known_factors("calibrate", call.arguments.get("calibrate")),
    )


@function_of("disentangle", **MEANINGS)
def disentangle(
    X: Data,
    depends: Depends = None,
    models: Mapping[str, PythonModel] | None = None,
    *,
    predictions: bool = False,
    **keywords: Unpack[DisentangleKeywords],
) -> Result:
    """Recovers named factors from trained models, with every option of the command.

    `to_frame` gives the factors. `Disentangler` also maps new rows.
    """
    call, X = Call("disentangle", {"predictions": predictions, **keywords}), gathered(X)
    for name in ("truth", "calibrate"):
        call.arguments[name] = aligned(name, call.arguments.get(name), X)
    X, form = as_numbers(X, _python_models(depends, models).values())
    call.rows = X
    rows, columns = X, names(call.arguments.get("columns"))
    if columns is not None and isinstance(form, Coding):
        given = {own.name: name for name, own in form.columns.items()}
        call.arguments["columns"] = columns = [
            given.get(name, name) for name in columns
        ]
    if columns is not None and is_frame(X):
        rows = X[columns]
    return _disentangle(call, rows, call.inputs.table("X", X), depends, models, form)


@estimator_of(
    "disentangle",
    **MEANINGS,
    paper='The settings of Aux2samp, the published method, such as `{"steps": 500}`.',
)
@dataclass(eq=False, repr=False)
class Disentangler(Transformer):
    """Recovers named factors from trained models, with no labels.

    Examples
    --------
    >>> import numpy as np
    >>> from levelset import Disentangler
    >>> X = np.random.default_rng(0).normal(size=(400, 3))
    >>> depends = {
    ...     "x0 + x1": ["a", "b"], "x0 - x1": ["a", "b"],
    ...     "x0 + x2": ["a", "c"], "x0 - x2": ["a", "c"],
    ...     "x1 + x2": ["b", "c"], "x1 - x2": ["b", "c"],
    ... }
    >>> model = Disentangler(depends).fit(X)
    >>> model.identifiable_
    {'a': True, 'b': True, 'c': True}
    >>> model.transform(X).shape
    (400, 3)
    """

    depends: Depends = None
    models: Mapping[str, PythonModel] | None = None
    _: KW_ONLY
    predictions: bool = False
    method: Literal["auto", "joint", "paper"] = "auto"
    factors: Names = None
    assume_independent: Names = None
    periodic: Periodic = None
    detect_periodic: bool = True
    classes: Counts = None
    detect_classes: bool = True
    block: Counts = None
    detect_blocks: bool = True
    hold_table: bool = False
    second_opinion: bool = False
    drivers: bool = True
    show_rows: bool = False
    image: Sequence[int] | None = None
    fit_rows: int | None = None
    landmarks: int | None = None
    max_iterations: int | None = None
    paper: Mapping[str, Any] | None = None
    _trained = ("depends", "models")

    def _code(self) -> dict[str, Any]:
        return _python_models(self.depends, self.models)

    def fit(
        self, X: Data, y: None = None, *, truth: Data = None, calibrate: Data = None
    ) -> Self:
        """`y` is ignored. `truth` only scores the result. `calibrate` gives it units.

        Both are frames with a column for each known factor and a row for each of X's, with NaN
        where the value is unknown. pandas frames are aligned with X by their index, and may then
        leave rows out.
        """
        X = gathered(X)
        paper = {python_name(name): value for name, value in (self.paper or {}).items()}
        if unknown := sorted(set(paper) - set(keywords_of("disentangle"))):
            raise ValueError(f"paper has '{unknown[0]}', which is not a setting")
        call = self._call(
            truth=aligned("truth", truth, X),
            calibrate=aligned("calibrate", calibrate, X),
            **paper,
        )
        call.keywords |= {name: name for name in ("truth", "calibrate")}
        rows, form = as_numbers(X, self._code().values())
        if _is_mixed(form):
            self._forget_columns()
            if is_frame(X):
                validate_data(self, X, skip_check_array=True)
            data = call.inputs.table("X", rows)
        else:
            X, data = self._read(rows, call.inputs, allow_nd=True)
            rows = X if is_path(X) else Points(X, self._names())
        self.result_ = _disentangle(call, rows, data, self.depends, self.models, form)
        return self

    def _new_rows(self, X: Data) -> tuple[Data, list[str] | None]:
        X = unbatched(gathered(X))
        if isinstance(X, Mapping) or (
            self._code() and column_names(X) and not is_numeric(X)
        ):
            return X, None
        rows, names = super()._new_rows(X)
        # The estimators get a frame's own types.
        return (
            (self._fitted_columns(X), None)
            if self._code() and column_names(X) and names
            else (rows, names)
        )

    def export(self, path: Path, precision: Precision = "auto") -> None:
        """Writes the fit as one ONNX file. Its models must be ONNX files, formulas or predictions."""
        self._fitted_model().export(path, precision)

    def confidence(self, X: Data) -> Floats:
        """The probability of each row's class, with a column for each factor that is classes."""
        return self._fitted_model()._confidence(*self._new_rows(X), self._options())

    def jacobian(self, X: Data) -> Floats:
        """The factors' derivatives, as (rows, factors, inputs). The models must have gradients.

        The inputs are the columns of the fit, in its order.
        """
        model, fitted, X = self._fitted_model(), self._names(), gathered(X)
        # Within another fit, the rows come without their names.
        X = unbatched(X)
        X = self._validated(X, reset=False) if is_frame(X) and fitted else X
        if fitted is None or model.columns == fitted:
            return model.jacobian(X, **self._options())
        # The stored model holds only the columns that some trained model reads.
        places, x = model._find_columns(fitted) or [], doubles(X, "X")
        if x.shape[1:] != (len(fitted),):
            raise ValueError(
                f"X has the shape {x.shape}, but the fit had {len(fitted)} columns"
            )
        return widened(
            model.jacobian(x[:, places], **self._options()), places, len(fitted)
        )

    def _verdicts(self, key: str) -> dict[str, Any]:
        return {factor["name"]: factor[key] for factor in self.result_["factors"]}

    @property
    def kinds_(self) -> dict[str, str]:
        """What each factor's values are: a `line`, an `angle`, `classes` or a `block`."""
        return {
            own["name"]: own.get("kind", "angle" if own["period"] else "line")
            for own in self.result_["factors"]
        }

    @property
    def depends_(self) -> dict[str, list[str]]:
        """Each output's factors, in the table that was used. An undecided cell counts as a 1."""
        return {own["name"]: own["depends_on"] for own in self.result_["outputs"]}

    @property
    def identifiable_(self) -> dict[str, bool]:
        """Whether the table identifies each factor."""
        return self._verdicts("identifiable")

    @property
    def tested_(self) -> dict[str, bool]:
        """Whether the outputs could have shown the table to be wrong about each factor."""
        return self._verdicts("tested")

    @property
    def trusted_(self) -> dict[str, bool]:
        """Whether each factor is tested, and passed every check."""
        return self._verdicts("trusted")
