"""pandas objects beside the data are aligned by their index, or refused."""

import dask.dataframe as dd
import levelset
import levelset.dask
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

QUICK = {"max_tier": "spectral"}


def shuffled(data):
    return data.sample(frac=1, random_state=1)


@pytest.fixture(scope="module")
def clusters(blobs):
    index = [f"cell {row}" for row in range(len(blobs[0]))]
    return pd.DataFrame(blobs[0], index, list("uvw")), pd.Series(blobs[1], index)


def test_labels_follow_their_index(clusters):
    X, labels = clusters
    result = levelset.certify(X, shuffled(labels), **QUICK)
    assert_array_equal(result.labels, labels)
    assert levelset.verify(result, X, shuffled(labels.to_frame("label"))).valid
    assert_array_equal(levelset.certify(X[40:], labels, **QUICK).labels, labels[40:])
    fewer = levelset.certify(X, labels[1:], drop_incomplete=True, **QUICK)
    assert fewer.dropped_rows == [0]


def test_an_index_that_only_counts_goes_by_position_beside_names(clusters):
    X, labels = clusters
    counted = labels.reset_index(drop=True)
    assert_array_equal(levelset.certify(X, counted, **QUICK).labels, labels)
    with pytest.raises(ValueError, match="240 labels for 200 rows"):
        levelset.certify(X[40:].reset_index(drop=True), counted, **QUICK)


def test_indexes_that_cannot_be_aligned_are_refused(clusters):
    X, labels = clusters
    with pytest.raises(ValueError, match="has 'cell 0', which X lacks"):
        levelset.certify(X[1:], labels[:-1])
    twice = np.arange(len(X)) // 2
    with pytest.raises(ValueError, match="that of X repeats 0"):
        levelset.certify(X.set_axis(twice), labels.set_axis(twice[::-1]))
    same = levelset.certify(X.set_axis(twice), labels.set_axis(twice), **QUICK)
    assert_array_equal(same.labels, labels)


def test_a_shared_identifier_outranks_the_index(clusters):
    X, labels = clusters
    listed = shuffled(labels).rename_axis("cell").reset_index(name="label")
    named = X.rename_axis("cell").reset_index().set_axis(np.arange(len(X))[::-1])
    assert_array_equal(levelset.certify(named, listed, **QUICK).labels, labels)


def test_labels_of_a_graph_follow_the_nodes_in_their_index():
    ends = ["ab", "bc", "ca", "cd", "de", "ef", "fd"]
    edges = pd.DataFrame(map(list, ends), columns=["source", "target"])
    labels = pd.Series([0, 1, 0, 1, 0, 1], list("adbecf"))
    assert levelset.certify(edges, labels, graph=True).loss == pytest.approx(2 / 7)


def test_truth_and_calibration_follow_their_index(boxes):
    X, formulas = boxes
    some = X[["a"]].sample(30, random_state=0)
    for known in (some, some.rename_axis("row").reset_index()):
        fitted = levelset.Disentangler(formulas)
        factors = fitted.fit_transform(X, truth=shuffled(X), calibrate=known)
        assert np.diag(fitted.result_.truth["r2"]).min() > 0.99
        assert np.abs(factors[:, 0] - X.a).mean() < 0.02


def test_embeddings_and_dictionaries_follow_their_index(roll):
    X = pd.DataFrame(roll[0], columns=list("xyz"))
    flat = pd.DataFrame({"along": roll[1], "across": X.y})
    assert (
        levelset.distortion(X, shuffled(flat)).distortion
        == levelset.distortion(X, flat).distortion
    )
    mixed, settings = shuffled(flat), {"intrinsic_dim": 2}
    for result in [
        levelset.explain(X, dict(mixed), embedding=mixed, **settings),
        levelset.ManifoldLasso(mixed, mixed, **settings).fit(X).result_,
    ]:
        assert_allclose(result.to_frame()[list(flat)], flat)


def test_a_field_follows_its_index(ring):
    X, vectors = (pd.DataFrame(own) for own in ring)
    assert (
        levelset.flow(X, shuffled(vectors)).energy == levelset.flow(X, vectors).energy
    )


def test_partitioned_labels_in_another_order_are_refused(clusters):
    X, labels = (own.reset_index(drop=True) for own in clusters)
    expected = levelset.certify(X, labels, **QUICK).loss
    lazy = dd.from_pandas(X, 3)
    for data, own in [
        (lazy, dd.from_pandas(labels, 2)),
        (lazy, labels),
        (X, shuffled(labels)),
    ]:
        assert levelset.dask.certify(data, own).loss == pytest.approx(expected)
    for own in (shuffled(labels), dd.from_pandas(shuffled(labels), 2, sort=False)):
        with pytest.raises(ValueError, match="different indexes"):
            levelset.dask.certify(lazy, own)
