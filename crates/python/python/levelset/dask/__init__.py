"""levelset on Dask arrays, frames and clusters. It needs `levelset[dask]`.

Work goes to the current Dask client, or to Dask's local threads if there is none. Each task uses
one thread and depends only on its arguments, so a lost task is simply run again.
"""

from ._clusterings import Stability, certify, stability, verify
from ._maps import confidence, evaluate, fit, fit_transform, predict, transform
from ._sweep import sweep

__all__ = [
    "Stability",
    "certify",
    "confidence",
    "evaluate",
    "fit",
    "fit_transform",
    "predict",
    "stability",
    "sweep",
    "transform",
    "verify",
]
