"""Runs a page's blocks of code in order, as a reader would."""

import io
import os
import re
import shlex
import subprocess
import traceback
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from pages import ROOT

NOT_RUN = re.compile(r"# Not run by CI: .+")
IN_CLONE = re.compile(r"\b(cargo|pip|benches/|docs/)")
EXAMPLE = re.compile(r"cargo run --release --example (\S+)")
# Without `--workspace` cargo resolves other features than the tests do, and compiles again.
FROM_SHARED_BUILD = (
    r"cargo build -q --release --workspace --example \1\ntarget/release/examples/\1"
)
NUMBER = re.compile(r"[-−]?\d[\d.,]*(e-?\d+)?")
PYTHON_NAMES: dict[str, object] = {"__name__": "__main__"}


def run_python(code: str, folder: Path) -> tuple[str, bool]:
    """What the code prints, and whether it failed. Names last from call to call, as in a notebook."""
    os.chdir(folder)
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()):
        try:
            exec(code, PYTHON_NAMES)  # noqa: S102
        except Exception:  # noqa: BLE001
            return printed.getvalue() + traceback.format_exc(), True
    return printed.getvalue(), False


def unknown_names(line: str) -> Iterator[str]:
    """What a command that is not run names, and the clone lacks."""
    words = shlex.split(line, comments=True)
    script = ""
    for before, word in zip(["", *words], words):
        if before == "--bin":
            known = any(ROOT.glob(f"benches/src/bin/{word}*"))
        elif before == "--test":
            known = any(ROOT.glob(f"crates/*/tests/{word}"))
        elif before == "-p":
            package = f'name = "{word}"'
            manifests = [*ROOT.glob("crates/*/Cargo.toml"), ROOT / "benches/Cargo.toml"]
            known = any(package in own.read_text() for own in manifests)
        elif word.removeprefix("./").startswith(("benches/", "crates/", "fuzz/")):
            path = ROOT / word.partition("[")[0]
            known = path.exists() or "$" in word
            script = path.read_text() if known and path.suffix == ".py" else ""
        else:
            known = not (script and word.startswith("--")) or f'"{word}"' in script
        if not known:
            yield f"{word} is unknown"


def shape(text: str) -> str:
    """Digits differ between processors, and the ends of lines with them."""
    return " ".join(NUMBER.sub("0", text).split())


class Reader:
    """One pass through a page, with an empty folder and a fresh Python."""

    def __init__(self, scratch: Path, python: Executor) -> None:
        self.scratch = scratch
        self.python = python
        # Where the latest block ran, and what it printed.
        self.folder = scratch
        self.printed = ""

    def bash(self, *arguments: str) -> Iterator[str]:
        done = subprocess.run(
            ["bash", *arguments],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.printed = done.stdout
        if done.returncode:
            yield f"exit status {done.returncode}\n{done.stdout}"

    def shell_faults(self, code: str) -> Iterator[str]:
        self.folder = ROOT if IN_CLONE.search(code) else self.scratch
        if NOT_RUN.match(code):
            yield from self.bash("-n", "-c", code)
            for line in code.replace("\\\n", " ").splitlines():
                yield from unknown_names(line)
            return
        run_already = (ROOT / ".ci/run").read_text().splitlines()
        lines = (line.partition("  #")[0].rstrip() for line in code.splitlines())
        script = "\n".join(line for line in lines if line not in run_already)
        script = EXAMPLE.sub(FROM_SHARED_BUILD, script)
        yield from self.bash("-euxo", "pipefail", "-c", script)

    def python_faults(self, code: str) -> Iterator[str]:
        self.folder = self.scratch
        self.printed, failed = self.python.submit(
            run_python, code, self.folder
        ).result()
        if failed:
            yield self.printed

    def output_faults(self, shown: str) -> Iterator[str]:
        """The latest block must have printed what is shown, where … stands for anything."""
        rest = shape(self.printed)
        for piece in filter(None, map(shape, shown.split("…"))):
            _, found, rest = rest.partition(piece)
            if not found:
                yield f"the block above does not print '{piece}', but:\n{self.printed}"
                return
