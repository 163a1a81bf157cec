"""The Markdown pages, and the links between them."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin

ROOT = Path(__file__).resolve().parents[2]
BOOK = ROOT / "docs"
CONTENTS = BOOK / "SUMMARY.md"
MARKDOWN = MarkdownIt().enable("table").use(anchors_plugin, max_level=6)


def every_page() -> list[Path]:
    patterns = ["*.md", "docs/**/*.md", "crates/*/README.md"]
    return [page for pattern in patterns for page in sorted(ROOT.glob(pattern))]


@cache
def tokens(page: Path) -> list[Token]:
    return MARKDOWN.parse(page.read_text(encoding="utf-8"))


def links(page: Path, inline: Token) -> Iterator[tuple[Path, str]]:
    """The file and the heading of each relative link or picture."""
    for child in inline.children or []:
        link = str(child.attrs.get("href") or child.attrs.get("src") or "")
        if link and "://" not in link:
            file, _, anchor = unquote(link).partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


def link_faults(page: Path, inline: Token) -> Iterator[str]:
    for target, anchor in links(page, inline):
        if not target.exists():
            yield f"{target}: no such file"
        elif page.is_relative_to(BOOK) and not target.is_relative_to(BOOK):
            yield f"{target}: the built book cannot link to a file outside it"
        elif anchor and all(own.attrs.get("id") != anchor for own in tokens(target)):
            yield f"{target}#{anchor}: no such heading"


def is_unlisted(page: Path) -> bool:
    """The book leaves out a page that its contents do not name."""
    listed = {file for own in tokens(CONTENTS) for file, _ in links(CONTENTS, own)}
    return page.is_relative_to(BOOK) and page not in {CONTENTS, *listed}
