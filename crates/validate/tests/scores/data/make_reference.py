"""Writes reference.json: a small problem, scored with NumPy, SciPy and scikit-learn."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy, rankdata, spearmanr
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mutual_info_score, r2_score
from sklearn.model_selection import KFold

Array = NDArray[np.float64]
# The 240 fitted rows fit in 256 bins, so binned and exact trees have the same splits to choose from.
ROWS, FIT = 320, 240


def scoring_order(codes: Array, factors: Array) -> NDArray[np.intp]:
    ranked = np.lexsort(np.hstack([factors, codes]).T[::-1])
    return ranked[np.argsort(np.arange(ROWS) * (np.sqrt(5) - 1) / 2 % 1)]


def powers(code: Array, fitted: NDArray[np.intp]) -> Array:
    x = np.clip(code, code[fitted].min(), code[fitted].max())
    return np.column_stack([x**k for k in range(1, 6)])


def harmonics(angle: Array, count: int) -> Array:
    return np.column_stack(
        [f(k * angle) for k in range(1, count + 1) for f in (np.cos, np.sin)]
    )


def held_out_r2(code: Array, target: Array, period: float | None = None) -> float:
    predicted = np.empty_like(target)
    for fitted, held_out in KFold(ROWS // (ROWS - FIT)).split(code):
        basis = (
            harmonics(code * 2 * np.pi / period, 3) if period else powers(code, fitted)
        )
        model = LinearRegression().fit(basis[fitted], target[fitted])
        predicted[held_out] = model.predict(basis[held_out])
    return float(r2_score(target, predicted, multioutput="variance_weighted"))


def mean_gap(scores: list[list[float]]) -> float:
    ordered = np.sort(scores, axis=0)
    return float(np.mean(ordered[-1] - ordered[-2]))


def shared_information(code: Array, factor: Array) -> float:
    a, b = ((rankdata(column) - 1) * 20 // ROWS for column in (code, factor))
    return float(mutual_info_score(a, b) / mutual_info_score(b, b))


def concentration(importance: Array) -> float:
    each = 1 - entropy(importance, base=importance.shape[1], axis=1)
    return float(np.average(each, weights=importance.sum(axis=1)))


def dci(codes: Array, factors: Array) -> dict[str, float]:
    models = [
        GradientBoostingRegressor(random_state=0).fit(codes[:FIT], factor[:FIT])
        for factor in factors.T
    ]
    importance = np.column_stack([model.feature_importances_ for model in models])
    r2 = [
        model.score(codes[FIT:], factor[FIT:])
        for model, factor in zip(models, factors.T)
    ]
    return {
        "disentanglement": concentration(importance),
        "completeness": concentration(importance.T),
        "informativeness": float(np.mean(r2)),
    }


def main() -> None:
    random = np.random.default_rng(0)
    factors = random.uniform(-2, 2, (ROWS, 2)).round(3)
    a, b = factors.T
    codes = np.column_stack([np.tanh(a), a / 2 - b, b**2]) + random.normal(
        0, 0.15, (ROWS, 3)
    )
    codes = codes.round(2)
    given = {"codes": codes.tolist(), "factors": factors.tolist()}
    order = scoring_order(codes, factors)
    codes, factors = codes[order], factors[order]
    a, b = factors.T
    pairs = [[(code, factor) for factor in factors.T] for code in codes.T]
    scores = {
        "rows": ROWS,
        "r2": [[held_out_r2(c, f) for c, f in row] for row in pairs],
        "spearman": [[spearmanr(c, f).statistic for c, f in row] for row in pairs],
        "mig": mean_gap([[shared_information(c, f) for c, f in row] for row in pairs]),
        "sap": mean_gap(
            [[np.corrcoef(c, f)[0, 1] ** 2 for c, f in row] for row in pairs]
        ),
        "dci": dci(codes, factors),
    }
    # Code 1 read as an angle with the period 5, and factor 1 as one with the period 4.
    periods = [None, 5.0, None]
    targets = [a, harmonics(b * 2 * np.pi / 4, 1)]
    reference = {
        **given,
        "scores": scores,
        "periodic_r2": [
            [held_out_r2(code, target, period) for target in targets]
            for code, period in zip(codes.T, periods)
        ],
    }
    text = json.dumps(reference, separators=(",", ":"))
    Path(__file__).with_name("reference.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
