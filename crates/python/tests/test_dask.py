"""A real cluster of two worker processes on loopback, against one process."""

import json
import os
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import levelset
import levelset.dask
import numpy as np
import pandas as pd
import pytest
from dask import config
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

MEMORY_LIMIT = 600_000_000
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module", autouse=True)
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": MEMORY_LIMIT}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


def clusters(rows, columns, chunk):
    """Three Gaussian clusters that are only ever made a partition at a time."""
    labels = da.arange(rows, chunks=chunk) % 3
    noise = da.random.default_rng(0).standard_normal(
        (rows, columns), chunks=(chunk, -1)
    )
    return noise + 6.0 * (labels[:, None] == np.arange(columns)), labels


def dying_once(X, marker):
    """The same array, but the first worker to reach partition 3 exits."""

    def survive(block, block_id=None):
        if block_id[0] == 3 and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    return X.map_blocks(survive, meta=X._meta)


def test_models_are_evaluated_by_partition(roll):
    X = da.from_array(roll[0], chunks=((400, 0, 500), (2, 1)))
    outputs = levelset.dask.evaluate(lambda x: x[:, :2] * x[:, 1:], X)
    assert_array_equal(outputs.compute(), roll[0][:, :2] * roll[0][:, 1:])


def test_a_fit_on_a_sample_maps_the_rest(roll, boxes):
    depends = [
        (lambda x: x[:, 0] + x[:, 1], ["a", "b"]),
        ("x0 * x1^2", ["a", "b"]),
        ("x1", "b"),
    ]
    cases = [
        (levelset.DiffusionMap(), roll[0]),
        (levelset.Disentangler(depends), boxes[0].values),
    ]
    for estimator, X in cases:
        mapped = levelset.dask.fit_transform(
            estimator, da.from_array(X, chunks=130), rows=400
        )
        sample = np.sort(np.random.default_rng(0).choice(len(X), 400, replace=False))
        assert_array_equal(mapped.compute(), estimator.fit(X[sample]).transform(X))


def test_a_sweep_gives_each_runs_own_result(blobs):
    X = blobs[0]
    runs = levelset.dask.sweep(levelset.certify, X, n_clusters=[2, 3], seed=range(2))
    assert len(runs) == 4
    for parameters, result in runs:
        assert result.to_dict() == levelset.certify(X, **parameters).to_dict()
    runs = levelset.dask.sweep(levelset.CertifiedKMeans(3), X, random_state=[1, 2])
    assert [fitted.result_.settings["seed"] for _, fitted in runs] == [1, 2]


def test_the_certificate_from_partitions_is_that_of_one_process():
    X, labels = clusters(40_000, 5, 3000)
    for refine in (False, True):
        settings = {"slack_share": 0.01, "max_tier": "affine", "refine": refine}
        ours = levelset.dask.certify(X, labels, **settings)
        whole = levelset.certify(
            X.compute(), labels.compute(), n_resamples=0, **settings
        )
        assert (ours.loss, ours.gap) == pytest.approx((whole.loss, whole.gap), rel=1e-4)
        assert ours.moved == pytest.approx(whole.moved, rel=0.01)


@pytest.fixture(scope="module")
def optimum():
    """Clusters that touch, and the certificate of their optimum, from 20 parts."""
    X = np.random.default_rng(0).normal(size=(30_000, 4))
    X[:, :3] += 4.5 * np.eye(3)[np.arange(len(X)) % 3]
    lazy = da.from_array(X, chunks=(7000, 4))
    return X, levelset.dask.certify(lazy, n_clusters=3, part_rows=1500)


def test_lloyds_iterations_on_all_rows_reach_an_optimum_that_is_proved(optimum):
    X, result = optimum
    assert (result.optimal, result.stop) == (True, "converged")
    assert result.gap * len(X) > 100, "the gap alone proves far less"
    theirs = KMeans(3, n_init=3, tol=0, random_state=0).fit(X)
    assert result.loss == pytest.approx(theirs.inertia_, rel=1e-10)
    with pytest.warns(ConvergenceWarning, match="had not converged after 0"):
        early = levelset.dask.certify(X, n_clusters=3, max_iterations=0)
    assert (early.optimal, early.stop) == (False, "iteration_limit")


def test_other_partitions_give_the_same_files(optimum):
    X, result = optimum
    lazy = da.from_array(X, chunks=((0, 11, 20_000, 0, 9989, 0), (3, 1)))
    again = levelset.dask.certify(lazy, n_clusters=3, part_rows=1500)
    assert again._files == result._files


def test_a_certificate_is_verified_by_partitions_and_in_memory(optimum, tmp_path):
    X, result = optimum
    result.save(tmp_path)
    lazy, path = da.from_array(X, chunks=(11_000, 4)), tmp_path / "certificate.json"
    labels = levelset.dask.predict(result, lazy)
    checks = [
        levelset.dask.verify(result, lazy),
        levelset.dask.verify(path, lazy, labels),
        levelset.verify(path, X),
        levelset.verify(result, X, labels.compute()),
    ]
    assert all(own.valid and own.optimal for own in checks)
    assert all(own.statement.startswith(result.statement) for own in checks)


def test_other_data_and_other_labels_are_rejected(optimum):
    X, result = optimum
    nudged, gap = X.copy(), X.copy()
    nudged[20_000, 3], gap[20_000, 3] = np.nextafter(X[20_000, 3], 9), np.nan
    labels = levelset.dask.predict(result, X).compute()
    labels[29_000] = (labels[29_000] + 1) % 3
    for arguments, reason in [
        ([nudged], "other data"),
        ([gap], "row 20000"),
        ([X[1:]], "30000 rows"),
        ([X, labels], "label of row 29000"),
    ]:
        check = levelset.dask.verify(result, *arguments)
        assert not check.valid and reason in check.statement


def test_a_worse_clustering_is_never_proved_optimal(optimum, tmp_path):
    X, result = optimum
    best = levelset.dask.predict(result, X).compute()
    labels = np.where(np.arange(len(X)) == 5, (best + 1) % 3, best)
    worse = levelset.dask.certify(X, labels)
    assert not worse.optimal and levelset.dask.verify(worse, X, labels).valid
    assert "other labels" in levelset.dask.verify(worse, X, best).statement
    assert "give them with labels" in levelset.dask.verify(worse, X).summary
    stored, path = json.loads(worse._files["certificate.json"]), tmp_path / "own.json"
    for edit in [{"optimal": True}, {"gap": 0.0}, {"origin": None}, {"slack": 1e4}]:
        path.write_text(json.dumps(stored | edit))
        assert not levelset.dask.verify(path, X, labels).valid


def test_a_certificate_of_version_1_finds_its_columns_and_verifies():
    folder = STORED.parents[2] / "levelset/tests/stored/v1/partitioned"
    path, rows = folder / "certificate.json", pd.read_csv(folder / "data.csv")
    frame = rows.assign(spare=1.5, name="text")[["b", "name", "spare", "a"]]
    assert levelset.dask.verify(path, dd.from_pandas(frame, 4)).optimal
    assert levelset.verify(path, frame).optimal


def test_stability_scores_are_those_of_one_process():
    X = np.random.default_rng(0).normal(size=(900, 2))
    X[:450, 0] += 3
    whole = levelset.certify(X, n_clusters=2, max_tier="spectral", n_resamples=20)
    lazy = da.from_array(X, chunks=((400, 0, 500), 2))
    ours = levelset.dask.stability(lazy, whole.labels, n_resamples=20)
    assert_array_equal(ours.rows.compute(), whole.to_frame("stability")["stability"])
    assert ours.rows.min().compute() < 1


def test_every_kind_of_factor_is_mapped_by_partition():
    random = np.random.default_rng(1)
    rock, rest = random.integers(3, size=900), random.normal(size=(900, 2))
    turn = random.uniform(0, 2 * np.pi, 900)
    codes = {
        "rock": 2.5 * np.eye(3)[rock],
        "place": rest,
        "turn": np.column_stack([np.cos(turn), np.sin(turn)]),
    }
    layers, depends = [], {}
    for p, q in [("rock", "place"), ("rock", "turn"), ("place", "turn")]:
        own = np.hstack([codes[p], codes[q]])
        layer = np.tanh(0.3 * own @ random.normal(size=(own.shape[1], 12)))
        layers.append(pd.DataFrame(layer).add_prefix(f"{p}_{q}_"))
        depends[f"{p}_{q}"] = [p, q]
    X = pd.concat(layers, axis=1)
    kinds = {"classes": {"rock": 3}, "block": {"place": 2}, "periodic": ["turn"]}
    lazy = dd.from_pandas(X, 3)
    fitted = levelset.dask.fit(
        levelset.Disentangler(depends, predictions=True, drivers=False, **kinds), lazy
    )
    assert fitted.kinds_ == {"rock": "classes", "place": "block", "turn": "angle"}
    assert_array_equal(levelset.dask.transform(fitted, lazy), fitted.transform(X))
    assert_array_equal(levelset.dask.confidence(fitted, lazy), fitted.confidence(X))


def test_edits_are_fitted_on_a_sample_and_mapped_by_partition(boxes):
    factors = boxes[0].assign(kind=np.where(boxes[0].c > 1.5, "high", "low"))
    X = pd.DataFrame(boxes[0].to_numpy() @ np.tri(3), columns=list("xyz"))
    factors = factors.drop(columns="c")
    lazy, known = dd.from_pandas(X, 3), dd.from_pandas(factors, 2)
    sample = np.sort(np.random.default_rng(0).choice(len(X), 300, replace=False))
    methods = {"linear": "a", "smoother": "a", "autoencoder": "a", "snapped": "kind"}
    erasers = [levelset.Eraser(of, method=own, steps=20) for own, of in methods.items()]
    for editor in [*erasers, levelset.Traverser("a", by=0.1)]:
        mapped = levelset.dask.fit_transform(editor, lazy, known, rows=300).compute()
        editor.fit(X.iloc[sample], factors.iloc[sample])
        assert_array_equal(mapped, editor.transform(X))
    erased = levelset.erase(X, factors, factor="a", method="linear")
    np.testing.assert_allclose(levelset.dask.transform(erased, lazy), erased.to_array())


def test_categories_reach_a_model_that_reads_them(blobs):
    frame = pd.DataFrame(blobs[0], columns=list("xyz"))
    frame["kind"] = np.array(list("abc"))[blobs[1]]
    lazy = dd.from_pandas(frame, 3)
    embedder = levelset.dask.fit(levelset.UMAP(categorical="kind", n_epochs=20), lazy)
    assert_array_equal(
        levelset.dask.transform(embedder, lazy), embedder.transform(frame)
    )
    kmeans = levelset.dask.fit(levelset.CertifiedKMeans(3, categorical="kind"), lazy)
    assert_array_equal(levelset.dask.predict(kmeans, lazy), kmeans.labels_)
    frame.loc[200, "y"] = np.nan
    with pytest.raises(ValueError, match="row 200 of X"):
        levelset.dask.transform(embedder, dd.from_pandas(frame, 3)).compute()


def test_a_lost_worker_changes_nothing(roll, tmp_path):
    X, labels = clusters(20_000, 5, 2000)
    dying = dying_once(X, tmp_path / "first")
    survived = levelset.dask.certify(dying, labels, part_rows=3000)
    assert survived._files == levelset.dask.certify(X, labels, part_rows=3000)._files

    fitted = levelset.Isomap().fit(roll[0])
    X = dying_once(da.from_array(roll[0], chunks=(100, 3)), tmp_path / "second")
    mapped = levelset.dask.transform(fitted, X).compute()
    assert_array_equal(mapped, fitted.transform(roll[0]))
    assert len(list(tmp_path.iterdir())) == 2


def test_an_array_larger_than_the_workers_memory_is_certified(client):
    client.wait_for_workers(2)
    workers = set(client.scheduler_info()["workers"])
    X, labels = clusters(10_000_000, 16, 125_000)
    assert X.nbytes > 2 * MEMORY_LIMIT
    result = levelset.dask.certify(X, labels, refine=False)
    assert sum(result.sizes) == len(X)
    # Each number's noise has the variance 1.
    assert result.loss == pytest.approx(X.size, rel=1e-3)
    assert result.epsilon < 0.001
    assert set(client.scheduler_info()["workers"]) == workers


@pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler")
def test_errors_name_the_row_of_the_whole_array():
    X, labels = clusters(630, 3, 210)
    is_bad = da.arange(630, chunks=210) == 417
    gap, dask = da.where(is_bad[:, None], np.nan, X), levelset.dask
    embedder = levelset.DiffusionMap().fit(X.compute())
    kmeans = levelset.CertifiedKMeans(3).fit(X.compute())
    for attempt in [
        lambda: dask.certify(gap, labels, part_rows=100),
        lambda: dask.certify(X, da.where(is_bad, -1, labels), part_rows=100),
        lambda: dask.certify(gap, n_clusters=3),
        lambda: dask.stability(gap, labels),
        lambda: dask.fit(levelset.DiffusionMap(), gap, rows=600),
        lambda: dask.transform(embedder, gap).compute(),
        lambda: dask.predict(kmeans, gap).compute(),
    ]:
        # A cluster's scheduler can fail on a graph that shares tasks with one that has just raised.
        with config.set(scheduler="sync"), pytest.raises(ValueError, match="row 417"):
            attempt()
    with pytest.raises(ValueError, match="row 417"):
        dask.certify(gap, labels, part_rows=100)


def test_a_saved_result_keeps_every_key_of_version_1(tmp_path):
    stored = json.loads((STORED / "v1-partitioned.json").read_text())
    levelset.dask.certify(*clusters(600, 3, 200)).save(tmp_path)
    saved = json.loads((tmp_path / "result.json").read_text())
    assert (saved["format"], saved["sizes"]) == (stored["format"], stored["sizes"])
    assert saved.keys() >= stored.keys()


def test_a_filter_that_leaves_no_row_gives_an_empty_array():
    X = da.ones((40, 3), chunks=(10, 3))
    outputs = levelset.dask.evaluate(lambda x: x[:, :2], X[X[:, 0] > 5])
    assert outputs.compute().shape == (0, 2)
