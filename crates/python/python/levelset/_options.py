"""The commands' options, as the library declares them: their values, signatures and documentation."""

from __future__ import annotations

import inspect
import json
import math
import os
import textwrap
from collections.abc import Callable, Mapping
from keyword import iskeyword
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _native
from ._anndata import MEANINGS as OF_ANNDATA

Documented = TypeVar("Documented", bound=Callable[..., Any])

# A result stays in memory until it is saved.
ONLY_FOR_FILES = ("out", "format")
# scikit-learn's and umap-learn's names for options.
RENAMED = {
    "factors": "factor",
    "n_jobs": "threads",
    "neighbors_algorithm": "search",
    "random_state": "seed",
    "reg": "regularization",
}
# What functions take beside their command's options, as (annotation, default, meaning).
OF_EVERY_CALL = {
    "threads": ("int | None", None, "Threads to use. By default, every core."),
    "backend": (
        "Literal['faer', 'nalgebra', 'ndarray']",
        "faer",
        "The linear algebra library.",
    ),
    "verbose": (
        "bool | None",
        None,
        "Whether to show progress. By default it shows after two seconds.",
    ),
}
MEANINGS = {
    **{name: meaning for name, (*_, meaning) in OF_EVERY_CALL.items()},
    "X": "The data: an array, a frame, a sparse matrix, an AnnData or the path of a file, with one observation in each row.",
    **OF_ANNDATA,
    "random_state": "The seed of every random choice. None is the seed 0, so a fit repeats.",
    "n_jobs": "Threads to use, on which the result does not depend. By default, every core.",
    "result_": "The evidence. Print it for a summary, or `save` it with its report.",
    "n_features_in_": "The number of columns of the fit, if it was on an array or a frame.",
    "feature_names_in_": "The names of those columns, if they had names.",
}
ANNOTATIONS = {
    "switch": "bool",
    "integer": "int",
    "number": "float",
    "range": "int | range",
    "input": "Data",
    "text": "str",
}


class Keyword(NamedTuple):
    """An option. `Keyword` in the library's `request` module describes the fields."""

    name: str
    flags: list[str]
    placeholder: str | None
    kind: str
    repeats: bool
    choices: list[str]
    default: str | None
    required: bool
    shared: bool
    help: str

    @property
    def python_default(self) -> object:
        if self.default is None or self.kind == "text":
            return self.default
        value = json.loads(self.default)
        return float(value) if self.kind == "number" else value

    @property
    def annotation(self) -> str:
        if self.kind in ("period", "count"):
            return "Periodic" if self.kind == "period" else "Counts"
        if self.name in ("color", "hover"):
            return "Data"
        if self.repeats:
            return "ArrayLike | None" if self.kind in ("number", "integer") else "Names"
        one = f"Literal{self.choices}" if self.choices else ANNOTATIONS[self.kind]
        return one if self.required or self.kind == "input" else f"{one} | None"

    @property
    def meaning(self) -> str:
        return f"{self.help.rstrip('.')}."

    def argument(self, value: Any, name: str) -> bool | list[str]:
        """`value` as the library's grammar takes it. An error calls it `name`."""
        if isinstance(value, (np.generic, np.ndarray)):
            value = value.tolist()
        if isinstance(value, bool):
            return value
        if isinstance(value, range) and self.kind == "range":
            if value.step != 1:
                raise ValueError(f"{name} is {value}, but a range must have the step 1")
            return [f"{value.start}..{value.stop - 1}"]
        if isinstance(value, (str, os.PathLike)) or not np.iterable(value):
            value = [value]
        if self.kind == "period":
            # Names alone are angles in radians.
            if not isinstance(value, Mapping):
                value = dict.fromkeys(value, math.tau)
            return [f"{key}={_text(period, name)}" for key, period in value.items()]
        if self.kind == "count" and isinstance(value, Mapping):
            return [
                str(key) if count is None else f"{key}={_text(count, name)}"
                for key, count in value.items()
            ]
        words = [_text(item, name) for item in value]
        return [word.replace("_", "-") for word in words] if self.choices else words


def _text(value: Any, name: str) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if not isinstance(value, (str, int, float)):
        raise ValueError(f"{name} is {value!r}, but must be a number or text")  # noqa: TRY004
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{name} is {value}, but must be a finite number")
    return str(value)


def python_name(option: str) -> str:
    """A reserved word takes an underscore, as in `lambda_`."""
    return f"{option}_" if iskeyword(option) else option


COMMANDS = {
    command: {python_name(fields["name"]): Keyword(**fields) for fields in keywords}
    for command, keywords in json.loads(_native.keywords())
}


def keywords_of(command: str) -> dict[str, Keyword]:
    """The options that the command's function takes by name."""
    return {
        name: keyword
        for name, keyword in COMMANDS[command].items()
        if keyword.flags and name not in ONLY_FOR_FILES
    }


def _is_fitted(name: str) -> bool:
    """scikit-learn ends the name of a fitted attribute with an underscore."""
    return name.endswith("_") and name[0] != "_" and not iskeyword(name[:-1])


def _section(title: str, entries: Mapping[str, str]) -> str:
    lines = [title, "-" * len(title)]
    for heading, meaning in entries.items():
        lines += [heading, textwrap.indent(textwrap.fill(meaning, 90), "    ")]
    return "\n".join(lines)


def _document(subject: Any, command: str, given: Mapping[str, str]) -> None:
    """Adds the parameters, and a class's fitted attributes, before the docstring's examples."""
    meanings = {name: keyword.meaning for name, keyword in COMMANDS[command].items()}
    meanings |= {new: meanings[old] for new, old in RENAMED.items() if old in meanings}
    meanings |= {**MEANINGS, **given}
    parameters = {}
    for name, parameter in inspect.signature(subject).parameters.items():
        has_default = parameter.default is not parameter.empty
        default = f", default={parameter.default!r}" if has_default else ""
        parameters[f"{name} : {parameter.annotation}{default}"] = meanings[name]
    sections = [_section("Parameters", parameters)]
    if isinstance(subject, type):
        for name, member in inspect.getmembers(subject):
            if isinstance(member, property) and _is_fitted(name):
                meanings = {name: member.__doc__ or "", **meanings}
        fitted = {name: text for name, text in meanings.items() if _is_fitted(name)}
        sections.append(_section("Attributes", fitted))
    summary, heading, examples = (inspect.getdoc(subject) or "").partition("Examples\n")
    subject.__doc__ = "\n\n".join([summary.strip(), *sections, heading + examples])


def function_of(command: str, **meanings: str) -> Callable[[Documented], Documented]:
    """Shows a function's further keywords, which are its command's options, in its signature and docstring."""

    def decorate(function: Documented) -> Documented:
        signature = inspect.signature(function)
        *written, _ = signature.parameters.values()
        further = {
            name: (
                keyword.annotation,
                inspect.Parameter.empty if keyword.required else keyword.python_default,
            )
            for name, keyword in keywords_of(command).items()
            if name not in signature.parameters
        }
        further |= {name: about[:2] for name, about in OF_EVERY_CALL.items()}
        added = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind
            )
            for name, (kind, default) in further.items()
        ]
        function.__signature__ = signature.replace(parameters=written + added)  # type: ignore[attr-defined]
        _document(function, command, meanings)
        return function

    return decorate


def estimator_of(command: str, **meanings: str) -> Callable[[Documented], Documented]:
    """Ties an estimator to the command that it runs, and documents it from that command's options."""

    def decorate(estimator: Documented) -> Documented:
        estimator._command = command  # type: ignore[attr-defined]
        _document(estimator, command, meanings)
        return estimator

    return decorate
