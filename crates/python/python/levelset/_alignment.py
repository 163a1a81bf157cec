"""Puts the rows of a pandas object in the order of the data's, by their index."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._frames import gathered, index_of, is_frame, numeric_places

# The library matches rows by a column of one of these names.
KEY_COLUMNS = ("row", "node")


def _only_counts(index: Any) -> bool:
    """Whether it is 0, 1, 2, …, which pandas gives to rows that have no names."""
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def has_key_column(other: Any) -> bool:
    columns = other.columns if is_frame(other) else ()
    return any(str(name).lower() in KEY_COLUMNS for name in columns)


def _shares_identifier(other: Any, X: Any) -> bool:
    """Whether `other` has a column of text that tells X's rows apart."""
    if not (is_frame(other) and is_frame(X)):
        return False
    numeric = set(numeric_places(X))
    return any(
        place not in numeric and name in other.columns and X.iloc[:, place].is_unique
        for place, name in enumerate(X.columns)
    )


def aligned(name: str, other: Any, X: Any) -> Any:
    """`other` with a row for each of X's, if both are pandas objects. A row that it lacks is NaN."""
    other = gathered(other)
    ours, theirs = index_of(X), index_of(other)
    if ours is None or theirs is None or ours.equals(theirs):
        return other
    if has_key_column(other) or _shares_identifier(other, X):
        return other
    ours, theirs = ours.to_flat_index(), theirs.to_flat_index()
    counts = [_only_counts(ours), _only_counts(theirs)]
    shared = int(ours.isin(theirs).sum())
    # Such indexes say nothing about the rows, so the library compares their numbers.
    if all(counts) or (any(counts) and not shared):
        return other
    cure = f"give both one index, or pass {name}.set_axis(X.index) if they are in one order"
    for whose, index in [("X", ours), (name, theirs)]:
        if not index.is_unique:
            raise ValueError(
                f"X and {name} have different indexes, and that of {whose} repeats "
                f"{index[index.duplicated()].tolist()[0]!r}; {cure}"
            )
    if shared not in (len(ours), len(theirs)):
        raise ValueError(
            f"the index of {name} has {theirs[~theirs.isin(ours)].tolist()[0]!r}, which X "
            f"lacks, and lacks {ours[~ours.isin(theirs)].tolist()[0]!r}, which X has; {cure}"
        )
    return other.set_axis(theirs).reindex(ours).set_axis(X.index)


def by_node(labels: Any, edges: Any) -> Any:
    """Labels whose index names the nodes of a frame of `edges`, with those as their column `node`."""
    labels = gathered(labels)
    index = index_of(labels)
    if index is None or not is_frame(edges) or has_key_column(labels):
        return labels
    cells = np.asarray(edges.to_numpy(), object).ravel()
    if _only_counts(index) or not index.to_flat_index().isin(cells).any():
        return labels
    frame = labels if is_frame(labels) else labels.to_frame("label")
    return frame.assign(node=index)
