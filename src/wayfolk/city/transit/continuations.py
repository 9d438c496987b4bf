"""Which of a day's runs go on as another, with their passengers still seated."""

import polars as pl

from wayfolk.city.transit.service import Service
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Ints


def continuing_runs(timetable: Timetable, service: Service) -> tuple[Ints, Ints]:
    """Pair each run with the next run of every trip that continues its own. `service` is in sections."""
    first, last = service.calls[service.first_call[:-1]], service.calls[service.first_call[1:] - 1]
    courses = timetable.courses[timetable.trips.course[service.runs.trip]]
    ends = pl.DataFrame({"from_run": last.run, "from_trip": service.runs.trip, "end_s": last.arrive_s})
    starts = pl.DataFrame({"to_run": first.run, "to_trip": service.runs.trip, "start_s": first.depart_s})
    pairs = (
        ends.filter(last.halt == courses.first_halt + courses.halts - 1)
        .join(pl.DataFrame(timetable.continuations.columns()), on="from_trip")
        .sort("end_s")
        .join_asof(
            starts.filter(first.halt == courses.first_halt).sort("start_s", "to_run"),
            left_on="end_s",
            right_on="start_s",
            by="to_trip",
            strategy="forward",
            check_sortedness=False,
        )
        .filter(pl.col("start_s") - pl.col("end_s") <= pl.col("max_layover_s"))
    )
    return pairs["from_run"].to_numpy(), pairs["to_run"].to_numpy()
