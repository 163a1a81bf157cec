"""The command that the wheel installs behaves as the binary does."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from conftest import PROGRAM

LAUNCH = """
import sys, _levelset_command
sys.argv[0] = "levelset"
status = _levelset_command.main()
assert "sklearn" not in sys.modules and "numpy" not in sys.modules
sys.exit(status)
"""
SCRIPT = [sys.executable, "-c", LAUNCH]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["--help"], 0),
        (["example", "rectangles", "--out", "größe", "--run", "--seed", "3"], 0),
        (["certify", "absent.csv", "-k", "2"], 2),
        (["certify", "--no-such-flag"], 2),
    ],
)
def test_it_prints_and_exits_as_the_binary(words, status, tmp_path):
    def outcome(name, program):
        (tmp_path / name).mkdir()
        line = [*program, *words, "--quiet"]
        done = subprocess.run(
            line, cwd=tmp_path / name, capture_output=True, check=False
        )
        return done.returncode, done.stdout, done.stderr

    script = outcome("script", SCRIPT)
    assert script == outcome("binary", [PROGRAM])
    assert script[0] == status


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="it needs a named pipe")
def test_ctrl_c_cancels_it_without_a_traceback(tmp_path):
    os.mkfifo(data := tmp_path / "data.csv")
    line = [*SCRIPT, "embed", data, "--quiet"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        # The pipe opens once the command reads it, and by then it listens for signals.
        # It may then stop before it has read the rows.
        with suppress(BrokenPipeError), data.open("w") as pipe:
            process.send_signal(signal.SIGINT)
            pipe.writelines(f"{row % 7},{row % 11},{row % 13}\n" for row in range(500))
        assert process.stderr.read() == "cancelled; earlier output is as it was\n"
    assert process.returncode == 130
