"""Unsupervised learning that you can check."""

from ._certify import certify, verify
from ._disentangle import Disentangler, audit, disentangle
from ._edit import Eraser, Traverser, erase, traverse
from ._embed import (
    UMAP,
    DiffusionMap,
    Isomap,
    LocallyLinearEmbedding,
    distortion,
    embed,
)
from ._explain import ManifoldLasso, TSLasso, explain
from ._flow import flow
from ._inputs import Trajectory
from ._kmeans import CertifiedKMeans
from ._mixture import mixture
from ._models import Function
from ._native import VERSION
from ._result import Result
from ._stored import Model, load

__version__ = VERSION
__all__ = [
    "UMAP",
    "CertifiedKMeans",
    "DiffusionMap",
    "Disentangler",
    "Eraser",
    "Function",
    "Isomap",
    "LocallyLinearEmbedding",
    "ManifoldLasso",
    "Model",
    "Result",
    "TSLasso",
    "Trajectory",
    "Traverser",
    "audit",
    "certify",
    "disentangle",
    "distortion",
    "embed",
    "erase",
    "explain",
    "flow",
    "load",
    "mixture",
    "traverse",
    "verify",
]

# Pickles then name only this module, and stay readable when the private ones move.
for _name in __all__:
    globals()[_name].__module__ = __name__
