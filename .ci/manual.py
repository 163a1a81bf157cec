"""Runs the code blocks of the Markdown pages, and checks their links. Arguments choose pages.

It needs what `.ci/run` builds and installs. `docs/architecture.md` gives the rules for a block.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin

ROOT = Path(__file__).resolve().parents[1]
MARKDOWN = MarkdownIt().enable("table").use(anchors_plugin, max_level=6)
DOCTESTS = ROOT / "crates/levelset/src/manual.rs"
NOT_RUN = re.compile(r"# Not run by CI: .+")
IN_CLONE = re.compile(r"\b(cargo|pip|benches/|docs/)")
CARGO_RUN = re.compile(
    r"cargo run --release -p levelset-benches --bin (\S+)(?: --(?= ))?"
)
PATH = f"{ROOT / 'target/release'}{os.pathsep}{os.environ['PATH']}"


@cache
def tokens(page: Path) -> list[Token]:
    return MARKDOWN.parse(page.read_text(encoding="utf-8"))


def run(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, "PATH": PATH},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def failure(command: list[str], folder: Path) -> Iterator[str]:
    done = run(command, folder)
    if done.returncode:
        yield f"exit status {done.returncode}\n{done.stdout}"


def broken_links(page: Path, inline: Token) -> Iterator[str]:
    for child in inline.children or []:
        link = str(child.attrs.get("href") or child.attrs.get("src") or "")
        if not link or "://" in link:
            continue
        file, _, anchor = unquote(link).partition("#")
        target = (page.parent / file).resolve() if file else page
        if not target.exists():
            yield f"{link}: no such file"
        elif anchor and all(own.attrs.get("id") != anchor for own in tokens(target)):
            yield f"{link}: no such heading"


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


def from_shared_build(found: re.Match[str]) -> str:
    """`-p` resolves other features than the tests do, so it would compile everything again."""
    name = found[1]
    return f"cargo build -q --release --workspace --bin {name}\ntarget/release/{name}"


def shell_faults(code: str, scratch: Path) -> Iterator[str]:
    if NOT_RUN.match(code):
        yield from failure(["bash", "-n", "-c", code], scratch)
        for line in code.replace("\\\n", " ").splitlines():
            yield from unknown_names(line)
        return
    run_already = (ROOT / ".ci/run").read_text().splitlines()
    lines = (line.partition("  #")[0].rstrip() for line in code.splitlines())
    script = "\n".join(line for line in lines if line not in run_already)
    script = CARGO_RUN.sub(from_shared_build, script)
    folder = ROOT if IN_CLONE.search(code) else scratch
    yield from failure(["bash", "-euxo", "pipefail", "-c", script], folder)


def diagram_faults(diagram: str) -> Iterator[str]:
    """The crate diagram against the manifests. It leaves out `core`, and an arrow to the box stands for any crate in it."""
    diagram = diagram.replace("neighbours[graph]", "graph").replace(
        "neighbours", "graph"
    )
    arrows = dict(re.findall(r"(\w+) --> (.+)", diagram))
    box = diagram.partition("subgraph parts")[2].partition(" end\n")[0]
    parts = set(re.findall(r"\w+", box))
    for manifest in ROOT.glob("crates/*/Cargo.toml"):
        crate = manifest.parent.name
        needs = tomllib.loads(manifest.read_text()).get("dependencies", {})
        own = {name.split("-")[-1] for name in needs if name.startswith("levelset")}
        drawn = set(re.findall(r"\w+", arrows.get(crate, "")))
        if "parts" in drawn:
            drawn = drawn - {"parts"} | own & parts
        if own - {"core"} != drawn:
            yield f"{crate} depends on {sorted(own)}, which the diagram does not show"


def faults(page: Path, token: Token, scratch: Path) -> Iterator[str]:
    match token.type, token.info:
        case "inline", _:
            yield from broken_links(page, token)
        case "fence", "sh":
            yield from shell_faults(token.content, scratch)
        case "fence", "python":
            yield from failure([sys.executable, "-c", token.content], scratch)
        case "fence", "rust":
            if f'/{page.relative_to(ROOT).as_posix()}"' not in DOCTESTS.read_text():
                yield f"{DOCTESTS.relative_to(ROOT)} must include this page as a doctest"
        case "fence", "mermaid":
            yield from diagram_faults(token.content)
        case "fence", "text" | "csv" | "json" | "toml":
            pass
        case "fence" | "code_block", language:
            yield f"nothing checks a block in the language '{language}'"


def main() -> int:
    patterns = ["README.md", "docs/**/*.md", "*/README.md", "crates/*/README.md"]
    every = (page for pattern in patterns for page in sorted(ROOT.glob(pattern)))
    failed = False
    for page in [Path(name).resolve() for name in sys.argv[1:]] or every:
        name, start = page.relative_to(ROOT), time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            for token in tokens(page):
                for fault in faults(page, token, Path(scratch)):
                    failed = True
                    print(f"{name}:{(token.map or [0])[0] + 1}: {fault}")
        blocks = [own for own in tokens(page) if own.info in ("sh", "python", "rust")]
        left = sum(bool(NOT_RUN.match(own.content)) for own in blocks)
        seconds = time.monotonic() - start
        print(
            f"{name}: {len(blocks)} blocks, {left} not run, {seconds:.0f} s", flush=True
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
