"""Gaussian mixtures, and how far their parameters are determined."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._inputs import Data, Inputs, Names, names
from ._result import Result, run
from ._run import Options

if TYPE_CHECKING:
    from typing_extensions import Unpack


def mixture(
    X: Data,
    n_components: int | None = None,
    *,
    tv: float,
    parameters: Data = None,
    compare: Data = None,
    min_weight: float | None = None,
    separation: float | None = None,
    fit_share: float | None = None,
    confidence: float | None = None,
    n_init: int | None = None,
    max_iterations: int | None = None,
    standardize: bool = False,
    columns: Names = None,
    seed: int = 0,
    drop_incomplete: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Bounds how far the parameters of any mixture of spherical Gaussians that fits as well can be.

    It assumes that the data's law is within the total variation `tv` of the mixture. That is fitted
    with `n_components`, or given as `parameters`: a frame with the columns weight, sigma and the
    mean's coordinates. The result's `bound` is None if there is no guarantee.
    """
    inputs = Inputs()
    return run(
        "mixture",
        inputs,
        options,
        data=inputs.features("X", X, columns),
        standardize=standardize,
        tv=tv,
        drop_incomplete=drop_incomplete,
        n_components=n_components,
        parameters=inputs.table("parameters", parameters),
        compare=inputs.table("compare", compare),
        min_weight=min_weight,
        separation=separation,
        fit_share=fit_share,
        confidence=confidence,
        n_init=n_init,
        max_iterations=max_iterations,
        columns=names(columns),
        seed=seed,
    )
