"""Python's models as trained models."""

import threading

import levelset
import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression

PLACES = {"a": 0, "b": 1, "c": 2}


def as_functions(formulas):
    def function(formula):
        left, sign, right = formula.split()
        operation = np.multiply if sign == "*" else np.divide
        return lambda x: operation(x[:, PLACES[left]], x[:, PLACES[right]])

    return [(function(formula), factors) for formula, factors in formulas]


def recovered(factors, truth):
    return min(
        abs(spearmanr(own, true)[0])
        for own, true in zip(factors.T, truth.T, strict=True)
    )


def test_callables_give_what_their_formulas_give(boxes):
    X, formulas = boxes
    expected = levelset.Disentangler(formulas).fit_transform(X)
    estimator = levelset.Disentangler(as_functions(formulas))
    np.testing.assert_allclose(estimator.fit_transform(X), expected, atol=1e-9)
    np.testing.assert_allclose(estimator.transform(X[:9]), expected[:9], atol=1e-9)
    assert recovered(expected, X.to_numpy()) > 0.99
    assert estimator.trusted_ == estimator.tested_ == dict.fromkeys("abc", False)


def test_a_third_model_of_each_pair_earns_trust_and_foreign_rows_warn(boxes, tmp_path):
    X, formulas = boxes
    third = [(f"{p} - 2*{q}", [p, q]) for p, q in ("ab", "ac", "bc")]
    estimator = levelset.Disentangler([*formulas, *third]).fit(X)
    assert estimator.trusted_ == estimator.tested_ == dict.fromkeys("abc", True)
    (10 * X[:7]).to_csv(tmp_path / "far.csv", index=False)
    for rows in (10 * X[:7], tmp_path / "far.csv"):
        with pytest.warns(UserWarning, match="7 row.s. lie far"):
            estimator.transform(rows)


def test_tables_by_name_select_outputs_and_read_predictions(boxes):
    X, formulas = boxes
    expected = levelset.Disentangler(formulas).fit_transform(X)
    functions = [function for function, _ in as_functions(formulas)]
    marks = [[int(name in factors) for name in "abc"] for _, factors in formulas]

    def heads(x):
        return np.column_stack([function(x) for function in functions])

    table = pd.DataFrame(marks, [f"heads[{i}]" for i in range(6)], list("abc"))
    by_head = levelset.Disentangler(table, {"heads": heads}).fit_transform(X)
    np.testing.assert_allclose(by_head, expected, atol=1e-9)

    outputs = pd.DataFrame(heads(X.to_numpy()), columns=list("uvwxyz"))
    depends = dict(zip("uvwxyz", (factors for _, factors in formulas), strict=True))
    estimator = levelset.Disentangler(depends, predictions=True).fit(
        outputs.assign(spare=1.0)
    )
    assert (
        recovered(estimator.transform(outputs.assign(spare=2.0)), X.to_numpy()) > 0.99
    )


def test_a_classifier_gives_its_probabilities_and_labels_give_units(boxes):
    X, formulas = boxes
    classifier = LogisticRegression().fit(X[["a", "b"]], X.a > X.b)
    depends = [formulas[0], (classifier, ["a", "b"]), *formulas[2:]]
    known = X[["a"]].where(X.index.to_series() < 20)
    estimator = levelset.Disentangler(depends).fit(X, truth=X, calibrate=known)
    assert estimator.result_.outputs[1]["kind"] == "two_classes"
    assert np.abs(estimator.transform(X)[:, 0] - X.a).mean() < 0.02


def test_derivatives_reach_the_factors(boxes):
    X, formulas = boxes
    exact = levelset.Disentangler(formulas).fit(X).jacobian(X[:5])
    depends = [
        (levelset.Function(own), factors) for own, factors in as_functions(formulas)
    ]
    np.testing.assert_allclose(
        levelset.Disentangler(depends).fit(X).jacobian(X[:5]), exact, atol=1e-5
    )


def test_a_torch_module_brings_its_autograd(boxes):
    torch = pytest.importorskip("torch")
    X, formulas = boxes

    class Sides(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.dropout = torch.nn.Dropout(0.5)

        def forward(self, x):
            a, b = self.dropout(x)[:, :2].T
            return a * b, a / b

    module, settings = (
        Sides(),
        {"method": "paper", "paper": {"pairs": 100, "steps": 30}},
    )
    for own in ({}, settings):
        ours = levelset.Disentangler([(module, ["a", "b"]), *formulas[2:]], **own).fit(
            X
        )
        expected = levelset.Disentangler(formulas, **own).fit(X)
        np.testing.assert_allclose(
            ours.jacobian(X[:5]), expected.jacobian(X[:5]), atol=1e-4
        )
    assert module.training


def test_an_exception_in_a_model_arrives_as_itself(boxes):
    X, formulas = boxes
    fault, threads = ValueError("no --such thing"), set()

    def failing(x):
        threads.add(threading.current_thread())
        if len(x) > 10:
            raise fault
        return x[:, 0]

    with pytest.raises(ValueError) as raised:
        levelset.Disentangler([(failing, ["a"]), *formulas]).fit(X)
    assert raised.value is fault
    assert raised.traceback[-1].name == "failing"
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda x: x[0], "takes a batch of rows"),
        (lambda x: np.full(len(x), "yes"), "real numbers"),
        (3, "must be a callable"),
        ("net.onnx", "there is no file"),
        ("a * d", "formula"),
    ],
)
def test_an_unusable_model_is_named(boxes, model, message):
    X, formulas = boxes
    with pytest.raises(ValueError, match=message):
        levelset.Disentangler([(model, ["a"]), *formulas]).fit(X)


def test_the_audit_needs_only_the_table():
    audit = levelset.audit({"area": ["length", "width"], "breadth": "width"}).to_frame()
    assert audit.set_index("name").identifiable.to_dict() == {
        "length": False,
        "width": True,
    }
