"""Erasing a factor, and moving along one."""

import pickle

import levelset
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import cross_val_score


def drawn(seed):
    factors = pd.DataFrame(
        np.random.default_rng(seed).normal(size=(1000, 2)), columns=["a", "b"]
    )
    a, b = factors["a"], factors["b"]
    return pd.DataFrame(
        {"sum": a + b, "gap": a - b, "product": a * b / 2, "bend": np.tanh(a)}
    ), factors


def readable(rows, target):
    return cross_val_score(
        ExtraTreesRegressor(20, min_samples_leaf=5, random_state=0), rows, target, cv=2
    ).mean()


def test_an_eraser_hides_a_factor_from_trees_in_new_rows():
    (X, factors), (fresh, truth) = drawn(0), drawn(1)
    eraser = levelset.Eraser("a", steps=600).fit(
        X, factors.sample(frac=1, random_state=0)
    )
    erased = pickle.loads(pickle.dumps(eraser)).transform(fresh)
    assert readable(fresh, truth["a"]) > 0.95
    assert readable(erased, truth["a"]) < 0.05 and readable(erased, truth["b"]) > 0.9
    assert list(eraser.get_feature_names_out()) == list(X.columns)
    result = levelset.erase(X, factors, factor="a", steps=600)
    np.testing.assert_array_equal(result.to_array(), eraser.transform(X))
    with pytest.raises(ValueError, match="give the factors"):
        eraser.fit(X)


def test_a_traverser_takes_the_result_of_disentangle(boxes):
    X, formulas = boxes
    found = levelset.disentangle(X, formulas)
    traverser = levelset.Traverser("a", by=0.5).fit(X, found)
    moves = (traverser.transform(X) - X) / X.std()
    assert (
        0.35 < abs(moves["a"].median()) < 0.75
        and (moves[["b", "c"]].abs().mean() < 0.05).all()
    )
    nearest = traverser.result_.to_frame("nearest")
    np.testing.assert_array_equal(nearest[X.columns], X.iloc[traverser.nearest_])
