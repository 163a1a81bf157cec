"""The results as Markdown tables, and as plots of time and memory against rows."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

from .all import CONTESTS
from .growth import GROWTHS

Results = dict[str, list[dict[str, Any]]]
PANELS_ACROSS = 6


def against_peers(name: str, size: dict[str, Any]) -> str:
    contest, ours = CONTESTS[name], size["levelset"]["seconds"]
    finished = {peer: own for peer, own in size["peers"].items() if "seconds" in own}
    start = f"| {contest.title} | {size['rows']:,} | {ours:.3g} s "
    if contest.budget is not None:
        own, wanted = size["levelset"], "{:g} s, {:,g} MB".format(*contest.budget)
        return f"{start}| | {own['mb']:,.0f} MB | {wanted} | {own['verdict']} |"
    if not finished:
        return f"{start}| None finished | | {contest.target:g} | |"
    peer, own = min(finished.items(), key=lambda entry: entry[1]["seconds"])
    verdict = own["verdict"] if own["as_good"] else f"Ours is worse: {own['verdict']}"
    ratio = own["seconds"] / ours
    return f"{start}| {peer}, {own['seconds']:.3g} s | {ratio:.3g} | {contest.target:g} | {verdict} |"


def growth(name: str, small: dict[str, float], large: dict[str, float]) -> str:
    return (
        f"| {CONTESTS[name].title} | {large['mb']:,.0f} | {large['seconds'] / small['seconds']:.1f} "
        f"| {large['mb'] / small['mb']:.1f} | {large['one_thread'] / large['seconds']:.2f} |"
    )


def widening(name: str, small: dict[str, float], large: dict[str, float]) -> str:
    own = GROWTHS[name]
    return (
        f"| {own.title} | {own.least} to {10 * own.least} {own.noun} | {large['seconds']:.3g} | {large['mb']:,.0f} "
        f"| {large['seconds'] / small['seconds']:.1f} | {large['mb'] / small['mb']:.1f} |"
    )


def tables(results: Results, growths: Results) -> str:
    scaling = {name: sizes for name, sizes in results.items() if CONTESTS[name].scales}
    lines = [
        "| Job | Rows | levelset | The fastest peer | Ratio | Target | Answers |",
        "|---|--:|--:|---|--:|--:|---|",
        *(against_peers(name, sizes[-1]) for name, sizes in results.items()),
        "",
        "| Job | Peak MB | Time, for 10 times the rows | Memory | Gain from all threads |",
        "|---|--:|--:|--:|--:|",
        *(
            growth(name, *(size["levelset"] for size in sizes))
            for name, sizes in scaling.items()
        ),
        "",
        "| Job | Ten times as many | Seconds | Peak MB | Time, times | Memory, times |",
        "|---|---|--:|--:|--:|--:|",
        *(widening(name, *sizes) for name, sizes in growths.items()),
    ]
    return "\n".join(lines)


def plot(results: Results, path: Path) -> None:
    bands = -(-len(results) // PANELS_ACROSS)
    plt.rcParams.update({"font.size": 7, "svg.fonttype": "none"})
    figure = plt.figure(
        figsize=(2.1 * PANELS_ACROSS, 3.1 * bands), layout="constrained"
    )
    grid = figure.add_gridspec(2 * bands, PANELS_ACROSS)
    for place, (name, sizes) in enumerate(results.items()):
        band, across = divmod(place, PANELS_ACROSS)
        sides = [{"levelset": size["levelset"], **size["peers"]} for size in sizes]
        for half, (key, unit) in enumerate([("seconds", "seconds"), ("mb", "peak MB")]):
            ax = figure.add_subplot(grid[2 * band + half, across])
            rows = [size["rows"] for size in sizes]
            for side in sides[-1]:
                ax.loglog(
                    rows,
                    [own.get(side, {}).get(key, float("nan")) for own in sides],
                    "o-",
                    ms=3,
                    label=side,
                )
            ax.set_xticks(rows, [f"{own:,}" for own in rows])
            ax.set_xticks([], minor=True)
            ax.set(ylabel=unit, title="" if half else CONTESTS[name].title)
            if not half:
                ax.legend(frameon=False, fontsize=6)
    figure.savefig(path, metadata={"Date": None})
