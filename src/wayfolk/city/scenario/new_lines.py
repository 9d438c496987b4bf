"""Add a scenario's lines and stops to a timetable. Each day's service repeats their trips."""

from dataclasses import replace

import numpy as np
import polars as pl

from wayfolk.city.scenario import lookup
from wayfolk.city.streets.graph import Streets
from wayfolk.city.transit.timetable import Courses, Halts, Timetable, Trips
from wayfolk.core.arrays import Ints, offsets_of
from wayfolk.core.errors import InputError
from wayfolk.core.geo import DETOUR, Lines
from wayfolk.core.settings.changes import AddLine
from wayfolk.core.vocabulary import Vehicle

FEED = "scenario"


def with_stops(timetable: Timetable, line: AddLine, streets: Streets) -> tuple[Timetable, Ints]:
    """Return the timetable with any new stops, and the line's stops in order."""
    numbers = []
    for nth, name in enumerate(line.stops, start=1):
        if point := lookup.point_in(name, streets):
            stops = timetable.stops
            new = (
                FEED,
                f"{line.name}-{nth}",
                f"{line.name} stop {nth}",
                *point,
                stops["station"].to_numpy().max() + 1,
            )
            timetable = replace(
                timetable, stops=pl.concat([stops, pl.DataFrame([new], stops.schema, orient="row")])
            )
            numbers.append(stops.height)
        else:
            numbers.append(int(lookup.stop_called(name, timetable).argmax()))
    return timetable, np.array(numbers)


def with_line(timetable: Timetable, line: AddLine, courses: list[Ints]) -> Timetable:
    """`courses` has the stops of each direction."""
    if (FEED, line.name) in timetable.routes.select("feed", "route_id").rows():
        line = line.model_copy(update={"name": f"{line.name} ({timetable.routes.height})"})
    counts, stop = np.array([len(stops) for stops in courses]), np.concatenate(courses)
    lon, lat = (timetable.stops[axis].to_numpy()[stop] for axis in ("lon", "lat"))
    along_m, first = Lines.of(counts, lon, lat).along_m, offsets_of(counts)[:-1]
    if not along_m.any():
        raise InputError("Its stops are all in one spot. Give at least two that differ.")
    time_s = np.ceil(DETOUR * along_m / (line.kmh / 3.6)).astype(np.int32)

    course, old = len(timetable.courses) + np.arange(len(counts)), timetable.course_lines
    route = (FEED, line.name, line.name, Vehicle[line.vehicle.upper()].value, None)
    allowed = np.ones(len(stop), dtype=np.bool_)
    return replace(
        timetable,
        routes=pl.concat([timetable.routes, pl.DataFrame([route], timetable.routes.schema, orient="row")]),
        trip_ids=pl.concat(
            [
                timetable.trip_ids,
                pl.DataFrame({"feed": FEED, "trip_id": [f"{line.name}-{n}" for n in range(len(counts))]}),
            ],
            how="diagonal",
        ),
        courses=Courses.concat(
            [
                timetable.courses,
                Courses(np.full(len(counts), timetable.routes.height), len(timetable.halts) + first, counts),
            ]
        ),
        course_lines=Lines.of(
            np.append(np.diff(old.offsets), counts), np.append(old.lon, lon), np.append(old.lat, lat)
        ),
        halts=Halts.concat([timetable.halts, Halts(course.repeat(counts), stop, allowed, allowed, along_m)]),
        trips=Trips.concat(
            [timetable.trips, Trips(course, np.zeros_like(course), len(timetable.arrive_s) + first)]
        ),
        arrive_s=np.append(timetable.arrive_s, time_s),
        depart_s=np.append(timetable.depart_s, time_s),
    )
