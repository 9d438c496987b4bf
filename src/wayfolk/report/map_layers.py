"""The map's layers, as small whole numbers: streets, lines, vehicles, people and activity."""

import datetime as dt
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
import shapely

from wayfolk.city.city import City
from wayfolk.city.osm.street_tags import Road
from wayfolk.core import keyed
from wayfolk.core.arrays import Floats, Ints, spread
from wayfolk.core.clock import DAY_END_S, DAY_START_S, HOUR_S
from wayfolk.core.geo import METRES_PER_DEGREE, Lines
from wayfolk.core.modes import Mode
from wayfolk.routing.outside import RegionRouter
from wayfolk.routing.router import BuiltInRouter
from wayfolk.routing.tracks import trace_legs, trips_on_the_map
from wayfolk.runs.run import Run

MOST_PEOPLE = 1500
_MOST_EDGES, _MOST_RUNS, _MOST_COURSES, _MOST_CELLS = 60_000, 15_000, 2500, 2500
_TOLERANCE_M, _SMALLEST_CELL_M = 12.0, 200.0


@dataclass(frozen=True)
class Projection:
    """A flat projection in metres, with y running south as on a screen."""

    lon: float
    lat: float
    view: list[int]
    """The box to show at first: left, top, right and bottom."""

    @classmethod
    def around(cls, lon: Floats, lat: Floats) -> Self:
        middle = cls(float(np.median(lon)), float(np.median(lat)), [])
        low, high = np.percentile(middle.points(lon, lat), [0.5, 99.5], axis=0)
        return cls(middle.lon, middle.lat, np.concatenate([low - 400, high + 400]).astype(int).tolist())

    def points(self, lon: Floats, lat: Floats) -> Ints:
        east, south = (lon - self.lon) * np.cos(np.radians(self.lat)), self.lat - lat
        return np.rint(METRES_PER_DEGREE * np.column_stack([east, south])).astype(np.int64)

    def paths(self, lines: Lines, rows: Ints) -> list[list[int]]:
        """Return each line simplified, as its first point and then steps: x, y, dx, dy and so on."""
        if not len(rows):
            return []
        line, point = spread(lines.offsets[rows], np.diff(lines.offsets)[rows])
        shapes = shapely.linestrings(self.points(lines.lon[point], lines.lat[point]), indices=line)
        xy, line = shapely.get_coordinates(
            shapely.simplify(shapes, _TOLERANCE_M, preserve_topology=False), return_index=True
        )
        steps = xy - np.roll(xy, 1, axis=0) * (line == np.append(-1, line[:-1]))[:, None]
        table = pl.DataFrame({"line": line.repeat(2), "step": steps.astype(np.int64).ravel()})
        return table.group_by("line", maintain_order=True).agg("step")["step"].to_list()


def street_layer(run: Run, city: City) -> tuple[Projection, dict[str, Any]]:
    homes = run.scan("people").select("home_lon", "home_lat").collect().to_numpy()
    homes = homes[city.streets.extent.holds(*homes.T)]
    lines, road = city.streets.lines, city.streets.edges.road
    projection = Projection.around(*(homes.T if len(homes) >= 50 else (lines.lon, lines.lat)))
    shown = np.argsort(road, kind="stable")[:_MOST_EDGES]
    classes = np.digitize(road[shown], [Road.SECONDARY, Road.RESIDENTIAL, Road.SERVICE])
    return projection, {
        "view": projection.view,
        "streets": [projection.paths(lines, shown[classes == n]) for n in range(4)],
    }


def vehicle_layer(projection: Projection, city: City, date: dt.date) -> dict[str, Any]:
    """Runs that differ only by their start share a pattern: a course, shares of its length, and times."""
    timetable, service = city.timetable, city.service_on(date).in_sections()
    calls, first = service.calls, service.first_call
    start_s, course = calls.depart_s[first[:-1]], timetable.trips.course[service.runs.trip]
    runs = np.flatnonzero((calls.arrive_s[first[1:] - 1] > DAY_START_S) & (start_s < DAY_END_S))
    courses, counts = np.unique(course[runs], return_counts=True)
    courses = np.sort(courses[np.argsort(-counts, kind="stable")[:_MOST_COURSES]])
    runs = runs[np.isin(course[runs], courses)]
    runs = runs[:: len(runs) // _MOST_RUNS + 1]

    into_s = calls.depart_s - start_s[calls.run]
    signature = np.add.reduceat(keyed.key(calls.halt, into_s), first[:-1])[runs] if len(runs) else runs
    _, model, pattern = np.unique(signature, return_index=True, return_inverse=True)
    share = timetable.halts.along_m / timetable.course_lines.length_m.clip(min=1)[timetable.halts.course]
    return {
        "lines": projection.paths(timetable.course_lines, courses),
        "patterns": [
            [
                int(np.searchsorted(courses, course[run])),
                np.rint(10_000 * share[calls.halt[its]]).astype(int).tolist(),
                into_s[its].tolist(),
            ]
            for run in runs[model]
            for its in [slice(first[run], first[run + 1])]
        ],
        "runs": np.column_stack([pattern, start_s[runs]]).tolist(),
    }


def people_layer(
    projection: Projection,
    run: Run,
    date: dt.date,
    panel: list[int],
    city: City,
    router: BuiltInRouter,
    region: RegionRouter,
) -> dict[str, Any]:
    is_shown = run.sampled(MOST_PEOPLE) | pl.col("person_id").is_in(panel)
    stays, trips, legs = (
        run.scan(name, date).filter(is_shown).collect() for name in ("activities", "trips", "legs")
    )
    legs, lines = trace_legs(legs, trips_on_the_map(trips, stays, region), city.timetable, router)
    moves = legs.select("person_id", "start_s", "end_s", mode=Mode.codes(legs["trip_mode"])).rows()
    count, stays = (
        stays["person_id"].n_unique(),
        stays.filter(~pl.col("outside"), (pl.col("activity") != "home") | pl.col("person_id").is_in(panel)),
    )
    spots = projection.points(stays["lon"].to_numpy(), stays["lat"].to_numpy())
    return {
        "people": count,
        "moves": [
            [*move, path]
            for move, path in zip(moves, projection.paths(lines, np.arange(len(lines))), strict=True)
        ],
        "stays": np.column_stack([stays.select("person_id", "start_s", "end_s").to_numpy(), spots]).tolist(),
    }


def heat_layer(projection: Projection, run: Run, date: dt.date) -> dict[str, Any]:
    """Count everyone who is away from home, by square, at each half past the hour."""
    stays = (
        run.scan("activities", date)
        .filter(pl.col("activity") != "home", ~pl.col("outside"))
        .select("lon", "lat", "start_s", "end_s")
        .collect()
    )
    spots = projection.points(stays["lon"].to_numpy(), stays["lat"].to_numpy())
    left, top, right, bottom = projection.view
    side = round(max(_SMALLEST_CELL_M, np.sqrt((right - left) * (bottom - top) / _MOST_CELLS)))
    times_s = range(DAY_START_S + HOUR_S // 2, DAY_END_S, HOUR_S)
    counts = stays.with_columns(x=spots[:, 0] // side, y=spots[:, 1] // side).group_by("x", "y").agg(
        ((pl.col("start_s") <= at_s) & (at_s < pl.col("end_s"))).sum().alias(str(at_s)) for at_s in times_s
    )  # fmt: skip
    return {"side": side, "cells": counts.sort("x", "y").rows()}
