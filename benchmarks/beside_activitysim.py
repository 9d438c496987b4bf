"""How long does a day take, beside ActivitySim's own example with as many people?

    python -m venv elsewhere && elsewhere/bin/pip install activitysim
    python benchmarks/beside_activitysim.py elsewhere/bin/python MAP.osm.pbf FEED.zip [--copies 1 5]

ActivitySim runs `prototype_mtc` as it ships, on two processes, with each household repeated `--copies` times.
Wayfolk lives one weekday under `rules`, on two threads. Both are whole commands that end with their tables
written. A small run first compiles Wayfolk's code. Each timed run then has an empty cache.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil

_WHERE = "import activitysim; print(activitysim.__version__, activitysim.__path__[0])"
_ID_STEP = 10_000_000


def timed(command: list[object], folder: Path, **variables: str) -> tuple[float, float]:
    """Return the seconds, and the most memory in GB that all its processes held together."""
    started, peak = time.perf_counter(), 0
    with (log := folder / "log").open("w") as out:
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=out, env=os.environ | variables)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(it.memory_info().rss for it in (process, *process.children(True))))
            time.sleep(0.2)
    if process.returncode:
        sys.exit(log.read_text()[-3000:])
    return time.perf_counter() - started, peak / 1e9


def repeated(example: Path, folder: Path, copies: int) -> int:
    """Write the example's people so many times over, and return how many there are."""
    for name, ids in (("households", ["HHID"]), ("persons", ["PERID", "household_id"])):
        table = pl.read_csv(example / "data" / f"{name}.csv")
        table = pl.concat(table.with_columns(pl.col(ids) + _ID_STEP * it) for it in range(copies))
        table.write_csv(folder / f"{name}.csv")
    return table.height


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("python", "osm", "gtfs"):
        parser.add_argument(name)
    parser.add_argument("--copies", type=int, nargs="+", default=[1])
    given = parser.parse_args()
    version, package = subprocess.check_output([given.python, "-c", _WHERE], text=True).strip().split(" ", 1)
    example = Path(package, "examples", "prototype_mtc")
    theirs = [
        given.python,
        "-m",
        "activitysim",
        "run",
        "-c",
        example / "configs_mp",
        "-c",
        example / "configs",
    ]
    ours = [sys.executable, "-m", "wayfolk", "run", "--osm", given.osm, "--gtfs", given.gtfs, "--days", 1]
    ours += ["--mind", "rules", "--workers", 2, "--no-report"]

    print(f"| People | ActivitySim {version}, s | GB | Wayfolk, s | GB | Times faster |\n{'|---' * 6}|")
    for copies in given.copies:
        with tempfile.TemporaryDirectory() as name:
            people, folder = repeated(example, Path(name), copies), Path(name)
            (out := folder / "theirs").mkdir()
            peer = timed([*theirs, "-d", folder, "-d", example / "data", "-o", out], folder)
            timed([*ours, "--people", 100, "--out", folder / "small"], folder)
            cache = str(folder / "cache")
            own = timed([*ours, "--people", people, "--out", folder / "ours"], folder, WAYFOLK_CACHE=cache)
        cells = (f"{seconds:.0f} | {gigabytes:.1f}" for seconds, gigabytes in (peer, own))
        print(f"| {people:,} | {' | '.join(cells)} | {peer[0] / own[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
