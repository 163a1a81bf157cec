"""The `levelset` command. It is outside the package, whose imports take a second."""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def main() -> int:
    package = find_spec("levelset")
    assert package, "one wheel installs both"
    spec = PathFinder.find_spec("levelset._native", package.submodule_search_locations)
    assert spec, "the wheel holds the native module"
    assert spec.loader
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    # The command handles Ctrl-C, and Python would raise it again afterwards.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    status: int = native.command(sys.argv)
    return status
