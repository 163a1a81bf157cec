"""Schedules the passes that the library asks for. All arithmetic on the rows is the library's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._inputs import Data, doubles
from .._run import runner
from ._rows import ONE_THREAD, by_rows, in_order_of, named_rows


def whole_numbers(labels: Any) -> NDArray[np.int64] | None:
    return None if labels is None else np.asarray(labels, np.int64).ravel()


def _answer(
    block: Any,
    labels: Any,
    request: str,
    part_rows: int,
    block_id: tuple[int, ...] = (),
) -> NDArray[np.object_]:
    x, first_row = doubles(block, "X"), block_id[0] * part_rows
    with runner(ONE_THREAD) as own:
        answer = _native.answer(request, x, whole_numbers(labels), first_row, own)
    return np.array([[answer]], object)


def _joined(*answers: NDArray[np.object_]) -> NDArray[np.object_]:
    return np.array([[_native.join([own.item() for own in answers])]], object)


@dataclass
class Partitions:
    """Rows, their columns' names, and perhaps a column of labels."""

    X: Any
    names: list[str]
    labels: Any

    @classmethod
    def of(cls, X: Data, labels: Data) -> Partitions:
        labels = in_order_of(X, "labels", labels)
        X, header = named_rows(X)
        if X.ndim != 2:
            raise ValueError(
                f"X has the shape {X.shape}, but must have rows and columns"
            )
        if labels is not None:
            labels = by_rows(labels)
            if labels.shape != X.shape[:1] or labels.dtype.kind not in "biu":
                raise ValueError(
                    f"labels is {labels.dtype} of the shape {labels.shape}; "
                    f"give a whole number for each of the {len(X)} rows"
                )
            labels = labels[:, None]
        return cls(X, header.names or [], labels)

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.X.shape[0]), int(self.X.shape[1])

    @property
    def has_labels(self) -> bool:
        return self.labels is not None

    def count_clusters(self) -> int:
        return max(int(self.labels.max().compute()) + 1, 0) if len(self.X) else 0

    def ask(self, request: str, part_rows: int) -> str:
        """One pass. The workers join the answers, so only the last comes here."""
        # Only neighbouring partitions exchange rows, which needs no shuffle.
        X, labels = self.X.rechunk((part_rows, -1), method="tasks"), self.labels
        if self.has_labels:
            labels = labels.rechunk((part_rows, -1), method="tasks")
        answers = da.map_blocks(
            _answer,
            X,
            labels,
            dask.delayed(request, traverse=False),
            part_rows,
            chunks=((1,) * X.numblocks[0], (1,)),
            meta=np.empty((0, 0), object),
        )
        level, width = list(answers.to_delayed().ravel()), _native.JOINED_AT_ONCE
        while len(level) > 1:
            groups = (level[at : at + width] for at in range(0, len(level), width))
            level = [dask.delayed(_joined)(*group) for group in groups]
        return str(level[0].compute().item())
