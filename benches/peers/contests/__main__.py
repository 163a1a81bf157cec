"""Runs the contests beside their peers, and alone at a tenth of their size, and records time and memory."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from command import PROGRAM, measured

from .all import CONTESTS
from .contest import Array
from .growth import GROWTHS
from .show import plot, tables

WORK = PROGRAM.parents[1] / "peers"
THREAD_SETTINGS = ("RAYON", "OMP", "OPENBLAS", "MKL", "NUMBA")


def turn(
    command: list[Any], folder: Path, threads: int, limit: float
) -> tuple[dict[str, Any], Array | None]:
    """A side's seconds and peak megabytes with its answer, or why it has none."""
    settings = {f"{name}_NUM_THREADS": str(threads) for name in THREAD_SETTINGS}
    try:
        _, peak, printed = measured([*command, folder], settings, limit)
    except subprocess.CalledProcessError as error:
        return {"failed": error.stderr.strip().splitlines()[-1]}, None
    return {"seconds": float(printed.split()[-1]), "mb": peak}, np.load(
        folder / "answer.npy"
    )


def run(name: str, rows: int, arguments: argparse.Namespace) -> dict[str, Any]:
    contest, limit = CONTESTS[name], arguments.time_limit
    with tempfile.TemporaryDirectory() as place:
        folder, program = Path(place), [PROGRAM.with_name("contest"), *contest.job]
        contest.make(folder, rows)
        own, ours = turn(program, folder, arguments.threads, limit)
        if ours is None:
            sys.exit(f"{name}: {own['failed']}")
        np.save(folder / "ours.npy", ours)
        if not contest.peers:
            good, own["verdict"] = contest.judge(folder, ours, ours)
            if not good:
                sys.exit(f"{name}: {own['verdict']}")
        is_whole = rows == contest.rows
        if is_whole and contest.scales:
            alone, answer = turn(program, folder, 1, limit)
            if answer is None or not np.array_equal(answer, ours):
                sys.exit(f"{name}: one thread gives another answer")
            own["one_thread"] = alone["seconds"]
        peers = {}
        for peer in contest.peers if is_whole and not arguments.no_peers else []:
            python = WORK / peer / "bin" / "python"
            command = [
                python if python.exists() else sys.executable,
                "-m",
                "contests.side",
            ]
            peers[peer], theirs = turn(
                [*command, name, peer], folder, arguments.threads, limit
            )
            if theirs is not None:
                good, verdict = contest.judge(folder, ours, theirs)
                peers[peer] |= {"as_good": bool(good), "verdict": verdict}
    record = {"rows": rows, "levelset": own, "peers": peers}
    print(name, json.dumps(record, ensure_ascii=False), file=sys.stderr, flush=True)
    return record


def grow(name: str, size: int, arguments: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as place:
        program = [PROGRAM.with_name("contest"), *GROWTHS[name].make(Path(place), size)]
        own, answer = turn(
            program, Path(place), arguments.threads, arguments.time_limit
        )
    if answer is None:
        sys.exit(f"{name}: {own['failed']}")
    print(name, size, json.dumps(own), file=sys.stderr, flush=True)
    return own


def main() -> None:
    parser = argparse.ArgumentParser(prog="compare.py", description=__doc__)
    names = [*CONTESTS, *GROWTHS]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument(
        "--time-limit", type=float, default=900, help="seconds for a turn"
    )
    parser.add_argument("--no-peers", action="store_true", help="time levelset alone")
    arguments = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    stored = WORK / ("alone.json" if arguments.no_peers else "results.json")
    # A contest that is run again replaces its own entry, and leaves the others.
    results = json.loads(stored.read_text()) if stored.exists() else {}
    for name in arguments.only:
        if name in GROWTHS:
            least = GROWTHS[name].least
            results[name] = [grow(name, own, arguments) for own in (least, 10 * least)]
        else:
            rows, scales = CONTESTS[name].rows, CONTESTS[name].scales
            sizes = (rows // 10, rows) if scales else (rows,)
            results[name] = [run(name, own, arguments) for own in sizes]
        stored.write_text(json.dumps(results, indent=1))
    growths = {name: results[name] for name in GROWTHS if name in results}
    results = {name: results[name] for name in CONTESTS if name in results}
    print(tables(results, growths))
    if results:
        plot(results, stored.with_suffix(".svg"))
    turns = [
        own
        for name in arguments.only
        for size in results.get(name, [])
        for own in size["peers"].values()
    ]
    if not all(own.get("as_good", True) for own in turns):
        sys.exit("an answer is worse than a peer's")


if __name__ == "__main__":
    main()
