"""Writes the labels and the edges that the tests read, with NumPy and pandas."""

import numpy as np
import pandas as pd

np.save("words.npy", np.array(["T cell", "ß", "T cell"]))
edges = {
    "source": ["a, b", "=c", "d"],
    "target": ["=c", "d", "a, b"],
    "weight": [1.5, 2, 0.25],
    "label": [7, None, 7],
}
pd.DataFrame(edges).to_parquet("graph.parquet", store_schema=False)
