"""A swiss roll in two coordinates, from 15 neighbours. Every time includes the neighbour search."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import subspace_angles
from scipy.stats import spearmanr
from sklearn.datasets import make_swiss_roll
from sklearn.manifold import Isomap, LocallyLinearEmbedding, SpectralEmbedding
from sklearn.neighbors import NearestNeighbors

from .contest import Array, Contest, Judge, Peer

NEIGHBORS = 15
WARM_UP_ROWS = 5000
JUDGED_ROWS = 2000


def make(folder: Path, rows: int) -> None:
    for name, values in zip(
        ["x", "turn"], make_swiss_roll(rows, random_state=0), strict=True
    ):
        np.save(folder / f"{name}.npy", values)


def same_subspace(_: Path, ours: Array, theirs: Array) -> tuple[bool, str]:
    centred = [y - y.mean(axis=0) for y in (ours, theirs)]
    degrees = float(np.degrees(subspace_angles(*centred).max()))
    return degrees < 1, f"{degrees:.1g}° apart"


def as_unrolled(folder: Path, ours: Array, theirs: Array) -> tuple[bool, str]:
    """Kernels and scalings differ, but the first coordinate should follow the roll's turn."""
    turn = np.load(folder / "turn.npy")
    own, peer = (abs(spearmanr(y[:, 0], turn)[0]) for y in (ours, theirs))
    return (
        own >= peer - 1e-3,
        f"Rank correlation with the turn {own:.4f} against {peer:.4f}",
    )


def fitting(
    estimator: Callable[[], Any], folder: Path, warm_up: bool = False
) -> Callable[[], Array]:
    x = np.load(folder / "x.npy")
    if warm_up:
        estimator().fit_transform(x[:WARM_UP_ROWS])
    return lambda: estimator().fit_transform(x)


def kernel_width(x: Array) -> float:
    """The h of exp(−d²/h²) that leaves the last neighbour a small weight. Peers get it untimed."""
    distances = (
        NearestNeighbors(n_neighbors=NEIGHBORS + 1)
        .fit(x)
        .kneighbors(x[:JUDGED_ROWS])[0]
    )
    return float(np.median(distances[:, -1]) / 1.5)


def datafold(folder: Path) -> Callable[[], Array]:
    from datafold.dynfold import DiffusionMaps
    from datafold.pcfold import GaussianKernel

    x = np.load(folder / "x.npy")
    h = kernel_width(x)
    kernel = GaussianKernel(h * h / 2, distance={"cut_off": 1.5 * h, "kmin": 5})
    return lambda: DiffusionMaps(kernel, n_eigenpairs=3).fit_transform(x)[:, 1:]


def pydiffmap(folder: Path) -> Callable[[], Array]:
    from pydiffmap.diffusion_map import DiffusionMap

    x = np.load(folder / "x.npy")
    settings = {
        "k": NEIGHBORS + 1,
        "epsilon": kernel_width(x) ** 2 / 4,
        "neighbor_params": {"n_jobs": -1},
    }
    return lambda: DiffusionMap.from_sklearn(
        alpha=1.0, n_evecs=2, **settings
    ).fit_transform(x)


def sklearn(
    estimator: Any, neighbors: int = NEIGHBORS, **options: Any
) -> dict[str, Peer]:
    return {
        "scikit-learn": partial(
            fitting, partial(estimator, n_neighbors=neighbors, n_jobs=-1, **options)
        )
    }


def contest(
    title: str,
    method: str,
    rows: int,
    peers: dict[str, Peer],
    target: float,
    judge: Judge = same_subspace,
) -> Contest:
    return Contest(title, rows, make, ["embed", method], peers, judge, target)


def local(method: str) -> dict[str, Peer]:
    return sklearn(LocallyLinearEmbedding, method=method, random_state=0)


# SpectralEmbedding counts a row among its own neighbours.
SPECTRAL = sklearn(SpectralEmbedding, NEIGHBORS + 1, eigen_solver="amg", random_state=0)
# These two do not finish a million rows.
DIFFUSION = {**SPECTRAL, "datafold": datafold, "pydiffmap": pydiffmap}
CONTESTS = {
    "diffusion": contest(
        "Diffusion Maps", "diffusion", 100_000, DIFFUSION, 4, as_unrolled
    ),
    "diffusion-million": contest(
        "Diffusion Maps, a million", "diffusion", 1_000_000, SPECTRAL, 3, as_unrolled
    ),
    "lle": contest("LLE", "lle", 50_000, local("standard"), 10),
    "ltsa": contest("LTSA", "ltsa", 20_000, local("ltsa"), 30),
    "hessian": contest("Hessian eigenmaps", "hessian", 20_000, local("hessian"), 30),
    "isomap": contest("Isomap", "isomap", 10_000, sklearn(Isomap), 10),
}
