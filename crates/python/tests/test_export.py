"""Exported factors, run by onnxruntime."""

import levelset
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy.special import expit, softmax
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPRegressor

PAIRS = ("ab", "ac", "bc")


def agreeing(fit, X, folder):
    """Checks the export on X, and returns the type of its input."""
    fit.export(folder / "factors.onnx")
    onnx.checker.check_model(folder / "factors.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "factors.onnx")
    (given,) = session.get_inputs()
    rows = np.asarray(X, np.float32 if given.type == "tensor(float)" else np.float64)
    (found,) = session.run(None, {given.name: rows})
    np.testing.assert_allclose(found, fit.transform(X), rtol=1e-6, atol=1e-4)
    return rows.dtype


def predictions(columns, noise=0.02, count=3):
    """Outputs of each pair of the factors, which have these `columns`, and their table."""
    random, outputs, depends = np.random.default_rng(1), {}, {}
    for pair in PAIRS:
        own = np.column_stack([columns[name] for name in pair])
        for number in range(count * own.shape[1] // 2):
            name = f"{pair}{'pqrstuvwxyz'[number]}"
            outputs[name] = own @ random.normal(
                size=own.shape[1]
            ) + noise * random.normal(size=len(own))
            depends[name] = list(pair)
    return pd.DataFrame(outputs), depends


@pytest.fixture(scope="module")
def z():
    return dict(zip("abc", np.random.default_rng(0).normal(size=(3, 900)), strict=True))


@pytest.mark.parametrize("is_calibrated", [False, True])
@pytest.mark.parametrize("kind", ["line", "angle", "classes", "block"])
def test_each_kind_of_factor_with_gaps_in_its_predictions(
    kind, is_calibrated, z, tmp_path
):
    random = np.random.default_rng(2)
    angle, label, place = (
        random.uniform(0, 360, 900),
        random.integers(3, size=900),
        random.normal(size=(900, 2)),
    )
    columns, declared, labels = {
        "line": (z["a"], {}, {"a": np.exp(z["a"] / 2)}),
        "angle": (
            np.c_[np.cos(np.radians(angle)), np.sin(np.radians(angle))],
            {"periodic": {"a": 360}},
            {"a": angle},
        ),
        "classes": (
            3 * np.eye(3)[label, :2],
            {"classes": {"a": 3}},
            {"a": 10.0 * label},
        ),
        "block": (place, {"block": {"a": 2}}, {"a_0": place[:, 0], "a_1": place[:, 1]}),
    }[kind]
    X, depends = predictions(z | {"a": columns})
    calibrate = (
        pd.DataFrame(labels).head(60).reindex(X.index) if is_calibrated else None
    )
    fit = levelset.Disentangler(depends, predictions=True, **declared).fit(
        X, calibrate=calibrate
    )
    assert fit.kinds_["a"] == kind
    X.iloc[0, 0], X.iloc[1, 1], X.iloc[2] = np.nan, -999, np.nan
    assert agreeing(fit, X, tmp_path) == np.float32


def test_classifiers_embeddings_and_skewed_outputs(z, tmp_path):
    X, depends = predictions(z)
    random = np.random.default_rng(3)
    tail = expit((z["a"] + z["b"])[:, None] - [-1, 1])
    X[["low", "mid", "high"]] = -np.diff(np.c_[np.ones(900), tail, np.zeros(900)])
    X[["u", "v", "w"]] = softmax(np.c_[z["a"], z["c"], -z["a"]], axis=1)
    X[[f"logit_{k}" for k in range(3)]] = np.c_[z["b"], z["c"], z["b"] - z["c"]]
    X["yes"], X["skewed"] = (
        expit(6 * (z["b"] - z["c"])),
        np.exp(1.5 * (z["a"] + z["c"])),
    )
    X[[f"layer_{k}" for k in range(24)]] = np.tanh(
        np.c_[z["a"], z["b"]] @ random.normal(size=(2, 24)) / 2
    )
    more = {
        "low<mid<high": "ab",
        "u|v|w": "ac",
        "logit[classes]": "bc",
        "yes": "bc",
        "skewed": "ac",
        "layer": "ab",
    }
    fit = levelset.Disentangler(
        depends | {name: list(own) for name, own in more.items()}, predictions=True
    ).fit(X)
    assert len({output["kind"] for output in fit.result_["outputs"]}) == 5
    assert agreeing(fit, X, tmp_path) == np.float64


def test_smoothed_outputs(z, tmp_path):
    X, depends = predictions(z, noise=1.1, count=5)
    fit = levelset.Disentangler(depends, predictions=True).fit(X)
    assert "joint_smoothed" in [own["method"] for own in fit.result_["factors"]]
    X.iloc[0, 0] = np.nan
    agreeing(fit, X, tmp_path)


@pytest.mark.parametrize(
    ("settings", "method"),
    [
        ({"assume_independent": "a"}, "independence"),
        ({"paper": {"steps": 40}}, "paper"),
    ],
)
def test_factors_that_the_table_does_not_identify(settings, method, boxes, tmp_path):
    X = boxes[0]
    fit = levelset.Disentangler(
        {"a * b": ["a", "b"], "log(b) + b^2": ["b"]}, **settings
    ).fit(X)
    assert fit.result_["factors"][0]["method"] == method
    agreeing(fit, X, tmp_path)


def test_columns_far_from_zero_are_taken_in_double_precision(boxes, tmp_path):
    X = boxes[0] + 1e6
    depends = {f"{p} - {k} * {q}": [p, q] for p, q in PAIRS for k in (1, -1)}
    assert agreeing(levelset.Disentangler(depends).fit(X), X, tmp_path) == np.float64


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_trained_models_of_several_opsets_and_batch_sizes_go_inside(boxes, tmp_path):
    X, depends = boxes[0].astype(np.float32), dict(boxes[1])
    x = X.to_numpy()
    fixed = to_onnx(
        MLPRegressor(hidden_layer_sizes=8, max_iter=30, random_state=0).fit(
            x, X.a + X.b
        ),
        x[:1],
        target_opset=11,
    )
    fixed.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    forest = RandomForestRegressor(5, random_state=0).fit(X[["c", "a"]], X.a + X.c)
    models = {
        "ab": fixed,
        "bc": to_onnx(
            LogisticRegression().fit(x, np.digitize(X.b + X.c, [2.7, 3.3])),
            x[:1],
            target_opset=21,
        ),
        "ac": to_onnx(forest, x[:1, :2], target_opset=15),
    }
    # The forest takes its columns by the names X_0 and X_1.
    X = X.set_axis(["X_1", "b", "X_0"], axis=1)
    depends = {
        name.replace("a", "X_1").replace("c", "X_0"): own
        for name, own in depends.items()
    }
    for pair, model in models.items():
        onnx.save(model, tmp_path / f"{pair}.onnx")
        depends[str(tmp_path / f"{pair}.onnx")] = list(pair)
    agreeing(levelset.Disentangler(depends, hold_table=True).fit(X), X, tmp_path)


def test_code_is_refused_by_name(boxes, tmp_path):
    X, formulas = boxes
    fit = levelset.Disentangler(
        [*formulas, (lambda x: x[:, 0] + x[:, 1], ["a", "b"])]
    ).fit(X)
    with pytest.raises(ValueError, match="model_6 is code"):
        fit.export(tmp_path / "factors.onnx")
    assert not list(tmp_path.iterdir())
