"""Time the router beside cafein on the same queries, on one thread, and compare their answers.

    pip install -r benchmarks/requirements.txt
    python benchmarks/routing.py MAP.osm.pbf FEED.zip 2023-06-13

Both are asked for door-to-door transit itineraries with legs: the earliest arrival for each number of rides,
walking at 4.8 km/h and at most 20 minutes to or from a stop. Neither is asked for geometry. The ends are
random points within 400 m of random stops, and the times lie between 07:00 and 19:00.
"""

import argparse
import datetime as dt
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ |= {"POLARS_MAX_THREADS": "1", "RAYON_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import cafein
import numpy as np
from routing_differences import TRAVEL, WALKING, journeys_of, print_causes

from wayfolk.city.city import City, load_city
from wayfolk.city.streets.snapping import Snapper
from wayfolk.core.geo import METRES_PER_DEGREE
from wayfolk.core.modes import Mode
from wayfolk.routing.itineraries import Queries
from wayfolk.routing.router import BuiltInRouter

REOPEN = """
import sys, time, datetime, pathlib, numpy
from wayfolk.city.city import load_city
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.itineraries import Queries
from wayfolk.routing.router import BuiltInRouter
started = time.perf_counter()
city = load_city(pathlib.Path(sys.argv[1]), [pathlib.Path(sys.argv[2])])
opened = time.perf_counter()
here = city.places.lon[:1], city.places.lat[:1]
date = datetime.date.fromisoformat(sys.argv[3])
BuiltInRouter(city, Travel()).route(date, Queries.between(here, here, 30000, mode=4))
print(f"{opened - started:.2f} s to open, {time.perf_counter() - started:.2f} s to a first answer")
"""


def timed(work: Callable[[], Any], repeats: int) -> tuple[Any, float]:
    """Return the result, and the median time."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return result, float(np.median(times))


def random_queries(city: City, count: int, mode: Mode) -> Queries:
    rng = np.random.default_rng(0)
    stops = city.timetable.stops.select("lon", "lat").to_numpy()
    stops = stops[Snapper(city.streets, Mode.WALK).find(*stops.T, within_m=100).edge >= 0]
    ends = [
        rng.choice(stops, count) + rng.uniform(-280, 280, (count, 2)) / METRES_PER_DEGREE for _ in range(2)
    ]
    return Queries.between(
        *(tuple(end.T.copy()) for end in ends), rng.integers(7 * 3600, 19 * 3600, count), mode=mode
    )


def ask_cafein(network: Any, date: dt.date, queries: Queries) -> np.ndarray:
    """Return the earliest arrival for each query."""
    each = (journeys_of(network, date, queries, n) for n in range(len(queries)))
    return np.array([min((journey["arrival_s"] for journey in its), default=np.inf) for its in each])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("osm", type=Path)
    parser.add_argument("gtfs", type=Path)
    parser.add_argument("date", type=dt.date.fromisoformat)
    parser.add_argument("--queries", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    osm, gtfs, date, repeats = arguments.osm, arguments.gtfs, arguments.date, arguments.repeats
    warnings.simplefilter("ignore")  # cafein reports every stop that is off the map.

    with tempfile.TemporaryDirectory() as scratch:

        def build() -> tuple[City, BuiltInRouter]:
            """From the files to a first transit answer, with an empty cache."""
            os.environ["WAYFOLK_CACHE"] = tempfile.mkdtemp(dir=scratch)
            city = load_city(osm, [gtfs])
            here = city.places.lon[:1], city.places.lat[:1]
            router = BuiltInRouter(city, TRAVEL)
            router.route(date, Queries.between(here, here, 30_000, mode=Mode.TRANSIT))
            return city, router

        build()  # Numba compiles once for each installation, which is no part of a build.
        (city, router), ours_s = timed(build, repeats)
        network, peer_s = timed(
            lambda: cafein.TransportNetwork.from_gtfs(gtfs, osm_pbf=str(osm), **WALKING), repeats
        )
        print(f"Build:   {ours_s:.2f} s against cafein's {peer_s:.2f} s, a ratio of {ours_s / peer_s:.2f}")
        reopened = subprocess.run(
            [sys.executable, "-c", REOPEN, osm, gtfs, str(date)], capture_output=True, text=True, check=True
        )
        print(f"Cached:  {reopened.stdout.strip()}, in a new process after its imports")

        queries = random_queries(city, arguments.queries, Mode.TRANSIT)
        answers, ours_s = timed(lambda: router.route(date, queries), repeats)
        theirs, peer_s = timed(lambda: ask_cafein(network, date, queries), repeats)
        each = 1000 / len(queries)
        print(
            f"Transit: {ours_s * each:.3f} ms against {peer_s * each:.3f} ms a query, "
            f"{peer_s / ours_s:.1f} times faster"
        )

        found = np.isfinite(theirs)
        ours = len(np.unique(answers.options.query)) / len(queries)
        print(f"Answers: cafein found {found.mean():.1%} and Wayfolk {ours:.1%}. Of cafein's:")
        print_causes(city, gtfs, network, date, queries[found], (theirs - queries.time_s)[found])
        _, seconds = timed(lambda: router.route(date, queries, alternatives=True), repeats)
        print(f"With alternatives: {seconds * each:.3f} ms a query")
        for mode in (Mode.WALK, Mode.BICYCLE, Mode.CAR):
            # Paths are remembered, so only queries that were never asked before are timed.
            by_street = random_queries(city, 2 * len(queries), mode)
            _, first_s = timed(lambda asked=by_street[::2]: router.route(date, asked), 1)
            _, seconds = timed(lambda asked=by_street[1::2]: router.route(date, asked), 1)
            print(
                f"{mode.label.capitalize()}: {seconds * each:.3f} ms a query, "
                f"after {first_s - seconds:.2f} s more to prepare"
            )


if __name__ == "__main__":
    main()
