"""The certificate of K-means, on four Gaussian clusters about 4e_k in 15 dimensions."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from .contest import Array, Contest

K = 4


def make(spread: float, folder: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    labels = random.permutation(
        np.repeat(np.arange(K), [rows // 10 * k for k in (1, 2, 3, 4)])
    )
    points = spread * random.normal(size=(rows, 15))
    points[np.arange(rows), labels] += 4
    np.save(folder / "x.npy", points)


def kmeans(folder: Path) -> Callable[[], Array]:
    x = np.load(folder / "x.npy")
    return lambda: np.array([[KMeans(K, n_init=10, random_state=0).fit(x).inertia_]])


def as_low(_: Path, ours: Array, theirs: Array) -> tuple[bool, str]:
    proof = f", and ε = {ours[0, 1]:.2g}" if ours.size > 1 else ""
    excess = ours[0, 0] / theirs[0, 0] - 1
    return (
        excess < 1e-9,
        f"{'The same loss' if abs(excess) < 1e-7 else f'Loss {excess:+.0e}'}{proof}",
    )


def scs(folder: Path) -> Callable[[], Array]:
    """The same SDP at SCS's default tolerance. Clustering and modelling are not timed."""
    import cvxpy

    points = np.load(folder / "x.npy")
    labels = KMeans(K, n_init=100, random_state=0).fit_predict(points)
    points -= points.mean(axis=0)
    gram = points @ points.T / np.square(points).sum()
    own = (labels[:, None] == labels) / np.bincount(labels)[labels]
    x = cvxpy.Variable(gram.shape, PSD=True)
    as_good = cvxpy.sum(cvxpy.multiply(gram, x)) >= np.sum(gram * own)
    constraints = [x >= 0, cvxpy.trace(x) == K, cvxpy.sum(x, axis=1) == 1, as_good]
    problem = cvxpy.Problem(
        cvxpy.Minimize(cvxpy.sum(cvxpy.multiply(own, x))), constraints
    )
    data, chain, _ = problem.get_problem_data("SCS")
    second, first = np.sort(np.bincount(labels))[-2:] / len(labels)

    def work() -> Array:
        gap = K - chain.solve_via_data(problem, data)["info"]["pobj"]
        return np.array(
            gap * first * second / (second + (1 - gap) * first) if gap < 1 else 1
        )

    return work


def as_tight(_: Path, ours: Array, theirs: Array) -> tuple[bool, str]:
    return ours[
        0, 1
    ] <= theirs + 1e-3, f"ε = {ours[0, 1]:.2g} against {float(theirs):.2g}"


SKLEARN = {"scikit-learn": kmeans}
CONTESTS = {
    **{
        f"sdp-{rows}": Contest(
            "Certificate, σ = 1",
            rows,
            partial(make, 1.0),
            ["certify", str(K)],
            {"SCS": scs},
            as_tight,
            100,
            scales=False,
        )
        for rows in (400, 800)
    },
    "certificate": Contest(
        "Certificate, σ = 0.8",
        1_000_000,
        partial(make, 0.8),
        ["certify", str(K)],
        SKLEARN,
        as_low,
        3,
    ),
    "reach": Contest(
        "Certificate, σ = 0.9",
        1_000_000,
        partial(make, 0.9),
        ["certify", str(K)],
        SKLEARN,
        as_low,
        1,
    ),
}
