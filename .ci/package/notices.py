"""The licences of the crates that are compiled into the command and the wheel."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

# Some crates keep the notices of bundled code, such as zstd's and Eigen's, in files of their own.
NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
RULE = "\n\n" + "=" * 100 + "\n"
OPENING = """Third-party notices

levelset's command and its Python module hold compiled code from the Rust standard library (MIT OR
Apache-2.0, copyright the Rust Project Contributors) and from the crates below. Each is unchanged,
and its source is at the address given. The texts of their licences follow the list. A crate that
ships no text of its own is under the standard text of the licence that it names.
"""


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], encoding="utf-8")


def linked_crates() -> list[dict[str, Any]]:
    """Those of the Python module, which holds the command too, on this platform."""
    tree = cargo(
        *["tree", "--package", "levelset-python", "--prefix", "none"],
        *["--edges", "normal,no-proc-macro"],
    )
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(cargo("metadata", "--format-version", "1"))["packages"]
    return [
        crate
        for crate in crates
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked
    ]


def notices() -> str:
    entries, holders = [], defaultdict(list)
    for crate in linked_crates():
        name = f"{crate['name']} {crate['version']}"
        authors = [author.partition(" <")[0] for author in crate["authors"]]
        credit = f", by {', '.join(authors)}" if authors else ""
        entries.append(f"{name} ({crate['license']}){credit}")
        entries.append(f"    {crate['repository'] or 'cargo info ' + crate['name']}")
        folder = Path(crate["manifest_path"]).parent
        for file in sorted(folder.rglob("*")):
            if NOTICE.match(file.name) and file.is_file():
                text = file.read_text(encoding="utf-8").strip()
                holders[text].append(f"{name}: {file.relative_to(folder).as_posix()}")
    texts = ["\n".join([*files, "", text]) for text, files in holders.items()]
    return RULE.join(["\n".join([OPENING, *entries]), *texts]) + "\n"
