"""Named factors from models that are already trained."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ._alignment import aligned
from ._estimator import RandomState, Transformer
from ._frames import gathered, index_of, is_frame
from ._inputs import (
    Data,
    Floats,
    Inputs,
    Names,
    Points,
    csv_bytes,
    doubles,
    is_path,
    names,
)
from ._models import Code, PythonModel, Sample, check_orders_agree, widened
from ._result import Result, run

if TYPE_CHECKING:
    from typing_extensions import Self

# {name: factors}, [(model, factors)], a frame of 0s and 1s, or the path of the command's table.
Depends: TypeAlias = Any
Periodic: TypeAlias = Mapping[str, float] | Names


def periods(periodic: Periodic) -> dict[str, float]:
    """Names alone are angles in radians."""
    if isinstance(periodic, Mapping):
        return dict(periodic)
    return dict.fromkeys(names(periodic) or [], math.tau)


def _named(
    depends: Depends, models: Mapping[str, Any] | None
) -> tuple[Depends, dict[str, Any]]:
    """Gives each Python model in a list of pairs a name, by its first place there."""
    depends, named = gathered(depends), dict(models or {})
    if is_path(depends) or is_frame(depends):
        return depends, named
    rows: list[tuple[str, list[str]]] = []
    for place, pair in enumerate(
        depends.items() if isinstance(depends, Mapping) else depends
    ):
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise ValueError(
                f"entry {place} of depends must be a pair, (model, factors)"
            )
        model, factors = pair
        if not is_path(model):
            same = (name for name, own in named.items() if own is model)
            name = next(same, f"model_{place}")
            named[name], model = model, name
        rows.append((os.fspath(model), names(factors) or []))
    return rows, named


def _table(depends: Depends, models: Mapping[str, Any], inputs: Inputs) -> str | None:
    """The command's table. A name that stands for a file or a formula is replaced by that."""
    if is_path(depends):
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
            (name, *(int(factor in own) for factor in factors)) for name, own in depends
        ]

    def resolved(cell: str) -> str:
        name, bracket, selector = cell.partition("[")
        model: Any = models.get(name)
        return os.fspath(model) + bracket + selector if is_path(model) else cell

    body = [(resolved(str(name)), *marks) for name, *marks in rows]
    return inputs.add("depends", csv_bytes([("model", *factors), *body]))


def audit(depends: Depends) -> Result:
    """Which factors a table identifies and can test, and which models to add. No model is run."""
    inputs = Inputs()
    return run(
        "audit", inputs, {}, depends=_table(_named(depends, None)[0], {}, inputs)
    )


class Disentangler(Transformer):
    """Recovers named factors from trained models, with no labels.

    `depends` says which factors each model depends on: `[(model, ["length", "width"]), ...]`, or
    `{name: factors}` with `models={name: model}`, or a frame of 0s and 1s, or the path of a table.
    A model is a callable, a fitted estimator, a PyTorch module, a formula over X's columns or the
    path of an ONNX file. With `predictions`, X holds the models' outputs, and names are its columns.

    `periodic` names the factors that are angles. `paper` holds the settings of the paper's method,
    such as `{"steps": 500}`. After a fit, `result_` has a verdict for each factor.
    """

    _trained = ("depends", "models")

    def __init__(
        self,
        depends: Depends,
        models: Mapping[str, PythonModel] | None = None,
        *,
        predictions: bool = False,
        method: Literal["auto", "joint", "paper"] = "auto",
        factors: Names = None,
        assume_independent: Names = None,
        periodic: Periodic = None,
        detect_periodic: bool = True,
        second_opinion: bool = False,
        fit_rows: int | None = None,
        landmarks: int | None = None,
        max_iterations: int | None = None,
        paper: Mapping[str, Any] | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.depends = depends
        self.models = models
        self.predictions = predictions
        self.method = method
        self.factors = factors
        self.assume_independent = assume_independent
        self.periodic = periodic
        self.detect_periodic = detect_periodic
        self.second_opinion = second_opinion
        self.fit_rows = fit_rows
        self.landmarks = landmarks
        self.max_iterations = max_iterations
        self.paper = paper
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _code(self) -> dict[str, Any]:
        models = _named(self.depends, self.models)[1]
        return {name: model for name, model in models.items() if not is_path(model)}

    def fit(
        self, X: Data, y: None = None, *, truth: Data = None, calibrate: Data = None
    ) -> Self:
        """`y` is ignored. `truth` only scores the result. `calibrate` gives it units.

        Both are frames with a column for each known factor and a row for each of X's, with NaN
        where the value is unknown. pandas frames are aligned with X by their index, and may then
        leave rows out.
        """
        inputs, code = Inputs(), self._code()
        if code and is_path(X):
            raise ValueError(
                "Python models need X as an array or a frame, not as a path"
            )
        X = gathered(X)
        truth, calibrate = (
            aligned("truth", truth, X),
            aligned("calibrate", calibrate, X),
        )
        X, data = self._read(X, inputs, allow_nd=True)
        models = {
            name: Code(name, model, Sample.of(Points(X, self._names())))
            for name, model in code.items()
        }
        check_orders_agree(models.values())
        inputs.files.update(models)
        tuning = (
            "method",
            "detect_periodic",
            "second_opinion",
            "fit_rows",
            "landmarks",
        )
        settings = {
            **{
                name: getattr(self, name)
                for name in (*tuning, "max_iterations", "paper")
            },
            "factors": names(self.factors),
            "assume_independent": names(self.assume_independent),
            "periodic": periods(self.periodic),
            "seed": self._seed(),
        }
        self.result_ = run(
            "disentangle",
            inputs,
            self._options(),
            depends=_table(*_named(self.depends, self.models), inputs),
            data=None if self.predictions else data,
            predictions=data if self.predictions else None,
            truth=inputs.known_factors("truth", truth),
            calibrate=inputs.known_factors("calibrate", calibrate),
            settings=settings,
        )
        return self

    def jacobian(self, X: Data) -> Floats:
        """The factors' derivatives, as (rows, factors, inputs). The models must have gradients.

        The inputs are the columns of the fit, in its order.
        """
        model, fitted, X = self._fitted_model(), self._names(), gathered(X)
        # Within another fit, the rows come without their names.
        X = self._new_rows(X) if is_frame(X) else X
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

    def _verdicts(self, key: str) -> dict[str, bool]:
        return {factor["name"]: factor[key] for factor in self.result_["factors"]}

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
