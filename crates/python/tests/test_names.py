"""Columns go by name, in every kind of frame and model."""

import pickle

import dask.dataframe as dd
import levelset
import levelset.dask
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

PAIRS = [("a", "b"), ("a", "c"), ("b", "c")]
FORMULAS = [
    (form.format(*pair), list(pair))
    for pair in PAIRS
    for form in ["{} * {}", "{} / {}", "{} - {}"]
]


def polars(frame: pd.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(frame.to_dict("list"))


KINDS = {
    "pandas": lambda frame: frame,
    "polars": polars,
    "lazy polars": lambda frame: polars(frame).lazy(),
    "dask": lambda frame: dd.from_pandas(frame, 3),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


@pytest.fixture(scope="module")
def X(boxes):
    return boxes[0]


@pytest.fixture(scope="module")
def moved(X):
    return X[["c", "a", "b"]].assign(spare=1.0, sample="s")


def assert_recovered(factors, truth):
    for own, name in zip(factors.T, truth, strict=True):
        assert abs(spearmanr(own, truth[name])[0]) > 0.99


def regressions(X, make=lambda columns: LinearRegression()):
    """Three for each pair of columns, each fitted on that pair alone."""
    pairs = [[X.columns[i], X.columns[j]] for i, j in [(1, 0), (0, 2), (2, 1)]]
    return [
        (make(pair).fit(X[pair], X[pair] @ [1, weight]), pair)
        for pair in pairs
        for weight in [1, -1, 3]
    ]


@pytest.mark.parametrize(
    "make",
    [
        lambda: levelset.Disentangler(FORMULAS),
        lambda: levelset.Isomap(geometry=False),
        lambda: levelset.CertifiedKMeans(3, max_tier="spectral"),
        lambda: levelset.TSLasso(["a + b", "b", "c"], intrinsic_dim=3),
    ],
)
def test_estimators_keep_and_find_the_names_of_any_frame(X, moved, kind, make):
    expected = make().fit(X).transform(X)
    fitted = make().fit(kind(X))
    assert list(fitted.feature_names_in_) == ["a", "b", "c"] and expected.size
    assert_allclose(fitted.transform(kind(moved)), expected, atol=1e-9)
    with pytest.raises(ValueError, match="feature names"):
        fitted.transform(kind(X.rename(columns={"b": "z"})))


def test_a_stored_model_finds_its_columns_in_any_frame(X, moved, kind, tmp_path):
    X.to_csv(tmp_path / "data.csv", index=False)
    from_file = levelset.Disentangler(FORMULAS).fit(tmp_path / "data.csv")
    from_file.save(tmp_path / "fit")
    model, expected = levelset.load(tmp_path / "fit"), from_file.result_.to_array()
    for own in (model, from_file):
        assert_allclose(own.transform(kind(moved)), expected, atol=1e-9)
        assert_array_equal(own.jacobian(kind(moved[:4])), model.jacobian(X.values[:4]))
        with pytest.raises(ValueError, match="lacks 'b'"):
            own.transform(kind(moved.drop(columns="b")))
        with pytest.raises(ValueError, match="fitted on the columns"):
            own.transform(kind(X.set_axis(list("uvw"), axis=1)))


def test_functions_read_the_names_and_text_of_any_frame(X, moved, kind):
    settings = {"n_clusters": 2, "max_tier": "spectral", "columns": ["a", "b"]}
    found = levelset.certify(kind(moved), **settings)
    assert found.loss == pytest.approx(levelset.certify(X, **settings).loss)
    assert set(found.to_frame()["sample"]) == {"s"}
    selected = levelset.explain(
        kind(moved), {"sum": "a + b", "b": "b"}, columns=["b", "a"], intrinsic_dim=2
    ).to_frame()
    assert_allclose(selected["sum"], X.a + X.b)
    table = pd.DataFrame({"p": [1, 0], "model": ["m", "n"], "q": [1, 1]})
    assert levelset.audit(kind(table)).factors == levelset.audit(table).factors


def test_partitions_keep_the_names_of_any_frame(X, moved, kind):
    fitted = levelset.dask.fit(levelset.Disentangler(FORMULAS), kind(X))
    assert_array_equal(
        levelset.dask.transform(fitted, kind(moved)).compute(), fitted.transform(X)
    )
    kmeans = levelset.CertifiedKMeans(3, max_tier="spectral").fit(X)
    assert_array_equal(
        levelset.dask.predict(kmeans, kind(moved)).compute(), kmeans.labels_
    )
    model, _ = regressions(X)[0]
    outputs = levelset.dask.evaluate(model, kind(moved)).compute()
    assert_allclose(outputs.ravel(), X.a + X.b)


def test_a_filtered_dask_frame_may_have_empty_partitions(X, moved):
    fitted, lazy = (
        levelset.Disentangler(FORMULAS).fit(X),
        dd.from_pandas(moved.assign(spare=X.index), 5),
    )
    mapped = levelset.dask.transform(fitted, lazy[lazy.spare >= 250])
    assert_array_equal(mapped.compute(), fitted.transform(X[250:]))


def test_estimators_as_models_each_read_their_own_columns(X, kind):
    fitted = levelset.Disentangler(regressions(X), factors=list("abc"))
    factors = fitted.fit(kind(X[["c", "a", "b"]])).result_.to_frame()
    assert_recovered(factors[list("abc")].to_numpy(), X)
    assert "by name" not in fitted.result_.summary


def test_models_without_names_are_given_an_order_that_the_summary_states(X):
    depends = [(lambda x: x[:, 0] + x[:, 1], ["a", "b"]), *FORMULAS]
    notes = levelset.Disentangler(depends).fit(X).result_.notes
    assert any("'model_0'" in note and "'a', 'b', 'c'" in note for note in notes)


def test_estimators_whose_names_the_data_lacks_are_refused(X):
    with pytest.raises(ValueError, match="model_0.*lacks 'a'"):
        levelset.Disentangler(regressions(X)).fit(X.rename(columns={"a": "z"}))
    with pytest.raises(ValueError, match="model_0.*have no names"):
        levelset.Disentangler(regressions(X)).fit(X.values)
    orders = [list("abc"), list("bac")]
    depends = [(LinearRegression().fit(X[own], X.a), "a") for own in orders]
    with pytest.raises(ValueError, match="no one order"):
        levelset.Disentangler(depends).fit(X.values)


def test_names_are_found_where_other_libraries_keep_them(X):
    class Booster:
        def __init__(self, names):
            self.feature_name = lambda: names

        def predict(self, x):
            return np.asarray(x)[:, 0]

    spaced = X.rename(columns={"c": "c (cm)"})
    for names, column in [
        (["c_(cm)", "a"], X.c),
        ([f"Column_{k}" for k in range(3)], X.a),
    ]:
        outputs = levelset.dask.evaluate(Booster(names), spaced)
        assert_array_equal(outputs.compute().ravel(), column)


def test_a_fit_that_serves_as_a_model_has_its_derivatives_in_the_new_order(X):
    inner = levelset.Disentangler(FORMULAS).fit(X)

    def outer(frame):
        depends = {f"inner[{k}]": name for k, name in enumerate("abc")}
        return levelset.Disentangler(depends, {"inner": inner}).fit(frame)

    turned = X[["c", "a", "b"]]
    assert_allclose(
        abs(outer(turned).jacobian(turned[:5])),
        abs(outer(X).jacobian(X[:5]))[:, :, [2, 0, 1]],
        atol=1e-4,
    )


def test_pipelines_exported_by_skl2onnx_find_their_columns(X, kind, tmp_path):
    names = ["sepal length (cm)", "2nd größe", "Na+/K"]
    frame = X.set_axis(names, axis=1).astype(np.float32)

    def pipeline(columns):
        own = ColumnTransformer([("own", "passthrough", columns)])
        return make_pipeline(own, LinearRegression())

    depends = []
    for place, (model, pair) in enumerate(regressions(frame, pipeline)):
        path = tmp_path / f"{place}.onnx"
        path.write_bytes(to_onnx(model, frame[pair][:1]).SerializeToString())
        depends.append((path, pair))
    data = frame[names[::-1]].assign(spare=np.nan)
    found = levelset.load(path).transform(kind(data))
    assert_allclose(found.ravel(), model.predict(frame[pair]), rtol=1e-5)

    fitted = levelset.Disentangler(depends).fit(kind(data))
    factors = fitted.result_.to_frame()
    assert_recovered(factors[names].to_numpy(), frame)
    restored = pickle.loads(pickle.dumps(fitted))
    assert_allclose(restored.transform(kind(data)), factors, atol=1e-6)
    slopes = abs(fitted.jacobian(data[:20])).mean(axis=0)
    assert list(data.columns[slopes.argmax(axis=1)]) == list(factors.columns)
    assert slopes.shape == (3, 4)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_an_estimator_names_a_column_of_text(kind):
    frame = kind({"a": np.arange(40.0), "subject": [f"P{row}" for row in range(40)]})
    for estimator in (levelset.Disentangler({"a": ["f"]}), levelset.CertifiedKMeans(2)):
        with pytest.raises(ValueError, match=r"columns \['subject'\] do not"):
            estimator.fit(frame)
