"""Gaussian mixtures, and how far their parameters are determined."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._anndata import Cells
from ._inputs import Data
from ._options import function_of
from ._result import Result, run
from ._run import Call

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keywords import MixtureKeywords


@function_of("mixture")
def mixture(
    X: Data,
    n_components: int | None = None,
    *,
    use_rep: str | None = None,
    key_added: str | None = None,
    **keywords: Unpack[MixtureKeywords],
) -> Result:
    """Bounds how far the parameters of any mixture of spherical Gaussians that fits as well can be.

    It assumes that the data's law is within the total variation `tv` of the mixture. That is fitted
    with `n_components`, or given as `parameters`: a frame with the columns weight, sigma and the
    mean's coordinates. The result's `bound` is None if there is no guarantee.
    """
    call, cells = Call("mixture", keywords), Cells(X, use_rep, key_added)
    call.rows = cells.rows(call.arguments)
    data = call.inputs.features("X", call.rows, keywords)
    return cells.keep(run(call, data=data, n_components=n_components))
