"""K-means on Parquet files, on two Dask workers of 2 GB each: clustered, proved optimal and verified.

Needs `levelset[dask]`, pandas and pyarrow, on Linux or macOS. One worker is killed during the proof and
one during its check. The data is four Gaussian clusters that overlap, in a temporary folder that is
deleted afterwards. The default size takes 3.2 GB of disk.
"""

import argparse
import os
import resource
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import levelset.dask
import numpy as np
import pandas as pd
from dask.distributed import Client, LocalCluster, WorkerPlugin

CLUSTERS = 4
FILE_ROWS = 1_000_000
MEMORY_LIMIT = 2_000_000_000


def write_file(path: Path, number: int, rows: int, columns: int, spread: float) -> None:
    """Rows about the centres 4eₖ."""
    random = np.random.default_rng(number)
    x = random.standard_normal((rows, columns), np.float32) * np.float32(spread)
    x[np.arange(rows), random.integers(CLUSTERS, size=rows)] += 4
    frame = pd.DataFrame(x).add_prefix("x")
    frame.to_parquet(path, compression=None, use_dictionary=False)


def usage() -> tuple[float, float]:
    """This process's peak megabytes, and its seconds of CPU."""
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    return peak, time.process_time()


class Witness(WorkerPlugin):
    """Records each worker's usage after every task, and kills one when asked."""

    def __init__(self, folder: Path, parts_before_death: int) -> None:
        self.folder, self.parts_before_death = folder, parts_before_death

    def setup(self, worker: Any) -> None:
        self.parts = 0

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        if start != "executing":
            return
        with open(self.folder / f"usage-{os.getpid()}", "a") as file:
            print(*usage(), file=file)
        order = self.folder / f"kill-{os.getpid()}"
        if "answer" in str(key) and order.exists():
            self.parts += 1
            if self.parts >= self.parts_before_death:
                order.rename(self.folder / f"killed-{os.getpid()}")
                os.kill(os.getpid(), signal.SIGKILL)


def doom_a_worker(client: Client, folder: Path) -> None:
    client.wait_for_workers(2)
    (folder / f"kill-{min(client.run(os.getpid).values())}").touch()


def run(folder: Path, rows: int, columns: int, spread: float, kills: bool) -> bool:
    data, notes = folder / "data", folder / "notes"
    data.mkdir()
    notes.mkdir()
    with (
        # On a busy machine, a restart can outlast the 15 s that the cluster waits by default.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"}),
        LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,
            n_workers=2,
            threads_per_worker=1,
            memory_limit=MEMORY_LIMIT,
            local_directory=str(folder / "workers"),
        ) as cluster,
        Client(cluster) as client,
    ):
        # A pass has about four parts in each file, so the worker dies in the middle of one.
        client.register_plugin(Witness(notes, max(rows // FILE_ROWS, 1)))
        dask.compute(
            dask.delayed(write_file)(
                data / f"{number:05}.parquet",
                number,
                min(FILE_ROWS, rows - first),
                columns,
                spread,
            )
            for number, first in enumerate(range(0, rows, FILE_ROWS))
        )
        size = sum(path.stat().st_size for path in data.iterdir())
        print(f"{rows:,} rows, {columns} columns, {size / 1e9:.2f} GB of Parquet")

        if kills:
            doom_a_worker(client, notes)
        start = time.perf_counter()
        result = levelset.dask.certify(
            dd.read_parquet(data), n_clusters=CLUSTERS, verbose=False
        )
        print(f"certify: {time.perf_counter() - start:.0f} s, {result.passes} passes")
        print(f"Lloyd: {result.iterations} iterations, {result.stop}; gap {result.gap}")
        print(result, flush=True)
        result.save(folder / "result")
        certificate = folder / "result/certificate.json"

        if kills:
            doom_a_worker(client, notes)
        start = time.perf_counter()
        check = levelset.dask.verify(certificate, dd.read_parquet(data), verbose=False)
        seconds, size = time.perf_counter() - start, certificate.stat().st_size
        print(f"verify: {seconds:.0f} s, for a certificate of {size:,} bytes\n{check}")
    used = np.array([np.loadtxt(own, ndmin=2)[-1] for own in notes.glob("usage-*")])
    killed = len(list(notes.glob("killed-*")))
    cost = "peak {:.0f} MB, {:.0f} s of CPU".format
    print(
        f"{len(used)} workers, {killed} killed:",
        cost(used[:, 0].max(), used[:, 1].sum()),
    )
    print("client and scheduler:", cost(*usage()))
    return bool(check.valid and check.optimal and killed == 2 * kills)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--columns", type=int, default=8)
    parser.add_argument("--spread", type=float, default=0.8, help="of each cluster")
    parser.add_argument("--no-kill", action="store_true", help="spares the workers")
    parser.add_argument("--folder", type=Path, help="holds the temporary folder")
    given = parser.parse_args()
    if given.columns < CLUSTERS or given.rows < 100:
        parser.error(f"give at least 100 rows and {CLUSTERS} columns")
    with tempfile.TemporaryDirectory(dir=given.folder) as folder:
        shape = (given.rows, given.columns, given.spread)
        if not run(Path(folder), *shape, kills=not given.no_kill):
            sys.exit("no optimum was verified, or a worker outlived its order")


if __name__ == "__main__":
    main()
