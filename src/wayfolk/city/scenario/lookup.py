"""Find the lines, stops, streets and places that a user names."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from wayfolk.city.land_use.places import Places
from wayfolk.city.streets.graph import Streets
from wayfolk.city.streets.snapping import MAX_GAP_M
from wayfolk.city.transit.timetable import Timetable
from wayfolk.core.arrays import Bools
from wayfolk.core.errors import InputError, suggest

POINT = re.compile(r"([-+]?\d+(?:\.\d+)?)\s*[,; ]\s*([-+]?\d+(?:\.\d+)?)")
ONE_SPOT_DEGREES = 0.005


def routes_called(line: str, timetable: Timetable) -> Bools:
    """Mark the routes of one line, given its name, such as "30" or "bus 30", its id, or its feed:id."""
    routes = timetable.routes
    ids = routes["feed"] + ":" + routes["route_id"]
    spellings = routes["name"], timetable.line_names, routes["route_id"], ids
    found = _called("line", line, *spellings, is_one=lambda its: len(set(timetable.route_line[its])) == 1)
    if len(set(timetable.route_line[found])) > 1:
        listed = "; ".join((ids + " (" + timetable.line_names + ")").filter(found).head(8))
        raise InputError(f"Several lines are called {line!r}. Give one of these ids: {listed}.")
    return found


def stops_called(stop: str, timetable: Timetable) -> Bools:
    stops = timetable.stops
    return _called("stop", stop, stops["name"], stops["stop_id"], stops["feed"] + ":" + stops["stop_id"])


def stop_called(stop: str, timetable: Timetable) -> Bools:
    """Mark the platforms of one stop. A name that is used in several parts of town is refused."""
    in_its_feed = pl.col("feed") + ":" + pl.col("stop_id")
    stops = timetable.stops.select("name", "lon", "lat", id="stop_id", in_its_feed=in_its_feed)
    return _in_one_spot("stop", stop, stops)


def edges_called(road: str, streets: Streets) -> Bools:
    ways = streets.ways
    return _called("road", road, ways["name"], ways["ref"], ways["id"])[streets.edges.way]


def places_called(place: str, places: Places) -> Bools:
    return _called("place", place, places.table["name"], places.table["place_id"])


def places_of_kind(category: str, places: Places) -> Bools:
    return _called("category of place", category.replace(" ", "_"), places.table["category"])


def point_in(text: str, streets: Streets) -> tuple[float, float] | None:
    """Read "lon,lat", if the text is that."""
    if not (found := POINT.fullmatch(text.strip())):
        return None
    return on_the_map(float(found[1]), float(found[2]), streets)


def on_the_map(lon: float, lat: float, streets: Streets) -> tuple[float, float]:
    extent, point = streets.extent.widened(MAX_GAP_M), (np.array(lon), np.array(lat))
    if extent.holds(*point[::-1]) and not extent.holds(*point):
        raise InputError(f"{lon},{lat} looks like LAT,LON. Give longitude first: {lat},{lon}.")
    if not extent.holds(*point):
        raise InputError(
            f"{lon},{lat} is off the map, which covers {streets.extent}. "
            "Give a point on the map, longitude first."
        )
    return lon, lat


def position_of(text: str, places: Places, timetable: Timetable, streets: Streets) -> tuple[float, float]:
    """Find a position, a place or a stop. A name that is used in several parts of town is refused."""
    if point := point_in(text, streets):
        return point
    spots = pl.concat(
        table.select("name", "lon", "lat", id=column)
        for table, column in ((places.table, "place_id"), (timetable.stops, "stop_id"))
    )
    found = spots.filter(_in_one_spot("place or stop", text, spots))
    return found["lon"][0], found["lat"][0]


def _in_one_spot(what: str, text: str, spots: pl.DataFrame) -> Bools:
    def is_one(its: Bools) -> bool:
        return np.ptp(spots.filter(its).select("lon", "lat").to_numpy(), axis=0).max() <= ONE_SPOT_DEGREES

    if not is_one(found := _called(what, text, *spots.drop("lon", "lat"), is_one=is_one)):
        listed = "; ".join(
            f"{name} at {lon:.5f},{lat:.5f}" for _, lon, lat, name, *_ in spots.filter(found).head(5).rows()
        )
        raise InputError(f"{found.sum()} places are called {text!r}. Give an id or a position: {listed}.")
    return found


def _called(what: str, text: str, *spellings: pl.Series, is_one: Callable[[Bools], bool] = any) -> Bools:
    """Try each column in turn, in any letter case, until one settles it. Suggestions come from the first."""
    matches = [
        (it.str.to_lowercase() == text.strip().lower()).fill_null(False).to_numpy() for it in spellings
    ]
    if not (matches := [found for found in matches if found.any()]):
        raise InputError(
            f"There is no {what} called {text!r}. {suggest(text, spellings[0].drop_nulls().unique().sort())}"
        )
    return next(filter(is_one, matches), matches[0])
