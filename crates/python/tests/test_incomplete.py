"""Rows that lack a value."""

import levelset
import numpy as np
import pandas as pd
import pytest

X = np.array([[0, 1], [1, 0], [5, np.nan], [1, 1], [90, 90], [91, 90], [90, 92]])
# The two sums of squares about the means of the complete rows, by hand.
LOSS = 4 / 3 + 10 / 3


def test_a_gap_names_the_keyword_that_drops_it():
    with pytest.raises(ValueError, match="row 2, column 1.*drop_incomplete"):
        levelset.certify(X, n_clusters=2)
    frame = pd.DataFrame(X, columns=["u", "v"], index=list("abcdefg"))
    result = levelset.certify(frame, n_clusters=2, drop_incomplete=True)
    assert (result.loss, result.dropped_rows) == (pytest.approx(LOSS), [2])
    np.testing.assert_equal(result.labels, [0, 0, np.nan, 0, 1, 1, 1])
    assert result.to_frame()["label"].isna().idxmax() == "c"
    assert "6 complete rows only" in levelset.verify(result, frame).statement
    assert not levelset.verify(result, frame.fillna(0)).valid


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_missing_label_drops_its_row(gap):
    labels = pd.Series(["a", "a", gap, "a", "b", "b", "b"], dtype=object)
    result = levelset.certify(np.nan_to_num(X), labels, drop_incomplete=True)
    assert result.loss == pytest.approx(LOSS)
    assert result.labels.tolist() == ["a", "a", "", "a", "b", "b", "b"]


@pytest.mark.parametrize(
    "function",
    [
        lambda x, **own: levelset.distortion(x, x[:, :1], intrinsic_dim=1, **own),
        lambda x, **own: levelset.explain(x, intrinsic_dim=2, draws=1, **own),
        lambda x, **own: levelset.mixture(x, 2, tv=0.1, n_init=1, **own),
        lambda x, **own: levelset.flow(x, track=np.arange(len(x)) // 200, **own),
    ],
)
def test_each_function_gives_what_the_complete_rows_give(function):
    complete = np.random.default_rng(0).uniform(size=(120, 2))
    gappy = np.vstack([complete, [[np.nan, 0]]])
    found = function(gappy, drop_incomplete=True, report=False)
    assert found.dropped_rows == [120] and np.isnan(found.to_array()[-1]).all()
    expected = function(complete, report=False).to_array()
    np.testing.assert_array_equal(found.to_array()[:-1], expected)
