"""Measure the time and peak memory of loading a feed and laying out one day of it for the router.

python benchmarks/loading.py FEED.zip
"""

import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from wayfolk.city.city import load_feeds
from wayfolk.city.transit.service import Service
from wayfolk.city.transit.service_dates import ServiceDates
from wayfolk.core.settings.sections import Travel
from wayfolk.routing.transit.catchment import Walks
from wayfolk.routing.transit.schedule import arrange
from wayfolk.routing.transit.transfers import build_transfers


def main() -> None:
    with tempfile.TemporaryDirectory() as os.environ["WAYFOLK_CACHE"]:
        started = time.perf_counter()
        timetable = load_feeds([Path(sys.argv[1])]).timetable
        transfers = build_transfers(timetable, Walks.none(), Travel())
        service = Service.of(timetable, timetable.runs_on(ServiceDates(timetable).normal_start()))
        days = [arrange(timetable, service, transfers, backward=backward) for backward in (False, True)]
        seconds = time.perf_counter() - started
    expanded = timetable.courses.halts[timetable.trips.course[timetable.runs.trip]].sum()
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{expanded:,} stop times once expanded, {len(days[0].schedule.arrive_s):,} in view on one day")
    print(f"{seconds:.1f} s, with a peak of {peak_mb:,.0f} MB")


if __name__ == "__main__":
    main()
