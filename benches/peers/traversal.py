"""Moves each factor by one standard deviation, and measures what the true factors do.

    python benches/peers/traversal.py ROWS FACTORS TRUTH

The files are as for erasure.py. The map is fitted on the first half of the rows, and moves the others towards
the factor's middle. A regression on the true factors reads them before and after. Needs levelset and pandas.
"""

import argparse

import levelset
import numpy as np
import pandas as pd
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("rows", "factors", "truth"):
        parser.add_argument(name)
    arguments = parser.parse_args()
    is_array = arguments.rows.endswith(".npy")
    x = np.asarray(
        np.load(arguments.rows)
        if is_array
        else pd.read_csv(arguments.rows).select_dtypes("number"),
        float,
    )
    factors = pd.read_csv(arguments.factors).select_dtypes("number")
    truth = pd.read_csv(arguments.truth)[factors.columns]
    true, half = (
        np.asarray((truth - truth.mean()) / truth.std()),
        min(len(x) // 2, 3000),
    )
    scale = np.maximum(x.std(axis=0), 1e-3 * np.median(x.std(axis=0)))
    centre = x.mean(axis=0)

    readers = [
        RidgeCV(np.logspace(-3, 3, 7)),
        KernelRidge(1e-3, kernel="rbf", gamma=0.1 / x.shape[1]),
    ]
    for own in readers:
        own.fit((x[:half] - centre) / scale, true[:half])
    reader = max(
        readers, key=lambda own: own.score((x[half:] - centre) / scale, true[half:])
    )

    print("| Factor | Error | Drift |\n|---|--:|--:|")
    for place, name in enumerate(factors):
        z = factors[[name]].to_numpy()
        # The true factor is a monotone map of the recovered one, so a step in that has its own true length.
        to_true = make_pipeline(
            SplineTransformer(5, extrapolation="linear"), Ridge(1e-3)
        ).fit(z, true[:, place])
        misses = []
        for sign in (1, -1):
            rows = half + np.flatnonzero(sign * z[half:, 0] < 0)
            model = levelset.Traverser(name, by=sign).fit(x[:half], factors[:half])
            before, after = (
                reader.predict((own - centre) / scale)
                for own in (x[rows], model.transform(x[rows]))
            )
            after[:, place] -= to_true.predict(
                z[rows] + sign * z[:half].std()
            ) - to_true.predict(z[rows])
            misses.append(after - before)
        sizes = np.sqrt(np.square(np.vstack(misses)).mean(axis=0))
        print(f"| {name} | {sizes[place]:.2f} | {np.delete(sizes, place).max():.2f} |")


if __name__ == "__main__":
    main()
