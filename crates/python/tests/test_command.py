"""Python and the command line give the same numbers, and open each other's files."""

import json
import pickle
from pathlib import Path

import levelset
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

STORED = Path(__file__).parent / "stored"


def read(path):
    return pd.read_csv(path, dtype=str).astype(float)


def assert_same_files(result, folder):
    """Every table byte for byte, and the result but for the names of its inputs."""
    result.save(folder / "python")
    ours, theirs = (sorted((folder / side).iterdir()) for side in ("python", "command"))
    assert [path.name for path in ours] == [path.name for path in theirs]
    for own, other in zip(ours, theirs, strict=True):
        if own.name == "result.json":
            own, other = (json.loads(path.read_text()) for path in (own, other))
            unnamed = dict.fromkeys(["inputs", "embedding", "data", "sha256"])
            for values in (own, other):
                values.get("settings", {}).pop("data", None)
            assert own | unnamed == other | unnamed
        elif own.suffix == ".csv":
            assert own.read_bytes() == other.read_bytes(), own.name


def test_disentangle_on_onnx_files(command, tmp_path):
    command("example", "boxes", "--out", tmp_path)
    data, table = tmp_path / "data.csv", tmp_path / "depends.csv"
    settings = ["--seed", 3, "--fit-rows", 600, "--landmarks", 50]
    command(
        "disentangle",
        data,
        "--depends",
        table,
        *settings,
        "--out",
        tmp_path / "command",
    )
    X = read(data)
    estimator = levelset.Disentangler(
        table, random_state=3, fit_rows=600, landmarks=50
    ).fit(X)
    assert_same_files(estimator.result_, tmp_path)

    command(
        "transform", tmp_path / "python/model.json", data, "--out", tmp_path / "new.csv"
    )
    model = levelset.load(tmp_path / "command")
    for rows in (X[X.columns[::-1]], data):
        np.testing.assert_array_equal(model.transform(rows), read(tmp_path / "new.csv"))
    network = tmp_path / pd.read_csv(table).model[0]
    command(
        "transform",
        network,
        data,
        "--out",
        tmp_path / "y.npy",
        "--jacobian",
        tmp_path / "j.npy",
    )
    np.testing.assert_array_equal(
        levelset.load(network).jacobian(X), np.load(tmp_path / "j.npy")
    )


def test_certify_and_verify(command, blobs, tmp_path):
    X, data = blobs[0], tmp_path / "x.npy"
    np.save(data, X)
    command(
        "certify",
        data,
        "-k",
        "2..4",
        "--slack",
        "1%",
        "--seed",
        5,
        "--out",
        tmp_path / "command",
    )
    result = levelset.certify(
        X, n_clusters=range(2, 5), slack_share=0.01, seed=5, threads=1
    )
    assert_same_files(result, tmp_path)
    assert command("verify", tmp_path / "python/certificate.json", data)["valid"]
    assert (
        levelset.verify(tmp_path / "command/certificate.json", X).epsilon
        == result.epsilon
    )
    assert not levelset.verify(result, X + np.eye(*X.shape)).valid


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (levelset.DiffusionMap(), "diffusion"),
        (levelset.Isomap(), "isomap"),
        (levelset.LocallyLinearEmbedding(), "lle"),
        (levelset.LocallyLinearEmbedding(method="hessian"), "hessian"),
        (levelset.UMAP(components="auto"), "umap"),
    ],
)
def test_embed(command, roll, tmp_path, estimator, method):
    X, data = roll[0].astype(np.float32), tmp_path / "x.npy"
    np.save(data, X)
    command(
        "embed", data, "--method", method, "--seed", 2, "--out", tmp_path / "command"
    )
    assert_same_files(estimator.set_params(random_state=2).fit(X).result_, tmp_path)
    new = X[:20] + 0.01
    expected = levelset.load(tmp_path / "command/model.json").transform(new)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(estimator)).transform(new), expected
    )


def test_distortion(command, roll, tmp_path):
    np.save(tmp_path / "x.npy", roll[0])
    np.save(tmp_path / "y.npy", roll[0][:, :2])
    command(
        "distortion",
        tmp_path / "x.npy",
        tmp_path / "y.npy",
        "--out",
        tmp_path / "command",
    )
    assert_same_files(levelset.distortion(roll[0], roll[0][:, :2]), tmp_path)


@pytest.mark.parametrize(
    ("flags", "call"),
    [
        ("mixture -k 3 --tv 0.01", lambda X: levelset.mixture(X, 3, tv=0.01)),
        (
            "certify -k 3 --population --radius 9 --confidence 0.9",
            lambda X: levelset.certify(
                X, n_clusters=3, population=True, radius=9, confidence=0.9
            ),
        ),
    ],
)
def test_mixtures_and_populations(command, blobs, tmp_path, flags, call):
    np.save(tmp_path / "x.npy", blobs[0])
    command(*flags.split(), tmp_path / "x.npy", "--out", tmp_path / "command")
    assert_same_files(call(blobs[0]), tmp_path)


@pytest.mark.parametrize(
    "criterion", ["ncut", "block-model", "preference-frame", "correlation", None]
)
def test_graphs(command, tmp_path, criterion):
    chances = 0.05 + 0.8 * np.kron(np.eye(2), np.ones((20, 20)))
    arcs = np.triu(np.random.default_rng(0).random((40, 40)) < chances, 1)
    edges, out = tmp_path / "edges.csv", ["--out", tmp_path / "command"]
    pd.DataFrame(np.argwhere(arcs), columns=["source", "target"]).to_csv(
        edges, index=False
    )
    if criterion:
        command("certify", edges, "--graph", "-k", 2, "--criterion", criterion, *out)
        result = levelset.certify(
            csr_array(arcs + arcs.T), n_clusters=2, criterion=criterion
        )
        assert levelset.verify(result, edges).valid
    else:
        command("flow", edges, "--graph", *out)
        result = levelset.flow(csr_array(arcs))
    assert_same_files(result, tmp_path)
    assert result.plot().has_data()


def test_flow(command, ring, tmp_path):
    points, vectors = ring
    frame = pd.DataFrame(np.hstack(ring), columns=["x0", "x1", "u", "v"])
    frame.to_csv(tmp_path / "ring.csv", index=False)
    theirs = command(
        "flow", tmp_path / "ring.csv", "--vector", "u,v", "--out", tmp_path / "command"
    )
    assert_same_files(levelset.flow(frame, ["u", "v"]), tmp_path)
    assert levelset.flow(points, vectors).energy == theirs["energy"]
    # Each point and the next on its way make a track.
    moves = levelset.flow(
        np.vstack([points, points + 0.01 * vectors]),
        track=2 * list(map(str, range(len(points)))),
    )
    assert (moves.betti_1, moves.energy["harmonic"]) == (1, pytest.approx(1, abs=0.1))


def test_a_large_model_takes_its_arrays_along(roll, tmp_path):
    X = roll[0] @ np.linalg.qr(np.random.default_rng(0).normal(size=(1200, 3)))[0].T
    estimator = levelset.Isomap(geometry=False).fit(X)
    estimator.save(tmp_path)
    pickled = pickle.dumps(levelset.load(tmp_path))
    for name in ("model.json", "model.points.npy", "model.table.npy"):
        (tmp_path / name).unlink()
    np.testing.assert_array_equal(
        pickle.loads(pickled).transform(X[:5]), estimator.transform(X[:5])
    )


def test_a_saved_fit_on_code_asks_for_that_code(boxes, tmp_path):
    X, formulas = boxes
    models = {"area": lambda x: x[:, 0] * x[:, 1]}
    estimator = levelset.Disentangler(
        [("area", ["a", "b"]), *formulas[1:]], models
    ).fit(X)
    estimator.save(tmp_path)
    np.testing.assert_array_equal(
        levelset.load(tmp_path, models).transform(X), estimator.transform(X)
    )
    with pytest.raises(ValueError, match="area.*code"):
        levelset.load(tmp_path).transform(X)


def test_pickles_of_version_1_open():
    with open(STORED / "v1.pickle", "rb") as file:
        X, fitted, expected, certified = pickle.load(file)
    for own, values in zip(fitted, expected, strict=True):
        np.testing.assert_allclose(own.transform(X), values, atol=1e-8)
    assert levelset.verify(certified, X).valid


def test_a_later_pickle_is_named_as_such(blobs):
    result = levelset.certify(blobs[0], n_clusters=3)
    with pytest.raises(ValueError, match="later release"):
        result.__setstate__({**result.__getstate__(), "format_version": 99})


def test_saving_a_weaker_certificate_keeps_the_stronger(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 2)) + 9 * np.eye(2)[np.arange(60) % 2]
    for _ in range(2):
        levelset.certify(X, n_clusters=2).save(tmp_path)
    assert not (tmp_path / "earlier-1").exists()
    levelset.certify(X, n_clusters=2, slack_share=2, max_tier="spectral").save(tmp_path)
    assert json.loads((tmp_path / "earlier-1/result.json").read_text())["optimal"]
