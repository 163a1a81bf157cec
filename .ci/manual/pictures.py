"""Takes a page's pictures from the files that its blocks wrote."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

SOURCE = re.compile(r"<!-- from (\S+?)(?:, pixels (\d+) to (\d+))? -->")
WIDTH = 1000
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def screenshot(report: Path, top: int, bottom: int) -> Image.Image:
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with tempfile.TemporaryDirectory() as folder:
        command = [
            *["chromium", "--headless", "--disable-gpu", "--hide-scrollbars"],
            *OFFLINE,
            *(["--no-sandbox"] if is_root else []),
            f"--user-data-dir={folder}",
            # Charts are as tall as the window allows, so its height is kept from the bounds.
            f"--window-size={WIDTH},{max(bottom, 4000)}",
            f"--screenshot={folder}/page.png",
            report.as_uri(),
        ]
        subprocess.run(command, check=True, capture_output=True)
        return Image.open(f"{folder}/page.png").crop((0, top, WIDTH, bottom))


def picture_faults(
    source: re.Match[str], folder: Path, retake: Path | None
) -> Iterator[str]:
    file, top, bottom = folder / source[1], source[2], source[3]
    if not file.exists():
        yield f"no block above wrote {source[1]}"
    elif retake:
        picture = screenshot(file, int(top), int(bottom)) if top else Image.open(file)
        picture.convert("RGB").save(retake, optimize=True)
