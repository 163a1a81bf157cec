"""A real cluster of two worker processes on loopback, against one process."""

import json
import os
from pathlib import Path

import dask.array as da
import levelset
import levelset.dask
import numpy as np
import pytest
from distributed import Client, LocalCluster

MEMORY_LIMIT = 600_000_000
LINEAR_TIME = {"max_tier": "affine", "refine": False}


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
    np.testing.assert_array_equal(outputs.compute(), roll[0][:, :2] * roll[0][:, 1:])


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
        np.testing.assert_array_equal(
            mapped.compute(), estimator.fit(X[sample]).transform(X)
        )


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
    ours = levelset.dask.certify(X, labels, slack_share=0.01)
    whole = levelset.certify(
        X.compute(), labels.compute(), slack_share=0.01, **LINEAR_TIME
    )
    assert whole.statement.startswith(ours.statement)
    assert (ours.loss, ours.gap) == pytest.approx((whole.loss, whole.gap), rel=1e-4)
    assert 0 < levelset.dask.certify(X, n_clusters=3).epsilon < 0.01


def test_a_lost_worker_changes_nothing(roll, tmp_path):
    X, labels = clusters(20_000, 5, 2000)
    survived = levelset.dask.certify(dying_once(X, tmp_path / "first"), labels)
    assert survived.to_dict() == levelset.dask.certify(X, labels).to_dict()

    fitted = levelset.Isomap().fit(roll[0])
    X = dying_once(da.from_array(roll[0], chunks=(100, 3)), tmp_path / "second")
    mapped = levelset.dask.transform(fitted, X).compute()
    np.testing.assert_array_equal(mapped, fitted.transform(roll[0]))
    assert len(list(tmp_path.iterdir())) == 2


def test_an_array_larger_than_the_workers_memory_is_certified(client):
    client.wait_for_workers(2)
    workers = set(client.scheduler_info()["workers"])
    X, labels = clusters(10_000_000, 16, 125_000)
    assert X.nbytes > 2 * MEMORY_LIMIT
    result = levelset.dask.certify(X, labels)
    assert sum(result.sizes) == len(X)
    # Each number's noise has the variance 1.
    assert result.loss == pytest.approx(X.size, rel=1e-3)
    assert result.epsilon < 0.001
    assert set(client.scheduler_info()["workers"]) == workers


def test_bad_partitions_are_named():
    X, labels = clusters(600, 3, 200)
    with pytest.raises(ValueError, match="partition 1.*row 0"):
        levelset.dask.certify(
            da.where(da.arange(600)[:, None] == 200, np.nan, X), labels
        )
    with pytest.raises(ValueError, match="label -1"):
        levelset.dask.certify(X, labels - 1)


def test_a_saved_result_keeps_every_key_of_version_1(tmp_path):
    stored = json.loads(
        (Path(__file__).parent / "stored/v1-partitioned.json").read_text()
    )
    levelset.dask.certify(*clusters(600, 3, 200)).save(tmp_path)
    saved = json.loads((tmp_path / "result.json").read_text())
    assert (saved["format"], saved["sizes"]) == (stored["format"], stored["sizes"])
    assert saved.keys() >= stored.keys()


def test_a_filter_that_leaves_no_row_gives_an_empty_array():
    X = da.ones((40, 3), chunks=(10, 3))
    outputs = levelset.dask.evaluate(lambda x: x[:, :2], X[X[:, 0] > 5])
    assert outputs.compute().shape == (0, 2)
