"""How fast is a whole run, and how much memory does it take?

    python benchmarks/scale.py MAP.osm.pbf FEED.zip [--people 1000 10000 100000 1000000] [--days 1]

Each size has a process of its own, and no panel. A small run first fills the cache. With `--against`, each is
also run with the source of another checkout, such as one from `git worktree add ../earlier COMMIT`.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

COLUMNS = (
    "Checkout", "People", "Days", "Seconds", "CPU seconds", "Person-days a second", "Peak GB",
    "Calls a person-day", "Tokens a person-day", "Invalid days", "Seconds by stage",
)  # fmt: skip


def measure(checkout: Path, settings: dict[str, Any], workers: int | None) -> list[str]:
    """For a new process, which has yet to import Wayfolk."""
    sys.path.insert(0, str(checkout / "src"))
    from wayfolk import Study, run

    with tempfile.TemporaryDirectory() as folder:
        started, started_cpu = time.perf_counter(), time.process_time()
        summary = run(Study(**settings), folder, workers=workers).summary()
        seconds, cpu_s = time.perf_counter() - started, time.process_time() - started_cpu
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    days, used = summary["counts"]["person_days"], summary["model_usage"]
    return [
        checkout.name,
        *(f"{it:,.0f}" for it in (settings["people"], settings["days"], seconds, cpu_s, days / seconds)),
        f"{peak_gb:.1f}",
        *(f"{it / days:.2g}" for it in (used["calls"], used["prompt_tokens"] + used["output_tokens"])),
        str(summary["counts"]["invalid_days"]),
        ", ".join(f"{stage} {its:,.0f}" for stage, its in summary["seconds"].items() if its >= 0.5),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("osm")
    parser.add_argument("gtfs")
    parser.add_argument("--people", type=int, nargs="+", default=[1000, 10_000, 100_000, 1_000_000])
    parser.add_argument("--days", type=int, nargs="+", default=[1])
    parser.add_argument("--start")
    parser.add_argument("--mind", default="shared")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="time this checkout too")
    given = parser.parse_args()
    if given.against and not (given.against / "src" / "wayfolk").is_dir():
        parser.error(f"{given.against} has no src/wayfolk. Give the top folder of a checkout.")
    checkouts = [it.resolve() for it in (given.against, Path(__file__).resolve().parents[1]) if it]
    study = {name: getattr(given, name) for name in ("osm", "gtfs", "start", "mind")}
    study |= {"panel": 0, "weekdays_only": True, "repeat_week": True}

    print("|", " | ".join(COLUMNS), "|")
    print("|---" * len(COLUMNS) + "|")
    sizes = [(100, 1), *((people, days) for people in given.people for days in given.days)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for people, days in sizes:
            for checkout in checkouts:
                row = pool.submit(measure, checkout, study | {"people": people, "days": days}, given.workers)
                print("|", " | ".join(row.result()), "|", flush=True)


if __name__ == "__main__":
    main()
