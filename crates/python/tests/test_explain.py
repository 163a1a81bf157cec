"""Dictionaries and embeddings in Python's forms."""

from pathlib import Path

import levelset
import numpy as np
import pandas as pd
import pytest
import scipy.signal
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline


@pytest.fixture(scope="module")
def sheet(roll):
    return pd.DataFrame(roll[0], columns=["x", "y", "z"])


def radius(x):
    return np.hypot(x[:, 0], x[:, 2])


@pytest.mark.parametrize(
    "function", ["sqrt(x^2 + z^2)", radius, levelset.Function(radius)]
)
def test_the_selected_functions_are_features_for_new_rows(sheet, roll, function):
    lasso = levelset.TSLasso({"r": function, "h": "y", "left": "x", "front": "z"})
    # The roll's radius is its turn.
    scores = cross_val_score(
        make_pipeline(lasso, LinearRegression()), sheet, roll[1], cv=3
    )
    assert scores == pytest.approx(3 * [1])
    assert sorted(lasso.fit(sheet).selected_) == ["h", "r"]


def test_values_explain_the_fitted_rows_but_no_others(sheet, roll):
    lasso = levelset.TSLasso(sheet.assign(turn=roll[1]).set_axis(list("abcd"), axis=1))
    assert set(lasso.set_output(transform="pandas").fit_transform(sheet)) == {"b", "d"}
    with pytest.raises(ValueError, match="cannot be computed for new rows"):
        lasso.transform(sheet + 1)


def test_an_embedding_is_coordinates_or_a_model(sheet, roll):
    fitted = levelset.Isomap(n_components=1, n_neighbors=8).fit(sheet)
    dictionary = {"turn": roll[1], "h": "y", "left": "x"}
    for embedding in (fitted, fitted.embedding_, levelset.Function(radius)):
        assert levelset.ManifoldLasso(dictionary, embedding).fit(sheet).selected_ == [
            "turn"
        ]


def test_a_trajectory_in_memory_is_its_file(command, tmp_path):
    command("example", "ethanol", "--out", tmp_path)
    (path,) = tmp_path.glob("*.xyz")
    atoms = [
        line.split()
        for place, line in enumerate(path.read_text().splitlines())
        if place % 11 > 1
    ]
    positions = np.array([atom[1:] for atom in atoms], float).reshape(-1, 9, 3)
    elements = [atom[0] for atom in atoms[:9]]
    lasso = levelset.TSLasso(random_state=4).fit(
        levelset.Trajectory(positions, elements)
    )
    assert lasso.result_.selected == command("explain", path, "--seed", 4)["selected"]
    assert len(lasso.selected_) == 2
    later = lasso.transform(levelset.Trajectory(positions[-30:], elements))
    np.testing.assert_allclose(later, lasso.result_.to_array()[-30:], atol=1e-12)
    assert lasso.result_.plot().has_data()
    with pytest.raises(ValueError, match="atom 8 is 'Q'"):
        levelset.explain(levelset.Trajectory(positions, [*elements[:8], "Q"]))


def test_a_lag_gives_the_time_scale_of_an_autoregression():
    random = np.random.default_rng(0)
    series = {
        name: scipy.signal.lfilter([1], [1, -keeps], random.normal(size=40_000))
        for name, keeps in {"fast": 0.1, "slow": 0.95}.items()
    }
    fitted = levelset.TSLasso(lag=5).fit(pd.DataFrame(series))
    assert fitted.selected_ == ["slow"]
    found = fitted.result_["selected"][0]["time_scale"]
    assert found == pytest.approx(-1 / np.log(0.95), rel=0.1)


def test_replicas_follow_the_data_at_its_stride():
    frames = Path(__file__).parents[2] / "io/tests/files/data/molecules"
    result = levelset.certify(
        frames / "serine.trr",
        n_clusters=2,
        topology=frames / "serine.psf",
        replicas=[frames / "serine.nc", frames / "serine.dcd"],
        stride=2,
    )
    assert result.rows == 6
