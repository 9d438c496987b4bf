"""The lines and stops that a map shows, and the way that they take along the streets."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
import shapely

from wayfolk.city.city import City
from wayfolk.city.scenario.lookup import ONE_SPOT_DEGREES
from wayfolk.city.scenario.new_lines import FEED
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Bools, Floats, Ints, Shapes, is_last, offsets_of
from wayfolk.core.geo import Lines, crow_m, to_xyz
from wayfolk.core.modes import Mode
from wayfolk.core.vocabulary import Vehicle
from wayfolk.report.map.encoding import Layers, as_degrees, as_paths, shapes_of
from wayfolk.routing.router import BuiltInRouter
from wayfolk.traffic.buses import ON_THE_ROAD

_LONGEST_DETOUR, _SLACK_M, _LONGEST_STRAIGHT_M = 2.0, 300.0, 600.0
# For lines whose feed gives no colour. Red and green are kept for losses and gains.
_COLOURS = (
    "#1f6fb5", "#8e44ad", "#d98200", "#00869b", "#c2408f",
    "#5b4fc4", "#8a6d1f", "#2f9ad6", "#a0522d", "#6b7f2a",
)  # fmt: skip
_UNSET = ("#ffffff", "#000000")


@dataclass(frozen=True)
class Sections:
    """A section is the way from one stop to the next. Lines that call at both share it."""

    timetable: Timetable
    of_halt: Ints
    """The one that leads on from each halt, or -1 at a course's end and on courses that are not shown."""
    stops: Ints
    """From and to."""
    lines: Lines
    is_drawn: Bools
    """A bus whose way is unknown would only scrawl a long, straight stroke over the map."""

    @classmethod
    def of(cls, city: City, router: BuiltInRouter, is_wanted: Bools | bool = True) -> Self:
        """Take those of the wanted courses that call on the map. A feed's own shapes come first."""
        timetable, halts = city.timetable, city.timetable.halts
        spots = timetable.stops.select("lon", "lat").to_numpy()
        is_on_the_map = city.streets.extent.holds(*spots.T)
        is_shown = is_wanted & (np.bincount(halts.course, is_on_the_map[halts.stop]) > 0)
        hop = np.flatnonzero(is_shown[halts.course] & ~is_last(halts.course))
        piece, points = timetable.course_lines.cut(halts.course[hop], *halts.along_m[[hop, hop + 1]])
        bends = np.bincount(piece, minlength=len(hop)) - 2

        order = np.argsort(-bends, kind="stable")
        stops, first, section = np.unique(
            halts.stop[[hop[order], hop[order] + 1]].T, axis=0, return_index=True, return_inverse=True
        )
        of_halt, model = np.full(len(halts), -1), order[first]
        of_halt[hop[order]] = section.ravel()

        shapes = shapely.linestrings(points, indices=piece)[model]
        vehicle = timetable.routes["vehicle"].to_numpy()[timetable.courses.route[halts.course[hop[model]]]]
        is_straight, ends_on_the_map = bends[model] <= 1, is_on_the_map[stops].sum(axis=1)
        is_on_streets = np.isin(vehicle, (*ON_THE_ROAD, Vehicle.TRAM))
        unknown = np.flatnonzero(is_straight & is_on_streets & (ends_on_the_map == 2))
        traced, is_found = _along_streets(spots[stops[unknown]], router)
        shapes[unknown[is_found]], is_straight[unknown[is_found]] = traced[is_found], False

        points, owner = shapely.get_coordinates(shapes, return_index=True)
        lines = Lines.of(np.bincount(owner), *points.T)
        is_a_leap = is_straight & np.isin(vehicle, ON_THE_ROAD) & (lines.length_m > _LONGEST_STRAIGHT_M)
        return cls(timetable, of_halt, stops, lines, (ends_on_the_map > 0) & ~is_a_leap)

    def of_course(self, course: int) -> Ints:
        first, halts = self.timetable.courses.first_halt[course], self.timetable.courses.halts[course]
        return self.of_halt[first : first + halts - 1]

    def as_timetable(self) -> Timetable:
        """Return the timetable with its courses laid along the sections, so that riders keep to them."""
        halts, hop = self.timetable.halts, np.flatnonzero(self.of_halt >= 0)
        section, spots = self.of_halt[hop], self.timetable.stops.select("lon", "lat").to_numpy()
        piece, points = self.lines.cut(section, np.zeros(len(hop)), self.lines.length_m[section])
        halt = np.concatenate([np.arange(len(halts)), hop[piece]])
        order = np.argsort(halt, kind="stable")
        points = np.vstack([spots[halts.stop], points])[order]
        lines = Lines.of(np.bincount(halts.course[halt]), *points.T)
        along_m = lines.along_m[offsets_of(np.bincount(halt))[:-1]]
        return replace(self.timetable, course_lines=lines, halts=replace(halts, along_m=along_m))


def transit_layers(sections: Sections, dates: Sequence[dt.date]) -> Layers:
    """Each line has its sections, and the course that it runs most often in each direction."""
    timetable, lines = sections.timetable, list[Layers]()
    runs = (
        sum(
            np.bincount(
                timetable.trips.course[timetable.runs_on(date).trip], minlength=len(timetable.courses)
            )
            for date in dates[:7]
        )
        + (timetable.routes["feed"] == FEED).to_numpy()[timetable.courses.route]
    )
    courses = np.flatnonzero((runs > 0) & (sections.of_halt[timetable.courses.first_halt] >= 0))
    courses = courses[np.argsort(-(runs * timetable.courses.halts)[courses], kind="stable")]
    routes = _routes(timetable)[timetable.courses.route[courses]].with_columns(course=courses)
    for (number,), its in routes.sort("line", maintain_order=True).group_by("line", maintain_order=True):
        ways, route = [sections.of_course(it) for it in its["course"]], its.row(0, named=True)
        back = next((it for it in ways if np.isin(it, ways[0]).mean() < 0.5), None)
        lines.append(
            {
                "id": number,
                "name": route["name"],
                "called": route["called"],
                "colour": route["colour"] or _COLOURS[len(lines) % len(_COLOURS)],
                "sections": np.unique(np.concatenate(ways)).tolist(),
                "courses": [it.tolist() for it in (ways[0], back) if it is not None],
            }
        )
    paths = as_paths(shapes_of(sections.lines), tolerance_m=3)
    stops, ends = _stops(timetable)[np.unique(sections.stops)], sections.stops.tolist()
    return {
        "lines": lines,
        "sections": [[*its, *row] for its, *row in zip(ends, paths, sections.is_drawn.tolist(), strict=True)],
        "stops": {
            stop: [name, called, as_degrees(np.array([lon, lat]))]
            for stop, name, called, lon, lat in stops.rows()
        },
    }


def _along_streets(ends: Floats, router: BuiltInRouter) -> tuple[Shapes, Bools]:
    """Return each way, and whether there is one. Buses may go where cars may not, so footways serve too."""
    shapes, is_found = np.empty(len(ends), dtype=object), np.zeros(len(ends), dtype=np.bool_)
    longest_m = _LONGEST_DETOUR * crow_m(to_xyz(*ends[:, 0].T), to_xyz(*ends[:, 1].T)) + _SLACK_M
    for mode in (Mode.CAR, Mode.WALK):
        if len(left := np.flatnonzero(~is_found)):
            ways = router.streets(mode).trace(ends[left, 0], ends[left, 1])
            shapes[left] = shapes_of(ways)
            is_found[left] = (np.diff(ways.offsets) > 2) & (ways.length_m <= longest_m[left])
    return shapes, is_found


def _routes(timetable: Timetable) -> pl.DataFrame:
    """`called` is how a scenario names the line."""
    is_clear = pl.col("line").n_unique().over("name") == 1
    return timetable.routes.with_columns(line=timetable.route_line, name=timetable.line_names).select(
        "line",
        "name",
        called=pl.when(is_clear).then("name").otherwise(pl.col("feed") + ":" + pl.col("route_id")),
        colour=pl.col("colour").replace(_UNSET, None),
    )


def _stops(timetable: Timetable) -> pl.DataFrame:
    spans = (
        (pl.col(it).max() - pl.col(it).min()).over(pl.col("name").str.to_lowercase()) for it in ("lon", "lat")
    )
    called = (
        pl.when(pl.max_horizontal(spans) <= ONE_SPOT_DEGREES)
        .then("name")
        .otherwise(pl.col("feed") + ":" + pl.col("stop_id"))
    )
    return timetable.stops.with_row_index().select("index", "name", called.alias("called"), "lon", "lat")
