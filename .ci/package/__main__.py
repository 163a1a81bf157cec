"""Builds this platform's wheel and an archive of the command into `target/dist`, and tries both.

It needs Rust and maturin.
"""

import os
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

from notices import notices
from trial import try_archive, try_wheel

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "target/dist"
NOTICES = ROOT / "crates/python/LICENSE-THIRD-PARTY"


def build_wheel() -> Path:
    build = ["maturin", "build", "--release", "--locked", "--out", str(DIST)]
    subprocess.check_call(build, cwd=ROOT / "crates/python")
    [wheel] = DIST.glob("*.whl")
    return wheel


def build_archive() -> Path:
    subprocess.check_call(["cargo", "build", "--release", "--locked"])
    program = shutil.which("levelset", path=ROOT / "target/release")
    assert program
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True)
    name = f"levelset-{manifest['workspace']['package']['version']}-{host.strip()}"
    with tempfile.TemporaryDirectory() as stage:
        (folder := Path(stage, name)).mkdir()
        for file in [
            Path(program),
            NOTICES,
            ROOT / "CHANGELOG.md",
            *ROOT.glob("LICENSE-*"),
        ]:
            shutil.copy(file, folder)
        kind = "zip" if os.name == "nt" else "gztar"
        return Path(shutil.make_archive(str(DIST / name), kind, stage, name))


def main() -> None:
    os.chdir(ROOT)
    shutil.rmtree(DIST, ignore_errors=True)
    NOTICES.write_text(notices(), encoding="utf-8")
    wheel, archive = build_wheel(), build_archive()
    try_wheel(wheel)
    try_archive(archive)
    print(f"The main job runs from {wheel.name} and from {archive.name}.")


if __name__ == "__main__":
    main()
