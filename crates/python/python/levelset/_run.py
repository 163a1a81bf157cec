"""A call of the library: its arguments, threads, progress and messages."""

from __future__ import annotations

import json
import math
import operator
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, TypedDict, cast

import numpy as np

from . import _native
from ._alignment import aligned
from ._inputs import Inputs, is_path
from ._options import COMMANDS, OF_EVERY_CALL, keywords_of

# The options that put the user's columns in a report.
SHOWN = ("color", "hover")
QUIET_SECONDS = 2.0
REDRAW_SECONDS = 0.25
_NUMBERING: ContextVar[int | list[int]] = ContextVar("numbering", default=0)


class Options(TypedDict, total=False):
    """What every function takes as further keywords."""

    threads: int | None
    backend: Literal["faer", "nalgebra", "ndarray"]
    # None shows progress once the work has taken two seconds.
    verbose: bool | None
    report: bool


class Progress:
    """One line on standard error, redrawn in place."""

    def __init__(self, verbose: bool | None) -> None:
        wait = QUIET_SECONDS if verbose is None else 0.0 if verbose else math.inf
        self.due, self.width = time.monotonic() + wait, 0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() >= self.due:
            self.due = time.monotonic() + REDRAW_SECONDS
            self.draw(f"{stage}: {done:,} of {total:,}")

    def draw(self, line: str) -> None:
        if line or self.width:
            print(f"\r{line:{self.width}}", end="" if line else "\r", file=sys.stderr)
            sys.stderr.flush()
        self.width = max(len(line), 1) if line else 0


@contextmanager
def numbered(rows: int | list[int]) -> Iterator[None]:
    """For some rows of a larger array: messages count from the first's number, or take each one's from a list."""
    token = _NUMBERING.set(rows)
    try:
        yield
    finally:
        _NUMBERING.reset(token)


def row_number(row: int) -> int:
    rows = _NUMBERING.get()
    return rows + row if isinstance(rows, int) else rows[row]


@contextmanager
def runner(
    options: Options, keywords: Mapping[str, str] | None = None
) -> Iterator[_native.Runner]:
    """`keywords` has the caller's name for each option that it takes. Messages name no others."""
    if unknown := sorted(set(options) - set(Options.__annotations__)):
        raise TypeError(f"unexpected keyword argument '{unknown[0]}'")
    progress, threads = Progress(options.get("verbose")), options.get("threads")
    try:
        yield _native.Runner(
            None if threads is None else operator.index(threads),
            options.get("backend", "faer"),
            progress,
            dict(keywords or {}),
            _NUMBERING.get(),
        )
    except _native.LibraryError as error:
        raise ValueError(str(error)) from None
    finally:
        progress.draw("")


class Call:
    """One call of a command: its arguments by keyword, and the data that they name."""

    def __init__(
        self,
        command: str,
        given: Mapping[str, Any],
        keywords: Mapping[str, str] | None = None,
    ) -> None:
        """An estimator gives its `keywords`, as `runner` takes them. A function has every option."""
        self.command, self.inputs, self.arguments = command, Inputs(), dict(given)
        # The data, to whose index other pandas objects are aligned.
        self.rows: Any = None
        options = keywords_of(command)
        if unknown := sorted(set(given) - {*options, *Options.__annotations__}):
            raise TypeError(f"unexpected keyword argument '{unknown[0]}'")
        self.keywords = dict(
            {name: name for name in options} if keywords is None else keywords
        )
        self.options = cast(
            Options,
            {name: self.arguments.pop(name) for name in OF_EVERY_CALL if name in given},
        )

    def request(self, arguments: Mapping[str, Any]) -> str:
        """Its arguments and these, as JSON. One that is None is left to the library's default."""
        words = {}
        for name, value in {**self.arguments, **arguments}.items():
            keyword, called = (
                COMMANDS[self.command][name],
                self.keywords.get(name, name),
            )
            if name in SHOWN and value is not None:
                value = self._columns(called, value)
            elif name == "coordinates":
                value = self.inputs.table(called, aligned(called, value, self.rows))
            elif keyword.kind == "input" and not keyword.repeats:
                value = self.inputs.table(called, value)
            if value is not None:
                words[keyword.name] = keyword.argument(value, called)
        return json.dumps(words)

    def _columns(self, name: str, given: Any) -> list[str | None]:
        """Names of columns, files, and values for each row."""
        is_several = isinstance(given, (list, tuple)) and all(
            is_path(own) or np.ndim(own) for own in given
        )
        each = given if is_several else [given]
        return [
            self.inputs.column(
                f"{name} {at}" if at else name, aligned(name, own, self.rows)
            )
            for at, own in enumerate(each)
        ]

    def run(self, **arguments: Any) -> tuple[str, dict[str, Any]]:
        """The summary, and the files that the command would write."""
        request = self.request(arguments)
        with runner(self.options, self.keywords) as threads:
            return _native.run(self.command, request, self.inputs.files, threads)
