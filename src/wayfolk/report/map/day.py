"""What moves under the time slider: vehicles, some of the people, and where everyone is."""

import datetime as dt

import numpy as np
import polars as pl

from wayfolk.city.city import City
from wayfolk.core import keyed
from wayfolk.core.clock import DAY_END_S, DAY_START_S, HOUR_S
from wayfolk.core.geo import METRES_PER_DEGREE, Extent
from wayfolk.core.modes import Mode
from wayfolk.report.map.encoding import Layers, as_degrees, as_paths, shapes_of
from wayfolk.report.map.transit import Sections
from wayfolk.routing.outside import RegionRouter
from wayfolk.routing.router import BuiltInRouter
from wayfolk.routing.tracks import trace_legs, trips_on_the_map
from wayfolk.runs.run import Run

MOST_PEOPLE = 1500
_MOST_RUNS, _MOST_CELLS, _SMALLEST_CELL_M = 15_000, 2500, 200.0


def vehicle_layer(city: City, date: dt.date, sections: Sections) -> Layers:
    """Runs that differ only by their start share a pattern: a line, its sections, and the times at stops."""
    timetable, service = city.timetable, city.service_on(date).in_sections()
    calls, first = service.calls, service.first_call
    start_s, is_shown = calls.depart_s[first[:-1]], sections.of_halt[calls.halt[first[:-1]]] >= 0
    runs = np.flatnonzero(is_shown & (calls.arrive_s[first[1:] - 1] > DAY_START_S) & (start_s < DAY_END_S))
    runs = runs[:: len(runs) // _MOST_RUNS + 1]

    into_s = calls.depart_s - start_s[calls.run]
    signature = np.add.reduceat(keyed.key(calls.halt, into_s), first[:-1])[runs] if len(runs) else runs
    _, model, pattern = np.unique(signature, return_index=True, return_inverse=True)
    line = timetable.route_line[timetable.route_of(service.runs.trip)]
    return {
        "patterns": [
            [int(line[run]), sections.of_halt[calls.halt[its][:-1]].tolist(), into_s[its].tolist()]
            for run in runs[model]
            for its in [slice(first[run], first[run + 1])]
        ],
        "runs": np.column_stack([pattern, start_s[runs]]).tolist(),
    }


def people_layer(
    run: Run, date: dt.date, who: pl.Expr, sections: Sections, router: BuiltInRouter, region: RegionRouter
) -> Layers:
    """By person_id: a few words on them, their stays and trips, and the paths of their legs."""
    stays, trips, legs = (
        run.scan(name, date).filter(who).collect() for name in ("activities", "trips", "legs")
    )
    legs, lines = trace_legs(legs, trips_on_the_map(trips, stays, region), sections.as_timetable(), router)
    legs = legs.with_columns(
        mode=Mode.codes(legs["trip_mode"]), path=pl.Series(as_paths(shapes_of(lines), tolerance_m=8))
    )
    spot = pl.when(~pl.col("outside")).then(pl.concat_list("lon", "lat").list.eval(pl.element().round(5)))
    place = pl.when(pl.col("activity") != "home").then("place_name")
    parts = {
        "stays": stays.select("person_id", "start_s", "end_s", "activity", place, spot),
        "trips": trips.select("person_id", "depart_s", "arrive_s", Mode.codes(trips["mode"]), "route"),
        "legs": legs.select("person_id", "start_s", "end_s", "mode", "path"),
    }
    rows = {name: table.rows_by_key("person_id") for name, table in parts.items()}
    people = run.scan("people").filter(who).select("person_id", "age", "occupation").collect()
    return {
        person: {"age": age, "occupation": occupation}
        | {name: its.get(person, []) for name, its in rows.items()}
        for person, age, occupation in people.rows()
    }


def presence_layer(run: Run, date: dt.date, view: Extent) -> list[list[object]]:
    """Count everyone who is away from home, by square, at each half past the hour."""
    side = np.sqrt((view.east - view.west) * (view.north - view.south) / _MOST_CELLS)
    side = max(side, _SMALLEST_CELL_M / METRES_PER_DEGREE)
    times_s = range(DAY_START_S + HOUR_S // 2, DAY_END_S, HOUR_S)
    counts = (
        run.scan("activities", date)
        .filter(pl.col("activity") != "home", ~pl.col("outside"))
        .group_by((pl.col("lon", "lat") // side + 0.5) * side)
        .agg(
            ((pl.col("start_s") <= at_s) & (at_s < pl.col("end_s"))).sum().alias(str(at_s))
            for at_s in times_s
        )
    )
    return [
        [as_degrees(np.array([lon, lat])), its]
        for lon, lat, *its in counts.sort("lon", "lat").collect().rows()
    ]
