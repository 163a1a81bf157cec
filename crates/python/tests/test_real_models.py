"""Models as people have them: transformers, quantised networks, and estimators of mixed frames."""

import pickle

import levelset
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder


def saved(path, nodes, inputs, outputs, **weights):
    graph = helper.make_graph(
        [helper.make_node(*node) for node in nodes],
        "model",
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, shape in inputs.items()
        ],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in outputs
        ],
        [numpy_helper.from_array(own, name) for name, own in weights.items()],
    )
    onnx.save(
        helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10
        ),
        path,
    )
    return path


def test_a_published_transformer_takes_a_dict_or_an_archive_of_any_length(
    command, tmp_path
):
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    model, session = levelset.load(path), onnxruntime.InferenceSession(path)
    for length in (5, 12):
        ids = np.random.default_rng(0).integers(1000, 20_000, (6, length))
        mask = (np.arange(length) < np.arange(2, 8)[:, None]).astype(np.int64)
        tokens = {"token_type_ids": 0 * ids, "input_ids": ids, "attention_mask": mask}
        expected = session.run(None, tokens)[0].reshape(6, -1)
        np.testing.assert_allclose(model.transform(tokens), expected, atol=1e-4)
    np.savez(tmp_path / "tokens.npz", labels=np.arange(6), **tokens)
    command("transform", path, tmp_path / "tokens.npz", "--out", tmp_path / "y.npy")
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, atol=1e-4)
    with pytest.warns(UserWarning, match="zero for 'input_ids'.*tokens"):
        assert not model.jacobian(
            {key: own[:1, :1] for key, own in tokens.items()}
        ).any()


def test_factors_of_named_arrays_map_new_archives(boxes, command, tmp_path):
    x, inputs = boxes[0].to_numpy(), {"pair": [None, "length"], "single": [None, 1]}
    mixing = np.float32([[1, 1, 1, 1, 0, 0], [1, -1, 0, 0, 1, 1], [0, 0, 1, -1, 1, -1]])
    nodes = [
        ("Concat", ["pair", "single"], ["x"]),
        ("MatMul", ["x", "w"], ["y"]),
        ("RandomNormalLike", ["y"], ["drawn"]),
    ]
    model = onnx.load(
        saved(tmp_path / "net.onnx", nodes, inputs, ["drawn", "y"], w=mixing)
    )
    model.graph.node[0].attribute.append(helper.make_attribute("axis", 1))
    onnx.save(model, tmp_path / "net.onnx")
    (tmp_path / "depends.csv").write_text(
        "model,a,b,c\nnet.onnx[0-1],1,1,0\nnet.onnx[2-3],1,0,1\nnet.onnx[4-5],0,1,1\n"
    )
    np.savez(tmp_path / "data.npz", single=x[:, 2], pair=x[:, :2])
    result = command(
        "disentangle",
        tmp_path / "data.npz",
        "--depends",
        tmp_path / "depends.csv",
        "--out",
        tmp_path / "fit",
    )
    assert any("draws 'drawn' at random" in note for note in result["notes"])
    factors = pd.read_csv(tmp_path / "fit/factors.csv")
    assert (abs(factors.corrwith(boxes[0], method="spearman")) > 0.99).all()
    command(
        "transform",
        tmp_path / "fit/model.json",
        tmp_path / "data.npz",
        "--out",
        tmp_path / "new.npy",
    )
    np.testing.assert_allclose(np.load(tmp_path / "new.npy"), factors, atol=1e-5)
    fit = levelset.Disentangler(tmp_path / "depends.csv").fit(
        {"pair": x[:, :2], "single": x[:, 2]}
    )
    np.testing.assert_allclose(
        fit.transform({"single": x[:, 2], "pair": x[:, :2]}), factors, atol=1e-5
    )
    np.savez(tmp_path / "part.npz", pair=x[:, :2])
    with pytest.raises(ValueError, match="also reads .single."):
        levelset.load(tmp_path / "net.onnx").transform(tmp_path / "part.npz")


@pytest.mark.parametrize("form", ["dynamic", "QDQ", "QOperator"])
def test_quantised_networks_match_onnxruntime(form, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 2, 5, 5)).astype(np.float32)
    weights = {
        "k": random.normal(size=(3, 2, 3, 3)),
        "b": random.normal(size=3),
        "w": random.normal(size=(27, 4)),
    }
    nodes = [
        ("Conv", ["x", "k", "b"], ["c"]),
        ("Flatten", ["c"], ["f"]),
        ("MatMul", ["f", "w"], ["y"]),
    ]
    plain = saved(
        tmp_path / "plain.onnx",
        nodes,
        {"x": [None, 2, 5, 5]},
        ["y"],
        **{key: np.float32(own) for key, own in weights.items()},
    )
    path, unsigned = tmp_path / "small.onnx", quantization.QuantType.QUInt8

    class Rows(quantization.CalibrationDataReader):
        batches = iter([{"x": x}])

        def get_next(self):
            return next(self.batches, None)

    if form == "dynamic":
        quantization.quantize_dynamic(plain, path, weight_type=unsigned)
    else:
        quantization.quantize_static(
            plain,
            path,
            Rows(),
            quantization.QuantFormat[form],
            per_channel=True,
            activation_type=unsigned,
            weight_type=unsigned,
        )
    session, model = onnxruntime.InferenceSession(path), levelset.load(path)
    expected = np.vstack([session.run(None, {"x": row[None]})[0] for row in x])
    # A value on the edge between two levels may be rounded either way.
    assert np.isclose(model.transform(x), expected, atol=1e-3).mean() > 0.97
    with pytest.raises(ValueError, match="QuantizeLinear"):
        model.jacobian(x)


class Recorder:
    """An estimator that keeps the frames that it is given."""

    def __init__(self, frame):
        self.feature_names_in_, self.seen = list(frame.columns), []

    def predict(self, frame):
        self.seen.append(frame)
        return np.asarray(frame["a"]) + 2 * np.asarray(frame["b"])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_an_estimator_gets_the_columns_with_their_own_types(library, boxes):
    X, formulas = boxes
    count = np.arange(len(X))
    X = X.assign(
        text=pd.Series(["u", "v", None, "w"] * 125, dtype="str"),
        kind=pd.Categorical(np.array(["p", "q"])[count % 2], ["q", "unused", "p"]),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(count % 7, "D"),
        whole=count % 5,
        flag=count % 3 == 0,
    )
    X = (
        pl.from_pandas(X)
        if library == "polars"
        else X.assign(level=pd.Categorical(count % 3))
    )
    model = Recorder(X)
    fit = levelset.Disentangler([(model, ["a", "b"]), *formulas]).fit(X)
    fit.transform(X[:20])
    assert model.seen[-1].equals(X[:20])
    assert list(fit.feature_names_in_) == list(X.columns)


def test_a_pipeline_that_encodes_text_maps_new_rows_after_a_pickle(boxes, tmp_path):
    X, formulas = boxes
    X = X.assign(site=["u", "v"] * 250, name=[f"box {row}" for row in range(500)])
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["site"]), remainder="passthrough"
    )
    pipeline = make_pipeline(encoder, Ridge()).fit(X[["site", "a", "b"]], X.a + X.b)
    both = MultiOutputClassifier(LogisticRegression()).fit(
        X[["a", "c"]], np.c_[X.a + X.c > 3, X.a > X.c]
    )
    depends = [(pipeline, ["a", "b"]), (both, ["a", "c"]), *formulas]
    fit = pickle.loads(pickle.dumps(levelset.Disentangler(depends).fit(X)))
    factors = levelset.disentangle(X, depends).to_frame()
    assert list(factors.columns) == ["name", "a", "b", "c"]
    np.testing.assert_allclose(
        fit.transform(X[X.columns[::-1]][1:9]), factors.iloc[1:9, 1:], atol=1e-9
    )
    fit.save(tmp_path / "fit")
    stored = levelset.load(tmp_path / "fit", {"model_0": pipeline, "model_1": both})
    np.testing.assert_allclose(
        stored.transform(X[1:9]), factors.iloc[1:9, 1:], atol=1e-9
    )
    with pytest.warns(UserWarning, match="far"):
        assert np.isfinite(fit.transform(X[:4].assign(site="elsewhere", a=9.0))).all()
    with pytest.raises(ValueError, match="site"):
        levelset.Disentangler([*depends, ("site + a", ["a"])]).fit(X)


def test_modules_take_a_dict_of_tensors_or_a_loader(boxes):
    torch = pytest.importorskip("torch")
    x = torch.tensor(boxes[0].to_numpy(), dtype=torch.float32)
    tokens = torch.arange(500) % 4

    class Sums(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.table = torch.nn.Embedding.from_pretrained(torch.zeros(4, 6))

        def forward(self, sides, tokens):
            a, b, c = sides.unbind(1)
            return {
                "y": torch.stack([a + b, a - b, a + c, a - c, b + c, b - c], 1)
                + self.table(tokens)
            }

    depends = {"net[0-1]": ["a", "b"], "net[2-3]": ["a", "c"], "net[4-5]": ["b", "c"]}
    given = {"tokens": tokens, "sides": x, "labels": tokens}
    fit = levelset.Disentangler(depends, {"net": Sums()}).fit(given)
    factors = pd.DataFrame(fit.transform(given), columns=list("abc"))
    assert (abs(factors.corrwith(boxes[0], method="spearman")) > 0.99).all()
    rows = torch.utils.data.StackDataset(**given)
    loader = torch.utils.data.DataLoader(rows, batch_size=64)
    np.testing.assert_allclose(fit.fit(loader).transform(loader), factors, atol=1e-6)
    with pytest.raises(ValueError, match="shuffle=False"):
        fit.fit(torch.utils.data.DataLoader(rows, shuffle=True))
