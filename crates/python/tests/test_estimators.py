"""The estimators, as scikit-learn uses them."""

import levelset
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import subspace_angles
from sklearn import manifold
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator


@pytest.mark.parametrize(
    "name",
    ["DiffusionMap", "Isomap", "LocallyLinearEmbedding", "UMAP", "CertifiedKMeans"],
)
@pytest.mark.filterwarnings("ignore")
def test_check_estimator_passes_with_default_arguments(name):
    # scikit-learn's own KMeans fails these too: shuffled rows give the clusters other numbers.
    excused = {
        f"check_sample_weight_equivalence_on_{kind}_data": "numbering"
        for kind in ("dense", "sparse")
    }
    outcomes = check_estimator(
        getattr(levelset, name)(), expected_failed_checks=excused, on_fail=None
    )
    failed = [
        (own["check_name"], own["exception"])
        for own in outcomes
        if own["status"] == "failed"
    ]
    assert failed == []
    assert sum(own["status"] == "passed" for own in outcomes) > 40


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("Isomap", {}),
        ("LocallyLinearEmbedding", {"reg": 0.002}),
        ("LocallyLinearEmbedding", {"method": "ltsa", "neighbors_algorithm": "brute"}),
    ],
)
def test_scikit_learns_parameters_give_its_embedding(roll, name, parameters):
    ours, theirs = (
        getattr(module, name)(n_neighbors=10, **parameters).fit_transform(roll[0])
        for module in (levelset, manifold)
    )
    assert subspace_angles(ours - ours.mean(0), theirs - theirs.mean(0)).max() < 1e-3


def test_an_embedding_is_tuned_within_a_pipeline(roll):
    pipeline = make_pipeline(levelset.Isomap(geometry=False), LinearRegression())
    search = GridSearchCV(
        pipeline, {"isomap__n_neighbors": [6, 60]}, cv=5, error_score="raise"
    )
    search.fit(*roll)
    # With 60 neighbours the graph cuts across the roll's layers.
    assert search.best_params_ == {"isomap__n_neighbors": 6}
    assert np.ptp(search.cv_results_["mean_test_score"]) > 0.2


def test_a_search_keeps_the_trained_models_trained(boxes):
    X, formulas = boxes
    squares = X.assign(a=X.a**2)
    fitted = make_pipeline(StandardScaler(), LinearRegression()).fit(
        X[["b", "a"]], squares.a + X.b
    )
    depends = [(fitted, ["a", "b"]), *formulas[1:]]
    pipeline = make_pipeline(
        levelset.Disentangler(depends, factors="a"), KNeighborsRegressor()
    )
    grid = {"disentangler__landmarks": [30, 60]}
    assert (
        GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, X.a).best_score_
        > 0.95
    )
    assert clone(pipeline)[0].depends[0][0] is fitted


def test_certified_kmeans_is_kmeans_with_a_proof(blobs):
    X, _ = blobs
    ours, theirs = (
        levelset.CertifiedKMeans(range(2, 5)).fit(X),
        KMeans(3, n_init=10).fit(X),
    )
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert (ours.inertia_, ours.score(X)) == pytest.approx(
        (theirs.inertia_, theirs.score(X))
    )
    assert (ours.optimal_, ours.epsilon_) == (True, 0)
    assert (ours.predict(X) == ours.labels_).all()
    assert levelset.verify(ours, X, ours.labels_).valid
    with pytest.raises(ValueError, match="n_init is 0"):
        levelset.CertifiedKMeans(3, n_init=0).fit(X)


def test_frames_keep_their_names_and_index(roll):
    X = pd.DataFrame(roll[0], columns=["x", "y", "z"], index=range(100, 1000))
    estimator = levelset.DiffusionMap().set_output(transform="pandas")
    embedding = estimator.fit_transform(X)
    pd.testing.assert_frame_equal(embedding, estimator.result_.to_frame())
    assert estimator.result_.inputs["features"] == ["x", "y", "z"]
    assert embedding.index[0] == 100


def test_sparse_distances_give_the_embedding_of_their_points(roll):
    graph = kneighbors_graph(roll[0], 10, mode="distance")
    from_graph = levelset.Isomap(n_neighbors=10, metric="precomputed").fit(graph)
    from_points = levelset.Isomap(n_neighbors=10).fit_transform(roll[0])
    np.testing.assert_allclose(abs(from_graph.embedding_), abs(from_points), atol=1e-6)
    with pytest.raises(ValueError, match="expecting 900"):
        from_graph.transform(graph[:, :50])
