"""The command's flags, Python's keywords and the manual's tables are one list."""

import doctest
import inspect
import re
import runpy
import subprocess

import levelset
import numpy as np
import pandas as pd
import pytest
from conftest import PROGRAM, ROOT
from sklearn.base import BaseEstimator

FUNCTIONS = [
    "disentangle",
    "erase",
    "traverse",
    "certify",
    "verify",
    "mixture",
    "embed",
    "distortion",
    "explain",
    "flow",
]
ESTIMATORS = [
    member
    for member in map(vars(levelset).get, levelset.__all__)
    if isinstance(member, type) and issubclass(member, BaseEstimator)
]


def flags_in_help(command):
    text = subprocess.check_output([PROGRAM, command, "-h"], text=True)
    return set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", text, re.MULTILINE)) - {"--help"}


def flags_in_tables(text):
    first_cells = re.findall(r"^\| (`.*?`) \|", text, re.MULTILINE)
    return set(re.findall(r"`(--[a-z-]+)", " ".join(first_cells)))


def keyword(flag):
    name = flag[2:].replace("-", "_")
    return {"no_time": name, "lambda": "lambda_"}.get(name, name.removeprefix("no_"))


@pytest.mark.parametrize("command", [*FUNCTIONS, "audit", "transform", "bench"])
def test_the_manual_lists_every_flag_and_no_other(command):
    page = (ROOT / "docs/options.md").read_text("utf-8")
    section = page.split(f"\n## {command}\n")[1].split("\n## ")[0]
    shared = flags_in_tables((ROOT / "docs/commands.md").read_text("utf-8"))
    assert flags_in_tables(section) | shared == flags_in_help(command)


@pytest.mark.parametrize("command", FUNCTIONS)
def test_a_function_takes_every_flag_of_its_command_as_a_keyword(command):
    only_flags = {"--out", "--format", "--json", "--quiet"}
    wanted = {keyword(flag) for flag in flags_in_help(command) - only_flags}
    taken = set(inspect.signature(getattr(levelset, command)).parameters)
    assert wanted <= taken
    assert taken - wanted <= {
        "X",
        "verbose",
        "certificate",
        "embedding",
        "graph",
        "key_added",
        "models",
        "use_rep",
    }


def test_the_generated_files_are_current():
    generated = runpy.run_path(str(ROOT / "crates/python/generate.py"))["generated"]()
    for path, text in generated.items():
        assert path.read_text("utf-8") == text, "run crates/python/generate.py"


def test_a_keyword_reaches_the_method(blobs):
    result = levelset.certify(blobs[0], n_clusters=3, tolerance=0.002, refine=False)
    assert (result.settings["tolerance"], result.settings["refine"]) == (0.002, False)
    with pytest.raises(ValueError, match="n_init is 0"):
        levelset.certify(blobs[0], n_clusters=3, n_init=0)


def test_a_name_with_a_comma_or_a_dash_stays_whole(blobs):
    frame = pd.DataFrame(blobs[0], columns=["a,b", "--c", "d"])
    result = levelset.certify(frame, n_clusters=3, columns=["a,b", "--c"])
    assert "a,b, --c" in " ".join(str(result).split())


def test_the_functions_give_what_the_estimators_give(roll, boxes):
    coordinates = levelset.embed(roll[0], method="isomap", n_neighbors=10).to_array()
    assert (coordinates == levelset.Isomap(n_neighbors=10).fit_transform(roll[0])).all()
    factors = levelset.disentangle(*boxes).to_array()
    assert (factors == levelset.Disentangler(boxes[1]).fit_transform(boxes[0])).all()


def test_messages_name_only_keywords_that_the_caller_takes(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 3))
    gap, apart = X.copy(), np.vstack([X, X + 100])
    gap[5, 1] = np.nan
    np.savetxt(tmp_path / "gap.csv", gap, delimiter=",", header="a,b,c", comments="")

    def message(call, *arguments, **keywords):
        with pytest.raises(ValueError) as raised:
            call(*arguments, **keywords)
        assert "--" not in str(raised.value)
        return str(raised.value)

    assert "drop_incomplete" in message(levelset.embed, tmp_path / "gap.csv")
    model = levelset.Disentangler({"a + b": ["p"], "a - b": ["p"]})
    assert "drop" not in message(model.fit, tmp_path / "gap.csv")
    assert message(levelset.LocallyLinearEmbedding(reg=-1).fit, X).startswith("reg is")
    assert 'components="each"' in message(levelset.Isomap(n_neighbors=5).fit, apart)
    assert "radius" not in message(
        levelset.LocallyLinearEmbedding(n_neighbors=5).fit, apart
    )


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_an_estimator_documents_each_parameter_and_fitted_attribute(estimator):
    example = doctest.DocTestParser().get_doctest(estimator.__doc__, {}, "", None, 0)
    outcome = doctest.DocTestRunner().run(example, clear_globs=False)
    assert outcome.attempted > 0 and outcome.failed == 0
    fitted = {
        name for name in dir(example.globs["model"]) if re.fullmatch(r"[a-z]\w*_", name)
    }
    described = re.findall(r"^(\w+)(?: : .*)?\n    \S", estimator.__doc__, re.MULTILINE)
    assert {*inspect.signature(estimator).parameters, *fitted} <= set(described)
