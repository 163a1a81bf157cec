"""AnnData, sparse rows, graph objects, and the preparation in estimators."""

import json
import pickle

import anndata
import igraph
import levelset
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist
from sklearn import manifold
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


@pytest.fixture
def plain_strings():
    """anndata 0.12 cannot write the strings that pandas 3 infers."""
    with pd.option_context("future.infer_string", False):
        yield


@pytest.fixture
def cells(plain_strings):
    random = np.random.default_rng(0)
    kinds = np.arange(120) % 3
    counts = random.poisson(np.where(np.arange(90) % 3 == kinds[:, None], 4, 0.1))
    obs = pd.DataFrame(
        {"leiden": pd.Categorical(kinds.astype(str))}, [f"c{k}" for k in range(120)]
    )
    adata = anndata.AnnData(scipy.sparse.csr_matrix(counts, dtype=np.float32), obs)
    adata.obsm["X_pca"] = PCA(5).fit_transform(counts)
    adata.obsp["connectivities"] = scipy.sparse.csr_matrix(
        rbf_kernel(adata.obsm["X_pca"], gamma=0.01)
    )
    return adata


def test_an_anndata_gives_the_results_of_its_parts_and_of_its_file(cells, tmp_path):
    result = levelset.certify(cells, "leiden")
    assert (
        result.loss
        == levelset.certify(cells.obsm["X_pca"], cells.obs["leiden"].to_numpy()).loss
    )
    assert list(result.to_frame().index) == list(cells.obs_names)
    assert levelset.certify(cells, cells.obs["leiden"][::-1]).loss == result.loss
    cells.write_h5ad(tmp_path / "cells.h5ad", compression="gzip")
    assert levelset.verify(
        result, f"{tmp_path}/cells.h5ad:obsm/X_pca", f"{tmp_path}/cells.h5ad:obs/leiden"
    ).valid
    reduced = levelset.certify(cells, "leiden", normalize_counts=True, pca=2)
    assert reduced.optimal
    assert levelset.verify(reduced, tmp_path / "cells.h5ad").optimal
    assert levelset.verify(reduced, cells.to_df()).optimal
    cut = levelset.certify(cells, "leiden", graph=True)
    assert levelset.verify(
        cut,
        f"{tmp_path}/cells.h5ad:obsp/connectivities",
        f"{tmp_path}/cells.h5ad:obs/leiden",
    ).valid
    with pytest.raises(ValueError, match=r"only the columns \['leiden'\]"):
        levelset.certify(cells, "louvain")


@pytest.mark.parametrize(
    "options", [{}, {"pca": 2}, {"graph": True}, {"use_rep": "X_other"}]
)
def test_verify_finds_the_matrix_that_was_certified(cells, options, tmp_path):
    cells.obsm["X_other"] = cells.obsm["X_pca"][:, :2]
    result = levelset.certify(cells, "leiden", **options)
    result.save(tmp_path)
    assert levelset.verify(result, cells).valid
    assert levelset.verify(tmp_path / "certificate.json", cells).valid
    assert not levelset.verify(result, cells[::-1]).valid


def test_results_are_written_back_and_replace_only_their_own(cells, tmp_path):
    for _ in range(2):
        embedded = levelset.embed(cells, method="umap", key_added="map", color="leiden")
    np.testing.assert_array_equal(cells.obsm["X_map"], embedded.to_array())
    levelset.certify(cells, n_clusters=3, key_added="proved")
    assert adjusted_rand_score(cells.obs["proved"], cells.obs["leiden"]) == 1
    assert levelset.distortion(cells, "map", key_added="check").better_than_chance
    assert "check_misplacement" in cells.obs
    before = cells.obs.copy()
    with pytest.raises(ValueError, match="already has 'leiden'"):
        levelset.certify(cells, n_clusters=2, key_added="leiden")
    pd.testing.assert_frame_equal(cells.obs, before)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    assert (
        "optimum" in anndata.read_h5ad(tmp_path / "cells.h5ad").uns["proved"]["summary"]
    )


def test_sparse_rows_give_the_dense_result_without_becoming_dense(cells):
    for steps in [{}, {"pca": 4, "standardize": True}]:
        fits = [
            levelset.Isomap(components="each", **steps).fit(X)
            for X in (cells.X, cells.X.toarray().astype(float))
        ]
        np.testing.assert_array_equal(fits[0].embedding_, fits[1].embedding_)
        np.testing.assert_array_equal(
            fits[0].transform(cells.X[:5].tocoo()), fits[0].embedding_[:5]
        )
    # In full, these rows would take 48 GB.
    wide = scipy.sparse.random_array(
        (30_000, 200_000), density=2e-5, rng=0, format="csr"
    )
    wide = scipy.sparse.hstack([np.arange(30_000)[:, None] % 2 * 50.0, wide])
    assert levelset.certify(wide, n_clusters=2, pca=1, n_resamples=0).sizes == [
        15_000,
        15_000,
    ]
    with pytest.raises(ValueError, match="reduce it with pca=50"):
        levelset.embed(wide)


def test_an_estimators_preparation_is_that_of_a_pipeline():
    X, kinds = make_blobs(150, 6, centers=3, random_state=0)
    X[:, 0] *= 1000
    ours = levelset.CertifiedKMeans(3, standardize=True, pca=2).fit(X)
    theirs = make_pipeline(
        StandardScaler(), PCA(2), KMeans(3, n_init=10, random_state=0)
    ).fit(X)
    assert ours.inertia_ == pytest.approx(theirs[-1].inertia_, rel=1e-6)
    again = pickle.loads(pickle.dumps(ours))
    np.testing.assert_allclose(
        np.sort(again.transform(X + 1)), np.sort(theirs.transform(X + 1)), rtol=1e-4
    )
    frame = pd.DataFrame({"x": X[:, 1] / 100, "kind": np.array(list("abc"))[kinds]})
    frame.loc[4, "x"] = np.nan
    model = levelset.CertifiedKMeans(3, categorical="kind", drop_incomplete=True).fit(
        frame
    )
    assert model.labels_[4] == -1 and model.optimal_
    np.testing.assert_array_equal(model.predict(frame[["kind", "x"]]), model.labels_)
    embedder = levelset.UMAP(categorical="kind", drop_incomplete=True, n_epochs=20).fit(
        frame
    )
    np.testing.assert_array_equal(
        embedder.transform(frame[:6]), embedder.embedding_[:6]
    )


def test_weights_give_scikit_learns_loss_and_a_certificate():
    X, _ = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    weights = np.random.default_rng(0).uniform(0.2, 3, 90)
    weights[7] = 0
    ours = levelset.CertifiedKMeans(3).fit(X, sample_weight=weights)
    theirs = KMeans(3, n_init=10, random_state=0).fit(X, sample_weight=weights)
    assert ours.inertia_ == pytest.approx(theirs.inertia_) and ours.optimal_
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert ours.score(X, sample_weight=weights) == pytest.approx(-theirs.inertia_)


def test_a_fit_on_distances_maps_new_rows_as_scikit_learn_does(roll):
    X, new = roll[0][20:], roll[0][:20]
    theirs = manifold.Isomap(n_neighbors=10).fit(X).transform(new)
    dense = levelset.Isomap(n_neighbors=10, metric="precomputed").fit(
        np.tril(cdist(X, X))
    )
    sparse = make_pipeline(
        KNeighborsTransformer(n_neighbors=10),
        levelset.Isomap(n_neighbors=10, metric="precomputed"),
    ).fit(X)
    for ours in [dense.transform(cdist(new, X)), sparse.transform(new)]:
        assert np.abs(np.abs(ours) - np.abs(theirs)).max() < 0.02 * np.abs(theirs).max()


def test_graph_objects_give_networkxs_cut_with_labels_in_any_form():
    graph = nx.karate_club_graph()
    clubs = dict(graph.nodes(data="club"))
    sides = [
        {node for node in graph if clubs[node] == club}
        for club in ("Mr. Hi", "Officer")
    ]
    expected = nx.normalized_cut_size(graph, *sides, weight="weight")
    other = igraph.Graph.from_networkx(graph)
    for own, labels in [
        (graph, "club"),
        (graph, dict(reversed(clubs.items()))),
        (graph, pd.Series(clubs)[::-1]),
        (graph, sides),
        (graph.to_directed(), "club"),
        (other, "club"),
        (other, igraph.VertexClustering.FromAttribute(other, "club")),
    ]:
        result = levelset.certify(own, labels, max_tier="spectral", n_resamples=0)
        assert result.loss == pytest.approx(expected)
    assert levelset.flow(nx.cycle_graph(9, nx.DiGraph)).betti_1 == 1


def test_a_report_takes_colours_names_and_coordinates_as_the_data_has_them(cells):
    X = pd.DataFrame(cells.obsm["X_pca"], cells.obs_names).add_prefix("pc")
    places = X.iloc[:, 1:3].set_axis(["X_map_0", "X_map_1"], axis=1)
    cells.obs["donor"] = donor = pd.Series(list("wxyz") * 30, X.index, name="donor")
    cells.obsm["X_map"] = places.to_numpy()

    def explored(result):
        page = result._bytes("report.html").decode()
        return json.loads(page.split('application/json">')[1].split("</script>")[0])

    named = explored(
        levelset.certify(cells, "leiden", color="donor", coordinates="map")
    )
    # Rows in another order are matched by the index.
    given = levelset.certify(
        X, cells.obs["leiden"], color=donor[::-1], coordinates=places[::-1]
    )
    assert named["axes"] == explored(given)["axes"]
    assert [axis["name"] for axis in named["axes"]] == list(places)
    assert named["colours"][0] == explored(given)["colours"][0]
    assert named["colours"][0]["labels"] == list("wxyz")
    depends = pd.DataFrame({"p": [1, 0], "q": [0, 1]}, ["pc0", "pc1"])
    for result in [
        levelset.mixture(X, 3, tv=0.1, hover=donor),
        levelset.flow(places, hover=donor),
        levelset.explain(places, hover=donor),
        levelset.disentangle(X, depends, hover=donor),
    ]:
        assert explored(result)["hover"] == named["colours"][:1], result.format
