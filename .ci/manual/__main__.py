"""Runs the code of the Markdown pages, and checks their links and shown output.

It needs what `.ci/run` builds and installs. `docs/contributing.md` gives the rules for a block.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from architecture import CRATES_PAGE, crate_faults
from blocks import Reader
from pages import ROOT, every_page, is_unlisted, link_faults, links, tokens
from pictures import SOURCE, picture_faults

DOCTESTS = ROOT / "crates/levelset/src/manual.rs"


def token_faults(
    page: Path, place: int, reader: Reader, asked: argparse.Namespace
) -> Iterator[str]:
    token = tokens(page)[place]
    match token.type, token.info:
        case "inline", _:
            yield from link_faults(page, token)
        case _ if asked.links_only:
            pass
        case "html_block", _ if source := SOURCE.match(token.content):
            # The comment stands before a paragraph, whose text is the picture.
            picture, _ = next(links(page, tokens(page)[place + 2]))
            retake = picture if asked.pictures else None
            yield from picture_faults(source, reader.folder, retake)
        case "fence", "sh":
            yield from reader.shell_faults(token.content)
        case "fence", "python":
            yield from reader.python_faults(token.content)
        case "fence", "text output":
            yield from reader.output_faults(token.content)
        case "fence", "rust":
            if f'/{page.relative_to(ROOT).as_posix()}"' not in DOCTESTS.read_text():
                yield f"{DOCTESTS.relative_to(ROOT)} must include this page as a doctest"
        case "fence", "text" | "csv" | "json" | "toml":
            pass
        case "fence" | "code_block", language:
            yield f"nothing checks a block in the language '{language}'"


def page_faults(page: Path, asked: argparse.Namespace) -> Iterator[tuple[int, str]]:
    """Each fault, with its line."""
    if is_unlisted(page):
        yield 1, "SUMMARY.md does not list this page"
    if page == CRATES_PAGE:
        yield from ((1, fault) for fault in crate_faults())
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as python,
    ):
        reader = Reader(Path(scratch), python)
        for place, token in enumerate(tokens(page)):
            for fault in token_faults(page, place, reader, asked):
                yield (token.map or [0])[0] + 1, fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, help="by default, all of them")
    parser.add_argument("--links-only", action="store_true", help="run no code")
    parser.add_argument("--pictures", action="store_true", help="retake the pictures")
    asked = parser.parse_args()
    failed = False
    for page in [page.resolve() for page in asked.pages] or every_page():
        name, start = page.relative_to(ROOT), time.monotonic()
        for line, fault in page_faults(page, asked):
            failed = True
            print(f"{name}:{line}: {fault}", flush=True)
        if not asked.links_only:
            print(f"{name}: {time.monotonic() - start:.0f} s", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
