"""How busy does a run keep a server, and what do more slots buy?

    python benchmarks/slots.py busy [--people 10000] [--faults 0.3] [--runs 2]
    python benchmarks/slots.py agents

The server is the tests' stand-in, in a process of its own, and takes 200 ms over every reply. `busy` has a
guided crowd on 64 slots. `agents` repeats Table 2 of Zhang, Hu and Wang (2025), with 2, 4, 8 and 12.
Every run asks all its questions afresh. The first may also have to compile Wayfolk and calibrate the town.
"""

import argparse
import multiprocessing
import sys
import tempfile
import uuid
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

import wayfolk
from wayfolk.city.samples import MADE_UP, sample_city
from wayfolk.core.progress import quiet

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.agents import diner
from support.servers import StandIn, flaky, serving

REPLY_S = 0.2


def serve(faults: float, pipe: Connection) -> None:
    server = StandIn(flaky(faults), agent=diner, seconds=REPLY_S)
    with serving(server) as url:
        pipe.send(url)
        pipe.recv()
    pipe.send((server.spans, server.faults))


def live(slots: int, faults: float, **settings: object) -> tuple[dict, float, float, dict]:
    """Return the summary, the seconds from first request to last, the share of slots busy, and the faults."""
    (pipe, theirs), town = multiprocessing.Pipe(), sample_city(MADE_UP, quiet)
    server = multiprocessing.Process(target=serve, args=(faults, theirs))
    server.start()
    asking = {"model": uuid.uuid4().hex, "base_url": pipe.recv(), "asking": {"slots": slots}}
    with tempfile.TemporaryDirectory() as folder:
        study = wayfolk.Study(
            osm=town.osm, gtfs=town.gtfs, days=1, panel=0, report=False, **asking, **settings
        )
        summary = wayfolk.run(study, folder).summary()
    pipe.send("over")
    spans, seen = pipe.recv()
    server.join()
    seconds = np.ptp(spans)
    return summary, seconds, len(spans) * REPLY_S / seconds / slots, seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["busy", "agents"])
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--mind", default="guided")
    parser.add_argument("--faults", type=float, default=0)
    parser.add_argument("--runs", type=int, default=2)
    given = parser.parse_args()
    if given.what == "busy":
        for run in range(1, given.runs + 1):
            summary, seconds, busy, seen = live(64, given.faults, people=given.people, mind=given.mind)
            print(f"Run {run}: {busy:.1%} of 64 slots were busy for {seconds:.0f} s", flush=True)
        print(f"{1 - seen[None] / seen.total():.0%} of requests had a fault")
        print(summary["model_usage"], summary["seconds"], summary["decided_by"], sep="\n")
        print("{invalid_days} invalid days, {fallback_decisions} fallbacks".format(**summary["counts"]))
        print(*[it for it in summary["warnings"] if "asked ahead" in it] or ["Nothing was asked in vain"])
        return
    print("| Slots | Seconds a person-day, planning | Times faster than two |\n|---|---|---|")
    first = 0.0
    for slots in (2, 4, 8, 12):
        seconds = live(slots, 0, people=96, mind="agent", preset="paper")[0]["seconds"]["agents"] / 96
        first = first or seconds
        print(f"| {slots} | {seconds:.3f} | {first / seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
