"""What a job found: the files that the command line would write, held in memory."""

from __future__ import annotations

import html
import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._inputs import Floats, Path, Table
from ._run import Call, runner
from ._stored import NAME, PICKLE_VERSION, Model, Precision, check_version

# The table that `to_frame` gives: the first of these that there is.
MAIN_TABLES = (
    "factors",
    "erased",
    "edited",
    "field",
    "embedding",
    "labels",
    "selected",
    "distortion",
)


class Result:
    """The answer of a function or an estimator, with its evidence.

    Each key of the command's `result.json` is an attribute, such as `result.epsilon`. Printing it
    gives the summary, and a notebook shows the report.
    """

    def __init__(
        self, summary: str, files: Mapping[str, Any], index: Any = None
    ) -> None:
        self.summary, self._index = summary, index
        self._files: dict[str, bytes | Table] = {
            name: own if isinstance(own, bytes) else Table(*own)
            for name, own in files.items()
        }

    def __getstate__(self) -> dict[str, Any]:
        files = {
            name: own if isinstance(own, bytes) else tuple(own)
            for name, own in self._files.items()
        }
        state = {"summary": self.summary, "files": files, "index": self._index}
        return {"format_version": PICKLE_VERSION, **state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version(state)
        Result.__init__(self, state["summary"], state["files"], state["index"])

    @cached_property
    def _values(self) -> dict[str, Any]:
        return self.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """The contents of `result.json`."""
        return dict(json.loads(self._bytes("result.json") or b"{}"))

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._values:
            raise AttributeError(f"this result has no '{name}'")
        return self._values[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._values]

    def _bytes(self, name: str) -> bytes | None:
        contents = self._files.get(name)
        return contents if isinstance(contents, bytes) else None

    @property
    def tables(self) -> list[str]:
        """The names that `to_frame` and `to_array` take, the main one first."""
        own = [
            name[:-4] for name, table in self._files.items() if isinstance(table, Table)
        ]
        return [name for name in dict.fromkeys([*MAIN_TABLES, *own]) if name in own]

    def _table(self, name: str | None) -> Table:
        table = self._files.get(f"{name or next(iter(self.tables), 'table')}.csv")
        if isinstance(table, Table):
            return table
        raise ValueError(f"this result has the tables {self.tables}, and not {name!r}")

    def to_array(self, table: str | None = None) -> NDArray[Any]:
        """A table's numbers, or its labels if it holds only those."""
        identifiers, names, values = self._table(table)
        if names or not identifiers:
            return values.copy()
        labels = np.array(identifiers[-1][1])
        distinct, places = np.unique(labels, return_inverse=True)
        whole = all(
            own.lstrip("-").isdecimal() and str(int(own)) == own
            for own in distinct
            if own
        )
        if not whole:
            return labels
        if "" in distinct:
            return np.array([float(own or "nan") for own in distinct])[places]
        return distinct.astype(np.int64)[places]

    @property
    def labels(self) -> NDArray[Any]:
        """Each row's cluster. A dropped row has NaN, or among names an empty one."""
        if "labels" not in self.tables:
            raise AttributeError("labels")
        return self.to_array("labels")

    def to_frame(self, table: str | None = None) -> Any:
        """A table as a pandas frame, with the input's index. Without tables, the findings."""
        import pandas as pd

        if table is None and not self.tables:
            rows = self._values.get(
                "factors", self._values.get("selected", [self._values])
            )
            return pd.json_normalize(rows)
        identifiers, names, values = self._table(table)
        frame = pd.DataFrame(values, columns=names, copy=True)
        for place, (name, cells) in enumerate(identifiers):
            is_label = not names and place == len(identifiers) - 1 and table != "table"
            column = self.to_array(table) if is_label else cells
            frame.insert(place, name, column, allow_duplicates=True)
        same_rows = (
            table != "drivers"
            and self._index is not None
            and len(self._index) == len(frame)
        )
        return frame.set_axis(self._index) if same_rows else frame

    def plot(self, ax: Any = None, color: Any = None) -> Any:
        """Draws the main picture on matplotlib's axes, and returns them.

        `color` has a value for each row, where the picture is of rows.
        """
        from ._plots import plot

        return plot(self, ax, color)

    def save(self, folder: Path) -> None:
        """Writes what `--out` writes, all or nothing."""
        others = dict(sorted(self._files.items()))
        others.pop("result.json")
        with runner({}):
            _native.save(others, self._bytes("result.json") or b"", folder)

    def export(self, path: Path, precision: Precision = "auto") -> None:
        """Writes the factors of `disentangle` as one ONNX file, with their trained models inside."""
        Model(NAME, self._model_files(), {}).export(path, precision)

    def _model_files(self) -> dict[str, bytes]:
        if NAME not in self._files:
            raise ValueError("this result has no map for new rows; fit it again")
        return {
            name: self._bytes(name) or b""
            for name in self._files
            if name.startswith("model.")
        }

    def _model(self, models: Mapping[str, Any]) -> Model:
        """It is kept, so that only the first call reads the stored form."""
        if "_fitted" not in vars(self):
            self._fitted = Model(NAME, self._model_files(), models)
        return self._fitted

    def _column(self, table: str, name: str) -> Floats:
        _, names, values = self._table(table)
        return values[:, names.index(name)]

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        page = self._bytes("report.html")
        if page is None:
            return f"<pre>{html.escape(self.summary)}</pre>"
        # A frame keeps the page's styles and scripts away from the notebook's.
        return (
            f'<div><iframe title="levelset report" sandbox="allow-scripts allow-downloads" '
            f'srcdoc="{html.escape(page.decode())}" '
            f'style="width:100%;height:720px;border:0"></iframe></div>'
        )


def run(call: Call, **arguments: Any) -> Result:
    summary, files = call.run(**arguments)
    return Result(summary.rstrip(), files, call.inputs.index)
