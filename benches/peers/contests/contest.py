"""What a contest is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
# Loads the input and warms up, untimed. What it returns is timed, and gives the answer.
# levelset's own answer is in the folder by then, as ours.npy.
Peer = Callable[[Path], Callable[[], Array]]
# Whether our answer is as good as the peer's, and why.
Judge = Callable[[Path, Array, Array], tuple[bool, str]]


@dataclass(frozen=True)
class Contest:
    title: str
    rows: int
    # Writes the input for so many rows.
    make: Callable[[Path, int], None]
    # The arguments of the Rust program `contest`.
    job: Sequence[str]
    peers: Mapping[str, Peer]
    judge: Judge
    # The ratio that is wanted against the fastest peer.
    target: float | None
    # Its cost grows faster than the rows by nature, or it is too small to share out.
    scales: bool = True
    # The seconds and megabytes that are wanted of a job without peers.
    budget: tuple[float, float] | None = None
