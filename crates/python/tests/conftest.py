import json
import os
import subprocess
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_swiss_roll

ROOT = Path(__file__).parents[3]
PROGRAM = os.environ.get("LEVELSET_COMMAND", ROOT / "target/release/levelset")
matplotlib.use("agg")


@pytest.fixture(scope="session")
def command():
    """Runs the levelset command, and returns its result."""

    def run(*arguments):
        line = [PROGRAM, *map(str, arguments), "--json"]
        return json.loads(
            subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout
        )

    return run


@pytest.fixture(scope="session")
def blobs():
    return make_blobs(240, centers=4 * np.eye(3), cluster_std=0.7, random_state=0)


@pytest.fixture(scope="session")
def roll():
    return make_swiss_roll(900, random_state=0)


@pytest.fixture(scope="session")
def ring():
    """Points of an annulus, and the vortex about its hole."""
    points = np.random.default_rng(0).uniform(-2, 2, (2000, 2))
    squares = np.square(points).sum(axis=1, keepdims=True)
    inside = ((squares > 1) & (squares < 4)).ravel()
    return points[inside], (points[:, ::-1] * [-1, 1] / squares)[inside]


@pytest.fixture(scope="session")
def boxes():
    """Three sides, and a table of models on pairs of them, as formulas."""
    sides = np.random.default_rng(0).uniform(1, 2, (500, 3))
    pairs = [("a", "b"), ("a", "c"), ("b", "c")]
    forms = ["{} * {}", "{} / {}"]
    depends = [(form.format(*pair), list(pair)) for pair in pairs for form in forms]
    return pd.DataFrame(sides, columns=list("abc")), depends
