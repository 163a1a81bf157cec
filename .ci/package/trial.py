"""Tries a wheel and an archive as a user without Rust would, outside the clone."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
import venv
import zipfile
from pathlib import Path

MAIN_JOB = ["example", "boxes", "--out", "demo", "--run"]
FROM_PYTHON = """
import levelset
print(levelset.disentangle("demo/data.csv", "demo/depends.csv"))
"""
LICENCES = {"LICENSE-APACHE", "LICENSE-MIT", "LICENSE-THIRD-PARTY"}


def expect_trust(programs: Path, command: list[str], folder: str) -> None:
    """Runs a command of `programs`, which is all that is on the path."""
    program = shutil.which(command[0], path=programs)
    assert program, f"{programs} has no {command[0]}"
    alone = {**os.environ, "PATH": str(programs), "PYTHONPATH": "", "PYTHONUTF8": "1"}
    printed = subprocess.check_output(
        [program, *command[1:]], cwd=folder, env=alone, encoding="utf-8"
    )
    assert "Trusted: 3 of 3 factors" in printed, printed


def try_wheel(wheel: Path) -> None:
    assert "-abi3-" in wheel.name, wheel
    with zipfile.ZipFile(wheel) as contents:
        assert {Path(name).name for name in contents.namelist()} >= LICENCES
    with tempfile.TemporaryDirectory() as folder:
        place = Path(folder, "environment")
        venv.create(place, with_pip=True)
        programs = Path(sysconfig.get_path("scripts", "venv", {"base": str(place)}))
        install = [
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-compile",
            "--only-binary=:all:",
        ]
        alone = {**os.environ, "PATH": str(programs), "PYTHONPATH": ""}
        subprocess.check_call([str(programs / "python"), *install, wheel], env=alone)
        expect_trust(programs, ["levelset", *MAIN_JOB], folder)
        expect_trust(programs, ["python", "-c", FROM_PYTHON], folder)


def try_archive(archive: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(archive, folder)
        [programs] = Path(folder).iterdir()
        assert {file.name for file in programs.iterdir()} >= LICENCES
        expect_trust(programs, ["levelset", *MAIN_JOB], folder)
