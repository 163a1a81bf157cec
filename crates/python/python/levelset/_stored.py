"""A fitted map for new rows, in the format that the command line reads and writes."""

from __future__ import annotations

import json
import math
import os
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._anndata import element, is_anndata
from ._frames import column_names, take_columns
from ._inputs import (
    Data,
    Floats,
    Path,
    Points,
    Trajectory,
    doubles,
    flat,
    is_path,
)
from ._models import Code, PythonModel, Sample, as_numbers
from ._run import Call, Options, row_number, runner
from ._sparse import is_sparse

if TYPE_CHECKING:
    from typing_extensions import Unpack

NAME = "model.json"
PICKLE_VERSION = 1
Precision: TypeAlias = Literal["auto", "single", "double"]


def check_version(state: Mapping[str, Any]) -> None:
    if state["format_version"] > PICKLE_VERSION:
        raise ValueError(
            "this pickle is from a later release of levelset; upgrade to open it"
        )


def _warn_of(far: list[int]) -> None:
    if far:
        message = f"{len(far)} row(s) lie far from the fitted data, so their places are a guess"
        first = row_number(far[0])
        warnings.warn(f"{message}; the first is row {first}", stacklevel=4)


class Model:
    """A `model.json` or an ONNX file, ready for new rows. `levelset.load` opens one."""

    def __init__(
        self, path: str, files: Mapping[str, bytes], models: Mapping[str, PythonModel]
    ) -> None:
        self._path, self._files, self._models = path, dict(files), dict(models)
        # By the shape and names of the rows, which Python models are adapted to.
        self._opened: dict[object, _native.StoredModel] = {}

    def __getstate__(self) -> dict[str, Any]:
        state = {"path": self._path, "files": self._files, "models": self._models}
        return {"format_version": PICKLE_VERSION, **state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version(state)
        Model.__init__(self, state["path"], state["files"], state["models"])

    def _open(
        self, sample: Sample | None = None, layout: Any = None
    ) -> _native.StoredModel:
        """For rows like the `sample`, whose `layout` settles any sizes that an ONNX file leaves open."""
        sample = sample if self._models else None
        key = (
            sample
            and (sample.rows.shape[1:], tuple(sample.names or ()), repr(sample.form)),
            repr(layout),
        )
        if key not in self._opened:
            models = self._models.items() if sample else ()
            code = {name: Code(name, model, sample) for name, model in models if sample}
            # Each holds the weights, so only the plain one and the latest are kept.
            self._opened = {
                own: kept for own, kept in self._opened.items() if own == (None, "None")
            }
            with runner({}) as own:
                self._opened[key] = _native.StoredModel(
                    self._path, {**self._files, **code}, layout, own
                )
        return self._opened[key]

    @property
    def names(self) -> list[str]:
        """One for each output. An ONNX file that leaves sizes open has none."""
        return self._open().names

    @property
    def columns(self) -> list[str] | None:
        """The columns that it was fitted on, if they had names."""
        return self._open().columns

    def _find_columns(self, names: list[str]) -> list[int] | None:
        """The places of the columns that it reads, or None if it takes them all in order."""
        model = self._open()
        with runner({}):
            return model.find_columns(names)

    def _rows(
        self, X: Data, names: list[str] | None
    ) -> tuple[Floats, _native.StoredModel]:
        X, form = as_numbers(X, self._models.values())
        names, arrays = names or column_names(X), None
        if isinstance(X, Points):
            X, names, arrays = X
        model, layout, wanted = self._open(), None, self.columns
        if model.has_open_sizes:
            shape = np.shape(X)[1:]
            layout = (math.prod(shape), names, arrays or [("", shape)])
            model = self._open(layout=layout)
        if names and names != wanted:
            with runner({}):
                places = model.find_columns(names)
            X = take_columns(X, places) if places else X
        x = doubles(X, "X")
        sample = Sample.of(Points(x, wanted or names), form) if len(x) else None
        return flat(x), self._open(sample, layout)

    def _transform(
        self, X: Data, names: list[str] | None, options: Options, drops: bool = False
    ) -> Floats:
        X = element(X, "X") if is_anndata(X) else X
        needs_reader = is_path(X) or isinstance(X, Trajectory) or is_sparse(X)
        if needs_reader or drops or self._open().has_categories:
            rows = Points(X, names) if isinstance(X, np.ndarray) else X
            return self._transform_file(rows, options, drops)
        x, model = self._rows(X, names)
        with runner(options) as own:
            values, far = model.transform(x, own)
        _warn_of(far)
        return values

    def _transform_file(self, data: Data, options: Options, drops: bool) -> Floats:
        call = Call("transform", {**options, "drop_incomplete": drops}, {})
        call.inputs.files.update(self._files)
        data = call.inputs.table("X", data)
        _, written = call.run(model=self._path, data=data, out="outputs.csv")
        _warn_of(json.loads(written["result.json"])["far_rows"])
        return np.asarray(written["outputs.csv"][2], np.float64)

    def transform(self, X: Data, **options: Unpack[Options]) -> Floats:
        """The outputs for each row. A frame's columns are found by name."""
        return self._transform(X, None, options)

    def _confidence(self, X: Data, names: list[str] | None, options: Options) -> Floats:
        x, model = self._rows(X, names)
        with runner(options) as own:
            return model.confidence(x, own)

    def confidence(self, X: Data, **options: Unpack[Options]) -> Floats:
        """The probability of each row's class, with a column for each factor that is classes."""
        return self._confidence(X, None, options)

    def jacobian(self, X: Data, **options: Unpack[Options]) -> Floats:
        """The derivatives, as (rows, outputs, inputs), with the inputs in the model's order."""
        x, model = self._rows(X, None)
        if model.jacobian_note:
            warnings.warn(model.jacobian_note, stacklevel=2)
        with runner(options) as own:
            return model.jacobian(x, own)

    def export(self, path: Path, precision: Precision = "auto") -> None:
        """Writes factors as one ONNX file, with their trained models inside. `precision` is the type of its input and output."""
        call = Call("export", {"precision": precision})
        call.inputs.files.update(self._files)
        request = call.request({"model": self._path, "out": os.fspath(path)})
        with runner({}, call.keywords) as own:
            _native.write("export", request, call.inputs.files, own)

    def __repr__(self) -> str:
        return f"<levelset.Model of {', '.join(self.names)}>"


def load(path: Path, models: Mapping[str, PythonModel] | None = None) -> Model:
    """Opens a `model.json`, a folder that holds one, or an `.onnx` file.

    Python code is never stored, so a fit on Python models needs those `models` again, by name.
    A pickle of the result holds a `model.json` whole, and only the path of an ONNX file.
    """
    path = os.path.abspath(os.path.join(path, NAME) if os.path.isdir(path) else path)
    model = Model(path, {}, models or {})
    model._open()
    if not path.lower().endswith(".onnx"):
        stem = os.path.splitext(path)[0]
        for own in filter(
            os.path.exists, [path, f"{stem}.points.npy", f"{stem}.table.npy"]
        ):
            with open(own, "rb") as file:
                model._files[own] = file.read()
    return model
