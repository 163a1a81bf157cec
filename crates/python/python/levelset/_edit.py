"""Hiding a factor in a representation, and changing it alone."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._alignment import aligned
from ._estimator import Transformer
from ._frames import gathered
from ._inputs import Counts, Data, Periodic
from ._options import estimator_of, function_of
from ._result import Result, run
from ._run import Call

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._keywords import EraseKeywords, TraverseKeywords

MEANINGS = {
    "X": "Any representation of the rows, such as the data, an embedding or a hidden layer.",
    "periodic": "The names of the factors that are angles in radians, or `{name: period}`.",
    "classes": "The names of further factors whose values are classes.",
}
FACTORS = (
    "The factors of the same rows: a frame, a path, or the result of `disentangle`."
)


def _run(call: Call, X: Data, data: str | None, factors: Data) -> Result:
    """`data` is the name of X among the call's inputs."""
    if factors is None:
        raise ValueError(
            "give the factors of X's rows, as a frame with a column for each"
        )
    if isinstance(factors, Result):
        found = factors.factors
        angles = {own["name"]: own["period"] for own in found if own["period"]}
        classes = [own["name"] for own in found if own.get("kind") == "classes"]
        call.arguments["periodic"] = call.arguments.get("periodic") or angles or None
        call.arguments["classes"] = call.arguments.get("classes") or classes or None
        factors = factors.to_frame()
    known = call.inputs.table("factors", aligned("factors", factors, X))
    return run(call, data=data, factors=known)


@function_of("erase", **MEANINGS, factors=FACTORS)
def erase(X: Data, factors: Data, **keywords: Unpack[EraseKeywords]) -> Result:
    """Hides a factor in a representation, and says how much of it can still be read.

    `to_frame` gives the mapped rows. `Eraser` also maps new ones.
    """
    call, X = Call("erase", keywords), gathered(X)
    return _run(call, X, call.inputs.table("X", X), factors)


@function_of("traverse", **MEANINGS, factors=FACTORS)
def traverse(X: Data, factors: Data, **keywords: Unpack[TraverseKeywords]) -> Result:
    """Changes one factor in a representation, and keeps the others.

    `to_frame` gives the edited rows, and `to_frame("nearest")` the nearest real ones.
    """
    call, X = Call("traverse", keywords), gathered(X)
    return _run(call, X, call.inputs.table("X", X), factors)


class _Editor(Transformer):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Data, y: Data = None) -> Self:
        """`y` has the factors of X's rows: a frame, a path, or the result of `disentangle`."""
        call, given = self._call(), gathered(X)
        self.result_ = _run(call, given, self._read(given, call.inputs)[1], y)
        return self


@estimator_of("erase", **MEANINGS)
@dataclass(eq=False, repr=False)
class Eraser(_Editor):
    """Hides a factor in a representation. New rows need no factors.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from levelset import Eraser
    >>> factors = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["a", "b"])
    >>> X = factors.to_numpy() @ [[1, 1, 0], [0, 1, 1]]
    >>> model = Eraser("a", steps=200).fit(X, factors)
    >>> model.result_.passed
    True
    """

    factor: str
    _: KW_ONLY
    method: Literal["auto", "linear", "smoother", "autoencoder", "snapped"] = "auto"
    correlated: float = 0.0
    steps: int | None = None
    periodic: Periodic = None
    classes: Counts = None


@estimator_of("traverse", **MEANINGS)
@dataclass(eq=False, repr=False)
class Traverser(_Editor):
    """Changes one factor in a representation, and keeps the others. New rows need no factors.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from levelset import Traverser
    >>> factors = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["a", "b"])
    >>> X = factors.to_numpy() @ [[1, 1, 0], [0, 1, 1]]
    >>> model = Traverser("a", by=1).fit(X, factors)
    >>> abs(model.transform(X) - X).mean(axis=0).round()
    array([1., 1., 0.])
    """

    factor: str
    by: float = 1.0
    _: KW_ONLY
    periodic: Periodic = None
    classes: Counts = None

    @property
    def nearest_(self) -> NDArray[np.int64]:
        """For each row of the fit, the number of a real row that has nearly the factors of its edit."""
        return self.result_._column("nearest", "nearest_row").astype(np.int64)
