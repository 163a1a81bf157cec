from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Table: TypeAlias = tuple[list[tuple[str, list[str]]], list[str], _Floats]
_Layout: TypeAlias = tuple[int, list[str] | None, Sequence[tuple[str, Sequence[int]]]]
_Labels: TypeAlias = NDArray[np.int64] | None
_Clustering: TypeAlias = tuple[int, _Floats | None]

JOINED_AT_ONCE: int
VERSION: str

class LibraryError(ValueError): ...

@final
class Runner:
    def __new__(
        cls,
        threads: int | None,
        backend: str,
        progress: Callable[[str, int, int], None],
        keywords: dict[str, str],
        numbering: int | list[int],
    ) -> Runner: ...

@final
class StoredModel:
    def __new__(
        cls,
        path: str,
        inputs: Mapping[str, object],
        layout: _Layout | None,
        runner: Runner,
    ) -> StoredModel: ...
    @property
    def has_open_sizes(self) -> bool: ...
    @property
    def has_categories(self) -> bool: ...
    @property
    def jacobian_note(self) -> str | None: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def columns(self) -> list[str] | None: ...
    def find_columns(self, names: list[str]) -> list[int] | None: ...
    def transform(self, x: _Floats, runner: Runner) -> tuple[_Floats, list[int]]: ...
    def confidence(self, x: _Floats, runner: Runner) -> _Floats: ...
    def jacobian(self, x: _Floats, runner: Runner) -> _Floats: ...

def command(words: Sequence[str]) -> int: ...
def answer(
    request: str, x: _Floats, labels: _Labels, first_row: int, runner: Runner
) -> str: ...
def join(answers: Sequence[str]) -> str: ...
def certify_parts(
    partitions: object,
    clustering: _Clustering,
    settings: str,
    limits: tuple[int, int | None],
    features: list[str],
    runner: Runner,
) -> tuple[str, dict[str, bytes | _Table]]: ...
def verify_parts(
    certificate: str, inputs: Mapping[str, object], partitions: object, runner: Runner
) -> tuple[str, dict[str, bytes | _Table]]: ...
def nearest_centres(
    centres: _Floats, x: _Floats, runner: Runner
) -> NDArray[np.uint32]: ...
def stability_of_parts(
    partitions: object,
    clustering: _Clustering,
    n_resamples: int | None,
    seed: int,
    runner: Runner,
) -> tuple[list[float], int, int, str]: ...
def row_scores(scorer: str, x: _Floats, labels: _Labels, runner: Runner) -> _Floats: ...
def find_columns(wanted: list[str], columns: list[str]) -> list[int] | None: ...
def function_values(
    arguments: str, names: list[str], inputs: Mapping[str, object], runner: Runner
) -> _Floats: ...
def keywords() -> str: ...
def prepared_rows(
    arguments: str, stored: str | None, inputs: Mapping[str, object], runner: Runner
) -> tuple[_Floats, str]: ...
def run(
    command: str, arguments: str, inputs: Mapping[str, object], runner: Runner
) -> tuple[str, dict[str, bytes | _Table]]: ...
def write(
    command: str, arguments: str, inputs: Mapping[str, object], runner: Runner
) -> None: ...
def save(
    files: Mapping[str, object], result: bytes, to: str | PathLike[str]
) -> None: ...
