"""Draws the README's picture from the folder of `levelset example boxes --run`."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

folder = Path(sys.argv[1])
truth, outputs, factors = (
    pd.read_csv(folder / name)
    for name in ["truth.csv", "predictions.csv", "result/factors.csv"]
)
result = json.loads((folder / "result/result.json").read_text())

figure, axes = plt.subplots(2, 3, figsize=(7.2, 3.3), sharex="col", layout="tight")
for (above, below), factor in zip(axes.T, result["factors"]):
    name = factor["name"]
    closest = outputs.corrwith(truth[name], method="spearman").abs().idxmax()
    verdict = "trusted" if factor["trusted"] else "not trusted"
    above.scatter(truth[name], outputs[closest], s=1, color="#888888", linewidths=0)
    above.set_title(f"closest model: {closest}", fontsize=10)
    below.scatter(truth[name], factors[name], s=1, color="#1f5fa8", linewidths=0)
    below.set_title(f"recovered {name}: {verdict}", fontsize=10)
    below.set_xlabel(f"true {name}")
for ax in axes.flat:
    ax.set_yticks([])
    ax.spines[["top", "right"]].set_visible(False)
figure.savefig(folder / "boxes.png", dpi=100)
