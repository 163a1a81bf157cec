"""Data in the forms that Python users have it."""

import tracemalloc

import levelset
import networkx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

WHOLE = np.array([[0, 1], [1, 0], [1, 1], [90, 90], [91, 90], [90, 92]])
# The two sums of squares about the means, by hand.
LOSS = 4 / 3 + 10 / 3


def unaligned(x):
    return np.frombuffer(b"\0" + x.astype(float).tobytes(), offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "form",
    [
        *(
            lambda x, own=own: x.astype(own)
            for own in ["i1", "u8", "f2", "f4", ">f8", "g", "O"]
        ),
        lambda x: np.asfortranarray(x, float),
        lambda x: np.repeat(x.astype(float), 2, axis=1)[:, ::-2],
        lambda x: x.reshape(6, 1, 2),
        np.ndarray.tolist,
        np.ma.array,
        unaligned,
        pd.DataFrame,
        lambda x: pd.DataFrame(x, columns=["u", "v"], dtype="Int64"),
        lambda x: pd.DataFrame(x, columns=["u", "v"]).assign(sample=list("abcdef")),
    ],
)
def test_every_real_type_and_layout_gives_the_same(form):
    result = levelset.certify(form(WHOLE), n_clusters=2)
    assert result.loss == pytest.approx(LOSS)
    assert result.labels.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_python_makes_no_copy_of_floats(dtype):
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(4000, 100)), dtype)
    X[::2] += 5
    tracemalloc.start()
    levelset.certify(X, n_clusters=2, report=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize(
    "labels",
    [
        [7, 7, 7, -1, -1, -1],
        ["=a,b", "=a,b", "=a,b", "007", "007", "007"],
        pd.Series(list("xxxyyy"), dtype="category"),
    ],
)
def test_labels_come_back_as_given(labels):
    assert levelset.certify(WHOLE, labels).labels.tolist() == list(labels)


def test_a_graph_is_a_sparse_or_dense_matrix_or_a_frame_of_edges():
    weights = np.kron(np.eye(2), np.ones((4, 4)))
    weights[0, 7] = weights[7, 0] = 0.5
    source, target = np.triu(weights).nonzero()
    edges = pd.DataFrame(
        {"source": source, "target": target, "weight": weights[source, target]}
    )
    results = [
        levelset.certify(scipy.sparse.csr_matrix(weights), n_clusters=2),
        levelset.certify(weights, n_clusters=2, graph=True),
        levelset.certify(edges, n_clusters=2, graph=True),
    ]
    assert [own.loss for own in results] == pytest.approx(3 * [2 * 0.5 / 16.5])
    assert levelset.verify(results[0], scipy.sparse.coo_array(weights)).valid


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": np.where(WHOLE == 92, np.nan, WHOLE)}, "row 5"),
        ({"X": np.ma.masked_equal(WHOLE, 92)}, "row 5"),
        ({"X": WHOLE + 1j}, "real numbers"),
        ({"X": [["a", "b"]]}, "real numbers"),
        ({"X": np.zeros((0, 2))}, "at least one row"),
        ({"X": "missing.csv"}, "missing.csv"),
        ({"X": scipy.sparse.eye(4, k=1)}, r"\(0, 1\) and \(1, 0\)"),
        ({"X": scipy.sparse.eye(4, 5), "graph": True}, "must be square"),
        ({"n_clusters": 7}, "7"),
        ({"n_clusters": 2.5}, "n_clusters"),
        ({"n_clusters": None, "labels": [0, 1]}, "2 labels for 6 rows"),
        ({"n_clusters": None, "labels": ["a", None, "a", "b", "b", "b"]}, "row 1"),
        ({"radius": 3}, "radius needs population"),
        ({"population": True}, "radius"),
        ({"slack": -1}, "slack"),
        ({"slack": np.nan}, "slack"),
        ({"max_tier": "best"}, "max_tier.*spectral"),
        ({"threads": 0}, "threads"),
        ({"backend": "mkl"}, "faer"),
    ],
)
def test_bad_input_is_a_value_error_that_names_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message) as raised:
        levelset.certify(**{"X": WHOLE, "n_clusters": 2, **arguments})
    assert raised.type is ValueError


def test_a_misspelt_keyword_is_not_ignored():
    with pytest.raises(TypeError, match="slak"):
        levelset.certify(WHOLE, n_clusters=2, slak=1)


def test_a_graph_object_is_not_taken_for_its_node_numbers():
    with pytest.raises(ValueError, match="is a graph, but must be rows"):
        levelset.embed(networkx.path_graph(10))


def test_numbered_categories_and_counters_are_no_features():
    X = np.random.default_rng(0).normal(size=(60, 2)) + 9 * np.eye(2)[np.arange(60) % 2]
    plain = pd.DataFrame(X, columns=["a", "b"])
    frame = plain.assign(site=pd.Categorical(np.repeat([100, 200], 30)), no=range(60))
    loss = levelset.certify(plain, n_clusters=2).loss
    assert levelset.certify(frame, n_clusters=2).loss == loss
