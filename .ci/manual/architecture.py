"""The manual's table of crates, against their manifests."""

import re
import tomllib
from collections.abc import Iterator

from pages import BOOK, ROOT

CRATES_PAGE = BOOK / "architecture.md"


def crate_faults() -> Iterator[str]:
    """The last column names what a crate uses, apart from `core`, or says "most"."""
    row = re.compile(r"^\|[^|]*\| `(\w+)` \|.*\|([^|]*)\|$", re.MULTILINE)
    uses = dict(row.findall(CRATES_PAGE.read_text(encoding="utf-8")))
    for manifest in ROOT.glob("crates/*/Cargo.toml"):
        crate = manifest.parent.name
        needs = tomllib.loads(manifest.read_text()).get("dependencies", {})
        own = {name.split("-")[-1] for name in needs if name.startswith("levelset")}
        listed = set(re.findall(r"\w+", uses.get(crate, "unlisted")))
        if listed != (own - {"core"} if len(own) < 10 else {"most"}):
            yield f"{crate} uses {sorted(own)}, which the table does not say"
