"""Unknown cells, no table, classes, blocks and embeddings."""

import pickle

import levelset
import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

PAIRS = [(0, 1), (0, 2), (1, 2)]


def model(p, q, slope):
    return lambda x: (
        x[:, p] + slope * x[:, q] + 0.6 * np.tanh(x[:, p] * slope - x[:, q] + p + q)
    )


def models():
    return [
        (model(p, q, slope), ["abc"[p], "abc"[q]])
        for p, q in PAIRS
        for slope in (0.4, -0.6, 1.7, -2.1)
    ]


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(600, 3))


def test_unknown_cells_are_filled_in_from_mappings_and_frames(X):
    depends = [
        (
            own,
            {
                name: "?"
                if (place + "abc".index(name)) % 3 == 0
                else int(name in factors)
                for name in "abc"
            },
        )
        for place, (own, factors) in enumerate(models())
    ]
    fitted = levelset.Disentangler(depends).fit(X)
    expected = {
        f"model_{place}": factors for place, (_, factors) in enumerate(models())
    }
    assert fitted.depends_ == expected and all(fitted.trusted_.values())
    table = fitted.result_.to_frame("table")
    assert list(table.columns) == ["model", "a", "b", "c"] and "?" not in table.values

    frame = pd.DataFrame([cells for _, cells in depends], index=list(expected))
    named = dict(zip(expected, (own for own, _ in depends), strict=True))
    assert levelset.Disentangler(frame, named).fit(X).depends_ == expected
    assert len(levelset.audit(frame).unknown_cells) == 12


def test_a_list_of_models_or_their_predictions_is_enough(X):
    bare = [own for own, _ in models()]
    predictions = np.column_stack([own(X) for own in bare])
    of_models = levelset.Disentangler(bare).fit_transform(X)
    result = levelset.disentangle(predictions, predictions=True)
    assert result.table["learned"]
    for factors in (of_models, result.to_array()):
        assert all(abs(spearmanr(factors[:, j], X[:, j])[0]) > 0.98 for j in range(3))


def test_embeddings_give_named_classes_and_a_block_that_survive_a_pickle():
    random = np.random.default_rng(1)
    rock, rest = random.integers(3, size=900), random.normal(size=(900, 3))
    codes = {"rock": 2.5 * np.eye(3)[rock], "place": rest[:, :2], "size": rest[:, 2:]}
    layers, depends = [], {}
    for p, q in [("rock", "place"), ("rock", "size"), ("place", "size")]:
        own = np.hstack([codes[p], codes[q]])
        layer = np.tanh(
            0.3 * own @ random.normal(size=(own.shape[1], 40))
        ) + 0.02 * random.normal(size=(900, 40))
        layers.append(pd.DataFrame(layer).add_prefix(f"{p}_{q}_"))
        depends[f"{p}_{q}"] = [p, q]
    X, names = (
        pd.concat(layers, axis=1),
        np.array(["basalt", "granite", "quartz"])[rock],
    )
    estimator = levelset.Disentangler(
        depends, predictions=True, classes={"rock": 3}, block={"place": 2}
    )
    estimator.fit(X, calibrate=pd.DataFrame({"row": range(30), "rock": names[:30]}))
    assert estimator.kinds_ == {"rock": "classes", "place": "block", "size": "line"}
    assert list(estimator.get_feature_names_out()) == [
        "rock",
        "place_0",
        "place_1",
        "size",
    ]
    opened = pickle.loads(pickle.dumps(estimator))
    called = np.array([own["name"] for own in opened.result_.factors[0]["classes"]])
    assert (called[opened.transform(X)[:, 0].astype(int)] == names).all()
    np.testing.assert_array_equal(
        opened.confidence(X), estimator.result_.to_array("confidence")
    )
    assert not levelset.audit(depends, block={"place": 2}).factors[1]["identifiable"]
