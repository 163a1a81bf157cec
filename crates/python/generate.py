"""Writes the manual's tables of options, and the types of the functions' keywords, from the library's requests.

Run it after a change of an option: `python crates/python/generate.py`. A test fails until then.
"""

import inspect
from pathlib import Path

import levelset
from levelset._options import COMMANDS, OF_EVERY_CALL, Keyword, keywords_of

HERE = Path(__file__).parent
PAGE = """# Options

Each command's options, as `levelset COMMAND --help` gives them. Those that [every command takes](commands.md) are left out.
Python's function of the same name takes each as a keyword: `--n-init 5` is `n_init=5`, and `--no-refine` is `refine=False`.
`--lambda` is `lambda_`. A word in capitals alone, such as `DATA`, is given without a flag. Each command's page explains its terms.

<!-- crates/python/generate.py writes this page from the declarations in the code. -->
"""
TYPES = """# Written by crates/python/generate.py from the library's requests.
# fmt: off
from typing import Literal

from numpy.typing import ArrayLike
from typing_extensions import Required, TypedDict

from ._inputs import Counts, Data, Names, Periodic
"""


def table_row(keyword: Keyword) -> str:
    value = "|".join(keyword.choices) or keyword.placeholder or ""
    usage = [f"`{flag} {value}`" if value else f"`{flag}`" for flag in keyword.flags]
    default, meaning = keyword.default or "", keyword.meaning
    if keyword.kind == "switch":
        default = ""
        if keyword.python_default:
            meaning = f"Goes without {meaning[0].lower()}{meaning[1:]}"
    cells = [", ".join(usage) or f"`{value}`", default, meaning]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page() -> str:
    lines = [PAGE.rstrip()]
    for command, keywords in COMMANDS.items():
        lines += ["", f"## {command}", "", "| Option | Default | Meaning |"]
        lines += ["|---|---|---|"]
        lines += [table_row(own) for own in keywords.values() if not own.shared]
    return "\n".join(lines) + "\n"


def types() -> str:
    lines = [TYPES.rstrip()]
    for command in COMMANDS:
        function = getattr(levelset, command, None)
        if function is None or not function.__code__.co_flags & inspect.CO_VARKEYWORDS:
            continue
        written = inspect.getargs(function.__code__).args
        kinds = {
            name: f"Required[{option.annotation}]"
            if option.required
            else option.annotation
            for name, option in keywords_of(command).items()
            if name not in written
        }
        kinds |= {name: about[0] for name, about in OF_EVERY_CALL.items()}
        lines += ["", f"class {command.title()}Keywords(TypedDict, total=False):"]
        lines += [f"    {name}: {kind}" for name, kind in kinds.items()]
    return "\n".join(lines) + "\n"


def generated() -> dict[Path, str]:
    return {
        HERE.parent.parent / "docs/options.md": page(),
        HERE / "python/levelset/_keywords.pyi": types(),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
