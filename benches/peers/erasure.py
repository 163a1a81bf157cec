"""Erases factors by levelset and by LEACE, and lets stronger probes read the true factors.

    python benches/peers/erasure.py ROWS FACTORS TRUTH NAME [NAME ...]

ROWS is a representation (.npy or .csv), FACTORS the factors.csv of disentangle, and TRUTH the true
factors of the same rows. Both maps are fitted to the recovered factors of the first rows. The probes
learn on three quarters of the others. Needs levelset, pandas, torch and concept-erasure.
"""

import argparse
import time
import warnings

import levelset
import numpy as np
import pandas as pd
import torch
from concept_erasure import LeaceEraser
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import r2_score
from sklearn.neural_network import MLPRegressor

Array = NDArray[np.float64]


def coded(values: pd.Series, is_classes: bool) -> Array:
    columns = pd.get_dummies(values, dtype=float) if is_classes else values.to_frame()
    return np.asarray(columns, float)


def readable(x: Array, target: Array) -> float:
    """The better held-out R² of boosted trees and an MLP."""
    x = x[:, x.std(axis=0) > 1e-6 * np.median(x.std(axis=0))]
    x, y = ((own - own.mean(axis=0)) / own.std(axis=0) for own in (x, target))
    cut = len(x) * 3 // 4
    network = MLPRegressor(
        hidden_layer_sizes=(128, 64), early_stopping=True, random_state=0
    )
    trees = HistGradientBoostingRegressor(
        max_features=min(1.0, 40 / x.shape[1]), early_stopping=True, random_state=0
    )
    guesses = [
        network.fit(
            x[:cut].astype(np.float32), y[:cut].squeeze().astype(np.float32)
        ).predict(x[cut:].astype(np.float32)),
        np.column_stack(
            [trees.fit(x[:cut], own[:cut]).predict(x[cut:]) for own in y.T]
        ),
    ]
    return float(max(0, *(r2_score(y[cut:], guess) for guess in guesses)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("rows", "factors", "truth"):
        parser.add_argument(name)
    parser.add_argument("names", nargs="+", help="the factors to erase, in turn")
    parser.add_argument("--fit-rows", type=int, default=2000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    is_array, count = arguments.rows.endswith(".npy"), arguments.fit_rows
    x = np.asarray(
        np.load(arguments.rows) if is_array else pd.read_csv(arguments.rows), float
    )
    factors, truth = (
        pd.read_csv(arguments.factors),
        pd.read_csv(arguments.truth)[count:],
    )
    is_classes = {name: factors[name].nunique() <= 12 for name in factors}
    true = {name: coded(truth[name], is_classes[name]) for name in factors}

    print("| Factor | Map | Leak | Floor | Worst other factor | Change | Seconds |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in arguments.names:
        floor = readable(factors.drop(columns=name).to_numpy()[count:], true[name])
        start = time.perf_counter()
        ours = levelset.Eraser(name, n_jobs=1, verbose=False).fit(
            x[:count], factors[:count]
        )
        middle = time.perf_counter()
        peer = LeaceEraser.fit(
            torch.tensor(x[:count]),
            torch.tensor(coded(factors[name], is_classes[name])[:count]),
        )
        end = time.perf_counter()
        maps = {
            f"levelset, {ours.result_.method}": (
                middle - start,
                ours.transform(x[count:]),
            ),
            "LEACE": (end - middle, peer(torch.tensor(x[count:])).numpy()),
        }
        for label, (seconds, erased) in maps.items():
            kept = min(
                readable(erased, own) for other, own in true.items() if other != name
            )
            change = (
                np.square(erased - x[count:]).mean(axis=0).sum() / x.var(axis=0).sum()
            )
            figures = [readable(erased, true[name]), floor, kept, change, seconds]
            print(
                f"| {name} | {label} | "
                + " | ".join(f"{own:.2f}" for own in figures)
                + " |",
                flush=True,
            )


if __name__ == "__main__":
    main()
